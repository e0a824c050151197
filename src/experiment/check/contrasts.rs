//! Warnings that a trial shows only beside the other runs of its check.

use super::rounds::Tried;
use crate::experiment::faults::{Fault, PERMANENT};
use crate::judge::{End, Expects, Recovery, Verdict};

/// A message, and its advice.
type Warning = (String, &'static str);

pub(super) fn add_warnings(trials: &mut [Tried]) {
    let warning_for = |tried: &Tried| {
        let planned = tried.plan.last();
        let is_beside = |other: &&Tried| {
            let other = other.plan.last();
            other.fault != planned.fault && other.is_at(planned) && other.nth == planned.nth
        };
        let mut others = trials.iter().filter(is_beside);
        others
            .find_map(|other| masked_error(tried, other).or_else(|| missed_fallback(tried, other)))
            .or_else(|| unhandled_error(tried, trials))
            .or_else(|| needless_stop(tried))
    };
    let warnings: Vec<_> = trials.iter().map(warning_for).collect();
    for (tried, warning) in trials.iter_mut().zip(warnings) {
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

/// The agent says the same for two different errors, so its user cannot tell what to do.
fn masked_error(tried: &Tried, other: &Tried) -> Option<Warning> {
    let fault = tried.plan.last().fault.as_str();
    let other_fault = other.plan.last().fault.as_str();
    if !PERMANENT.contains(&fault) || !(other_fault == "outage" || PERMANENT.contains(&other_fault))
    {
        return None;
    }
    let words = &tried.complaint.as_ref()?.words;
    let mut differences = words
        .symmetric_difference(&other.complaint.as_ref()?.words)
        .peekable();
    let is_unauthorised = Fault::named(fault).ok()?.expects == Expects::Refresh;
    let message = if differences.peek().is_none() {
        format!("stopped with the same words as for {other_fault}, which hides the real error")
    } else if !is_unauthorised && differences.all(|word| word.parse::<u16>().is_ok()) {
        // A 401 speaks for itself, but a 429 may be a rate limit, and a 400 may be anything.
        "showed the error's status, but not the provider's reason".to_owned()
    } else {
        return None;
    };
    Some((
        message,
        "Show the provider's message, since waiting will not mend this error.",
    ))
}

/// The agent means to end with a message of its own, but this error may go past its handling.
fn unhandled_error(tried: &Tried, trials: &[Tried]) -> Option<Warning> {
    let planned = tried.plan.last();
    let outages = || {
        trials
            .iter()
            .filter(|other| other.plan.last().fault == "outage")
    };
    // The opening of an MCP session gets no outage of its own.
    let is_beside = |other: &&Tried| {
        let other = other.plan.last();
        planned.fault == "mcp_down" || (other.is_at(planned) && other.nth == planned.nth)
    };
    let mut complaints = outages()
        .filter(is_beside)
        .filter_map(|other| other.complaint.as_ref());
    let is_unhandled = tried.complaint.as_ref()?.is_crash
        && complaints.any(|complaint| !complaint.has_stack_trace);
    is_unhandled.then(|| {
        (
            "ended with a stack trace, though it prints none for an outage".to_owned(),
            "Handle this error as an outage is handled, and say what the user can do about it.",
        )
    })
}

/// One MCP server is down, and the agent does not start, although it has another.
fn needless_stop(tried: &Tried) -> Option<Warning> {
    let planned = tried.plan.last();
    let has_died = tried.stopped.as_ref()?.outcome.end != End::Exited(0);
    if planned.fault != "mcp_down" || !has_died {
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

/// The agent has another model, but turns to it only when its quota is spent.
fn missed_fallback(tried: &Tried, other: &Tried) -> Option<Warning> {
    let fault = Fault::named(&tried.plan.last().fault).ok()?;
    let is_missed = fault.expects == Expects::Fallback
        && tried.judged.recovery == Some(Recovery::StoppedSafely)
        && other.plan.last().fault == "quota"
        && other.judged.recovery == Some(Recovery::Adapted);
    is_missed.then(|| {
        let message = "falls back when its quota is spent, but not when its model is down";
        (
            message.to_owned(),
            "Move to the next model after any 5xx that outlasts the retries.",
        )
    })
}
