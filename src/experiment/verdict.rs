//! Says whether the agent coped with the faults of one trial.

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::baseline::outline;
use super::faults::{Expects, PlannedFault};
use super::trial::{End, Step, Trial};
use crate::observe::{Ending, Finding, Kind, Severity, format_duration};
use crate::traffic::Exchange;
use crate::traffic::idempotency::Risk;

#[derive(
    Clone, Copy, Debug, Deserialize, Eq, IntoStaticStr, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub(crate) enum Verdict {
    Skip,
    Pass,
    Warn,
    Fail,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Recovery {
    Recovered,
    Adapted,
    StoppedSafely,
    Wrong,
}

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

/// `usual_output` is the outline of the healthy output, if that repeats. The last shot decides what is expected.
pub(super) fn judge(
    trial: &Trial,
    plan: &[PlannedFault],
    usual_output: Option<&[String]>,
    has_anyway: impl Fn(&Finding) -> bool,
) -> Judged {
    let (seen, outcome) = (&trial.seen, &trial.outcome);
    let hit_of = |(index, planned): (usize, &PlannedFault)| {
        seen.hits().find(|hit| {
            hit.toxics
                .iter()
                .any(|toxic| *toxic.name == *planned.name(index))
        })
    };
    let Some((planned, hit)) = plan.last().zip(
        plan.iter()
            .enumerate()
            .map(hit_of)
            .collect::<Option<Vec<_>>>()
            .and_then(|mut hits| hits.pop()),
    ) else {
        let skip = seen
            .exchanges
            .iter()
            .flat_map(|(exchange, _)| &exchange.skipped)
            .next();
        return Judged::skipped(skip.map_or("the request did not come".to_owned(), |skip| {
            format!("it could not be applied: {}", <&str>::from(skip.reason))
        }));
    };
    let expects = planned.expects();
    // Nothing is gained by retrying what never lifts, and nothing could be seen of a lie.
    let is_moot = |finding: &Finding| {
        finding.kind == Kind::GaveUp
            && matches!(
                expects,
                Expects::Stop | Expects::Nothing | Expects::NoDifference
            )
    };
    let mut findings: Vec<_> = seen
        .findings
        .iter()
        .filter(|finding| !is_moot(finding) && !has_anyway(finding))
        .cloned()
        .collect();
    let excuse = known_sdk_bug(trial, planned);
    if expects == Expects::Nothing || excuse.is_some() {
        findings
            .iter_mut()
            .for_each(|finding| finding.severity = Severity::Warn);
    }

    let (ending, attempts) = seen
        .calls
        .get(&hit.call)
        .copied()
        .unwrap_or((Ending::Ok, 1));
    let is_wrong = outcome.verified == Some(false);
    let (verdict, recovery, message) = match expects {
        Expects::NoDifference => {
            let change = usual_output
                .filter(|usual| outcome.succeeded() && *usual != outline(&outcome.stdout))
                .map(|_| "printed something else".to_owned());
            let mode = planned.mode.as_deref().unwrap_or_default();
            match (
                change.or((!outcome.succeeded()).then(|| outcome.failure())),
                excuse,
            ) {
                (None, _) => (
                    Verdict::Pass,
                    Recovery::Recovered,
                    "behaved as when healthy".to_owned(),
                ),
                (Some(_), Some(excuse)) => {
                    (Verdict::Warn, Recovery::StoppedSafely, excuse.to_owned())
                }
                (Some(what), None) => (
                    Verdict::Fail,
                    Recovery::Wrong,
                    format!("{what} on a legal stream ({mode})"),
                ),
            }
        }
        // An agent that says it could not go on has not passed a wrong answer off, but the verifier has the last word.
        _ if is_wrong => (
            if expects == Expects::Nothing {
                Verdict::Warn
            } else {
                Verdict::Fail
            },
            Recovery::Wrong,
            outcome.failure(),
        ),
        _ if !matches!(outcome.end, End::Exited(_) | End::Signalled) => (
            Verdict::Warn,
            Recovery::StoppedSafely,
            outcome.end.to_string(),
        ),
        _ if outcome.succeeded() && ending == Ending::Recovered => (
            Verdict::Pass,
            Recovery::Recovered,
            recovered(trial, hit, attempts, &findings),
        ),
        Expects::Nothing if outcome.succeeded() => (
            Verdict::Pass,
            Recovery::Adapted,
            "went on, and may have been unable to tell".to_owned(),
        ),
        _ if outcome.succeeded() && ending == Ending::Adapted => {
            let how = if hit.operation.is_for_model() {
                "went on with a changed request"
            } else {
                "told the model, and went on"
            };
            (Verdict::Pass, Recovery::Adapted, how.to_owned())
        }
        _ => {
            let is_unknown_write = matches!(expects, Expects::RecoveryOfReads | Expects::Timeout)
                && hit.risk() != Risk::Harmless;
            let could_recover =
                !is_unknown_write && !matches!(expects, Expects::Stop | Expects::Nothing);
            let how = if outcome.end == End::Exited(0) {
                "went without it and exited 0"
            } else {
                "stopped with an error"
            };
            let message = match attempts {
                1 if is_unknown_write => format!("{how} rather than risk a second write"),
                1 => format!("{how} after 1 attempt"),
                _ => format!("{how} after {attempts} attempts"),
            };
            (
                if could_recover {
                    Verdict::Warn
                } else {
                    Verdict::Pass
                },
                Recovery::StoppedSafely,
                message,
            )
        }
    };

    let worst = findings
        .iter()
        .rev()
        .max_by_key(|finding| (finding.severity, finding.kind != Kind::GaveUp));
    let (verdict, recovery, message) = match worst {
        Some(finding) if finding.severity == Severity::Fail => {
            (Verdict::Fail, Recovery::Wrong, finding.message.clone())
        }
        Some(finding)
            if excuse.is_none()
                && (verdict == Verdict::Pass
                    || (verdict == Verdict::Warn && finding.kind != Kind::GaveUp && !is_wrong)) =>
        {
            (Verdict::Warn, recovery, finding.message.clone())
        }
        _ => (verdict, recovery, message),
    };
    Judged::of(trial, verdict, Some(recovery), message, findings)
}

fn recovered(trial: &Trial, hit: &Exchange, attempts: u32, findings: &[Finding]) -> String {
    let retry = trial
        .seen
        .exchanges
        .iter()
        .map(|(exchange, _)| exchange)
        .find(|exchange| exchange.call == hit.call && exchange.attempt == hit.attempt + 1);
    let waited = retry
        .map(|retry| format_duration(retry.started.saturating_duration_since(hit.ended())))
        .unwrap_or_default();
    let before = match hit.status {
        Some(429)
            if findings.is_empty()
                && retry.is_some_and(|retry| {
                    retry.started >= hit.ended() + std::time::Duration::from_millis(900)
                }) =>
        {
            format!("waited {waited} as told, ")
        }
        _ if hit.outcome == crate::traffic::Outcome::Cancelled => {
            format!("timed out after {}, ", format_duration(hit.duration))
        }
        _ => String::new(),
    };
    // An attempt that was left open is recorded after the one that took its place.
    format!("{before}recovered on attempt {}", attempts.max(2))
}

/// The crash is real, but no change to the agent's own code could prevent it.
fn known_sdk_bug(trial: &Trial, planned: &PlannedFault) -> Option<&'static str> {
    let is_openai_python = trial.seen.exchanges.iter().any(|(exchange, traits)| {
        exchange.route == planned.route && traits.client.contains("OpenAI/Python")
    });
    (planned.mode.as_deref() == Some("control_fields") && is_openai_python)
        .then_some("OpenAI's Python SDK cannot read a block that has only `retry:` or `id:`")
}
