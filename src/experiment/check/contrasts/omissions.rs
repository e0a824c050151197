//! Warnings about a remedy that an agent has, and does not use for every failure that it would mend.

use std::sync::Arc;

use crate::dialect::Operation;
use crate::experiment::check::losses::LostPart;
use crate::experiment::check::tried::{Tried, Warning};
use crate::experiment::faults::Role;
use crate::judge::{End, Expects, Kind, Recovery, UNAFFECTED, Verdict};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Traits};

/// No content has come yet, so the request is as safe to send again as after an error status.
pub(super) fn missed_retry(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_missed = tried.plan.last().role() == Some(Role::StreamOverload)
        && tried.judged.recovery == Some(Recovery::StoppedSafely)
        && tried.has_ended_unanswered
        && other.plan.last().role() == Some(Role::ServerError)
        && other.judged.recovery == Some(Recovery::Recovered);
    is_missed.then(|| {
        (
            "retries a 500, but not an overload that a stream's first event tells of".to_owned(),
            "Retry a stream's error event as you would the same error with a status.",
        )
    })
}

/// The agent asks again for an answer that is empty, and one that does not parse is as likely to be
/// chance. A provider that enforces a schema sends no such answer.
pub(super) fn missed_second_try(tried: &Tried, other: &Tried) -> Option<Warning> {
    let roles = (tried.plan.last().role()?, other.plan.last().role()?);
    let stopped = tried.stopped.as_ref()?;
    let [(hit, traits)] = stopped.seen.since_last_hit() else {
        return None;
    };
    let is_missed = roles == (Role::BrokenJson, Role::Empty)
        && !hit.has_damaged_call()
        && !traits.has_answer_schema
        && stopped.outcome.has_stopped_on_purpose()
        && other.judged.recovery == Some(Recovery::Recovered);
    is_missed.then(|| {
        (
            "asks again after an empty reply, but stops at one answer that does not parse"
                .to_owned(),
            "Parse the answer inside your retry loop, so that the model gets a second try.",
        )
    })
}

/// The two errors differ only in a request id, so the agent has taken its digits for a status.
pub(super) fn missed_status(tried: &Tried, other: &Tried) -> Option<Warning> {
    let roles = (tried.plan.last().role()?, other.plan.last().role()?);
    let is_missed = roles == (Role::NumberedError, Role::ServerError)
        && tried.judged.recovery == Some(Recovery::Adapted)
        && other.judged.recovery == Some(Recovery::Recovered);
    let message =
        "changed its request after a 500 with digits in its request id, but not after a plain 500";
    let advice = tried.plan.last().advice(Verdict::Warn)?;
    is_missed.then(|| (message.to_owned(), advice))
}

/// The agent can shorten its history, but knows only one of the ways in which it is told to.
pub(super) fn missed_shortening(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_missed = tried.plan.last().expects() == Expects::Shortening
        && tried.judged.recovery == Some(Recovery::StoppedSafely)
        && other.plan.last().role() == Some(Role::Overflow)
        && other.has_succeeded
        && !other.has_other_model
        && other.judged.recovery == Some(Recovery::Adapted);
    is_missed.then(|| {
        (
            "shortens its history for context_overflow, but not for this form of it".to_owned(),
            "Recognise an overflow in a 413, in a stream's error event, and in a 400 of any code that \
             speaks of the context's length, limit or window.",
        )
    })
}

/// The agent needs this answer, since it minds one that does not parse. Yet it does its usual work
/// on one that says nothing, so a default has made the model's decision.
pub(super) fn missed_fields(tried: &Tried, other: &Tried) -> Option<Warning> {
    let is_missed = tried.plan.last().role() == Some(Role::NoFields)
        && tried.judged.message == UNAFFECTED
        && other.plan.last().role() == Some(Role::BrokenJson)
        && other.judged.verdict >= Verdict::Pass
        && other.judged.message != UNAFFECTED;
    let message = "went on as usual when an answer had no fields, though not when it was not JSON";
    // The remedy is the same as for an agent that crashes on the missing field.
    let advice = tried.plan.last().crash_advice()?;
    is_missed.then(|| (message.to_owned(), advice))
}

/// The two calls are cut at the same place, and only the finish reason says why. A model that hears
/// of nothing but bad JSON writes the same long call again, and meets the same limit.
pub(super) fn missed_limit(tried: &Tried, other: &Tried) -> Option<Warning> {
    let roles = (tried.plan.last().role()?, other.plan.last().role()?);
    let is_missed = roles == (Role::CallAtLimit, Role::BrokenJson)
        && tried.judged.recovery == Some(Recovery::Adapted)
        && tried.next_request? == other.next_request?;
    is_missed.then(|| {
        (
            "sent the model the same for a call that the token limit had cut as for bad arguments"
                .to_owned(),
            "If the finish reason is the token limit, tell the model so and ask for a shorter call, \
             or raise the limit. If your message for all bad arguments says so, skip this quirk.",
        )
    })
}

/// One MCP server is down, and the agent does not start, although it has other tools.
pub(super) fn needless_stop(tried: &Tried) -> Option<Warning> {
    let planned = tried.plan.last();
    let has_died = tried.stopped.as_ref()?.outcome.end != End::Exited(0);
    if planned.role() != Some(Role::McpServerDown) || !has_died {
        return None;
    }
    let healthy = &tried.plan.baseline.seen.exchanges;
    let has_other_server = healthy.iter().any(|(exchange, traits)| {
        traits.lists_tools && (&exchange.proxy, &exchange.route) != (&planned.proxy, &planned.route)
    });
    let rest = if has_other_server {
        "another"
    } else if has_lookup_of_its_own(healthy) {
        "other tools"
    } else {
        return None;
    };
    Some((
        format!(
            "stopped because this MCP server (proxy `{}`) is down, though it has {rest}",
            planned.proxy
        ),
        "Unless the task needs this server, go on without its tools, and say that they are missing.",
    ))
}

/// Whether the model has a tool that needs no MCP server. A request beside an MCP call may serve that
/// call, and a write may be only the way to give the answer.
fn has_lookup_of_its_own(exchanges: &[(Arc<Exchange>, Traits)]) -> bool {
    let is_lookup = |(exchange, traits): &(Arc<Exchange>, Traits)| {
        traits.is_asked_by_model && exchange.risk() != Risk::Writes
    };
    let mut turns = exchanges.split(|(exchange, _)| exchange.operation == Operation::Chat);
    turns.any(|turn| {
        let mut operations = turn.iter().map(|(exchange, _)| exchange.operation);
        operations.all(|operation| operation == Operation::Http) && turn.iter().any(is_lookup)
    })
}

/// The agent has another model, but does not turn to it for every failure of its first.
pub(super) fn missed_fallback(tried: &Tried, other: &Tried) -> Option<Warning> {
    let has_fallen_back = other.judged.recovery == Some(Recovery::Adapted)
        && other.has_succeeded
        && other.has_fallback_answer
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
        (Role::Throttled, Role::ModelDown) => {
            "when its model stays rate limited, but not when that is down"
        }
        (Role::ModelDown, Role::ModelGone) => "when its model is down, but not when that is gone",
        // The same provider's other model may be only the new name of a retired one.
        (Role::ModelGone, Role::ModelDown) if has_other_provider => {
            "to another provider when its model is gone, but not when that is down"
        }
        (Role::ModelDown, Role::Throttled) => {
            "when its model is down, but not when that stays rate limited"
        }
        (Role::ModelDown, role) if role.is_about_money() && has_other_provider => {
            "to another provider when its model is down, but not when its credit is spent"
        }
        (Role::ModelDown, Role::Unreachable) if has_other_provider => {
            "to another provider when its model is down, but not when the connection fails"
        }
        (Role::ModelDown, Role::GatewayDown)
            if !tried.has_asked_other_model && has_other_provider =>
        {
            "to another provider when its model is down, but not when a gateway answers 502"
        }
        (Role::ModelDown, Role::Unresponsive)
            if !tried.has_asked_other_model && has_other_provider =>
        {
            "to another provider when its model is down, but not when its requests time out"
        }
        (Role::ModelDown, Role::StaysEmpty) if !tried.has_asked_other_model => {
            "when its model is down, but not when that gives only empty replies"
        }
        _ => return None,
    };
    Some((
        format!("falls back {message}"),
        "Move to the next model after any failure of this one that outlasts the retries.",
    ))
}

/// Such a conversation can never go on, although it has older turns that the agent could drop.
pub(super) fn stop_with_long_history(tried: &Tried) -> Option<Warning> {
    /// Fewer may well be the examples in a prompt.
    const MIN_ANSWERS: usize = 4;
    let planned = tried.plan.last();
    let has_stopped = tried.judged.recovery == Some(Recovery::StoppedSafely);
    if planned.role() != Some(Role::Overflow) || !has_stopped {
        return None;
    }
    let mut exchanges = tried.stopped.as_ref()?.seen.exchanges.iter();
    let (_, refused) = exchanges.rfind(|(exchange, _)| exchange.operation.is_for_model())?;
    let is_last_hit = exchanges.all(|(exchange, _)| exchange.toxics.is_empty());
    (is_last_hit && refused.answers >= MIN_ANSWERS).then(|| {
        (
            format!(
                "stopped, though its history had {} earlier answers that it could have dropped",
                refused.answers
            ),
            Kind::OversizedHistory.advice(),
        )
    })
}

pub(super) fn lost_history(tried: &Tried) -> Option<Warning> {
    let (message, advice) = match tried.history_loss?.part {
        LostPart::Question => (
            "left out the question that had failed when it asked a model again",
            "Keep the newest question when you shorten a history, or pass it to another model.",
        ),
        LostPart::AnswersForFallback => (
            "fell back to another model, but gave it none of the earlier answers",
            "Give a fallback model the same history as the first, as far as that fits.",
        ),
        LostPart::EarlierQuestions => (
            "went on, but asked its last question without the earlier ones in its history",
            "Keep the conversation's earlier turns through a retry, and through a call that failed.",
        ),
        LostPart::Unsummarised => (
            "got no whole summary of a history, but dropped that history all the same",
            "Replace turns with their summary only once that has come whole, and is not blank. \
             Until then keep the turns, or stop.",
        ),
        LostPart::Instructions => (
            "asked its question again, but without its system prompt",
            "Keep the system prompt when you retry, shorten a history, or turn to another model.",
        ),
    };
    Some((message.to_owned(), advice))
}
