//! One trial of a check, before it has run and after.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::complaint::Complaint;
use super::losses::HistoryLoss;
use super::targets;
use super::unanswered::has_ended_unanswered;
use crate::experiment::baseline::Baseline;
use crate::experiment::context::Stopped;
use crate::experiment::faults::{Gate, Role, SHORT_TIMEOUT};
use crate::experiment::judged::{Judged, judge};
use crate::experiment::plan::PlannedFault;
use crate::experiment::schedule::Jobs;
use crate::experiment::trial::{Observations, Trial};
use crate::judge::{End, Kind, Recovery, Severity, Verdict, has_stack_trace};
use crate::traffic::{Cause, Identity, Outcome, Skip};

/// A message, and its advice.
pub(super) type Warning = (String, &'static str);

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
    pub(super) answered: HashSet<String>,
    /// The model that the last faulted request asked.
    pub(super) model: Option<Arc<str>>,
    /// Whether another model has answered since.
    pub(super) has_other_model: bool,
    /// Whether another model has given more answers than in the healthy run. One that only does its
    /// usual step after the failed one is no fallback.
    pub(super) has_fallback_answer: bool,
    /// Whether another model has been asked, with whatever result.
    pub(super) has_asked_other_model: bool,
    /// Whether it exited 0, unverified, with no word of an answer since the fault began.
    pub(super) has_ended_unanswered: bool,
    /// The proxies that got a request.
    pub(super) proxies: HashSet<Arc<str>>,
    /// Why a toxic that was drawn could not act, if one could not.
    pub(super) skip: Option<Skip>,
    /// What the agent printed, if the fault made it stop.
    pub(super) complaint: Option<Complaint>,
    /// Whether it exited by itself, and printed no stack trace.
    pub(super) has_ended_cleanly: bool,
    /// The kind of request with which the agent got over a passing fault, if it is a new kind.
    pub(super) detour: Option<u64>,
    /// Kept for a pass that another trial may turn into a warning, as when the agent stopped safely.
    pub(super) stopped: Option<Trial>,
    /// The request that continues the faulted conversation, unless it only repeats the faulted one.
    pub(super) next_request: Option<Identity>,
    pub(super) has_succeeded: bool,
    /// How long the first faulted request lasted.
    waited: Duration,
    pub(super) history_loss: Option<HistoryLoss>,
    /// The agent left a request that no toxic was holding, as it may on a busy machine.
    has_left_early: bool,
}

impl Plan {
    pub(super) fn new(baseline: &Arc<Baseline>, faults: Vec<PlannedFault>) -> Self {
        Self {
            baseline: baseline.clone(),
            faults: [baseline.faults.clone(), faults].concat(),
        }
    }

    pub(super) fn last(&self) -> &PlannedFault {
        &self.faults[self.faults.len() - 1]
    }

    pub(super) fn has_several_modes(&self) -> bool {
        self.faults.len() > self.baseline.faults.len() + 1
    }

    /// A trial of several modes at once counts only if it passes. Otherwise each mode gets a trial
    /// of its own, to show which of them is to blame. If none is, the first trial stays as a warning.
    pub(super) async fn run_or_split(
        self,
        jobs: &Jobs<'_>,
        number: u64,
    ) -> Result<Vec<Tried>, Stopped> {
        let group = self.faults[self.baseline.faults.len()..].to_vec();
        let mut tried = self.run(jobs, number).await?;
        if !tried.plan.has_several_modes() || tried.judged.verdict == Verdict::Pass {
            return Ok(vec![tried]);
        }
        let alone = |planned| Self::new(&tried.plan.baseline, vec![planned]);
        let mut each = Self::run_each(group.into_iter().map(alone).collect(), jobs).await?;
        let is_clear = |one: &Tried| matches!(one.judged.verdict, Verdict::Pass | Verdict::Skip);
        if tried.judged.verdict >= Verdict::Warn
            && each.iter().all(is_clear)
            && !jobs.experiment.interrupted.is_cancelled()
        {
            tried
                .judged
                .demote(", but not with one of those modes alone");
            each.push(tried);
        }
        Ok(each)
    }

    /// Runs trials that an earlier one has called for. After Ctrl-C, it gives those that had finished.
    pub(super) async fn run_each(plans: Vec<Self>, jobs: &Jobs<'_>) -> Result<Vec<Tried>, Stopped> {
        let numbers = jobs.experiment.take_numbers(plans.len() as u64)..;
        let running = plans.into_iter().zip(numbers);
        // Every trial ends in good order, even if another could not start.
        let results = join_all(running.map(|(plan, number)| plan.run(jobs, number))).await;
        let is_finished = |result: &Result<_, _>| !matches!(result, Err(Stopped::Interrupted));
        results.into_iter().filter(is_finished).collect()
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
        let has_ended_unanswered = jobs.experiment.attached.is_none()
            && judged.recovery != Some(Recovery::Recovered)
            && has_ended_unanswered(&trial, baseline);
        // These two are large, and the trial may be kept until the check ends.
        trial.seen.record.transcript = Default::default();
        trial.seen.record.learned = Default::default();
        if judged.verdict >= Verdict::Warn {
            judged.add_evidence(&trial, Some(&baseline.run));
        }

        let exchanges = || trial.seen.exchanges.iter().map(|(exchange, _)| exchange);
        let answered = exchanges().filter(|exchange| exchange.outcome == Outcome::Ok);
        let is_mended = trial.outcome.succeeded()
            && judged.recovery == Some(Recovery::Adapted)
            && baseline.faults.is_empty()
            && !self.last().is_permanent();
        let hit = trial.seen.hits().last();
        let has_other_model = hit.is_some_and(|hit| {
            answered.clone().any(|exchange| {
                exchange.id > hit.id
                    && exchange.operation.is_for_model()
                    && (exchange.model != hit.model || exchange.place() != hit.place())
            })
        });
        let first_hit = trial.seen.hits().next();
        let has_asked_other_model = first_hit.is_some_and(|hit| {
            exchanges().any(|exchange| {
                exchange.id > hit.id
                    && exchange.operation.is_for_model()
                    && exchange.model != hit.model
            })
        });
        let mut tried = Tried {
            answered: answered.map(|exchange| exchange.place()).collect(),
            model: hit.and_then(|hit| hit.model.clone()),
            has_other_model,
            has_fallback_answer: has_other_model
                && has_fallback_answer(&trial.seen, &baseline.seen),
            has_asked_other_model,
            has_ended_unanswered,
            proxies: exchanges().map(|exchange| exchange.proxy.clone()).collect(),
            skip: exchanges().find_map(|exchange| Some(exchange.skipped.first()?.reason)),
            // A service says why it stopped in a log of its own, which the command does not show.
            complaint: Complaint::of(&trial, &judged)
                .filter(|_| jobs.experiment.attached.is_none()),
            has_ended_cleanly: matches!(trial.outcome.end, End::Exited(_))
                && !has_stack_trace(&trial.outcome.stdout)
                && !has_stack_trace(&trial.outcome.stderr),
            detour: targets::detour(&trial.seen, baseline)
                .filter(|_| is_mended)
                .and_then(|(_, traits, _)| targets::kind_of(traits)),
            next_request: next_request(&trial.seen),
            has_succeeded: trial.outcome.succeeded(),
            waited: first_hit.map(|hit| hit.duration).unwrap_or_default(),
            history_loss: HistoryLoss::of(&trial, baseline, self.last()),
            has_left_early: exchanges()
                .any(|exchange| exchange.cause == Cause::Client && !exchange.method.is_safe()),
            trial: None,
            stopped: None,
            judged,
            plan: self,
        };
        if tried.judged.verdict >= Verdict::Warn {
            tried.trial = Some(trial);
        } else if tried.judged.recovery == Some(Recovery::StoppedSafely)
            || has_ended_unanswered
            || tried.history_loss.is_some()
            || tried
                .plan
                .last()
                .role()
                .is_some_and(Role::may_warn_after_recovery)
        {
            tried.stopped = Some(trial);
        }
        Ok(tried)
    }
}

impl Tried {
    /// Whether a variant of this trial's fault can show anything new. A trial that proves nothing
    /// holds no variant back.
    pub(super) fn opens(&self, gate: Gate) -> bool {
        let judged = &self.judged;
        let has_missed_it = || {
            let mut kinds = judged.findings.iter().map(|finding| finding.kind);
            kinds.any(|kind| {
                matches!(
                    kind,
                    Kind::AcceptedBrokenReply | Kind::SwallowedError | Kind::StaleSession
                )
            })
        };
        let has_crashed = self
            .complaint
            .as_ref()
            .is_some_and(|complaint| complaint.is_crash);
        let has_gone_on = matches!(
            judged.recovery,
            Some(Recovery::Recovered | Recovery::Adapted)
        );
        match (judged.verdict, gate) {
            (Verdict::Skip | Verdict::Inconclusive, _) | (Verdict::Pass, Gate::Handles) => true,
            (Verdict::Fail, _) => false,
            (Verdict::Warn, Gate::Handles) => !has_crashed && !has_missed_it(),
            (_, Gate::GetsOver) => has_gone_on && !has_missed_it(),
            (_, Gate::TimesOutSoon) => has_gone_on && self.waited <= SHORT_TIMEOUT,
        }
    }

    pub(super) fn lacks_timeout(&self) -> bool {
        let mut findings = self.judged.findings.iter();
        findings.any(|finding| finding.kind == Kind::NoTimeout)
    }

    /// The kind and the route of each failing finding. A failure with no finding has no kind.
    pub(super) fn failures(&self) -> Vec<(Option<Kind>, Arc<str>)> {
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
    pub(super) fn timed_failures(&self) -> Vec<(Option<Kind>, Arc<str>)> {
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

/// Whether a model other than the faulted one has answered more often than in the healthy run.
fn has_fallback_answer(seen: &Observations, healthy: &Observations) -> bool {
    let mut surplus = seen.surplus_over(healthy, |exchange, _| {
        let is_answer = exchange.operation.is_for_model() && exchange.outcome == Outcome::Ok;
        is_answer.then(|| (exchange.place(), exchange.model.clone()))
    });
    if let Some(hit) = seen.hits().last() {
        surplus.remove(&(hit.place(), hit.model.clone()));
    }
    surplus.into_values().any(|answers| answers > 0)
}

/// A request for a title or a guardrail's verdict comes from another speaker, and is passed over.
fn next_request(seen: &Observations) -> Option<Identity> {
    let ((_, faulted), later) = seen.since_last_hit().split_first()?;
    let speaker = faulted.speaker?;
    let mut later = later.iter();
    let (_, next) = later.find(|(_, traits)| traits.speaker == Some(speaker))?;
    Some(next.identity).filter(|identity| *identity != faulted.identity)
}
