//! How a run follows the traffic in its scope.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::Run;
use crate::telemetry::{Slo, TrafficListener};
use crate::traffic::{EndedCall, Exchange, Membership, Memberships, Request, Sample, Traits};

impl TrafficListener for Run {
    /// The step is taken here, and not on a timer, so that a phase has exactly its number of
    /// requests. Whether this request is in a narrower scope is known only when it has its route.
    fn arrival(&self) -> Option<CancellationToken> {
        let progress = &mut *self.progress.lock();
        if self.is_phase_over(progress, |part| part.arrived) {
            self.next_phase(progress);
        }
        let phase = self
            .current(progress)
            .filter(|_| self.scope.is_everything)?;
        progress.own.arrived += 1;
        (phase.crash == Some(progress.own.arrived)).then(|| progress.crash.clone())
    }

    fn enrol<'a>(&'a self, request: &'a mut Request) -> Option<BoxFuture<'a, Option<Membership>>> {
        Some(Box::pin(self.admit(request)))
    }

    fn exchange(&self, exchange: &Arc<Exchange>, _: &Traits) {
        let member = self.membership(&exchange.memberships);
        let progress = &mut *self.progress.lock();
        let latest = progress.ledger.phase_count().saturating_sub(1);
        let is_current = progress
            .ledger
            .start_of(latest)
            .is_some_and(|start| start <= exchange.started);
        progress.own.ended += u64::from(member.is_some() && is_current && !exchange.by_playbook);
        progress.ledger.count_exchange(exchange, member);
    }

    fn call(&self, call: &EndedCall) {
        if let Some(member) = self.membership(&call.memberships) {
            self.progress.lock().ledger.count_call(call, member);
        }
    }

    /// A task is no request, so only the SLO that it was posted to can show that it is a bystander's.
    fn task(&self, task: &Sample, slo: Option<&Slo>) {
        let is_own = |slo: &Slo| match slo.spec.run {
            Some(run) => run == self.id(),
            None => {
                let selector = slo.spec.selector();
                self.scenario.slos.iter().all(|own| !own.counts_tasks())
                    && self
                        .proxies
                        .iter()
                        .any(|proxy| selector.reaches_proxy(proxy))
            }
        };
        if slo.is_none_or(is_own) {
            self.progress.lock().ledger.count_task(task);
        }
    }
}

impl Run {
    async fn admit(&self, request: &mut Request) -> Option<Membership> {
        let is_on_proxy = {
            let proxies = &self.progress.lock().faults.proxies;
            proxies.iter().any(|proxy| proxy.name == request.proxy)
        };
        if !is_on_proxy || !self.scope.contains(request).await {
            return None;
        }
        let member = Membership {
            run: self.id(),
            is_control: self.scope.is_control(request).await,
            is_awaited: !request.context.only_listens(&request.head.method),
        };
        let is_spared = self.is_spared(request).await;
        let progress = &mut *self.progress.lock();
        self.current(progress)?;
        progress.own.chaos_was_off |= is_spared;
        progress.ledger.expect(member);
        if !self.scope.is_everything && !request.is_playbook_retry {
            progress.own.arrived += 1;
        }
        Some(member)
    }

    /// Whether an SLO that has stopped chaos will keep the toxics from this request.
    async fn is_spared(&self, request: &mut Request) -> bool {
        for slo in self.telemetry.slos.all().iter() {
            // The run's own SLOs go by a membership that the request does not have yet.
            if slo.has_stopped_chaos() == Some(true)
                && (slo.spec.run == Some(self.id())
                    || slo.spec.selector().selects(request).await == Some(true))
            {
                return true;
            }
        }
        false
    }

    /// Under `--attach`, requests are another server's, and come with no memberships.
    fn membership(&self, memberships: &Memberships) -> Option<Membership> {
        let as_any = self.scope.is_everything.then_some(Membership {
            run: self.id(),
            is_control: false,
            is_awaited: false,
        });
        memberships.of(self.id()).or(as_any)
    }
}
