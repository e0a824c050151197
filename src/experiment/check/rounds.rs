//! The trials of a check: which there are, and which have to be run again.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::targets;
use super::tried::{Plan, Tried};
use super::variants::{self, Family};
use crate::experiment::baseline::{self, Baseline};
use crate::experiment::context::{Experiment, Stopped};
use crate::experiment::faults::Fault;
use crate::experiment::plan::PlannedFault;
use crate::experiment::schedule::Jobs;
use crate::judge::{Expects, Verdict};

/// This many sets of routes that appear only during a fault get faults of their own, and so do this
/// many kinds of request.
const MAX_FALLBACKS: usize = 4;

pub(super) struct Rounds<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) faults: &'a [&'static Fault],
    /// How many steps of each route get faults.
    pub(super) steps: usize,
    pub(super) baseline: Arc<Baseline>,
    pub(super) tried: Vec<Tried>,
    /// How many trials run at once. It drops to 1 if they turn out to disturb each other.
    jobs: usize,
}

impl<'a> Rounds<'a> {
    pub(super) fn new(
        experiment: &'a Experiment,
        faults: &'a [&'static Fault],
        steps: usize,
        baseline: Baseline,
    ) -> Self {
        Self {
            experiment,
            faults,
            steps,
            baseline: Arc::new(baseline),
            tried: Vec::new(),
            jobs: experiment.jobs,
        }
    }

    pub(super) async fn try_each_fault(&mut self) -> Result<(), Stopped> {
        let plans = self.aim(&self.baseline, |_| true);
        self.tried = self.try_until_fired(plans).await?;
        Ok(())
    }

    /// A route that the agent turns to during a lasting fault gets faults of its own, during that one.
    pub(super) async fn try_fallbacks(&mut self) -> Result<(), Stopped> {
        let healthy = self.baseline.seen.exchanges.iter();
        let mut known: HashSet<_> = healthy.map(|(exchange, _)| exchange.place()).collect();
        let mut fallbacks = Vec::new();
        // Where an agent turns at its cap on steps is no fallback. Of the other faults, one that
        // every provider can have is the better one to keep on.
        let is_at_cap = |tried: &&Tried| tried.plan.last().expects() == Expects::Limit;
        let mut trials: Vec<_> = self
            .tried
            .iter()
            .filter(|tried| !is_at_cap(tried))
            .collect();
        trials.sort_by_key(|tried| (tried.plan.last().is_quirk(), tried.plan.last().parallel));
        for tried in trials {
            let new: HashSet<_> = tried.answered.difference(&known).cloned().collect();
            if tried.has_succeeded && tried.plan.last().is_permanent() && !new.is_empty() {
                known.extend(new.iter().cloned());
                fallbacks.push((tried.plan.faults.clone(), new));
            }
        }
        for (faults, places) in fallbacks.into_iter().take(MAX_FALLBACKS) {
            let Some(baseline) = self.baseline_under(faults).await? else {
                continue;
            };
            let plans = self.aim(&baseline, |place| places.contains(place));
            let tried = self.try_until_fired(plans).await?;
            self.tried.extend(tried);
        }
        Ok(())
    }

    /// An agent may get over a failure with a request of another kind, as when it has its history
    /// summarised. Other code sends that one, and may lack the timeout of the rest, so it is hung.
    pub(super) async fn try_detours(&mut self) -> Result<(), Stopped> {
        let Some(hang) = self.faults.iter().find(|fault| fault.name == "hang") else {
            return Ok(());
        };
        // Where the usual requests have no timeout, the agent would only be waited for once more.
        let is_known_to_hang = |planned: &PlannedFault| {
            let mut untimed = self.tried.iter().filter(|tried| tried.lacks_timeout());
            untimed.any(|tried| {
                tried.plan.last().fault == hang.name && tried.plan.last().is_at(planned)
            })
        };
        let mut causes = IndexMap::new();
        for tried in &self.tried {
            if let Some(detour) = tried.detour
                && !is_known_to_hang(tried.plan.last())
            {
                causes.entry(detour).or_insert(tried.plan.faults.clone());
            }
        }
        let mut plans = Vec::new();
        for faults in causes.into_values().take(MAX_FALLBACKS) {
            if let Some(baseline) = self.baseline_under(faults).await?
                && let Some((exchange, traits, nth)) =
                    targets::detour(&baseline.seen, &self.baseline)
            {
                plans.push(Plan::new(
                    &baseline,
                    vec![PlannedFault::at(hang, exchange, traits, nth)],
                ));
            }
        }
        let tried = self.try_all(plans, self.jobs).await?;
        // This request may be the agent's last resort, so it need not recover from a second failure.
        self.tried
            .extend(tried.into_iter().filter(Tried::lacks_timeout));
        Ok(())
    }

    /// A failure that depends on timing has to repeat with nothing else running. Once one has, the
    /// same finding on the same route is taken as shown.
    pub(super) async fn confirm_timing(&mut self) -> Result<(), Stopped> {
        let mut confirmed = HashSet::new();
        for index in 0..self.tried.len() {
            let causes = self.tried[index].timed_failures();
            if causes.is_empty() || causes.iter().any(|cause| confirmed.contains(cause)) {
                continue;
            }
            let plan = self.tried[index].plan.clone();
            let Some(again) = self.try_all(vec![plan], 1).await?.pop() else {
                break;
            };
            if again.judged.verdict == Verdict::Fail {
                confirmed.extend(again.failures());
                self.tried[index] = again;
            } else if again.judged.verdict >= Verdict::Pass {
                self.tried[index]
                    .judged
                    .demote(", but did not fail when run again alone");
            }
        }
        Ok(())
    }

    /// Whether a proxy has had a request, with a fault or without.
    pub(super) fn has_seen(&self, proxy: &str) -> bool {
        let mut healthy = self.baseline.seen.exchanges.iter();
        healthy.any(|(exchange, _)| *exchange.proxy == *proxy)
            || self.tried.iter().any(|tried| tried.proxies.contains(proxy))
    }

    /// `None` if the agent does not get over these faults every time, or the check was interrupted.
    async fn baseline_under(
        &self,
        faults: Vec<PlannedFault>,
    ) -> Result<Option<Arc<Baseline>>, Stopped> {
        let number = self.experiment.take_numbers(baseline::RUNS);
        let mut setup = self.baseline.setup(self.experiment, number, &faults);
        setup.healthy = None;
        match Baseline::take(self.experiment, setup).await {
            Ok(baseline) => Ok(Some(Arc::new(Baseline { faults, ..baseline }))),
            Err(Stopped::Invalid(_)) => {
                self.experiment
                    .remark("a fallback did not work every time, so it gets no faults of its own");
                Ok(None)
            }
            Err(Stopped::Interrupted) => Ok(None),
            Err(why) => Err(why),
        }
    }

    fn aim(&self, baseline: &Arc<Baseline>, is_wanted: impl Fn(&str) -> bool) -> Vec<Plan> {
        let groups = targets::of(
            self.experiment,
            self.faults,
            baseline,
            self.steps,
            is_wanted,
        );
        let plan_of = |group| Plan::new(baseline, group);
        groups.into_iter().map(plan_of).collect()
    }

    /// A fault that did not fire gets one more try with nothing else running.
    async fn try_until_fired(&mut self, plans: Vec<Plan>) -> Result<Vec<Tried>, Stopped> {
        let mut tried = self.try_all(plans.clone(), self.jobs).await?;
        for first in &mut tried {
            if first.judged.verdict != Verdict::Inconclusive {
                continue;
            }
            let Some(again) = self.try_all(vec![first.plan.clone()], 1).await?.pop() else {
                break;
            };
            // Its requests went to another trial, so no trial's verdict can be trusted.
            if self.jobs > 1 && first.proxies.is_empty() && !again.proxies.is_empty() {
                self.experiment.remark(
                    "trials that run side by side take each other's traffic, as they do with a \
                     fixed port, so all run again one at a time. Take the port from \
                     TOXIAGENT_TRIAL, or give --jobs 1",
                );
                self.jobs = 1;
                return Box::pin(self.try_until_fired(plans)).await;
            }
            *first = again;
        }
        Ok(tried)
    }

    async fn try_all(&self, plans: Vec<Plan>, jobs: usize) -> Result<Vec<Tried>, Stopped> {
        let families = variants::families(plans);
        let first = self.experiment.take_numbers(families.len() as u64);
        let mut numbered: Vec<_> = (first..).zip(families).collect();
        numbered.sort_by_key(|(_, family)| family.wait());
        let work = async |jobs: &Jobs<'_>, (number, family): (u64, Family)| {
            Ok((number, family.run(jobs, number).await?))
        };
        let mut tried = self.experiment.for_each(numbered, jobs, work).await?;
        tried.sort_by_key(|(number, _)| *number);
        Ok(tried.into_iter().flat_map(|(_, tried)| tried).collect())
    }
}
