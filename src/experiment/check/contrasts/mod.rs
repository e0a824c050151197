//! Warnings that a trial shows only beside the other runs of its check.

mod endings;
mod omissions;
mod words;

use self::endings::{
    crash, false_success, masked_ending, masked_error, masked_last_attempt, masked_status,
    raw_page, unnamed_cause,
};
use self::omissions::{
    lost_history, missed_fallback, missed_fields, missed_limit, missed_retry, missed_second_try,
    missed_shortening, missed_status, needless_stop, stop_with_long_history,
};
use super::losses::HistoryLoss;
use super::tried::Tried;
use crate::experiment::faults::Role;
use crate::judge::{Expects, Finding, Kind, Severity, Verdict};
use crate::traffic::Subject;

const UNHANDLED: &str = "ended with a stack trace, though it prints none for an outage";

pub(super) fn add_warnings(trials: &mut [Tried]) {
    let warnings: Vec<_> = trials
        .iter()
        .map(|tried| (warning_for(tried, trials), is_unhandled(tried, trials)))
        .collect();
    for (tried, (warning, is_unhandled)) in trials.iter_mut().zip(warnings) {
        if is_unhandled {
            add_unhandled_error(tried);
        }
        let warning = warning.or_else(|| {
            is_unhandled.then(|| {
                (
                    UNHANDLED.to_owned(),
                    Kind::UnhandledError.advice().to_owned(),
                )
            })
        });
        if let Some((message, advice)) = warning.filter(|_| tried.judged.verdict == Verdict::Pass) {
            tried.judged.verdict = Verdict::Warn;
            tried.judged.message = message;
            tried.judged.hint = Some(advice);
            if let Some(trial) = &tried.stopped {
                let healthy = &tried.plan.baseline.run;
                tried.judged.add_evidence(trial, Some(healthy));
            }
            if let Some(loss) = tried.history_loss {
                add_loss(tried, loss);
            }
        }
    }
}

/// A message and its advice. A warning that needs two trials has no replay file, so its advice says
/// how to get it again.
fn warning_for(tried: &Tried, trials: &[Tried]) -> Option<(String, String)> {
    let planned = tried.plan.last();
    // This comes first, since a trial that has such a loss gets its evidence too.
    if let Some((message, advice)) = lost_history(tried) {
        return Some((message, advice.to_owned()));
    }
    let mut others = trials.iter().filter(|other| {
        let other = other.plan.last();
        other.fault != planned.fault && other.is_at(planned)
    });
    let with_command = |advice: &str, other: &str| {
        let faults = format!("{other},{}", planned.fault);
        format!("{advice} To reproduce this warning, give `--only {faults}`.")
    };
    let beside = |other: &Tried| {
        let is_same_request = other.plan.last().nth == planned.nth;
        let of_request = || {
            masked_error(tried, other)
                .or_else(|| masked_ending(tried, other))
                .or_else(|| masked_last_attempt(tried, other))
                .or_else(|| missed_shortening(tried, other))
                .or_else(|| missed_fields(tried, other))
                .or_else(|| missed_limit(tried, other))
                .or_else(|| missed_status(tried, other))
                .or_else(|| missed_second_try(tried, other))
        };
        let warning = is_same_request.then(of_request).flatten();
        let (message, advice) = warning
            .or_else(|| masked_status(tried, other))
            .or_else(|| unnamed_cause(tried, other))
            .or_else(|| missed_fallback(tried, other))
            .or_else(|| missed_retry(tried, other))?;
        Some((message, with_command(advice, &other.plan.last().fault)))
    };
    let alone = || {
        let (message, advice) = needless_stop(tried)
            .or_else(|| stop_with_long_history(tried))
            .or_else(|| crash(tried))
            .or_else(|| raw_page(tried))?;
        Some((message, advice.to_owned()))
    };
    others.find_map(beside).or_else(alone).or_else(|| {
        let (message, advice) = false_success(tried, trials)?;
        Some((message, with_command(advice, "outage")))
    })
}

/// The agent means to end with a message of its own, but this error may go past its handling.
fn is_unhandled(tried: &Tried, trials: &[Tried]) -> bool {
    let planned = tried.plan.last();
    if !tried.complaint.as_ref().is_some_and(|own| own.is_crash) {
        return false;
    }
    // Not every request gets an outage of its own, and none does at the opening of an MCP session.
    let distance = |other: &&Tried| {
        let other = other.plan.last();
        (!other.is_at(planned), other.nth.abs_diff(planned.nth))
    };
    let outages = trials
        .iter()
        .filter(|other| other.plan.last().role() == Some(Role::Outage))
        .filter(|other| !other.plan.last().parallel);
    let Some(outage) = outages.min_by_key(distance) else {
        return false;
    };
    // An agent that gets over an outage has not shown how it stops. It may raise an error on purpose
    // where to stop is right, as it is for a lasting fault or for a write that is in doubt.
    let has_stopped_for_outage = outage.complaint.is_some();
    let is_comparable =
        planned.is_quirk() && matches!(planned.expects(), Expects::Recovery | Expects::Tolerance);
    outage.has_ended_cleanly && (has_stopped_for_outage || is_comparable)
}

/// A trial that has a warning already keeps its message, and says this as well.
fn add_unhandled_error(tried: &mut Tried) {
    let Some(mut finding) = finding_at_hit(tried, Kind::UnhandledError) else {
        return;
    };
    UNHANDLED.clone_into(&mut finding.message);
    tried.judged.findings.push(finding);
    if tried.judged.verdict == Verdict::Warn {
        tried.judged.message += ", with a stack trace that an outage does not bring";
    }
}

/// The reports cite a finding's requests, and so lead the reader to the one that lacks something.
fn add_loss(tried: &mut Tried, loss: HistoryLoss) {
    let Some(mut finding) = finding_at_hit(tried, Kind::LostHistory) else {
        return;
    };
    let judged = &mut tried.judged;
    finding.evidence.push(loss.request);
    finding.evidence.sort_unstable();
    finding.advice = judged.hint.clone().unwrap_or(finding.advice);
    judged.findings.push(finding);
    judged.evidence.quote = Some(loss.quote());
}

/// A warning with the trial's own message, about its last faulted request.
fn finding_at_hit(tried: &Tried, kind: Kind) -> Option<Finding> {
    let trial = tried.trial.as_ref().or(tried.stopped.as_ref())?;
    let hit = trial.seen.hits().last()?;
    let last_id = tried.judged.findings.iter().map(|finding| finding.id).max();
    Some(Finding {
        id: last_id.unwrap_or(0) + 1,
        time: None,
        kind,
        severity: Severity::Warn,
        subject: Subject::of(hit),
        message: tried.judged.message.clone(),
        evidence: vec![hit.id],
        advice: kind.advice().to_owned(),
    })
}
