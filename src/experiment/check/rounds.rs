//! The trials of a check: which there are, and which have to be run again.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;
use indexmap::IndexMap;

use super::complaint::Complaint;
use super::targets;
use crate::experiment::baseline::{self, Baseline};
use crate::experiment::context::{Experiment, Stopped};
use crate::experiment::faults::Fault;
use crate::experiment::judged::{Judged, judge};
use crate::experiment::plan::PlannedFault;
use crate::experiment::schedule::Jobs;
use crate::experiment::trial::Trial;
use crate::judge::{Expects, Kind, Recovery, Severity, Verdict};
use crate::traffic::{Cause, Outcome, Skip};

/// This many sets of routes that appear only during a fault get faults of their own, and so do this
/// many kinds of request.
const MAX_FALLBACKS: usize = 4;

pub(super) struct Rounds<'a> {
    pub(super) experiment: &'a Experiment,
    pub(super) faults: &'a [&'static Fault],
    pub(super) baseline: Arc<Baseline>,
    pub(super) tried: Vec<Tried>,
    /// How many trials run at once. It drops to 1 if they turn out to disturb each other.
    jobs: usize,
}

/// A trial that is yet to be run. Its faults start with its baseline's, and the last is judged.
#[derive(Clone)]
pub(super) struct Plan {
    pub(super) baseline: Arc<Baseline>,
    pub(super) faults: Vec<PlannedFault>,
}

pub(super) struct Tried {
    pub(super) plan: Plan,
    pub(super) judged: Judged,
    /// Kept for the replay file of a warning or a failure.
    pub(super) trial: Option<Trial>,
    /// The places that answered a request.
    answered: HashSet<String>,
    /// The proxies that got a request.
    pub(super) proxies: HashSet<Arc<str>>,
    /// Why a toxic that was drawn could not act, if one could not.
    pub(super) skip: Option<Skip>,
    /// What the agent printed, if the fault made it stop.
    pub(super) complaint: Option<Complaint>,
    /// The kind of request with which the agent got over a passing fault, if it is a new kind.
    detour: Option<u64>,
    /// Kept for an agent that passed by stopping safely, which another trial may turn into a warning.
    pub(super) stopped: Option<Trial>,
    has_succeeded: bool,
    /// The agent left a request that no toxic was holding, as it may on a busy machine.
    has_left_early: bool,
}

impl<'a> Rounds<'a> {
    pub(super) fn new(
        experiment: &'a Experiment,
        faults: &'a [&'static Fault],
        baseline: Baseline,
    ) -> Self {
        Self {
            experiment,
            faults,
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
        for tried in &self.tried {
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
                && let Some((exchange, _, nth)) = targets::detour(&baseline.seen, &self.baseline)
            {
                plans.push(Plan::new(
                    &baseline,
                    vec![PlannedFault::at(hang, exchange, nth)],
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
                self.tried[index].judged.demote();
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
        let groups = targets::of(self.experiment, self.faults, baseline, is_wanted);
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
        let first = self.experiment.take_numbers(plans.len() as u64);
        let mut numbered: Vec<_> = (first..).zip(plans).collect();
        // The longest waits start first, so that all else runs while they last.
        numbered.sort_by_key(|(_, plan)| plan.last().expects() != Expects::Timeout);
        let work = async |jobs: &Jobs<'_>, (number, plan): (u64, Plan)| {
            Ok((number, plan.run_or_split(jobs, number).await?))
        };
        let mut tried = self.experiment.for_each(numbered, jobs, work).await?;
        tried.sort_by_key(|(number, _)| *number);
        Ok(tried.into_iter().flat_map(|(_, tried)| tried).collect())
    }
}

impl Plan {
    fn new(baseline: &Arc<Baseline>, faults: Vec<PlannedFault>) -> Self {
        Self {
            baseline: baseline.clone(),
            faults: [baseline.faults.clone(), faults].concat(),
        }
    }

    pub(super) fn last(&self) -> &PlannedFault {
        &self.faults[self.faults.len() - 1]
    }

    /// A trial of several modes at once counts only if it passes. Otherwise each mode gets a trial
    /// of its own, to show which of them is to blame.
    async fn run_or_split(self, jobs: &Jobs<'_>, number: u64) -> Result<Vec<Tried>, Stopped> {
        let group = self.faults[self.baseline.faults.len()..].to_vec();
        let tried = self.run(jobs, number).await?;
        if group.len() == 1 || tried.judged.verdict == Verdict::Pass {
            return Ok(vec![tried]);
        }
        let numbers = jobs.experiment.take_numbers(group.len() as u64)..;
        let run_alone =
            |(planned, number)| Self::new(&tried.plan.baseline, vec![planned]).run(jobs, number);
        // Every trial ends in good order, even if another could not start.
        let alone = join_all(group.into_iter().zip(numbers).map(run_alone)).await;
        alone.into_iter().collect()
    }

    async fn run(self, jobs: &Jobs<'_>, number: u64) -> Result<Tried, Stopped> {
        let baseline = &self.baseline;
        let mut trial = jobs
            .run(baseline.setup(jobs.experiment, number, &self.faults))
            .await?;
        let has_anyway = |finding: &_| baseline.has_anyway(finding);
        let mut judged = judge(
            jobs,
            &trial,
            &self.faults,
            baseline.output.as_deref(),
            has_anyway,
        )
        .await?;
        trial.seen.record = Default::default();
        if judged.verdict >= Verdict::Warn {
            judged.add_evidence(&trial, Some(&baseline.run));
        }

        let exchanges = || trial.seen.exchanges.iter().map(|(exchange, _)| exchange);
        let answered = exchanges().filter(|exchange| exchange.outcome == Outcome::Ok);
        let is_mended = trial.outcome.succeeded()
            && judged.recovery == Some(Recovery::Adapted)
            && baseline.faults.is_empty()
            && !self.last().is_permanent();
        let mut tried = Tried {
            answered: answered.map(|exchange| exchange.place()).collect(),
            proxies: exchanges().map(|exchange| exchange.proxy.clone()).collect(),
            skip: exchanges().find_map(|exchange| Some(exchange.skipped.first()?.reason)),
            // A service says why it stopped in a log of its own, which the command does not show.
            complaint: Complaint::of(&trial, &judged)
                .filter(|_| jobs.experiment.attached.is_none()),
            detour: targets::detour(&trial.seen, baseline)
                .filter(|_| is_mended)
                .and_then(|(_, traits, _)| targets::kind_of(traits)),
            has_succeeded: trial.outcome.succeeded(),
            has_left_early: exchanges()
                .any(|exchange| exchange.cause == Cause::Client && !exchange.method.is_safe()),
            trial: None,
            stopped: None,
            judged,
            plan: self,
        };
        if tried.judged.verdict >= Verdict::Warn {
            tried.trial = Some(trial);
        } else if tried.judged.recovery == Some(Recovery::StoppedSafely) {
            tried.stopped = Some(trial);
        }
        Ok(tried)
    }
}

impl Tried {
    fn lacks_timeout(&self) -> bool {
        let mut findings = self.judged.findings.iter();
        findings.any(|finding| finding.kind == Kind::NoTimeout)
    }

    /// The kind and the route of each failing finding. A failure with no finding has no kind.
    fn failures(&self) -> Vec<(Option<Kind>, Arc<str>)> {
        let failing = self
            .judged
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Fail);
        let mut failures: Vec<_> = failing
            .map(|finding| (Some(finding.kind), finding.subject.route.clone()))
            .collect();
        if failures.is_empty() && self.judged.verdict == Verdict::Fail {
            failures.push((None, self.plan.last().route.clone()));
        }
        failures
    }

    /// Its failures, if a busy machine could have caused every one of them.
    fn timed_failures(&self) -> Vec<(Option<Kind>, Arc<str>)> {
        let is_timed = |kind: &Option<Kind>| {
            matches!(
                kind,
                Some(Kind::IgnoredRetryAfter | Kind::RetryStorm | Kind::NoTimeout)
            )
        };
        let mut failures = self.failures();
        if !self.has_left_early && !failures.iter().all(|(kind, _)| is_timed(kind)) {
            failures.clear();
        }
        failures
    }
}
