//! `explore`: each fault at each request, and then combinations of those that the agent survives
//! alone.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};

use super::baseline::{self, Baseline, nothing_fired};
use super::context::{Experiment, Stopped};
use super::evidence::cause_of;
use super::faults::Fault;
use super::judged::{Judged, judge};
use super::obstacles::obstacle;
use super::plan::PlannedFault;
use super::replay::Replays;
use super::results::{Failure, Results, Work};
use super::schedule::Jobs;
use super::trial::{Observations, Trial};
use crate::judge::{Expects, Verdict};
use crate::toxics::derive_seed;

/// A fault that costs the agent longer than this is not combined with others.
const SLOWEST_TO_COMBINE: Duration = Duration::from_secs(5);

/// What is kept of a trial.
enum Tried {
    /// With the faults that could follow, each beside the same fault on its own.
    Survived(Vec<(PlannedFault, PlannedFault)>),
    /// With its cause.
    Failed(String),
    /// A fault did not fire.
    Missed,
    /// The agent rightly stopped, or the fault is none to build on.
    DeadEnd,
}

/// The trial that shows a cause best: the first of those with the fewest faults.
struct Witness {
    plan: Vec<PlannedFault>,
    judged: Judged,
    trial: Trial,
}

struct Explorer<'a> {
    experiment: &'a Experiment,
    baseline: &'a Baseline,
    faults: Vec<&'static Fault>,
    tried: HashMap<Vec<PlannedFault>, Tried>,
    /// A trial holds all of its prompts, so only one is kept for each cause.
    witnesses: RefCell<HashMap<String, Witness>>,
}

pub(crate) async fn explore(
    experiment: &Experiment,
    faults: &[&'static Fault],
    depth: usize,
    max_trials: usize,
) -> Result<Results, Stopped> {
    let number = experiment.take_numbers(baseline::RUNS);
    let baseline =
        Baseline::take(experiment, experiment.setup(number, "healthy".to_owned())).await?;
    let mut explorer = Explorer {
        experiment,
        baseline: &baseline,
        faults: usable(experiment, faults, &baseline),
        tried: HashMap::new(),
        witnesses: RefCell::default(),
    };
    let singles: IndexSet<_> = explorer
        .next_faults(&baseline.seen, None)
        .into_iter()
        .flat_map(|(planned, _)| planned.in_every_mode())
        .collect();
    let mut level: Vec<_> = singles.into_iter().map(|planned| vec![planned]).collect();
    let mut untried = 0;
    let mut failing = Vec::new();
    for _ in 0..depth {
        untried += sample(
            &mut level,
            max_trials.saturating_sub(explorer.tried.len()),
            experiment.seed,
        );
        explorer.try_all(&level).await?;
        failing.extend(
            level
                .iter()
                .filter(|plan| explorer.cause(plan).is_some())
                .cloned(),
        );
        level = level
            .iter()
            .flat_map(|plan| explorer.extend(plan))
            .collect();
    }
    if explorer
        .tried
        .values()
        .all(|tried| matches!(tried, Tried::Missed))
        && !experiment.interrupted.is_cancelled()
    {
        return Err(nothing_fired(None));
    }

    let mut groups = IndexMap::<String, Vec<Vec<PlannedFault>>>::new();
    for plan in failing {
        let plan = explorer.shrink(plan).await?;
        let group = groups
            .entry(explorer.cause(&plan).unwrap_or_default().to_owned())
            .or_default();
        if !group.contains(&plan) {
            group.push(plan);
        }
    }
    let mut replays = Replays::new(experiment);
    let mut failures = Vec::new();
    for (cause, mut others) in groups {
        let Some(Witness {
            plan: faults,
            mut judged,
            trial,
        }) = explorer.witnesses.get_mut().remove(&cause)
        else {
            continue;
        };
        others.retain(|other| *other != faults);
        others.sort_by_key(Vec::len);
        let name = faults
            .iter()
            .map(|planned| planned.fault.as_str())
            .collect::<Vec<_>>()
            .join("+");
        judged.add_evidence(&trial, Some(&baseline.run));
        let replay = replays.write(&name, &baseline, &trial, &faults, &judged)?;
        failures.push(Failure {
            cause,
            faults,
            others,
            judged: Judged { replay, ..judged },
        });
    }
    Ok(Results::new(
        experiment,
        failures.is_empty(),
        Work::Explore {
            depth,
            trials: explorer.tried.len(),
            untried,
            failures,
        },
    ))
}

/// The faults that this experiment can try. It says why it leaves out a quirk that was asked for.
fn usable(
    experiment: &Experiment,
    faults: &[&'static Fault],
    baseline: &Baseline,
) -> Vec<&'static Fault> {
    let mut usable = Vec::new();
    for fault in faults.iter().filter(|fault| !fault.needs_real_model) {
        match obstacle(experiment, fault, baseline) {
            Some(reason) => experiment.remark(&format!("{} is not tried: {reason}", fault.name)),
            None => usable.push(*fault),
        }
    }
    usable
}

/// Keeps `max`, as the seed picks them, in their order. Gives how many it dropped.
fn sample(schedules: &mut Vec<Vec<PlannedFault>>, max: usize, seed: u64) -> usize {
    let mut order: Vec<_> = (0..schedules.len()).collect();
    order.sort_by_key(|index| derive_seed(seed, "explore", *index as u64));
    let kept: HashSet<_> = order.into_iter().take(max).collect();
    let before = schedules.len();
    *schedules = std::mem::take(schedules)
        .into_iter()
        .enumerate()
        .filter(|(index, _)| kept.contains(index))
        .map(|(_, plan)| plan)
        .collect();
    before - schedules.len()
}

impl Explorer<'_> {
    async fn try_all(&mut self, schedules: &[Vec<PlannedFault>]) -> Result<(), Stopped> {
        let mut numbered: Vec<_> = (self.experiment.take_numbers(schedules.len() as u64)..)
            .zip(schedules)
            .collect();
        numbered.sort_by_key(|(_, plan)| {
            plan.iter()
                .all(|planned| planned.expects() != Expects::Timeout)
        });
        let experiment = self.experiment;
        let baseline = self.baseline;
        let work = async |jobs: &Jobs<'_>, (number, plan): (u64, &Vec<PlannedFault>)| {
            let trial = jobs.run(baseline.setup(experiment, number, plan)).await?;
            let has_anyway = |finding: &_| baseline.has_anyway(finding);
            let judged = judge(jobs, &trial, plan, baseline.output.as_deref(), has_anyway).await?;
            Ok((plan.clone(), self.assess(plan, trial, judged)))
        };
        let tried = experiment.for_each(numbered, experiment.jobs, work).await?;
        self.tried.extend(tried);
        Ok(())
    }

    /// Alone, a fault may call for a stop. A combination is made only of faults that the agent has
    /// got over.
    fn assess(&self, plan: &[PlannedFault], trial: Trial, mut judged: Judged) -> Tried {
        let is_transient = plan.iter().all(|planned| planned.expects().is_failure());
        // No agent can finish its task against a fault that never lifts.
        let has_lost_task = !trial.outcome.succeeded()
            && is_transient
            && !plan.iter().any(|planned| planned.expects().is_final())
            && (plan.len() > 1 || judged.verdict == Verdict::Warn);
        if judged.verdict < Verdict::Pass {
            return Tried::Missed;
        }
        if judged.verdict != Verdict::Fail && !has_lost_task {
            let is_quick = trial.outcome.duration
                < self.baseline.duration * 2 + SLOWEST_TO_COMBINE * plan.len() as u32;
            let can_go_on = trial.outcome.succeeded()
                && is_transient
                && is_quick
                && plan.iter().all(|planned| planned.hits.is_some());
            return if can_go_on {
                Tried::Survived(
                    self.next_faults(&trial.seen, trial.seen.hits().last().map(|hit| hit.id)),
                )
            } else {
                Tried::DeadEnd
            };
        }
        let cause = cause_of(
            &trial,
            &judged.findings,
            &judged.message,
            &self.baseline.run,
        );
        judged.verdict = Verdict::Fail;
        let rank = |plan: &[PlannedFault], trial: &Trial| (plan.len(), trial.setup.number);
        let mut witnesses = self.witnesses.borrow_mut();
        let is_best = witnesses
            .get(&cause)
            .is_none_or(|best| rank(plan, &trial) < rank(&best.plan, &best.trial));
        if is_best {
            let plan = plan.to_vec();
            witnesses.insert(
                cause.clone(),
                Witness {
                    plan,
                    judged,
                    trial,
                },
            );
        }
        Tried::Failed(cause)
    }

    /// A fault at each request after the exchange `after`. Alone, it would come sooner by the
    /// retries before it.
    fn next_faults(
        &self,
        seen: &Observations,
        after: Option<u64>,
    ) -> Vec<(PlannedFault, PlannedFault)> {
        let mut retries = HashMap::<_, u64>::new();
        let mut plan = Vec::new();
        let mut is_past = after.is_none();
        for (exchange, traits, nth) in seen.numbered() {
            let retries = retries.entry(exchange.place()).or_default();
            *retries += u64::from(exchange.attempt > 1 && after.is_some());
            let suitable = self
                .faults
                .iter()
                .filter(|fault| is_past && fault.applies_to(exchange, traits, nth));
            for fault in suitable {
                // Depth makes the longer outages.
                let planned = PlannedFault {
                    hits: fault.hits.map(|_| 1),
                    ..PlannedFault::at(fault, exchange, traits, nth)
                };
                plan.push((
                    planned.clone(),
                    PlannedFault {
                        nth: planned.nth.saturating_sub(*retries).max(1),
                        ..planned
                    },
                ));
            }
            is_past |= after == Some(exchange.id);
        }
        plan
    }

    fn extend(&self, plan: &[PlannedFault]) -> Vec<Vec<PlannedFault>> {
        let Some(Tried::Survived(next)) = self.tried.get(plan) else {
            return Vec::new();
        };
        let is_combinable = |alone: &PlannedFault| match self.tried.get(std::slice::from_ref(alone))
        {
            Some(tried) => matches!(tried, Tried::Survived(_)),
            // Only a recovery sends this request.
            None => matches!(
                alone.expects(),
                Expects::Recovery | Expects::RecoveryOfReads
            ),
        };
        next.iter()
            .filter(|(_, alone)| is_combinable(alone))
            .map(|(planned, _)| [plan, std::slice::from_ref(planned)].concat())
            .collect()
    }

    fn cause(&self, plan: &[PlannedFault]) -> Option<&str> {
        if let Some(Tried::Failed(cause)) = self.tried.get(plan) {
            Some(cause)
        } else {
            None
        }
    }

    /// Leaves out faults for as long as the same failure comes.
    async fn shrink(&mut self, mut plan: Vec<PlannedFault>) -> Result<Vec<PlannedFault>, Stopped> {
        while plan.len() > 1 {
            let mut smaller = Vec::new();
            for (index, sooner) in (0..plan.len()).flat_map(|index| [(index, 1), (index, 0)]) {
                let mut rest = plan.clone();
                let dropped = rest.remove(index);
                // Without a fault, its retry is gone too, and later requests to that route come one
                // sooner.
                let later = rest
                    .iter_mut()
                    .filter(|planned| planned.is_at(&dropped) && planned.nth > dropped.nth);
                for planned in later {
                    planned.nth -= sooner;
                }
                if !smaller.contains(&rest) {
                    smaller.push(rest);
                }
            }
            self.try_all(
                &smaller
                    .iter()
                    .filter(|rest| !self.tried.contains_key(*rest))
                    .cloned()
                    .collect::<Vec<_>>(),
            )
            .await?;
            let Some(rest) = smaller
                .into_iter()
                .find(|rest| self.cause(rest) == self.cause(&plan))
            else {
                break;
            };
            plan = rest;
        }
        Ok(plan)
    }
}
