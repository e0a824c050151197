//! Warnings that a trial shows only beside the other runs of its check.

use super::tried::Tried;
use crate::experiment::faults::Role;
use crate::judge::{End, Expects, Finding, Kind, Recovery, Severity, Verdict};
use crate::traffic::Subject;

/// A message, and its advice.
type Warning = (String, &'static str);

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
            is_unhandled.then(|| (UNHANDLED.to_owned(), Kind::UnhandledError.advice()))
        });
        if let Some((message, advice)) = warning.filter(|_| tried.judged.verdict == Verdict::Pass) {
            tried.judged.verdict = Verdict::Warn;
            tried.judged.message = message;
            tried.judged.hint = Some(advice.to_owned());
            if let Some(trial) = &tried.stopped {
                let healthy = &tried.plan.baseline.run;
                tried.judged.add_evidence(trial, Some(healthy));
            }
        }
    }
}

fn warning_for(tried: &Tried, trials: &[Tried]) -> Option<Warning> {
    let planned = tried.plan.last();
    let mut others = trials.iter().filter(|other| {
        let other = other.plan.last();
        other.fault != planned.fault && other.is_at(planned)
    });
    let beside = |other: &Tried| {
        let is_same_request = other.plan.last().nth == planned.nth;
        let of_request = || {
            masked_error(tried, other)
                .or_else(|| masked_ending(tried, other))
                .or_else(|| missed_shortening(tried, other))
        };
        let warning = is_same_request.then(of_request).flatten();
        warning.or_else(|| missed_fallback(tried, other))
    };
    others
        .find_map(beside)
        .or_else(|| needless_stop(tried))
        .or_else(|| crash(tried))
}

/// The agent says the same for two different errors, so its user cannot tell what to do.
fn masked_error(tried: &Tried, other: &Tried) -> Option<Warning> {
    let role = tried.plan.last().role()?;
    let other_role = other.plan.last().role()?;
    let is_comparable = other_role == Role::Outage || other_role.needs_remedy();
    let has_same_remedy = role.is_about_money() && other_role.is_about_money();
    if !role.needs_remedy() || !is_comparable || has_same_remedy {
        return None;
    }
    let other_fault = &other.plan.last().fault;
    let words = &tried.complaint.as_ref()?.words;
    let mut differences = words
        .symmetric_difference(&other.complaint.as_ref()?.words)
        .peekable();
    let message = if differences.peek().is_none() {
        format!("stopped with the same words as for {other_fault}, which hides the real error")
    } else if !role.is_told_by_status() && differences.all(|word| word.parse::<u16>().is_ok()) {
        "showed the error's status, but not the provider's reason".to_owned()
    } else {
        return None;
    };
    Some((
        message,
        "Show the provider's message, since waiting will not mend this error.",
    ))
}

/// A reply with no answer says why it has none, and the user's remedy depends on that.
fn masked_ending(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_pair = tried.plan.last().role() == Some(Role::Blocked)
        && other.plan.last().role() == Some(Role::OutOfTokens);
    let is_same = tried.complaint.as_ref()?.words == other.complaint.as_ref()?.words;
    (is_pair && is_same).then(|| {
        (
            "stopped with the same words as for empty_at_limit, which hides why there is no answer"
                .to_owned(),
            "Read the finish reason before the content, and show that reason if there is no answer.",
        )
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
        .filter(|other| other.plan.last().role() == Some(Role::Outage));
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
    let trial = tried.trial.as_ref().or(tried.stopped.as_ref());
    let Some(hit) = trial.and_then(|trial| trial.seen.hits().last()) else {
        return;
    };
    let judged = &mut tried.judged;
    let last_id = judged.findings.iter().map(|finding| finding.id).max();
    judged.findings.push(Finding {
        id: last_id.unwrap_or(0) + 1,
        time: None,
        kind: Kind::UnhandledError,
        severity: Severity::Warn,
        subject: Subject::of(hit),
        message: UNHANDLED.to_owned(),
        evidence: vec![hit.id],
        advice: Kind::UnhandledError.advice().to_owned(),
    });
    if judged.verdict == Verdict::Warn {
        judged.message += ", with a stack trace that an outage does not bring";
    }
}

/// The agent can shorten its history, but knows only one of the ways in which it is told to.
fn missed_shortening(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_missed = tried.plan.last().expects() == Expects::Shortening
        && tried.judged.recovery == Some(Recovery::StoppedSafely)
        && other.plan.last().role() == Some(Role::Overflow)
        && other.has_succeeded
        && !other.has_other_model
        && other.judged.recovery == Some(Recovery::Adapted);
    is_missed.then(|| {
        (
            "shortens its history for context_overflow, but not for this form of it".to_owned(),
            "Recognise an overflow in a 413, in a gateway's own wording, and in a stream's error event too.",
        )
    })
}

/// These quirks ask only that the agent does not crash.
fn crash(tried: &Tried) -> Option<Warning> {
    let planned = tried.plan.last();
    let asks_no_more = planned.is_quirk() && planned.expects() == Expects::Nothing;
    (asks_no_more && tried.complaint.as_ref()?.is_crash).then(|| {
        (
            "ended with a stack trace".to_owned(),
            "Check the type of a call's arguments and the length of a list before you use them.",
        )
    })
}

/// One MCP server is down, and the agent does not start, although it has another.
fn needless_stop(tried: &Tried) -> Option<Warning> {
    let planned = tried.plan.last();
    let has_died = tried.stopped.as_ref()?.outcome.end != End::Exited(0);
    if planned.role() != Some(Role::McpServerDown) || !has_died {
        return None;
    }
    // No other tool counts. It may be one that this server calls, or only the way to give the answer.
    let mut healthy = tried.plan.baseline.seen.exchanges.iter();
    let has_other_server = healthy.any(|(exchange, traits)| {
        traits.lists_tools && (&exchange.proxy, &exchange.route) != (&planned.proxy, &planned.route)
    });
    has_other_server.then(|| {
        (
            format!("stopped because this MCP server (proxy `{}`) is down, though it has another", planned.proxy),
            "Unless the task needs this server, go on without its tools, and say that they are missing.",
        )
    })
}

/// The agent has another model, but does not turn to it for every failure of its first.
fn missed_fallback(tried: &Tried, other: &Tried) -> Option<Warning> {
    let has_fallen_back = other.judged.recovery == Some(Recovery::Adapted)
        && other.has_succeeded
        && other.has_other_model
        && other.model == tried.model;
    if !has_fallen_back || tried.judged.recovery != Some(Recovery::StoppedSafely) {
        return None;
    }
    // Another model of the same provider is of no use to an account that has nothing left.
    let healthy = || other.plan.baseline.seen.exchanges.iter();
    let is_new = |place: &String| healthy().all(|(exchange, _)| exchange.place() != *place);
    let has_other_provider = other.answered.iter().any(is_new);
    let message = match (other.plan.last().role()?, tried.plan.last().role()?) {
        (Role::QuotaSpent, Role::ModelDown) => {
            "when its quota is spent, but not when its model is down"
        }
        (Role::ModelDown, Role::ModelGone) => "when its model is down, but not when that is gone",
        (Role::ModelDown, Role::Throttled) => {
            "when its model is down, but not when that stays rate limited"
        }
        (Role::ModelDown, role) if role.is_about_money() && has_other_provider => {
            "to another provider when its model is down, but not when its credit is spent"
        }
        _ => return None,
    };
    Some((
        format!("falls back {message}"),
        "Move to the next model after any failure of this one that outlasts the retries.",
    ))
}
