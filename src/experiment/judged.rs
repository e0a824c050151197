//! The verdict on a trial, as results keep it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::context::Stopped;
use super::evidence::{Evidence, HealthyRun, Output};
use super::plan::PlannedFault;
use super::schedule::Jobs;
use super::timeline::{Step, timeline};
use super::trial::Trial;
use crate::judge::{
    Assessment, End, Expects, Finding, Kind, Recovery, Severity, TrialEvidence, Untested, Verdict,
    assess, controls_for,
};

const USE_REAL_TOOL: &str = "The agent may have been checking on its write. Try this fault with --only, against a test \
     instance of the tool in place of the cassette.";

const CAP_OR_WAIT: &str = "Cap the attempts, and say why the task has stopped. If the agent has a cap, \
     and takes longer than this to reach it, give --max-wait a longer time.";

const UPGRADE_SDK: &str =
    "Your own code cannot mend this. Try a later version of the SDK, or accept the warning.";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Judged {
    pub(crate) verdict: Verdict,
    pub(crate) recovery: Option<Recovery>,
    /// What happened.
    pub(crate) message: String,
    /// For a warning or a failure, what the agent said if it stopped with an error.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) last_words: Option<String>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) replay: Option<String>,
    pub(crate) log: Option<String>,
    /// The logs of the control trials that it was compared with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) controls: Vec<String>,
    /// What each model proxy recorded in those trials, for the replay file.
    #[serde(skip)]
    pub(super) control_replies: Vec<(String, Vec<Value>)>,
    /// What to do about a verdict that no finding explains.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) hint: Option<String>,
    /// For a warning or a failure. The findings' evidence is its ids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) timeline: Vec<Step>,
    /// For a warning or a failure.
    #[serde(default, skip_serializing_if = "crate::settings::is_default")]
    pub(crate) evidence: Evidence,
}

impl Judged {
    pub(super) fn skipped(message: String) -> Self {
        Self {
            verdict: Verdict::Skip,
            recovery: None,
            message,
            last_words: None,
            findings: Vec::new(),
            replay: None,
            log: None,
            controls: Vec::new(),
            control_replies: Vec::new(),
            hint: None,
            timeline: Vec::new(),
            evidence: Evidence::default(),
        }
    }

    pub(super) fn untested(message: &str, hint: &str) -> Self {
        Self {
            verdict: Verdict::Inconclusive,
            hint: Some(hint.to_owned()),
            ..Self::skipped(message.to_owned())
        }
    }

    pub(super) fn of(
        trial: &Trial,
        verdict: Verdict,
        recovery: Option<Recovery>,
        message: String,
        findings: Vec<Finding>,
    ) -> Self {
        let has_died = matches!(trial.outcome.end, End::Exited(1..));
        let last_words = (has_died && verdict >= Verdict::Warn).then(|| trial.outcome.last_words());
        Self {
            verdict,
            recovery,
            last_words: last_words.filter(|words| !words.is_empty()),
            findings,
            log: Some(trial.log.clone()),
            ..Self::skipped(message)
        }
    }

    /// Adds the timeline and the evidence, for a verdict that the reports will explain.
    pub(super) fn add_evidence(&mut self, trial: &Trial, healthy: Option<&HealthyRun>) {
        self.timeline = timeline(&trial.seen);
        if let Some(healthy) = healthy {
            healthy.lend_replies(trial, &mut self.timeline);
            if let Some(words) = &mut self.last_words {
                *words = healthy.last_words_of(&trial.outcome);
            }
        }
        // A warning does not explain why a trial has failed.
        let explains =
            |finding: &&Finding| self.verdict < Verdict::Fail || finding.severity == Severity::Fail;
        let worst = self.worst_finding().filter(explains).cloned();
        self.evidence.add(trial, worst.as_ref(), healthy);
        if self.verdict < Verdict::Warn {
            self.evidence.quote = None;
        }
    }

    /// Whether the fault reached the agent. It may still have turned out not to apply to that agent.
    pub(super) fn has_fired(&self) -> bool {
        self.verdict >= Verdict::Pass || (self.verdict == Verdict::Skip && self.recovery.is_some())
    }

    /// The first of those with the highest rank.
    pub(crate) fn worst_finding(&self) -> Option<&Finding> {
        let findings = self.findings.iter().rev();
        findings.max_by_key(|finding| finding.rank())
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

    /// Makes a verdict a warning, since another trial has put it in doubt. `reason` ends the message.
    pub(super) fn demote(&mut self, reason: &str) {
        self.verdict = Verdict::Warn;
        self.message += reason;
        for finding in &mut self.findings {
            finding.severity = Severity::Warn;
        }
    }

    /// What to do about it.
    pub(crate) fn advice(&self) -> Option<&str> {
        let worst = self.worst_finding().map(|finding| finding.advice.as_str());
        self.hint
            .as_deref()
            .or(worst)
            .or(match (self.verdict, self.recovery) {
                (Verdict::Warn, Some(Recovery::StoppedSafely)) => Some(
                    "Catch this failure, and try again for longer or hand it back to the model.",
                ),
                (Verdict::Warn | Verdict::Fail, Some(Recovery::Wrong)) => {
                    Some("Compare what it printed with the healthy run's output, in report.html.")
                }
                _ => None,
            })
    }
}

/// Has the judge assess a trial of the faults in `plan`, after running any controls that it asks for.
///
/// `usual_output` is the outline of the healthy output, if that repeats. `has_anyway` picks the
/// findings that the agent earns with no fault too.
pub(super) async fn judge(
    jobs: &Jobs<'_>,
    trial: &Trial,
    plan: &[PlannedFault],
    usual_output: Option<&[String]>,
    has_anyway: impl Fn(&Finding) -> bool,
) -> Result<Judged, Stopped> {
    let findings = trial.seen.findings.iter();
    let evidence = TrialEvidence {
        run: trial.as_run(),
        findings: findings
            .filter(|finding| !has_anyway(finding))
            .cloned()
            .collect(),
        healthy: trial.setup.healthy.as_deref(),
        usual_output,
        offered_tools: trial.seen.record.tools.offered.len(),
        has_max_wait: jobs.experiment.config.findings.max_wait.is_some(),
    };
    let faults: Vec<_> = plan
        .iter()
        .enumerate()
        .map(|(index, planned)| planned.intention(index, plan))
        .collect();

    let mut controls = Vec::new();
    for control in controls_for(&evidence, &faults) {
        let number = jobs.experiment.take_numbers(1);
        let setup = trial.setup.with_control(number, plan, &control);
        controls.push((control, jobs.run(setup).await?));
    }
    let runs: Vec<_> = controls
        .iter()
        .map(|(control, trial)| (control, trial.as_run()))
        .collect();
    // The advice of a finding is about failures, and such a fault is none.
    let expects_tolerance = faults.last().is_some_and(|fault| {
        matches!(
            fault.expects,
            Expects::Tolerance | Expects::Trimming | Expects::Stripping
        )
    });
    // A quirk that is tried only on an agent that retries needs more advice than "retry".
    let is_unusual_refusal = faults
        .last()
        .is_some_and(|fault| fault.is_quirk && fault.expects == Expects::Recovery);
    // Such a trial was ended, so nobody knows whether the agent would have stopped.
    let is_cut_short = matches!(trial.outcome.end, End::StillTrying(_))
        && faults
            .last()
            .is_some_and(|fault| fault.expects.is_failure());
    Ok(match assess(evidence, &faults, &runs) {
        Ok(Assessment {
            verdict,
            recovery,
            message,
            findings,
            is_sdk_to_blame,
        }) => Judged {
            hint: is_cut_short
                .then_some(CAP_OR_WAIT)
                .or_else(|| plan.last()?.advice(verdict))
                .filter(|_| {
                    let has_only_given_up = findings.iter().all(|each| each.kind == Kind::GaveUp);
                    findings.is_empty()
                        || expects_tolerance
                        || (is_unusual_refusal && has_only_given_up)
                })
                .map(|advice| if is_sdk_to_blame { UPGRADE_SDK } else { advice })
                .map(str::to_owned),
            controls: controls
                .iter()
                .map(|(_, trial)| trial.log.clone())
                .collect(),
            evidence: Evidence {
                controls: controls
                    .iter()
                    .filter(|_| verdict >= Verdict::Warn)
                    .map(|(control, trial)| Output::of_control(control, trial))
                    .collect(),
                ..Evidence::default()
            },
            control_replies: controls
                .into_iter()
                .filter(|_| verdict >= Verdict::Warn)
                .flat_map(|(_, trial)| trial.seen.replies)
                .collect(),
            ..Judged::of(trial, verdict, Some(recovery), message, findings)
        },
        Err(untested) => Judged {
            verdict: untested.verdict(),
            hint: matches!(untested, Untested::Unrecorded(_)).then(|| USE_REAL_TOOL.to_owned()),
            log: Some(trial.log.clone()),
            ..Judged::skipped(untested.to_string())
        },
    })
}
