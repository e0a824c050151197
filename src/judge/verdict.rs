//! Says whether the agent coped with the faults of one trial.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::advice::advice_for;
use super::aftermath;
use super::baseline::Healthy;
use super::evidence::{Control, Expects, Hit, IntendedFault, Run};
use super::findings::{Finding, Kind, Severity};
use super::joined::joined_in_file;
use super::offers::offer_warning;
use super::process::End;
use super::reaction::{Blame, Inquiry, Reaction};
use super::remedies::{
    foreign_model, may_have_fallen_back, may_have_written_again, missed_fallback,
    missed_reconnection, missed_refresh, missed_session,
};
use super::rules::{JOINED, SHOWN_TWICE};
use super::unrecorded::rests_on_cassette;
use crate::traffic::idempotency::Risk;
use crate::traffic::{CallEnding, Exchange, Outcome, Skip, Subject};
use crate::units::format_duration;

pub(crate) const UNAFFECTED: &str = "was seen to do the same as when healthy, without that reply";

/// Of several trials of one fault, the greatest verdict is shown.
#[derive(
    Clone, Copy, Debug, Deserialize, Eq, IntoStaticStr, Ord, PartialEq, PartialOrd, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "UPPERCASE")]
pub(crate) enum Verdict {
    /// The fault applies to nothing that the agent does. Its trial may be what has shown that.
    Skip,
    /// It applies, but did not fire.
    Inconclusive,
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

/// A trial, and what is known of the healthy agent.
pub(crate) struct TrialEvidence<'a> {
    pub(crate) run: Run<'a>,
    /// The trial's findings, less those that the agent earns with no fault too.
    pub(crate) findings: Vec<Finding>,
    pub(crate) healthy: Option<&'a Healthy>,
    /// The outline of the healthy output, if that repeats.
    pub(crate) usual_output: Option<&'a [String]>,
    /// How many tools the agent offered to its model.
    pub(crate) offered_tools: usize,
    /// Whether the user has said that waiting too long is a failure.
    pub(crate) has_max_wait: bool,
}

/// A verdict, with its reasons.
pub(crate) struct Assessment {
    pub(crate) verdict: Verdict,
    pub(crate) recovery: Recovery,
    pub(crate) message: String,
    pub(crate) findings: Vec<Finding>,
    /// Whether a warning is for a known bug of the agent's SDK.
    pub(crate) is_sdk_to_blame: bool,
}

/// A verdict before the findings have had their say.
pub(super) type Summary = (Verdict, Recovery, String);

/// Why a trial proves nothing about its faults.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Untested {
    #[error("the request did not come")]
    NoRequest,
    #[error("it could not be applied: {}", <&str>::from(*.0))]
    Skipped(Skip),
    /// With the failure that is in doubt.
    #[error("{0}, but only after a request to a tool that the cassette could not truly answer")]
    Unrecorded(String),
}

impl Untested {
    /// A toxic that finds nothing to change does not apply. One that could not do its work does.
    pub(crate) fn verdict(&self) -> Verdict {
        match self {
            Self::Skipped(
                Skip::NothingToChange
                | Skip::NotInDialect
                | Skip::NotChat
                | Skip::NotMcp
                | Skip::NotStream
                | Skip::NotJson
                | Skip::NotSuccess
                | Skip::SignedRequest
                | Skip::SignedHistory
                | Skip::WouldBeRefused,
            ) => Verdict::Skip,
            _ => Verdict::Inconclusive,
        }
    }
}

/// The control trials that [`assess`] needs. Each has the trial's faults, with the control in place
/// of the last.
pub(crate) fn controls_for(trial: &TrialEvidence<'_>, faults: &[IntendedFault]) -> Vec<Control> {
    let Ok((fault, hit)) = trial.last_fault(faults) else {
        return Vec::new();
    };
    let mut controls = trial
        .inquiry(fault, hit)
        .map(|inquiry| inquiry.controls())
        .unwrap_or_default();
    if fault.expects == Expects::Fallback && !may_have_fallen_back(&trial.run, &hit) {
        controls.extend(hit.exchange.status.map(Control::OtherError));
    }
    controls.extend(trial.control_for_decision(fault, &hit));
    controls.extend(trial.control_for_reasoning(fault));
    controls
}

/// Reaches a verdict in three steps. How the agent's process and the faulted call ended gives a
/// first one. If the agent went on without its reply, its conduct is compared with the controls'.
/// Then the worst finding may make the verdict worse. The last of `faults` decides what is expected.
pub(crate) fn assess(
    mut trial: TrialEvidence<'_>,
    faults: &[IntendedFault],
    controls: &[(&Control, Run<'_>)],
) -> Result<Assessment, Untested> {
    let (fault, hit) = trial.last_fault(faults)?;
    let is_excused = trial.has_sdk_bug(fault, &hit);
    trial.temper_findings(fault, &hit, is_excused);

    let as_text = trial.excuse_text_step(fault, controls);
    let is_text_step = as_text.is_some();
    let mut summary =
        as_text.unwrap_or_else(|| trial.first_verdict(fault, &hit, is_excused, controls));
    if !is_text_step
        && let Some(inquiry) = trial.inquiry(fault, hit)
        && let Some(reaction) = inquiry.conclude(controls)
    {
        let is_about_fragment = inquiry.is_about_fragment();
        trial.apply(reaction, &hit, is_about_fragment, &mut summary);
    }
    trial.allow_for_missing_words(fault, &hit, &mut summary);
    if summary.0 == Verdict::Pass && !is_text_step {
        let decision = trial.judge_decision(fault, &hit, controls);
        let offer = offer_warning(&trial.run).map(|text| (Verdict::Warn, Recovery::Wrong, text));
        summary = offer.or(decision).unwrap_or(summary);
    }
    let missed = match fault.expects {
        Expects::Fallback => missed_fallback(&trial.run, fault, &hit, controls)
            .or_else(|| foreign_model(&trial.run, &hit)),
        Expects::Refresh => missed_refresh(trial.healthy, &trial.run, &hit),
        Expects::NewSession => missed_session(&trial.run, &hit),
        _ if fault.closes_session => missed_reconnection(&trial.run, &hit, trial.has_max_wait),
        _ => None,
    };
    let left = aftermath::judge(fault.expects, trial.healthy, &trial.run, &hit);
    let usual = trial.healthy.and_then(Healthy::usual);
    let joined = usual.and_then(|usual| joined_in_file(&trial.run, &hit, usual));
    let dropped = trial.dropped_task(fault.expects, &hit);
    for blame in [missed, left, joined, dropped].into_iter().flatten() {
        trial.add_finding(blame, &hit);
    }

    if summary.0 == Verdict::Pass && may_have_written_again(&trial.run, fault, &hit) {
        let message = "connected again to a WebSocket that writes, and only --verify can show \
                       whether a write was repeated";
        summary = (Verdict::Warn, summary.1, message.to_owned());
    }

    let (verdict, recovery, message) = summary;
    let mut assessment = Assessment {
        verdict,
        recovery,
        message,
        findings: trial.findings,
        is_sdk_to_blame: is_excused && recovery == Recovery::StoppedSafely,
    };
    let has_no_cap = fault.expects == Expects::Limit && trial.run.process.end == End::Judged;
    let says_most = has_no_cap || trial.run.process.verified == Some(false);
    assessment.weigh_findings(is_excused, says_most);
    if fault.is_quirk {
        assessment.verdict = assessment.verdict.min(Verdict::Warn);
        for finding in &mut assessment.findings {
            finding.severity = Severity::Warn;
        }
    }
    if assessment.verdict == Verdict::Fail && rests_on_cassette(&trial.run, &assessment.findings) {
        return Err(Untested::Unrecorded(assessment.message));
    }
    Ok(assessment)
}

impl<'a> TrialEvidence<'a> {
    /// Fails unless every fault has fired, in one of its modes at least.
    fn last_fault<'f>(
        &self,
        faults: &'f [IntendedFault],
    ) -> Result<(&'f IntendedFault, Hit<'a>), Untested> {
        let has_fired = |fault: &&IntendedFault| self.run.first_hit(&fault.toxic).is_some();
        let has_mode = faults
            .iter()
            .filter(has_fired)
            .any(|fault| fault.is_one_of_modes);
        let mut last = Err(Untested::NoRequest);
        for fault in faults {
            match self.run.first_hit(&fault.toxic) {
                Some(mut hit) => {
                    hit.is_passed_over = self.is_passed_over(&hit);
                    last = Ok((fault, hit));
                }
                None if fault.is_one_of_modes && has_mode => {}
                None => return Err(self.why_untested(fault)),
            }
        }
        last
    }

    /// An agent that asks one model for a title and another for the answer sends the same question
    /// twice. If one of those requests fails, the other has not taken its place.
    fn is_passed_over(&self, hit: &Hit<'_>) -> bool {
        let Some(healthy) = self.healthy else {
            return false;
        };
        let mut counts = HashMap::<&str, usize>::new();
        for (exchange, _) in self.run.exchanges {
            *counts
                .entry(exchange.model.as_deref().unwrap_or_default())
                .or_default() += 1;
        }
        // A prompt may differ in each run, so another model's share of the requests counts too.
        let has_usual_share = |exchange: &Exchange| {
            let model = exchange.model.as_deref().unwrap_or_default();
            exchange.model != hit.exchange.model && counts[model] <= healthy.requests_to(model)
        };
        let mut later = self
            .run
            .after(hit)
            .filter(|(exchange, _)| exchange.operation.is_for_model());
        hit.ending == CallEnding::Adapted
            && hit.exchange.operation.is_for_model()
            && later.all(|(exchange, traits)| {
                healthy.sends(traits.identity) || has_usual_share(exchange)
            })
    }

    fn why_untested(&self, fault: &IntendedFault) -> Untested {
        let exchanges = self.run.exchanges.iter();
        let mut skips = exchanges.flat_map(|(exchange, _)| &exchange.skipped);
        let skip = skips.find(|skip| *skip.name == *fault.toxic);
        skip.map_or(Untested::NoRequest, |skip| Untested::Skipped(skip.reason))
    }

    fn inquiry<'f>(&self, fault: &'f IntendedFault, hit: Hit<'a>) -> Option<Inquiry<'f>>
    where
        'a: 'f,
    {
        let healthy = self.healthy?;
        let has_other_tools = self.offered_tools > 0 && healthy.lists_tools();
        Inquiry::open(self.run, hit, fault, healthy, has_other_tools)
    }

    pub(super) fn judge_recovery(&self, expects: Expects, hit: &Hit<'_>) -> Summary {
        let process = self.run.process;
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

        let adapted = |how: &str| (Verdict::Pass, Recovery::Adapted, how.to_owned());
        match hit.ending {
            _ if !process.succeeded() => {}
            _ if expects == Expects::Nothing && hit.exchange.reports_failed_tool() => {
                return adapted("went on with no results");
            }
            CallEnding::Recovered => {
                let retry = self.describe_retry(hit);
                return match self.unfinished_work(hit) {
                    Some(lack) => (
                        Verdict::Warn,
                        Recovery::Wrong,
                        format!("{retry}, but then {lack}"),
                    ),
                    None => (Verdict::Pass, Recovery::Recovered, retry),
                };
            }
            _ if self.run.did_without_probe(hit) => {
                return adapted("fell back to the handshake of an earlier MCP revision");
            }
            _ if expects == Expects::Nothing => {
                return adapted("went on, and may have been unable to tell");
            }
            CallEnding::Adapted if hit.is_passed_over => {
                return adapted("went on to its next request without that reply");
            }
            CallEnding::Adapted if hit.exchange.operation.is_for_model() => {
                return self.judge_changed_request(hit);
            }
            CallEnding::Adapted => return adapted("went on without it, and asked the model"),
            CallEnding::Ok | CallEnding::GivenUp => {}
        }
        self.judge_stop(expects, hit)
    }

    /// The agent did without the call. That is right only if it could not have got an answer safely.
    fn judge_stop(&self, expects: Expects, hit: &Hit<'_>) -> Summary {
        let has_died = self.run.process.end != End::Exited(0);
        let model_could_go_on = match expects {
            Expects::Report => hit.traits.is_asked_by_model,
            Expects::Stop => self.has_other_tool_for_model(hit),
            _ => false,
        };
        let has_asked_model = self.run.has_asked_model_after(hit);
        let has_gone_on_after_bad_call =
            has_asked_model && hit.exchange.has_damaged_call() && expects == Expects::Recovery;
        if has_died && (model_could_go_on || has_gone_on_after_bad_call) {
            let message = if has_asked_model {
                "went back to the model after a tool call had failed, but ended with an error"
            } else {
                "stopped with an error because one tool failed, and did not tell the model"
            };
            return (Verdict::Warn, Recovery::StoppedSafely, message.to_owned());
        }

        let is_unknown_write = matches!(expects, Expects::RecoveryOfReads | Expects::Timeout)
            && hit.exchange.risk() != Risk::Harmless;
        let could_recover = !is_unknown_write && !expects.is_final() && expects != Expects::Nothing;
        let how = if has_died {
            "stopped with an error"
        } else {
            "went on without a good reply, and exited 0"
        };
        let message = match hit.attempts {
            1 if is_unknown_write => format!("{how}, and did not send the write again"),
            1 => format!("{how} after 1 attempt"),
            attempts => format!("{how} after {attempts} attempts"),
        };
        let verdict = if could_recover {
            Verdict::Warn
        } else {
            Verdict::Pass
        };
        (verdict, Recovery::StoppedSafely, message)
    }

    /// Whether a model asked for the hit's request, and has another tool to go on with.
    pub(super) fn has_other_tool_for_model(&self, hit: &Hit<'_>) -> bool {
        hit.traits.is_asked_by_model && self.offered_tools > 1
    }

    fn describe_retry(&self, hit: &Hit<'_>) -> String {
        /// The rate limit of `check` asks for a wait of one second.
        const AS_TOLD: Duration = Duration::from_millis(900);
        let failed = hit.exchange;
        let mut later = self.run.after(hit);
        let retry = later.find(|(exchange, _)| exchange.call == failed.call);
        let waited = retry
            .map(|(retry, _)| retry.started.saturating_duration_since(failed.ended()))
            .unwrap_or_default();
        let before = if failed.status == Some(429) && self.findings.is_empty() && waited >= AS_TOLD
        {
            format!("waited {} as told, ", format_duration(waited))
        } else if failed.outcome == Outcome::Cancelled {
            format!("timed out after {}, ", format_duration(failed.duration))
        } else {
            String::new()
        };
        if self.run.was_repeated_by_model(hit) {
            return format!("{before}got a result when the model called again");
        }
        // An attempt that was left open is recorded after the one that took its place.
        format!("{before}recovered on attempt {}", hit.attempts.max(2))
    }

    /// Lets what the comparison has shown take the place of what the wire could only suggest.
    fn apply(
        &mut self,
        reaction: Reaction,
        hit: &Hit<'_>,
        is_about_fragment: bool,
        summary: &mut Summary,
    ) {
        let exchange = hit.exchange;
        let is_about_hit = |finding: &Finding| finding.evidence.first() == Some(&exchange.id);
        let is_guess = |finding: &Finding| {
            // A failure that a later request shows stands, whatever the agent has said.
            let is_shown_on_wire = finding.severity == Severity::Fail && finding.evidence.len() > 1;
            let is_settled = is_about_fragment
                || (matches!(reaction, Reaction::Reported(_)) && !is_shown_on_wire);
            finding.kind == Kind::AcceptedBrokenReply
                && is_settled
                && ![JOINED, SHOWN_TWICE].contains(&&*finding.message)
        };
        // A refusal that is never retried stays a warning, however well it is reported.
        let is_dealt_with = exchange.is_visibly_broken() || matches!(reaction, Reaction::Blamed(_));
        self.findings.retain(|finding| {
            !is_about_hit(finding)
                || !(is_guess(finding) || (finding.kind == Kind::GaveUp && is_dealt_with))
        });

        let (verdict, recovery, message) = summary;
        match reaction {
            Reaction::Blamed(blame) => {
                let is_said = |finding: &Finding| {
                    is_about_hit(finding)
                        && finding.kind == blame.kind
                        && finding.severity >= blame.severity
                };
                if !self.findings.iter().any(is_said) {
                    self.add_finding(blame, hit);
                }
            }
            _ if *recovery == Recovery::Wrong => {}
            Reaction::Unaffected if is_dealt_with || *recovery == Recovery::Adapted => {
                *verdict = Verdict::Pass;
                *recovery = Recovery::Adapted;
                UNAFFECTED.clone_into(message);
            }
            Reaction::Unaffected if self.run.has_changed_answer(hit) => {
                UNAFFECTED.clone_into(message);
            }
            Reaction::Unaffected => {}
            Reaction::Reported(report) if *recovery == Recovery::Recovered => {
                *message = format!("{report}, and got a result when the model called again");
            }
            Reaction::Reported(report) if self.run.has_ended_at_bad_call(hit) => {
                *message = format!(
                    "ended its task at a bad tool call without telling the model, and {report}"
                );
            }
            Reaction::Reported(report) if is_dealt_with || *recovery == Recovery::Adapted => {
                *verdict = Verdict::Pass;
                *message = report;
            }
            Reaction::Reported(report) => *message += &format!(", and {report}"),
        }
    }

    fn add_finding(&mut self, blame: Blame, hit: &Hit<'_>) {
        let last_id = self.findings.iter().map(|finding| finding.id).max();
        let advice = advice_for(&blame, hit.exchange);
        self.findings.push(Finding {
            id: last_id.unwrap_or(0) + 1,
            time: None,
            kind: blame.kind,
            severity: blame.severity,
            subject: Subject::of(hit.exchange),
            message: blame.message,
            evidence: vec![hit.exchange.id],
            advice: advice.to_owned(),
        });
    }
}

impl Assessment {
    /// A failing finding fails the trial. A warning spoils a pass, and may say more than a
    /// warning's own message does, unless that one `says_most`.
    fn weigh_findings(&mut self, is_excused: bool, says_most: bool) {
        let Some(worst) = self
            .findings
            .iter()
            .rev()
            .max_by_key(|finding| finding.rank())
        else {
            return;
        };
        let says_more = self.verdict == Verdict::Warn && worst.kind != Kind::GaveUp && !says_most;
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
