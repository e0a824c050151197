//! Watches traffic, and keeps the journal, the calls, the findings, the metrics and the SLOs.

mod attempt;
mod calls;
mod findings;
mod inspect;
mod journal;
mod judge;
mod layer;
mod meters;
mod prometheus;
mod slo;
mod spending;
mod verdict;

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::dialect::Prices;
use crate::net::Store;
use crate::traffic::{Exchange, Limits, Request};
use findings::hangs::Watched;
use judge::{Evidence, Judge, News};

pub(crate) use calls::{EndedCall, Ending};
pub(crate) use findings::{Finding, FindingsSpec, Healthy, Kind, Severity, format_duration};
pub(crate) use journal::{Journal, JournalQuery, JournalSpec};
pub(crate) use judge::Exit;
pub(crate) use layer::{Guards, Observe, ObserveLayer};
pub(crate) use meters::{ByteMeter, Meters, ProxyMeters};
pub(crate) use prometheus::Extras;
pub(crate) use slo::{Admission, Notice, Sample, Slo, SloSpec, SloView, Slos};
pub(crate) use spending::count_tokens_before_toxics;

pub(crate) struct Observer {
    pub(crate) journal: Journal,
    pub(crate) judge: Judge,
    pub(crate) meters: Meters,
    pub(crate) slos: Slos,
    pub(crate) prices: ArcSwap<Prices>,
    listeners: ArcSwap<Vec<Arc<dyn Listener>>>,
    store: OnceLock<Store>,
}

/// Something that follows all traffic, such as a scenario. It is called on the threads that carry that traffic.
pub(crate) trait Listener: Send + Sync {
    /// Called before a request meets any toxic. To have the agent crash, it gives a token, which is cancelled
    /// in place of the reply.
    fn arrival(&self) -> Option<CancellationToken> {
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits);

    fn call(&self, call: &EndedCall);

    fn task(&self, _task: &Sample) {}
}

/// What an experiment needs to know about an exchange to choose its faults. It takes `findings.deep`.
#[derive(Clone, Default)]
pub(crate) struct Traits {
    pub(crate) fingerprint: u128,
    pub(crate) is_stream: bool,
    pub(crate) is_json: bool,
    pub(crate) has_tool_calls: bool,
    pub(crate) has_session: bool,
    /// The client's `User-Agent`.
    pub(crate) client: String,
}

impl Observer {
    /// The journal's file is relative to `base`.
    pub(crate) fn new(
        journal: &JournalSpec,
        findings: &FindingsSpec,
        base: &Path,
        limits: &Limits,
        extras: Extras,
    ) -> io::Result<Self> {
        Ok(Self {
            journal: Journal::new(journal, base)?,
            judge: Judge::new(findings.clone(), limits.calls),
            meters: Meters::new(limits.label_values, extras),
            slos: Slos::default(),
            prices: ArcSwap::default(),
            listeners: ArcSwap::default(),
            store: OnceLock::new(),
        })
    }

    /// Everything, in Prometheus' text format.
    pub(crate) fn render_metrics(&self) -> String {
        self.meters.render()
            + &prometheus::render_current(
                &self.slos.views(),
                self.journal.unwritten(),
                self.store.get().map(Store::is_up),
                self.meters.extras,
            )
    }

    pub(crate) fn watch_store(&self, store: Store) {
        self.store.get_or_init(|| store);
    }

    pub(crate) fn listen(&self, listener: Arc<dyn Listener>) {
        self.listeners.rcu(|others| {
            others
                .iter()
                .chain([&listener])
                .cloned()
                .collect::<Vec<_>>()
        });
    }

    pub(crate) fn stop_listening(&self, listener: &dyn Listener) {
        let is_other =
            |other: &&Arc<dyn Listener>| !std::ptr::addr_eq(Arc::as_ptr(other), listener);
        self.listeners
            .rcu(|all| all.iter().filter(is_other).cloned().collect::<Vec<_>>());
    }

    /// See [`Listener::arrival`].
    pub(crate) fn announce_arrival(&self) -> Option<CancellationToken> {
        self.listeners
            .load()
            .iter()
            .fold(None, |crash, listener| listener.arrival().or(crash))
    }

    /// For a request that a toxic may hang.
    pub(crate) fn watch_for_hang(&self, request: &Request) {
        self.judge.watch(Watched::of(request));
    }

    /// Counts a task for one SLO, or for all that count tasks.
    pub(crate) fn count_task(&self, task: &Sample, only: Option<&Slo>) {
        only.map_or_else(|| self.slos.count_task(task), |slo| slo.count(task));
        self.listeners
            .load()
            .iter()
            .for_each(|listener| listener.task(task));
    }

    /// To be called several times a second: ends calls that nothing has followed, and notices hangs.
    pub(crate) fn upkeep(&self) {
        self.spread(self.judge.sweep(Instant::now()));
        self.meters.fold_samples();
    }

    /// Ends every open call, as the agent's process has ended.
    pub(crate) fn conclude(&self, exit: &Exit<'_>) {
        self.spread(self.judge.conclude(exit));
    }

    /// `evidence.slos` are those whose traffic the exchange belongs to. A refusal by an open circuit is no attempt.
    fn record(
        &self,
        exchange: Exchange,
        mut evidence: Evidence<'_>,
        traits: &Traits,
        is_attempt: bool,
    ) {
        let sample = Sample::of(&exchange);
        evidence.slos.retain(|slo| {
            if is_attempt && !slo.counts_calls() && !slo.counts_tasks() {
                slo.count(&sample);
            }
            slo.counts_calls()
        });
        let (exchange, news) = self
            .journal
            .append(exchange, |exchange| self.judge.see(exchange, evidence));
        self.meters.count(&exchange);
        self.listeners
            .load()
            .iter()
            .for_each(|listener| listener.exchange(&exchange, traits));
        self.spread(news);
    }

    fn spread(&self, news: News) {
        for call in &news.calls {
            call.slos.iter().for_each(|slo| slo.count(&call.sample));
            self.meters.count_call(call);
            self.listeners
                .load()
                .iter()
                .for_each(|listener| listener.call(call));
        }
        news.findings
            .iter()
            .for_each(|(proxy, kind, severity)| self.meters.count_finding(proxy, *kind, *severity));
    }
}
