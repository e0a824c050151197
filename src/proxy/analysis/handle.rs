//! The end of the event queue that the request path, the admin API and the experiments use.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::consumer::{Consumer, Shared};
use super::queue::Message;
use super::tap::{Tap, Tapped};
use super::watchlist::{OpenRequest, Watchlist};
use crate::judge::{Finding, FindingsSpec, Healthy, Judge};
use crate::net::MemoryBudget;
use crate::proxy::exporter::Exporter;
use crate::proxy::webhook::Webhooks;
use crate::telemetry::{OtlpSpec, Telemetry};
use crate::traffic::{Event, Exchange, Limits, Request, WatchId};

/// In a trial, a request waits for the judge if this many messages do, or if this share of the
/// memory budget is in use.
const TRIAL_BACKLOG: usize = 1024;
const TRIAL_MEMORY_SHARE: f64 = 0.125;

/// Why no verdict can be given.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Incomplete {
    #[error(
        "the judge could not read all of the traffic, so no verdict would hold. Raise \
         `limits.held` in a --config file."
    )]
    Shed,
    #[error(
        "the judge failed on some of the traffic, so no verdict would hold. This is a bug in \
         toxiagent, and not in the agent."
    )]
    Failed,
}

/// One server's judge and telemetry. The judge's thread ends when this is dropped.
pub(crate) struct Analysis {
    pub(crate) telemetry: Arc<Telemetry>,
    pub(crate) findings: FindingsSpec,
    pub(crate) webhooks: Webhooks,
    exporter: OnceLock<Arc<Exporter>>,
    shared: Arc<Shared>,
    watchlist: Mutex<Watchlist>,
    /// No two cover the same agent. It is `None` while no experiment is attached.
    taps: ArcSwapOption<Vec<Arc<Tap>>>,
}

impl Analysis {
    pub(crate) fn start(
        telemetry: Telemetry,
        findings: FindingsSpec,
        limits: &Limits,
    ) -> io::Result<Self> {
        let analysis = Self {
            webhooks: Webhooks::new(telemetry.meters.webhook_failures.clone()),
            exporter: OnceLock::new(),
            telemetry: Arc::new(telemetry),
            findings,
            shared: Arc::default(),
            watchlist: Mutex::default(),
            taps: ArcSwapOption::empty(),
        };
        let consumer = Consumer {
            shared: analysis.shared.clone(),
            judge: Judge::new(analysis.findings.clone(), limits.calls),
            telemetry: analysis.telemetry.clone(),
        };
        std::thread::Builder::new()
            .name("judge".to_owned())
            .spawn(|| consumer.run())?;
        Ok(analysis)
    }

    /// Never waits. If a server's queue is full, an exchange is counted here and now, and the judge
    /// does not see it.
    pub(crate) fn emit(&self, event: Event) {
        if self.is_trial() || matches!(event, Event::Crashed | Event::Exited(_)) {
            self.shared.queue.push(Message::Event(event));
        } else if let Err(Event::Finished(finished)) = self.shared.queue.offer(event) {
            self.telemetry
                .count_unjudged(finished.exchange, &finished.attempt);
        }
    }

    /// Says that a model has begun to stream its reply to the request that arrived at `started`.
    pub(crate) fn note_stream(&self, started: Instant) {
        if self.is_trial() {
            self.shared.queue.push(Message::StreamBegan(started));
        }
    }

    /// Runs `query` on the judge, once the judge and telemetry have had every event that was
    /// emitted before this call.
    pub(crate) fn ask<T, Q>(&self, query: Q) -> impl Future<Output = T> + use<T, Q>
    where
        T: Default + Send + 'static,
        Q: FnOnce(&mut Judge) -> T + Send + 'static,
    {
        let (sender, answer) = oneshot::channel();
        self.shared
            .queue
            .push(Message::Query(Box::new(move |judge| {
                // The caller may have stopped waiting.
                let _ = sender.send(query(judge));
            })));
        async { answer.await.unwrap_or_default() }
    }

    /// Waits until the judge and telemetry have had every event that was emitted before this call.
    pub(crate) fn caught_up(&self) -> impl Future<Output = ()> + use<> {
        self.ask(|_| ())
    }

    /// The findings of one proxy, or of all. The oldest comes first.
    pub(crate) async fn list_findings(&self, proxy: Option<String>) -> Vec<Finding> {
        self.ask(move |judge| {
            let is_wanted = |finding: &&Finding| {
                proxy
                    .as_deref()
                    .is_none_or(|proxy| *finding.subject.proxy == *proxy)
            };
            judge.findings().filter(is_wanted).cloned().collect()
        })
        .await
    }

    /// Makes this a trial's analysis: see [`Judge::start_trial`]. From now on traffic waits, and
    /// nothing is shed.
    pub(crate) async fn start_trial(&self, healthy: Option<Arc<Healthy>>) {
        self.shared.is_lossless.store(true, Relaxed);
        self.ask(|judge| judge.start_trial(healthy)).await;
    }

    pub(crate) fn is_trial(&self) -> bool {
        self.shared.is_lossless.load(Relaxed)
    }

    /// Fails if some event that the judge has had was not judged in full.
    pub(crate) fn check_complete(&self) -> Result<(), Incomplete> {
        if self.shared.has_failed.load(Relaxed) {
            return Err(Incomplete::Failed);
        }
        if self.shared.has_shed.load(Relaxed) {
            return Err(Incomplete::Shed);
        }
        Ok(())
    }

    /// Whether a new request has to wait for [`Self::caught_up`]. That is what bounds the queue of
    /// a trial.
    pub(crate) fn needs_pause(&self, memory: &MemoryBudget) -> bool {
        self.is_trial()
            && (self.shared.queue.backlog() >= TRIAL_BACKLOG
                || memory.used_share() >= TRIAL_MEMORY_SHARE)
    }

    /// Lists the request as open, and has the ticks report it if a toxic hangs it. The caller must call
    /// [`Self::unwatch`] before it emits the request's end.
    pub(crate) fn watch(
        &self,
        request: &Request,
        exchange: &Exchange,
        sdk_timeout: Option<f64>,
    ) -> WatchId {
        let watched = OpenRequest::of(request, exchange, sdk_timeout);
        self.watchlist.lock().add(watched)
    }

    /// Oldest first.
    pub(crate) fn open_requests(&self) -> Vec<OpenRequest> {
        let mut all = self.watchlist.lock().all();
        all.sort_by_key(|request| request.started);
        all
    }

    /// From now on, each exchange goes to this collector as a span.
    pub(crate) fn export_to(&self, spec: &OtlpSpec) -> Result<(), String> {
        let dropped = self.telemetry.meters.dropped_spans.clone();
        let exporter = Arc::new(Exporter::start(spec, dropped)?);
        self.telemetry.listen(exporter.clone());
        self.exporter.get_or_init(|| exporter);
        Ok(())
    }

    pub(crate) fn unwatch(&self, watch: WatchId) {
        self.watchlist.lock().remove(watch);
    }

    /// To be called several times a second. It is how the judge learns that time has passed.
    pub(crate) fn tick(&self) {
        self.telemetry.upkeep();
        // The lock is held until the tick is queued, so that no tick reports a request after that
        // request's end.
        let watchlist = self.watchlist.lock();
        let now = Instant::now();
        let held = watchlist.held(now, self.findings.patience());
        self.emit(Event::Tick { now, held });
    }

    pub(crate) fn set_taps(&self, taps: Vec<Arc<Tap>>) {
        self.taps.store((!taps.is_empty()).then(|| Arc::new(taps)));
    }

    pub(crate) fn tap_for(&self, agent: Option<&str>) -> Option<Arc<Tap>> {
        let taps = self.taps.load();
        taps.as_ref()?.iter().find(|tap| tap.covers(agent)).cloned()
    }

    /// The same as [`Self::tick`] for a tap, whose experiment has a patience of its own.
    pub(crate) fn tick_tap(&self, tap: &Tap, patience: Duration) {
        let watchlist = self.watchlist.lock();
        let now = Instant::now();
        let mut held = watchlist.held(now, patience);
        held.retain(|request| {
            request.since >= tap.opened && tap.covers(request.subject.agent.as_deref())
        });
        tap.add(Tapped::Tick { now, held });
    }

    /// Takes an event of another server's tap, as if it had happened here.
    pub(crate) fn replay(&self, event: Tapped) {
        match event {
            Tapped::Arrived => drop(self.telemetry.announce_arrival()),
            Tapped::Uploaded(identity) => self.emit(Event::Uploaded(identity)),
            Tapped::StreamBegan(started) => self.note_stream(started),
            Tapped::Finished(finished) => self.emit(Event::Finished(finished)),
            Tapped::Committed(commit) => self.emit(Event::Committed(commit)),
            Tapped::Tick { now, held } => self.emit(Event::Tick { now, held }),
            Tapped::Gap => self.shared.has_shed.store(true, Relaxed),
        }
    }

    /// Waits until the files, the collector and the webhooks have had all that is for them.
    pub(crate) async fn close(&self) {
        self.caught_up().await;
        self.telemetry.close_files();
        if let Some(exporter) = self.exporter.get() {
            exporter.close().await;
        }
        self.webhooks.flush().await;
    }
}

impl Drop for Analysis {
    fn drop(&mut self) {
        self.shared.queue.close();
    }
}
