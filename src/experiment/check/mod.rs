//! `check`: each fault on each route, at the few requests that stand for the rest.

mod complaint;
mod contrasts;
mod coverage;
mod losses;
mod rounds;
mod rows;
mod targets;
mod tried;
mod unanswered;
mod variants;

use super::baseline::{self, Baseline, nothing_fired};
use super::context::{Experiment, Stopped};
use super::faults::Fault;
use super::results::{HEALTHY, Results, Work};
use crate::judge::Verdict;
use rounds::Rounds;
pub(crate) use targets::MIN_STEPS;
use tried::Tried;

pub(crate) async fn check(
    experiment: &Experiment,
    faults: &[&'static Fault],
    steps: usize,
    is_strict: bool,
) -> Result<Results, Stopped> {
    let healthy = experiment.setup(experiment.take_numbers(baseline::RUNS), HEALTHY.to_owned());
    let baseline = Baseline::take(experiment, healthy).await?;
    coverage::note_unknown_tools(experiment, &baseline);

    let mut rounds = Rounds::new(experiment, faults, steps, baseline);
    rounds.try_each_fault().await?;
    rounds.try_fallbacks().await?;
    rounds.try_detours().await?;
    rounds.confirm_timing().await?;
    contrasts::add_warnings(&mut rounds.tried);

    let checks = rows::of(&rounds)?;
    let has_tested = |tried: &Tried| tried.judged.verdict != Verdict::Skip;
    if !rounds.tried.iter().any(has_tested) && !experiment.interrupted.is_cancelled() {
        let reasons: Vec<_> = checks
            .iter()
            .filter(|check| check.fault != HEALTHY)
            .map(|check| format!("{}: {}", check.fault, check.judged.message))
            .collect();
        if reasons.is_empty() {
            return Err(nothing_fired(None));
        }
        return Err(Stopped::Invalid(format!(
            "no fault fired that applies to this agent, so the check proves nothing ({})",
            reasons.join("; ")
        )));
    }

    let work = Work::Check {
        strict: is_strict,
        coverage: coverage::of(&rounds),
        checks,
        fixed: Vec::new(),
    };
    let mut results = Results::new(experiment, false, work);
    results.settle_check();
    Ok(results)
}
