//! The requests to stop: SIGTERM and Ctrl-C, and for an experiment also SIGHUP and SIGQUIT. To a
//! server, SIGHUP is a request to reload.

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

#[cfg(unix)]
pub(super) struct Signals(Vec<Signal>);

#[cfg(unix)]
impl Signals {
    pub(super) fn new() -> std::io::Result<Self> {
        Ok(Self(vec![
            signal(SignalKind::terminate())?,
            signal(SignalKind::interrupt())?,
        ]))
    }

    pub(super) fn hangup() -> std::io::Result<Self> {
        Ok(Self(vec![signal(SignalKind::hangup())?]))
    }

    /// For a command whose children would outlive it if its terminal closed.
    pub(super) fn with_hangup() -> std::io::Result<Self> {
        let mut signals = Self::new()?;
        signals.0.push(signal(SignalKind::quit())?);
        if !is_hangup_ignored() {
            signals.0.push(signal(SignalKind::hangup())?);
        }
        Ok(signals)
    }

    pub(super) async fn stop(&mut self) {
        let waits = self.0.iter_mut().map(|signal| Box::pin(signal.recv()));
        futures_util::future::select_all(waits).await;
    }
}

/// Whether `nohup` has asked for the command to outlive its terminal. Only Linux says.
#[cfg(unix)]
fn is_hangup_ignored() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    // SIGHUP is signal 1, and so the lowest bit.
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask & 1 == 1)
}

/// `None` stands for a signal that Windows does not have.
#[cfg(windows)]
pub(super) struct Signals(Option<tokio::signal::windows::CtrlC>);

#[cfg(windows)]
impl Signals {
    pub(super) fn new() -> std::io::Result<Self> {
        Ok(Self(Some(tokio::signal::windows::ctrl_c()?)))
    }

    pub(super) fn hangup() -> std::io::Result<Self> {
        Ok(Self(None))
    }

    pub(super) fn with_hangup() -> std::io::Result<Self> {
        Self::new()
    }

    pub(super) async fn stop(&mut self) {
        match &mut self.0 {
            Some(signal) => drop(signal.recv().await),
            None => std::future::pending().await,
        }
    }
}
