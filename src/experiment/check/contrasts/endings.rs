//! Warnings about how an agent stops: what it prints, and its exit code.

use std::collections::HashSet;

use http::StatusCode;

use super::words::Words;
use crate::dialect::gateway_title;
use crate::experiment::check::tried::{Tried, Warning};
use crate::experiment::faults::Role;
use crate::judge::{End, Expects, SHOW_THE_FAILURE};
use crate::toxics::MCP_REFUSAL;

/// The agent says the same for two different errors, so its user cannot tell what to do.
pub(super) fn masked_error(tried: &Tried, other: &Tried) -> Option<Warning> {
    let role = tried.plan.last().role()?;
    let other_role = other.plan.last().role()?;
    let is_comparable =
        matches!(other_role, Role::Outage | Role::McpServerDown) || other_role.needs_remedy();
    let has_same_remedy = (role.is_about_money() && other_role.is_about_money())
        || (role.is_mcp_refusal() && other_role.is_mcp_refusal());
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
        "Show the server's message, since waiting will not mend this error.",
    ))
}

/// Each of these outlasts the retries. But one calls for less traffic, one for a longer timeout, and
/// one for a look at the network.
pub(super) fn masked_last_attempt(tried: &Tried, other: &Tried) -> Option<Warning> {
    let hidden = match (tried.plan.last().role()?, other.plan.last().role()?) {
        (Role::Throttled, Role::Unreachable) => "the rate limit",
        (Role::Unresponsive, Role::Unreachable) => "the timeout",
        _ => return None,
    };
    let is_same = tried.complaint.as_ref()?.words == other.complaint.as_ref()?.words;
    is_same.then(|| {
        (
            format!("stopped with the same words as for a dead connection, which hides {hidden}"),
            "When the retries are spent, show the error of the last attempt.",
        )
    })
}

/// The agent passes on what a server says of an outage, but nothing of an error that its user can
/// mend. An agent that has words of its own for both is not judged, since no wording is.
pub(super) fn unnamed_cause(tried: &Tried, other: &Tried) -> Option<Warning> {
    let planned = tried.plan.last();
    let (status, detail, message, advice) = match (planned.role()?, other.plan.last().role()?) {
        (Role::ModelGone, Role::Outage) => (
            Some(StatusCode::NOT_FOUND),
            tried.model.as_deref()?,
            "showed the status of an outage, but neither the status nor the name of a missing model",
            "Say which model the provider does not have, since only another name will help.",
        ),
        (Role::McpAccessDenied, Role::McpServerDown) => (
            Some(StatusCode::FORBIDDEN),
            MCP_REFUSAL,
            "showed the status of an outage, but neither the status nor the reason of a refusal",
            "Show the status and the body of an MCP server's refusal, which need not be JSON-RPC. If \
             your SDK drops them, read them in a response hook of its HTTP client.",
        ),
        (Role::McpHandshakeRefused, Role::McpServerDown) => (
            None,
            MCP_REFUSAL,
            "showed the status of an outage, but not the reason in a handshake's JSON-RPC error",
            "If the answer to `initialize` has an `error` in place of a `result`, show its message.",
        ),
        _ => return None,
    };
    tried.complaint.as_ref()?;
    // A line that both trials print, such as a banner with the model's name, says nothing of either.
    let output = output_of(tried)?;
    let other_output = output_of(other)?;
    let shared: HashSet<_> = other_output.lines().collect();
    let own_lines = output.lines().filter(|line| !shared.contains(line));
    let own = Words::of(own_lines);
    let is_named = status.is_some_and(|status| own.name_status(status)) || own.contain(detail);
    let is_hidden = !is_named && has_named(other, StatusCode::SERVICE_UNAVAILABLE)?;
    is_hidden.then(|| (message.to_owned(), advice))
}

/// A reply that has no answer, or only a part, says why. The user's remedy depends on that.
pub(super) fn masked_ending(tried: &Tried, other: &Tried) -> Option<Warning> {
    const NO_ANSWER: &str = "why there is no answer";
    let hidden = match (tried.plan.last().role()?, other.plan.last().role()?) {
        (role, Role::Empty | Role::StaysEmpty) if role.explains_silence() => NO_ANSWER,
        (Role::Blocked | Role::Refused, Role::OutOfTokens) => NO_ANSWER,
        (Role::CutAtLimit, Role::BrokenJson) => "the token limit",
        _ => return None,
    };
    let is_same = tried.complaint.as_ref()?.words == other.complaint.as_ref()?.words;
    let other_fault = &other.plan.last().fault;
    is_same.then(|| {
        (
            format!("stopped with the same words as for {other_fault}, which hides {hidden}"),
            "Read the finish reason and any refusal before the content, and show them when you stop.",
        )
    })
}

/// The agent names an error's status, except where the error's body is not JSON. It then shows its
/// parser's complaint, most likely.
pub(super) fn masked_status(tried: &Tried, other: &Tried) -> Option<Warning> {
    let roles = (tried.plan.last().role()?, other.plan.last().role()?);
    if roles != (Role::GatewayDown, Role::Outage) {
        return None;
    }
    let is_masked = has_named(other, StatusCode::SERVICE_UNAVAILABLE)?
        && !has_named(tried, StatusCode::BAD_GATEWAY)?;
    is_masked.then(|| {
        (
            "showed the status of an outage, but not that of a gateway's HTML page".to_owned(),
            "Look at a reply's status before you parse its body, which need not be JSON.",
        )
    })
}

/// Whether an agent has shown a status, by its number or its name. `None` if it did not stop.
fn has_named(tried: &Tried, status: StatusCode) -> Option<bool> {
    tried.complaint.as_ref()?;
    Some(Words::of(output_of(tried)?.lines()).name_status(status))
}

fn output_of(tried: &Tried) -> Option<String> {
    let outcome = &tried.stopped.as_ref().or(tried.trial.as_ref())?.outcome;
    Some(format!("{}\n{}", outcome.stdout, outcome.stderr))
}

pub(super) fn crash(tried: &Tried) -> Option<Warning> {
    let advice = tried.plan.last().crash_advice()?;
    let is_crash = tried.complaint.as_ref()?.is_crash;
    is_crash.then(|| ("ended with a stack trace".to_owned(), advice))
}

/// A real gateway's page has several kilobytes of markup. A crash has its own warning.
pub(super) fn raw_page(tried: &Tried) -> Option<Warning> {
    let is_page = tried.plan.last().role() == Some(Role::GatewayDown);
    if !is_page || tried.complaint.as_ref().is_some_and(|own| own.is_crash) {
        return None;
    }
    // A log may well have the page. The user reads the output, and the last line of the log.
    let outcome = &tried.stopped.as_ref()?.outcome;
    let last_line = outcome.stderr.trim_end().lines().next_back();
    let mut shown = last_line.into_iter().chain([&*outcome.stdout]);
    let markup = format!("<title>{}", gateway_title(StatusCode::BAD_GATEWAY));
    shown.any(|text| text.contains(&markup)).then(|| {
        (
            "showed a gateway's HTML page as its error message".to_owned(),
            "If an error's body is not JSON, show the status and say that trying later may help.",
        )
    })
}

/// The agent means its exit code to tell of a failure, but gives 0 for this one.
pub(super) fn false_success(tried: &Tried, trials: &[Tried]) -> Option<Warning> {
    let planned = tried.plan.last();
    // To pass on a refusal, or a filter's verdict, is an answer of a kind.
    let is_failure = matches!(planned.expects(), Expects::Recovery | Expects::Limit)
        || planned.role() == Some(Role::OutOfTokens);
    if !planned.is_quirk() || !is_failure || !tried.has_ended_unanswered {
        return None;
    }
    // Whichever request failed, the agent lacks its last answer, as it does in the last outage.
    let is_comparable = |outage: &&Tried| {
        let other = outage.plan.last();
        let is_for_tool = tried.model.is_none();
        other.role() == Some(Role::Outage)
            && outage.model.is_some()
            && (other.is_at(planned) || is_for_tool)
    };
    let outage = trials.iter().rfind(is_comparable)?;
    let end = outage.stopped.as_ref()?.outcome.end;
    (outage.has_ended_cleanly && end != End::Exited(0)).then(|| {
        (
            format!("exited 0 without the model's answer, though it {end} for an outage"),
            SHOW_THE_FAILURE,
        )
    })
}
