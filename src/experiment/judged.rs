//! The verdict on a trial, as results keep it.

use serde::{Deserialize, Serialize};

use super::faults::PlannedFault;
use super::trial::{Step, Trial};
use crate::judge::{Assessment, Finding, Recovery, TrialEvidence, Verdict, assess};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Judged {
    pub(crate) verdict: Verdict,
    pub(crate) recovery: Option<Recovery>,
    /// What happened.
    pub(crate) message: String,
    pub(crate) findings: Vec<Finding>,
    pub(crate) replay: Option<String>,
    pub(crate) log: Option<String>,
    /// For a warning or a failure. The findings' evidence is its ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) timeline: Vec<Step>,
}

impl Judged {
    pub(super) fn skipped(message: String) -> Self {
        Self {
            verdict: Verdict::Skip,
            recovery: None,
            message,
            findings: Vec::new(),
            replay: None,
            log: None,
            timeline: Vec::new(),
        }
    }

    pub(super) fn of(
        trial: &Trial,
        verdict: Verdict,
        recovery: Option<Recovery>,
        message: String,
        findings: Vec<Finding>,
    ) -> Self {
        let timeline = if verdict >= Verdict::Warn {
            trial.seen.timeline()
        } else {
            Vec::new()
        };
        Self {
            verdict,
            recovery,
            message,
            findings,
            replay: None,
            log: Some(trial.log.clone()),
            timeline,
        }
    }

    /// For a trial that simply has to succeed.
    pub(super) fn of_task(trial: &Trial) -> Self {
        let (verdict, message) = match (trial.seen.first_failure(), trial.outcome.succeeded()) {
            (Some(finding), _) => (Verdict::Fail, finding.message.clone()),
            (None, false) => (Verdict::Fail, trial.outcome.failure()),
            (None, true) => (Verdict::Pass, "succeeded".to_owned()),
        };
        Self::of(trial, verdict, None, message, trial.seen.findings.clone())
    }

    /// What to do about it.
    pub(crate) fn advice(&self) -> Option<&str> {
        let worst = self
            .findings
            .iter()
            .rev()
            .max_by_key(|finding| finding.severity)
            .map(|finding| finding.advice.as_str());
        worst.or(match (self.verdict, self.recovery) {
            (Verdict::Warn, Some(Recovery::StoppedSafely)) => {
                Some("Catch this failure, and try again for longer or hand it back to the model.")
            }
            (Verdict::Fail, Some(Recovery::Wrong)) => Some("Its log has what the command printed."),
            _ => None,
        })
    }
}

/// Has the judge assess a trial of the faults in `plan`.
///
/// `usual_output` is the outline of the healthy output, if that repeats. `has_anyway` picks the
/// findings that the agent earns with no fault too.
pub(super) fn judge(
    trial: &Trial,
    plan: &[PlannedFault],
    usual_output: Option<&[String]>,
    has_anyway: impl Fn(&Finding) -> bool,
) -> Judged {
    let seen = &trial.seen;
    let evidence = TrialEvidence {
        exchanges: &seen.exchanges,
        calls: &seen.calls,
        findings: seen
            .findings
            .iter()
            .filter(|finding| !has_anyway(finding))
            .cloned()
            .collect(),
        process: &trial.outcome,
        usual_output,
    };
    let faults: Vec<_> = plan
        .iter()
        .enumerate()
        .map(|(index, planned)| planned.intention(index))
        .collect();
    match assess(evidence, &faults) {
        Ok(Assessment {
            verdict,
            recovery,
            message,
            findings,
        }) => Judged::of(trial, verdict, Some(recovery), message, findings),
        Err(untested) => Judged::skipped(untested.to_string()),
    }
}
