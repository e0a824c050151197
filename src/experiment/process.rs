//! Runs a command in a process group of its own, and leaves nothing of it behind.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, waitpid,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

use super::excerpt::{Excerpt, Text};
use super::orphans::{adopt_orphans, children};
use crate::config::BEDROCK_TOKEN;

/// A command that prints more than this is ended.
pub(crate) const FLOOD: u64 = 1 << 30;
/// From SIGTERM to SIGKILL.
pub(super) const GRACE: Duration = Duration::from_secs(1);
/// Descendants inherit it, which tells whose they are after they have left the process group.
const MARK: &str = "TOXIAGENT_PROCESS";

/// The commands that are running. A process that they orphan becomes this one's child, and so can
/// be found.
#[derive(Default)]
pub(crate) struct Supervisor {
    running: Mutex<Vec<Pid>>,
    started: Mutex<u64>,
}

pub(super) enum Streams {
    Captured,
    /// They also reach this process's own, and it lends its input.
    Shown,
    Fed(String),
}

pub(super) struct Process<'a> {
    supervisor: &'a Supervisor,
    child: Child,
    group: Pid,
    mark: String,
    outputs: [(Arc<Mutex<Excerpt>>, JoinHandle<()>); 2],
}

impl Supervisor {
    pub(super) fn spawn(
        &self,
        words: &[String],
        variables: &[(String, String)],
        folder: Option<&Path>,
        streams: Streams,
    ) -> io::Result<Process<'_>> {
        adopt_orphans()?;
        let mark = {
            let mut started = self.started.lock();
            *started += 1;
            format!("{}-{started}", getpid().as_raw_nonzero())
        };
        let (program, arguments) = words.split_first().ok_or(io::ErrorKind::NotFound)?;
        let is_shown = matches!(streams, Streams::Shown);
        let input = match streams {
            Streams::Fed(_) => Stdio::piped(),
            // Outside the terminal's own process group, reading from it would stop the command.
            Streams::Shown if !io::stdin().is_terminal() => Stdio::inherit(),
            _ => Stdio::null(),
        };
        let mut command = Command::new(program);
        command
            .args(arguments)
            .envs(variables.iter().cloned())
            .env(MARK, &mark)
            .process_group(0);
        if variables.contains(&(BEDROCK_TOKEN.to_owned(), String::new())) {
            command.env_remove(BEDROCK_TOKEN);
        }
        if let Some(folder) = folder {
            command.current_dir(folder).env("PWD", folder);
        }
        let mut child = command
            .stdin(input)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let group = child
            .id()
            .and_then(|id| Pid::from_raw(id as i32))
            .ok_or(io::ErrorKind::NotFound)?;
        self.running.lock().push(group);
        if let (Streams::Fed(text), Some(mut input)) = (streams, child.stdin.take()) {
            tokio::spawn(async move { input.write_all(text.as_bytes()).await });
        }
        let outputs = [
            capture(child.stdout.take(), is_shown.then(tokio::io::stdout)),
            capture(child.stderr.take(), is_shown.then(tokio::io::stderr)),
        ];
        Ok(Process {
            supervisor: self,
            child,
            group,
            mark,
            outputs,
        })
    }

    /// Kills and reaps the orphans of one command. One that has shed every sign of whose it is goes
    /// with the last command.
    fn clear_orphans(&self, group: Pid, mark: &str) -> bool {
        let running = self.running.lock();
        let mut has_found = false;
        let orphans = children()
            .into_iter()
            .filter(|(child, _)| !running.contains(child));
        for (orphan, its_group) in orphans {
            let environment = std::fs::read(format!("/proc/{}/environ", orphan.as_raw_nonzero()))
                .unwrap_or_default();
            let is_marked = environment
                .split(|byte| *byte == 0)
                .any(|pair| pair == format!("{MARK}={mark}").as_bytes());
            if its_group == Some(group) || is_marked || running.is_empty() {
                let _ = kill_process(orphan, Signal::KILL);
                has_found = true;
            }
            let _ = waitpid(Some(orphan), WaitOptions::NOHANG);
        }
        has_found
    }
}

fn capture(
    source: Option<impl AsyncRead + Send + Unpin + 'static>,
    mut echo: Option<impl AsyncWrite + Send + Unpin + 'static>,
) -> (Arc<Mutex<Excerpt>>, JoinHandle<()>) {
    let output = Arc::<Mutex<Excerpt>>::default();
    let kept = output.clone();
    let reading = tokio::spawn(async move {
        let Some(mut source) = source else {
            return;
        };
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = source.read(&mut buffer).await {
            kept.lock().push(&buffer[..length]);
            if let Some(echo) = &mut echo {
                let _ = (echo.write_all(&buffer[..length]).await, echo.flush().await);
            }
        }
    });
    (output, reading)
}

impl Process<'_> {
    pub(super) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.wait().await
    }

    pub(super) fn is_flooding(&self) -> bool {
        self.outputs
            .iter()
            .any(|(output, _)| output.lock().total() > FLOOD)
    }

    /// Ends whatever is left of it, and gives its standard output and standard error. A crash gives
    /// no warning.
    pub(super) async fn end(mut self, is_crash: bool) -> [Text; 2] {
        if !is_crash && matches!(self.child.try_wait(), Ok(None)) {
            let _ = kill_process_group(self.group, Signal::TERM);
            let _ = tokio::time::timeout(GRACE, self.child.wait()).await;
        }
        let _ = (
            kill_process_group(self.group, Signal::KILL),
            self.child.start_kill(),
        );
        let _ = self.child.wait().await;
        self.supervisor
            .running
            .lock()
            .retain(|other| *other != self.group);
        // Each orphan that dies hands its own children over. One that is stuck in the kernel cannot
        // be helped.
        let clearing = async {
            while self.supervisor.clear_orphans(self.group, &self.mark) {
                tokio::time::sleep(Duration::from_millis(1)).await;
            }
        };
        let _ = tokio::time::timeout(GRACE * 5, clearing).await;
        for (_, reading) in &mut self.outputs {
            let _ = tokio::time::timeout(GRACE, &mut *reading).await;
        }
        self.outputs
            .each_ref()
            .map(|(output, _)| output.lock().text())
    }
}

impl Drop for Process<'_> {
    fn drop(&mut self) {
        for (_, reading) in &self.outputs {
            reading.abort();
        }
        if self.child.id().is_some() {
            let _ = kill_process_group(self.group, Signal::KILL);
        }
    }
}
