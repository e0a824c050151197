//! A server's SLOs, and which of them a request belongs to.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use arc_swap::ArcSwap;

use super::objective::{Slo, SloView};
use super::spec::{Per, SloSpec};
use crate::dialect::Shape;
use crate::telemetry::audit::Audit;
use crate::telemetry::endpoint::Notice;
use crate::traffic::{EndedCall, Exchange, Request, Sample, SloId};

#[derive(Default)]
pub(crate) struct Slos {
    /// In the order of their ids. Traffic reads the list without a lock.
    list: ArcSwap<Vec<Arc<Slo>>>,
    last_id: AtomicU64,
}

/// The SLOs whose traffic one request belongs to.
#[derive(Default)]
pub(crate) struct Coverage {
    /// Those that act when they are exhausted, and so decide whether the next request is let in.
    pub(crate) guards: Vec<Arc<Slo>>,
    /// Those that count the exchange, or its call, from the event queue.
    queued: Vec<SloId>,
    /// Those whose `match` asks about a body that was too large to hold.
    undecided: Vec<Arc<Slo>>,
}

impl Slos {
    /// Adds a checked SLO, in place of any that has its name.
    pub(crate) fn put(&self, spec: SloSpec) -> Arc<Slo> {
        let slo = self.make(spec, None);
        self.edit(|other| other.name() != slo.name(), vec![slo.clone()]);
        slo
    }

    pub(crate) fn remove(&self, name: &str) {
        self.edit(|slo| slo.name() != name, Vec::new());
    }

    /// Gives each of `proxies` its automatic SLOs, and takes them from all others.
    pub(crate) fn keep_automatic(&self, proxies: &[String]) {
        let mut added = Vec::new();
        for proxy in proxies {
            for per in [Per::Attempt, Per::Call] {
                let spec = SloSpec::automatic(proxy, per);
                if self.get(&spec.name).is_none() {
                    added.push(self.make(spec, Some(proxy.clone())));
                }
            }
        }
        self.edit(
            |slo| {
                slo.automatic_for
                    .as_ref()
                    .is_none_or(|proxy| proxies.contains(proxy))
            },
            added,
        );
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<Slo>> {
        self.list
            .load()
            .iter()
            .find(|slo| slo.name() == name)
            .cloned()
    }

    pub(crate) fn views(&self) -> Vec<SloView> {
        self.list.load().iter().map(|slo| slo.view()).collect()
    }

    pub(crate) fn all(&self) -> Arc<Vec<Arc<Slo>>> {
        self.list.load_full()
    }

    /// Audits what the SLOs have done, and gives what their webhooks have yet to hear.
    pub(crate) fn announce(&self, audit: &Audit) -> Vec<Notice> {
        let list = self.list.load();
        list.iter().filter_map(|slo| slo.announce(audit)).collect()
    }

    pub(crate) async fn covering(&self, request: &mut Request) -> Coverage {
        let mut coverage = Coverage::default();
        let list = self.list.load_full();
        let candidates = list
            .iter()
            .filter(|slo| !slo.counts_tasks() || slo.has_guard());
        for slo in candidates {
            match slo.spec.selector().selects(request).await {
                Some(false) => {}
                Some(true) if slo.has_guard() => {
                    coverage.guards.push(slo.clone());
                    coverage.queued.extend(slo.counts_calls().then_some(slo.id));
                }
                Some(true) => coverage.queued.push(slo.id),
                None => coverage.undecided.push(slo.clone()),
            }
        }
        coverage
    }

    pub(crate) fn count_attempt(&self, ids: &[SloId], sample: &Sample) {
        self.count(ids, sample, Slo::counts_attempts);
    }

    pub(crate) fn count_call(&self, call: &EndedCall) {
        self.count(&call.slos, &call.sample, Slo::counts_calls);
    }

    pub(crate) fn count_task(&self, task: &Sample) {
        for slo in self.list.load().iter().filter(|slo| slo.counts_tasks()) {
            slo.count(task);
        }
    }

    fn count(&self, ids: &[SloId], sample: &Sample, wants: fn(&Slo) -> bool) {
        let list = self.list.load();
        for id in ids {
            // The SLO may have been removed since the request came.
            if let Ok(index) = list.binary_search_by_key(id, |slo| slo.id)
                && wants(&list[index])
            {
                list[index].count(sample);
            }
        }
    }

    fn make(&self, spec: SloSpec, automatic_for: Option<String>) -> Arc<Slo> {
        let id = SloId(self.last_id.fetch_add(1, Relaxed));
        Arc::new(Slo::new(id, spec, automatic_for))
    }

    fn edit(&self, keep: impl Fn(&Slo) -> bool, added: Vec<Arc<Slo>>) {
        // A scenario may end on a worker while the admin API makes a change.
        self.list.rcu(|list| {
            let kept = list.iter().filter(|slo| keep(slo));
            let mut edited: Vec<_> = kept.chain(&added).cloned().collect();
            edited.sort_by_key(|slo| slo.id);
            edited
        });
    }
}

impl Coverage {
    /// Counts an exchange for the guards. They cannot wait for the event queue, or one more request
    /// would get through.
    pub(crate) fn count_for_guards(&self, exchange: &Exchange) {
        for slo in self.guards.iter().filter(|slo| slo.counts_attempts()) {
            slo.count(&Sample::of(exchange));
        }
    }

    /// The SLOs that are left to count the exchange, now that the request's shape is known, if it
    /// ever will be.
    pub(crate) fn into_queued(mut self, shape: Option<&Shape>) -> Vec<SloId> {
        let fitting = self
            .undecided
            .iter()
            .filter(|slo| shape.is_some_and(|shape| slo.fits(shape)));
        self.queued.extend(fitting.map(|slo| slo.id));
        self.queued
    }
}
