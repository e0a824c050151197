//! One trial's hold on the running server: its toxics go there, and its events come back.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::Method;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::activity::AFTER_FAILED_WRITE;
use super::server::AttachedServer;
use crate::proxy::{Analysis, Poll, Polled, Proxy, Remote, Server, Tapped};
use crate::traffic::{Exchange, RouteSpec};
use crate::units::{Span, format_duration};

const POLL_EVERY: Duration = Duration::from_millis(25);
/// How long the agent may take to fall quiet when no toxic is in its way.
const MAX_SETTLING: Duration = Duration::from_secs(30);

/// If this is dropped before it is released, the hold expires.
pub(crate) struct Attachment {
    link: Arc<Link>,
    _polling: AbortOnDropHandle<()>,
}

struct Link {
    server: Arc<AttachedServer>,
    path: String,
    remote: Remote,
    analysis: Arc<Analysis>,
    proxies: Vec<Arc<Proxy>>,
    /// The routes of `--write`.
    writes: Vec<RouteSpec>,
    seed: u64,
    interrupted: CancellationToken,
    has_fired: AtomicBool,
    /// It is held through a poll, so that events keep their order.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Only between these two moments does the server have the toxics, and is traffic the trial's.
    began: Option<Instant>,
    ended: Option<Instant>,
    /// Why the trial can have no verdict.
    error: Option<String>,
    is_released: bool,
}

impl Attachment {
    /// Returns once the agent is quiet, and the running server has the toxics of `local`.
    pub(crate) async fn open(
        server: Arc<AttachedServer>,
        local: &Server,
        interrupted: CancellationToken,
    ) -> Result<Self, String> {
        let (path, remote) = server.attach().await?;
        let link = Arc::new(Link {
            server,
            path,
            remote,
            analysis: local.analysis.clone(),
            proxies: local.proxies().cloned().collect(),
            writes: local
                .proxies()
                .flat_map(|proxy| proxy.spec().routes)
                .collect(),
            seed: local.chaos().seed,
            interrupted,
            has_fired: AtomicBool::default(),
            state: Mutex::default(),
        });
        let polled = link.clone();
        let polling = tokio::spawn(async move {
            loop {
                sleep(POLL_EVERY).await;
                polled.poll().await;
            }
        });
        let attachment = Self {
            link,
            _polling: AbortOnDropHandle::new(polling),
        };
        attachment.require_quiet().await;
        attachment.link.state.lock().await.began = Some(Instant::now());
        if attachment.catch_up().await.is_err() {
            attachment.release().await?;
        }
        Ok(attachment)
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.link.has_fired.load(Relaxed)
    }

    /// Gives the running server the toxics as they are now, and the judge all events so far.
    async fn catch_up(&self) -> Result<(), String> {
        self.link.poll().await;
        self.link
            .state
            .lock()
            .await
            .error
            .clone()
            .map_or(Ok(()), Err)
    }

    /// To be called before each run of the command.
    pub(crate) async fn begin_run(&self) -> Result<(), String> {
        // A scenario may have added toxics since the last poll.
        self.catch_up().await?;
        self.link.server.activity.lock().note_start();
        Ok(())
    }

    /// The agent may work on after the command has ended, and that is still part of the trial.
    pub(crate) async fn wait_for_agent(&self, has_command_failed: bool) {
        self.link
            .server
            .activity
            .lock()
            .note_exit(has_command_failed);
        let patience = self.link.analysis.findings.patience();
        self.settle(patience + AFTER_FAILED_WRITE).await;
    }

    /// Ends the trial: removes its toxics, waits until the agent is quiet, and lets go of the server.
    pub(crate) async fn release(&self) -> Result<(), String> {
        let link = &self.link;
        if link
            .state
            .lock()
            .await
            .ended
            .replace(Instant::now())
            .is_none()
        {
            link.poll().await;
            self.require_quiet().await;
            link.state.lock().await.is_released = true;
            // If this is lost, the attachment expires.
            let _ = link.server.send(Method::DELETE, &link.path, None).await;
        }
        link.state.lock().await.error.clone().map_or(Ok(()), Err)
    }

    async fn require_quiet(&self) {
        let link = &self.link;
        if link.server.needs_solitude && !self.settle(MAX_SETTLING).await {
            link.state.lock().await.error.get_or_insert(format!(
                "the server's traffic has not paused in {}, so a trial's requests cannot be told \
                 from the rest. Give the agent a name in its x-agent-id header, and add --agent NAME",
                format_duration(MAX_SETTLING)
            ));
        }
    }

    /// It gives false if the agent is still busy after `limit`.
    async fn settle(&self, limit: Duration) -> bool {
        let start = Instant::now();
        while start.elapsed() < limit {
            let has_failed = self.catch_up().await.is_err();
            let is_quiet = self.link.server.activity.lock().is_quiet();
            if is_quiet || has_failed || self.link.interrupted.is_cancelled() {
                return true;
            }
            sleep(POLL_EVERY).await;
        }
        false
    }
}

impl Link {
    async fn poll(&self) {
        let mut state = self.state.lock().await;
        if state.is_released || state.error.is_some() {
            return;
        }
        if let Err(error) = self.exchange(&mut state).await {
            state.error = Some(error);
        }
    }

    /// The running server knows nothing of `--write`.
    fn mark_if_write(&self, exchange: &mut Exchange) {
        if self.writes.iter().any(|write| write.is_write_of(exchange)) {
            exchange.idempotent = Some(false);
        }
    }

    async fn exchange(&self, state: &mut State) -> Result<(), String> {
        let is_running = state.began.is_some() && state.ended.is_none();
        let mut poll = Poll {
            toxics: Default::default(),
            patience: Span(self.analysis.findings.patience()),
        };
        for proxy in self.proxies.iter().filter(|_| is_running) {
            let mut toxics = proxy.toxic_specs();
            for toxic in &mut toxics {
                toxic.seed.get_or_insert(self.seed);
            }
            if !toxics.is_empty() {
                poll.toxics.insert(proxy.name.to_string(), toxics);
            }
        }
        let server = &self.server;
        let reply = server
            .send(Method::POST, &self.path, Some(json!(poll)))
            .await?;
        let polled: Polled = server.read(reply)?;
        server.activity.lock().open_requests = polled.open_requests;
        self.has_fired.fetch_or(polled.has_fired, Relaxed);

        for event in polled.events {
            let mut event = self
                .remote
                .decode(event)
                .ok_or_else(|| server.other_version())?;
            if let Tapped::Finished(finished) = &mut event {
                self.mark_if_write(&mut finished.exchange);
            }
            let is_of_trial = match &event {
                Tapped::Arrived => {
                    server.activity.lock().note_arrival();
                    is_running
                }
                // A request that a toxic has held ends only when the toxic goes.
                Tapped::Finished(finished) => {
                    let exchange = &finished.exchange;
                    let identity = finished.attempt.identity;
                    server.activity.lock().note_end(exchange, identity);
                    state.began.is_some() && state.ended.is_none_or(|end| exchange.started < end)
                }
                Tapped::Committed(_) | Tapped::Gap => state.began.is_some(),
                Tapped::Uploaded(_) | Tapped::StreamBegan(_) | Tapped::Tick { .. } => is_running,
            };
            if is_of_trial {
                self.analysis.replay(event);
            }
        }
        match polled
            .foreign_toxic
            .filter(|_| is_running && server.needs_solitude)
        {
            Some(toxic) => Err(format!(
                "the server's own toxic {toxic} has hit the agent's requests, so the results \
                 would be unreliable: disable that toxic first, with `toxiagent toxic off`"
            )),
            None => Ok(()),
        }
    }
}
