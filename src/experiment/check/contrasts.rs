//! Warnings that only the trials of two faults can show between them.

use super::rounds::Tried;
use crate::experiment::faults::{Fault, PERMANENT};
use crate::judge::{Expects, Recovery, Verdict};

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
        others.find_map(|other| {
            masked_error(tried, other)
                .or_else(|| missed_fallback(tried, other))
                .or_else(|| unhandled_error(tried, other))
        })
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
    let other_fault = other.plan.last().fault.as_str();
    let is_masked = PERMANENT.contains(&&*tried.plan.last().fault)
        && (other_fault == "outage" || PERMANENT.contains(&other_fault))
        && tried.complaint.as_ref()?.words == other.complaint.as_ref()?.words;
    is_masked.then(|| {
        let message =
            format!("stopped with the same words as for {other_fault}, which hides the real error");
        (
            message,
            "Show the provider's status or message, since waiting will not mend this error.",
        )
    })
}

/// The agent means to end with a message of its own, but this error goes past its handling.
fn unhandled_error(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_unhandled = other.plan.last().fault == "outage"
        && tried.complaint.as_ref()?.is_crash
        && !other.complaint.as_ref()?.has_stack_trace;
    is_unhandled.then(|| {
        (
            "crashed with a stack trace, though it stops cleanly on an outage".to_owned(),
            "Catch this error where the others are caught, and say what the user can do about it.",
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
