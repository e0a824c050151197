//! One server's telemetry, and how each exchange, call and task reaches its parts.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tracing::{debug, warn};

use super::audit::Audit;
use super::history::{History, Point};
use super::journal::{Journal, JournalSpec};
use super::line_file::LineFile;
use super::listener::TrafficListener;
use super::meters::Meters;
use super::prometheus::{self, Extras, Switches};
use super::slo::{Slo, SloView, Slos};
use crate::dialect::Prices;
use crate::net::Store;
use crate::traffic::{
    Attempt, Bodies, Cause, EndedCall, Exchange, Limits, Memberships, Request, Sample, Traits,
    changes_of,
};

/// Its parts have short locks of their own. The judge holds none of them, so a slow finding delays
/// no count.
pub(crate) struct Telemetry {
    pub(crate) journal: Journal,
    pub(crate) meters: Meters,
    pub(crate) slos: Slos,
    pub(crate) prices: ArcSwap<Prices>,
    pub(crate) audit: Audit,
    history: Mutex<History>,
    listeners: ArcSwap<Vec<Arc<dyn TrafficListener>>>,
    store: OnceLock<Store>,
}

impl Telemetry {
    /// The journal's file is relative to `base`.
    pub(crate) fn new(
        journal: &JournalSpec,
        base: &Path,
        limits: &Limits,
        extras: Extras,
    ) -> io::Result<Self> {
        Ok(Self {
            journal: Journal::new(journal, base)?,
            meters: Meters::new(limits.label_values, extras),
            slos: Slos::default(),
            prices: ArcSwap::default(),
            audit: Audit::default(),
            history: Mutex::default(),
            listeners: ArcSwap::default(),
            store: OnceLock::new(),
        })
    }

    /// Everything, in Prometheus' text format.
    pub(crate) fn render_metrics(&self, switches: &Switches) -> String {
        let unwritten = [
            self.journal.file.as_ref().map_or(0, LineFile::unwritten),
            self.audit.file().map_or(0, LineFile::unwritten),
        ];
        let current = prometheus::render_current(
            &self.slos.views(),
            switches,
            unwritten,
            self.is_store_up(),
            self.meters.extras,
        );
        self.meters.render() + &current
    }

    /// `None` if there is no store.
    pub(crate) fn is_store_up(&self) -> Option<bool> {
        self.store.get().map(Store::is_up)
    }

    /// To be called several times a second.
    pub(crate) fn upkeep(&self) {
        self.meters.fold_samples();
        let mut history = self.history.lock();
        if history.is_due() {
            history.step(self.meters.totals(), self.charted_slos());
        }
    }

    /// Oldest first. The last is the step in progress.
    pub(crate) fn history(&self) -> Vec<Arc<Point>> {
        let history = self.history.lock();
        history.points(&self.meters.totals(), self.charted_slos())
    }

    fn charted_slos(&self) -> Vec<SloView> {
        let mut views = self.slos.views();
        views.truncate(self.meters.max_values);
        views
    }

    /// For files that have been rotated.
    pub(crate) fn reopen_files(&self) {
        if let Some(file) = &self.journal.file {
            file.reopen();
        }
        if let Some(file) = self.audit.file() {
            file.reopen();
        }
    }

    /// Waits until the files have everything.
    pub(crate) fn close_files(&self) {
        if let Some(file) = &self.journal.file {
            file.close();
        }
        if let Some(file) = self.audit.file() {
            file.close();
        }
    }

    pub(crate) fn watch_store(&self, store: Store) {
        self.store.get_or_init(|| store);
    }

    pub(crate) fn listen(&self, listener: Arc<dyn TrafficListener>) {
        self.listeners.rcu(|others| {
            others
                .iter()
                .chain([&listener])
                .cloned()
                .collect::<Vec<_>>()
        });
    }

    pub(crate) fn stop_listening(&self, listener: &dyn TrafficListener) {
        let is_other =
            |other: &&Arc<dyn TrafficListener>| !std::ptr::addr_eq(Arc::as_ptr(other), listener);
        self.listeners
            .rcu(|all| all.iter().filter(is_other).cloned().collect::<Vec<_>>());
    }

    /// See [`TrafficListener::arrival`].
    pub(crate) fn announce_arrival(&self) -> Option<CancellationToken> {
        let mut crash = None;
        for listener in self.listeners.load().iter() {
            crash = listener.arrival().or(crash);
        }
        crash
    }

    /// See [`TrafficListener::enrol`].
    pub(crate) async fn enrol(&self, request: &mut Request) -> Memberships {
        if self.listeners.load().is_empty() {
            return Memberships::default();
        }
        let mut each = Vec::new();
        for listener in self.listeners.load_full().iter() {
            if let Some(enrolling) = listener.enrol(request) {
                each.extend(enrolling.await);
            }
        }
        Memberships::new(each)
    }

    /// Counts an exchange in the metrics and the SLOs, and logs it. This needs nothing from the
    /// judge.
    pub(crate) fn count_exchange(&self, exchange: &Exchange, attempt: &Attempt) {
        self.meters.count(exchange);
        if attempt.bodies.are_shed {
            self.meters.shed_bodies.increment(1);
        }
        if !attempt.was_short_circuited {
            self.slos
                .count_attempt(&attempt.slos, &Sample::of(exchange));
            log(exchange);
        }
    }

    /// Gives an exchange that has been counted and judged to the journal and the listeners.
    pub(crate) fn publish(&self, mut exchange: Exchange, mut attempt: Attempt, traits: &Traits) {
        let listeners = self.listeners.load();
        let mut own_redactor = attempt.redactor.take();
        if let Some(redactor) = &mut own_redactor {
            let Bodies {
                sent,
                received,
                originals,
                are_shed,
            } = &attempt.bodies;
            redactor.learn_body(sent);
            redactor.learn_body(received);
            if let Some(reply) = originals.as_ref().and_then(|kept| kept.reply.as_ref()) {
                redactor.learn_body(&reply.body);
            }
            if self.journal.body_size > 0 && !are_shed {
                let excerpt =
                    |body: &[u8]| redactor.excerpt(&body[..body.len().min(self.journal.body_size)]);
                exchange.request_body = Some(excerpt(sent));
                exchange.reply_body = exchange.status.map(|_| excerpt(received));
                let changes = changes_of(&exchange, &attempt, redactor, self.journal.body_size);
                exchange.changes = changes.map(Box::new);
            }
            for listener in listeners.iter() {
                listener.credentials(redactor);
            }
        }
        attempt.redactor = own_redactor;
        let exchange = self.journal.append(exchange);
        for listener in listeners.iter() {
            listener.bodies(&exchange, &attempt);
            listener.exchange(&exchange, traits);
        }
    }

    /// For an exchange that found the event queue full. It is counted in full, but has no id and no
    /// place in the journal.
    pub(crate) fn count_unjudged(&self, exchange: Exchange, attempt: &Attempt) {
        self.count_exchange(&exchange, attempt);
        self.meters.shed_exchanges.increment(1);
        if let Some(file) = &self.journal.file {
            file.miss();
        }
        let exchange = Arc::new(exchange);
        for listener in self.listeners.load().iter() {
            listener.exchange(&exchange, &Traits::default());
        }
    }

    pub(crate) fn count_call(&self, call: &EndedCall) {
        self.slos.count_call(call);
        self.meters.count_call(call);
        for listener in self.listeners.load().iter() {
            listener.call(call);
        }
    }

    /// Counts a task for one SLO, or for all that count tasks.
    pub(crate) fn count_task(&self, task: &Sample, only: Option<&Slo>) {
        match only {
            Some(slo) => slo.count(task),
            None => self.slos.count_task(task),
        }
        for listener in self.listeners.load().iter() {
            listener.task(task, only);
        }
    }
}

fn log(exchange: &Exchange) {
    let proxy = &*exchange.proxy;
    let route = &*exchange.route;
    let status = exchange.status;
    let outcome: &str = exchange.outcome.into();
    let cause: &str = exchange.cause.into();
    let error = exchange.error.as_deref();
    if error.is_some() && matches!(exchange.cause, Cause::Upstream | Cause::Proxy) {
        warn!(
            proxy,
            route, status, outcome, cause, error, "request failed"
        );
    } else {
        debug!(proxy, route, status, outcome, cause, error, "request ended");
    }
}
