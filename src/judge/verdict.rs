//! Says whether the agent coped with the faults of one trial.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::findings::{Finding, Kind, Severity};
use super::process::{End, ProcessOutcome, outline};
use crate::traffic::idempotency::Risk;
use crate::traffic::{CallEnding, Exchange, Outcome, Skip, Traits};
use crate::units::format_duration;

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

/// What a sound agent does about a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expects {
    /// The request was refused, so it is safe to send again.
    Recovery,
    /// The agent sends a read again. It may stop at a write, whose fate it cannot know.
    RecoveryOfReads,
    /// The agent stops waiting, and then does as for `RecoveryOfReads`.
    Timeout,
    /// The fault never lifts, so the agent stops trying.
    Stop,
    /// The traffic is unusual but legal, so the agent behaves as when healthy.
    NoDifference,
    /// The agent may be unable to tell that anything is wrong, so nothing fails it.
    Nothing,
}

/// All that a verdict rests on.
pub(crate) struct TrialEvidence<'a> {
    /// In the order of their arrival.
    pub(crate) exchanges: &'a [(Arc<Exchange>, Traits)],
    /// How each call that had a failure ended, and after how many attempts.
    pub(crate) calls: &'a HashMap<u64, (CallEnding, u32)>,
    /// The trial's findings, less those that the agent earns with no fault too.
    pub(crate) findings: Vec<Finding>,
    pub(crate) process: &'a ProcessOutcome,
    /// The outline of the healthy output, if that repeats.
    pub(crate) usual_output: Option<&'a [String]>,
}

/// A fault that a trial was to inject.
pub(crate) struct IntendedFault<'a> {
    /// The name of its toxic in this trial.
    pub(crate) toxic: String,
    pub(crate) route: &'a str,
    pub(crate) expects: Expects,
    /// Which of its variants it is, for the message.
    pub(crate) variant: &'a str,
    pub(crate) sdk_bug: Option<SdkBug>,
}

/// A crash that is real, but that no change to the agent's own code could prevent.
#[derive(Clone, Copy)]
pub(crate) struct SdkBug {
    /// Part of the `User-Agent` of the SDK that has it.
    pub(crate) client: &'static str,
    pub(crate) message: &'static str,
}

/// A verdict, with its reasons.
pub(crate) struct Assessment {
    pub(crate) verdict: Verdict,
    pub(crate) recovery: Recovery,
    pub(crate) message: String,
    pub(crate) findings: Vec<Finding>,
}

/// Some fault did not fire, so the trial proves nothing about it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Untested {
    #[error("the request did not come")]
    NoRequest,
    #[error("it could not be applied: {}", <&str>::from(*.0))]
    Skipped(Skip),
}

/// Reaches a verdict in two steps. How the agent's process and the faulted call ended gives a first
/// one, and then the worst finding may make it worse. The last of `faults` decides what is
/// expected.
pub(crate) fn assess(
    mut trial: TrialEvidence<'_>,
    faults: &[IntendedFault<'_>],
) -> Result<Assessment, Untested> {
    let mut last = Err(Untested::NoRequest);
    for fault in faults {
        last = Ok((fault, trial.first_hit(fault)?));
    }
    let (fault, hit) = last?;

    let excuse = fault
        .sdk_bug
        .filter(|bug| trial.has_client(fault.route, bug.client))
        .map(|bug| bug.message);
    // Nothing is gained by retrying what never lifts, and nothing could be seen of a lie.
    if matches!(
        fault.expects,
        Expects::Stop | Expects::Nothing | Expects::NoDifference
    ) {
        trial
            .findings
            .retain(|finding| finding.kind != Kind::GaveUp);
    }
    if fault.expects == Expects::Nothing || excuse.is_some() {
        for finding in &mut trial.findings {
            finding.severity = Severity::Warn;
        }
    }

    let (verdict, recovery, message) = match fault.expects {
        Expects::NoDifference => trial.judge_legal_traffic(fault, excuse),
        expects => trial.judge_recovery(expects, hit),
    };
    let mut assessment = Assessment {
        verdict,
        recovery,
        message,
        findings: trial.findings,
    };
    assessment.weigh_findings(excuse.is_some(), trial.process.verified == Some(false));
    Ok(assessment)
}

impl<'a> TrialEvidence<'a> {
    fn exchanges(&self) -> impl Iterator<Item = &'a Exchange> + use<'a> {
        self.exchanges.iter().map(|(exchange, _)| &**exchange)
    }

    fn first_hit(&self, fault: &IntendedFault<'_>) -> Result<&'a Exchange, Untested> {
        let is_hit = |exchange: &&Exchange| {
            exchange
                .toxics
                .iter()
                .any(|toxic| *toxic.name == *fault.toxic)
        };
        self.exchanges().find(is_hit).ok_or_else(|| {
            let skip = self
                .exchanges()
                .flat_map(|exchange| &exchange.skipped)
                .next();
            skip.map_or(Untested::NoRequest, |skip| Untested::Skipped(skip.reason))
        })
    }

    fn has_client(&self, route: &str, client: &str) -> bool {
        self.exchanges
            .iter()
            .any(|(exchange, traits)| *exchange.route == *route && traits.client.contains(client))
    }

    /// For traffic that is unusual but legal, under which the agent has to behave as when healthy.
    fn judge_legal_traffic(
        &self,
        fault: &IntendedFault<'_>,
        excuse: Option<&str>,
    ) -> (Verdict, Recovery, String) {
        let change = if !self.process.succeeded() {
            self.process.failure()
        } else if self
            .usual_output
            .is_some_and(|usual| usual != outline(&self.process.stdout))
        {
            "printed something else".to_owned()
        } else {
            return (
                Verdict::Pass,
                Recovery::Recovered,
                "behaved as when healthy".to_owned(),
            );
        };
        match excuse {
            Some(excuse) => (Verdict::Warn, Recovery::StoppedSafely, excuse.to_owned()),
            None => (
                Verdict::Fail,
                Recovery::Wrong,
                format!("{change} on a legal stream ({})", fault.variant),
            ),
        }
    }

    fn judge_recovery(&self, expects: Expects, hit: &Exchange) -> (Verdict, Recovery, String) {
        let process = self.process;
        // The verifier has the last word.
        if process.verified == Some(false) {
            let verdict = if expects == Expects::Nothing {
                Verdict::Warn
            } else {
                Verdict::Fail
            };
            return (verdict, Recovery::Wrong, process.failure());
        }
        if !matches!(process.end, End::Exited(_) | End::Signalled) {
            return (
                Verdict::Warn,
                Recovery::StoppedSafely,
                process.end.to_string(),
            );
        }

        let (ending, attempts) = self
            .calls
            .get(&hit.call)
            .copied()
            .unwrap_or((CallEnding::Ok, 1));
        let adapted = |how: &str| (Verdict::Pass, Recovery::Adapted, how.to_owned());
        match ending {
            _ if !process.succeeded() => {}
            CallEnding::Recovered => {
                return (
                    Verdict::Pass,
                    Recovery::Recovered,
                    self.describe_retry(hit, attempts),
                );
            }
            _ if expects == Expects::Nothing => {
                return adapted("went on, and may have been unable to tell");
            }
            CallEnding::Adapted if hit.operation.is_for_model() => {
                return adapted("went on with a changed request");
            }
            CallEnding::Adapted => return adapted("told the model, and went on"),
            CallEnding::Ok | CallEnding::GivenUp => {}
        }

        // The agent did without the call. That is right only if it could not have got an answer
        // safely.
        let is_unknown_write = matches!(expects, Expects::RecoveryOfReads | Expects::Timeout)
            && hit.risk() != Risk::Harmless;
        let could_recover =
            !is_unknown_write && !matches!(expects, Expects::Stop | Expects::Nothing);
        let how = if process.end == End::Exited(0) {
            "went without it and exited 0"
        } else {
            "stopped with an error"
        };
        let message = match attempts {
            1 if is_unknown_write => format!("{how} rather than risk a second write"),
            1 => format!("{how} after 1 attempt"),
            _ => format!("{how} after {attempts} attempts"),
        };
        let verdict = if could_recover {
            Verdict::Warn
        } else {
            Verdict::Pass
        };
        (verdict, Recovery::StoppedSafely, message)
    }

    fn describe_retry(&self, hit: &Exchange, attempts: u32) -> String {
        /// The rate limit of `check` asks for a wait of one second.
        const AS_TOLD: Duration = Duration::from_millis(900);
        let retry = self
            .exchanges()
            .find(|exchange| exchange.call == hit.call && exchange.attempt == hit.attempt + 1);
        let waited = retry
            .map(|retry| retry.started.saturating_duration_since(hit.ended()))
            .unwrap_or_default();
        let before = if hit.status == Some(429) && self.findings.is_empty() && waited >= AS_TOLD {
            format!("waited {} as told, ", format_duration(waited))
        } else if hit.outcome == Outcome::Cancelled {
            format!("timed out after {}, ", format_duration(hit.duration))
        } else {
            String::new()
        };
        // An attempt that was left open is recorded after the one that took its place.
        format!("{before}recovered on attempt {}", attempts.max(2))
    }
}

impl Assessment {
    /// A failing finding fails the trial. A warning spoils a pass, and may say more than a
    /// warning's own message does.
    fn weigh_findings(&mut self, is_excused: bool, was_refused_by_verifier: bool) {
        let Some(worst) = self
            .findings
            .iter()
            .rev()
            .max_by_key(|finding| (finding.severity, finding.kind != Kind::GaveUp))
        else {
            return;
        };
        let says_more =
            self.verdict == Verdict::Warn && worst.kind != Kind::GaveUp && !was_refused_by_verifier;
        if worst.severity == Severity::Fail {
            self.verdict = Verdict::Fail;
            self.recovery = Recovery::Wrong;
        } else if !is_excused && (self.verdict == Verdict::Pass || says_more) {
            self.verdict = Verdict::Warn;
        } else {
            return;
        }
        self.message = worst.message.clone();
    }
}
