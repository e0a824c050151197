//! Runs the trial of a replay file, and says whether its failure comes back.

use std::sync::Arc;

use super::file::{Replay, is_plain_stop, schedule};
use crate::experiment::baseline::{check_traffic, evidence, failed_request};
use crate::experiment::context::{Experiment, Stopped};
use crate::experiment::judged::{Judged, judge};
use crate::experiment::plan::call_habits;
use crate::experiment::results::{HEALTHY, Results, Work};
use crate::experiment::schedule::Jobs;
use crate::experiment::trial::{Observations, Setup, Trial};
use crate::judge::{CALLED_AGAIN, Finding, Verdict};
use crate::playbook::Playbook;

/// Part of the error of a request that a cassette lacks.
const NO_REPLY: &str = "does not have this request";

impl Replay {
    /// `name` is what its logs are called.
    pub(crate) async fn run(
        &self,
        experiment: &Experiment,
        name: &str,
    ) -> Result<Results, Stopped> {
        let playbook = experiment
            .playbook
            .clone()
            .or_else(|| Some(Arc::new(Playbook::new(self.playbook.clone()?, false))));
        let toxics = self.toxics.clone();
        let healthy = Some(Arc::new(self.healthy.clone()));
        let setup = Setup {
            seed: self.seed,
            toxics,
            healthy,
            playbook,
            probe: self.probe,
            habits: call_habits(&self.faults),
            ..experiment.setup(self.trial, name.to_owned())
        };
        // A control's number follows the trial's.
        experiment.take_numbers(self.trial.saturating_add(1));
        let work = async |jobs: &Jobs<'_>, setup| {
            let trial = jobs.run(setup).await?;
            check_traffic(experiment, &trial.outcome, &trial.seen, &trial.log)?;
            let judged = self.judge(jobs, &trial).await?;
            Ok((trial, judged))
        };
        let finished = experiment.for_each(vec![setup], 1, work).await?.pop();
        let (trial, mut judged) = finished.ok_or(Stopped::Interrupted)?;
        judged.add_evidence(&trial, None);
        // To stop where it used to swallow an error is a fix, although it leaves a warning. Any other
        // warning may be the recorded one in other words, or a worse one.
        let is_mended = self.is_mended_by_stop
            && judged.verdict == Verdict::Warn
            && is_plain_stop(&trial, &judged);
        let reproduced = judged.verdict >= self.verdict && !is_mended;
        let diverged = self.divergence(&trial.seen);
        let is_unanswered = has_unanswered(&trial.seen);
        let has_missed = !judged.has_fired()
            || (trial.seen.hits().next().is_none()
                && self.schedule.iter().any(|entry| !entry.toxics.is_empty()));
        if has_missed || (is_unanswered && trial.seen.first_failure().is_none()) {
            let what = if has_missed {
                "the recorded faults did not fire"
            } else {
                "the file has no reply for what the agent now asks"
            };
            // A tool that is down changes what the agent tells the model next.
            let failed = failed_request(&trial.seen).filter(|text| !text.contains(NO_REPLY));
            let advice =
                failed.unwrap_or_else(|| " Run the experiment again for a new file.".into());
            return Err(Stopped::Invalid(format!(
                "the agent's requests diverge from the replay file, so {what}: {}.{advice}",
                diverged.unwrap_or_default()
            )));
        }
        if !reproduced && !trial.outcome.succeeded() {
            self.check_healthy(experiment, &trial).await?;
        }
        Ok(Results::new(
            experiment,
            !reproduced,
            Work::Replay {
                recorded: self.message.clone(),
                reproduced,
                diverged,
                judged: Box::new(judged),
            },
        ))
    }

    /// To stop with an error can be the fix, but not if the agent stops with no fault too.
    async fn check_healthy(&self, experiment: &Experiment, trial: &Trial) -> Result<(), Stopped> {
        let name = format!("{}-{HEALTHY}", trial.setup.name);
        let setup = Setup {
            playbook: trial.setup.playbook.clone(),
            ..experiment.setup(experiment.take_numbers(1), name)
        };
        let healthy = experiment.run_one(setup).await?;
        // A failure that was found during another fault may lack the replies of a run with none.
        if healthy.outcome.succeeded() || has_unanswered(&healthy.seen) {
            return Ok(());
        }
        Err(Stopped::Invalid(format!(
            "the agent now fails even with no fault, so the replay proves nothing.{}{}",
            failed_request(&healthy.seen).unwrap_or_default(),
            evidence(experiment, &healthy.outcome, &healthy.log)
        )))
    }

    async fn judge(&self, jobs: &Jobs<'_>, trial: &Trial) -> Result<Judged, Stopped> {
        let has_failed_again =
            self.task_failed && !trial.outcome.succeeded() && trial.seen.hits().next().is_some();
        if self.faults.is_empty() || has_failed_again {
            return Ok(Judged::of_task(trial));
        }
        // A request that the file lacks gets the nearest reply, which may call a tool a second time.
        // No model has decided that, so it counts only where it is the recorded failure.
        let is_files_doing = |finding: &Finding| {
            finding.message.starts_with(CALLED_AGAIN)
                && !self.message.starts_with(CALLED_AGAIN)
                && self.divergence(&trial.seen).is_some()
        };
        let usual_output = self.usual_output.as_deref();
        judge(jobs, trial, &self.faults, usual_output, is_files_doing).await
    }

    /// The first request that the recorded run did not make. An agent may send them in any order.
    fn divergence(&self, seen: &Observations) -> Option<String> {
        let mut unsent: Vec<_> = self.schedule.iter().collect();
        for (number, entry) in (1..).zip(schedule(seen)) {
            match unsent.iter().position(|recorded| {
                (&recorded.route, recorded.request) == (&entry.route, entry.request)
            }) {
                Some(found) => drop(unsent.remove(found)),
                None if unsent.iter().any(|recorded| recorded.route == entry.route) => {
                    return Some(format!(
                        "request {number}, {}, has another body than was recorded",
                        entry.route
                    ));
                }
                None => {
                    return Some(format!(
                        "request {number}, {}, was not made in the recorded run",
                        entry.route
                    ));
                }
            }
        }
        unsent
            .first()
            .map(|entry| format!("the recorded run went on to {}", entry.route))
    }
}

/// Whether the agent asked the model something that the file has no reply for.
fn has_unanswered(seen: &Observations) -> bool {
    let mut errors = seen
        .exchanges
        .iter()
        .flat_map(|(exchange, _)| &exchange.error);
    errors.any(|error| error.contains(NO_REPLY))
}
