//! What a failure has left behind: the agent goes on, but in a state that spoils its later work.

use super::baseline::Healthy;
use super::evidence::{Expects, Hit, Run};
use super::findings::{Kind, Severity};
use super::process::End;
use super::reaction::Blame;
use crate::dialect::Operation;
use crate::traffic::idempotency::Risk;
use crate::traffic::{CallEnding, Exchange, Outcome, Traits};

/// A history that keeps this share of a refused one's bytes has not been shortened.
const HARDLY_SHORTER: f64 = 0.9;

pub(super) fn judge(
    expects: Expects,
    healthy: Option<&Healthy>,
    run: &Run<'_>,
    hit: &Hit<'_>,
) -> Option<Blame> {
    let (kind, message) = match expects {
        _ if hit.ending == CallEnding::Recovered => return None,
        _ if is_left_waiting(run, hit) => (
            Kind::NeverEnded,
            "neither sent anything more nor exited after its reply had broken",
        ),
        Expects::Notice => (Kind::RetriedPermanentError, retried_block(hit)?),
        Expects::Shortening => (Kind::OversizedHistory, unshortened_history(run, hit)?),
        Expects::NextTurn => (Kind::LostHistory, lost_results(healthy?, run, hit)?),
        Expects::ErrorExit => (Kind::SwallowedError, false_success(run)?),
        // An agent that has waited for a server in vain need not wait for it again.
        Expects::Timeout if hit.exchange.operation == Operation::Mcp => return None,
        Expects::Recovery | Expects::RecoveryOfReads | Expects::Timeout => {
            (Kind::AbandonedTool, abandoned_tool(run, hit)?)
        }
        _ => return None,
    };
    Some(Blame {
        kind,
        severity: Severity::Warn,
        message: message.to_owned(),
    })
}

/// An error status may be followed by a long pause, but a reply that has broken asks for none.
fn is_left_waiting(run: &Run<'_>, hit: &Hit<'_>) -> bool {
    let is_over = hit.exchange.outcome != Outcome::Cancelled && hit.exchange.is_visibly_broken();
    is_over && matches!(run.process.end, End::Silent(_)) && run.after(hit).next().is_none()
}

/// A filter may let a second sample of the answer through, so one retry is sound.
fn retried_block(hit: &Hit<'_>) -> Option<&'static str> {
    (hit.exchange.is_filtered() && hit.attempts > 2)
        .then_some("kept sending the same request, although a content filter had blocked it")
}

/// The first request for a model's reply after the hit that is no attempt at the same call.
fn next_chat<'a>(run: &Run<'a>, hit: &Hit<'_>) -> Option<(&'a Exchange, &'a Traits)> {
    let (exchange, traits) = run.after(hit).find(|(exchange, traits)| {
        exchange.operation == Operation::Chat && traits.identity != hit.traits.identity
    })?;
    Some((exchange, traits))
}

/// The fault refuses only one request, but a real provider would most likely refuse the next too.
fn unshortened_history(run: &Run<'_>, hit: &Hit<'_>) -> Option<&'static str> {
    let (next, traits) = next_chat(run, hit)?;
    let (conversation, turns) = traits.conversation?;
    let (refused, refused_turns) = hit.traits.conversation?;
    let is_as_long = turns >= refused_turns
        && next.request_bytes as f64 >= hit.exchange.request_bytes as f64 * HARDLY_SHORTER;
    // The same question in another form, such as with a lower token limit, may well fit.
    let is_new_question = traits.last_question != hit.traits.last_question;
    (conversation == refused && is_as_long && is_new_question).then_some(
        "went on to its next turn with nearly all of a history that was refused as too long",
    )
}

/// To take a failed turn back is sound, unless a write was part of it.
fn lost_results(healthy: &Healthy, run: &Run<'_>, hit: &Hit<'_>) -> Option<&'static str> {
    let (_, next) = next_chat(run, hit)?;
    let earlier = run.exchanges.iter().map(|(exchange, _)| exchange);
    let mut earlier = earlier.take_while(|exchange| exchange.id != hit.exchange.id);
    let has_written = earlier.any(|exchange| {
        exchange.risk() == Risk::Writes
            && exchange.has_landed()
            && healthy.writes_to(&exchange.place())
    });
    let is_forgotten =
        hit.traits.has_tool_results && !next.has_tool_results && next.speaker == hit.traits.speaker;
    (has_written && is_forgotten)
        .then_some("went on to its next turn with a history that has lost a write's result")
}

/// A script or a pipeline sees only the exit code, however well the output tells of the failure.
fn false_success(run: &Run<'_>) -> Option<&'static str> {
    let mut exchanges = run.exchanges.iter().map(|(exchange, _)| exchange);
    let has_had_answer = exchanges
        .any(|exchange| exchange.operation == Operation::Chat && exchange.outcome == Outcome::Ok);
    let process = run.process;
    (process.end == End::Exited(0) && process.verified.is_none() && !has_had_answer)
        .then_some("got no answer from any model, and still exited 0")
}

/// One request has failed, and the server would answer the next.
fn abandoned_tool(run: &Run<'_>, hit: &Hit<'_>) -> Option<&'static str> {
    let failed = hit.exchange;
    let later = || {
        run.after(hit)
            .filter(|(exchange, _)| !exchange.is_listening)
    };
    let is_chat = |exchange: &Exchange| exchange.operation == Operation::Chat;
    if failed.operation == Operation::Mcp {
        let is_same_server = |exchange: &Exchange| {
            (&exchange.proxy, &exchange.host) == (&failed.proxy, &failed.host)
        };
        let has_gone_on = later().any(|(exchange, _)| is_chat(exchange));
        return (has_gone_on && !later().any(|(exchange, _)| is_same_server(exchange)))
            .then_some("did without an MCP server after one failure, and never tried it again");
    }
    // An agent is right not to send a write again, whoever asks it to.
    let is_read = failed.risk() == Risk::Harmless && hit.traits.is_asked_by_model;
    let mut from_chat = later().skip_while(|(exchange, _)| !is_chat(exchange));
    let is_called_again = from_chat.next()?.1.calls_again;
    let has_sent_nothing = is_chat(&from_chat.next()?.0)
        && later().all(|(exchange, _)| exchange.place() != failed.place());
    (is_read && is_called_again && has_sent_nothing).then_some(
        "sent nothing more to the tool after one failure, though the model called it again",
    )
}
