//! Whether a trial has ended without the answer that its healthy run gets.

use std::sync::Arc;

use crate::dialect::Operation;
use crate::experiment::baseline::Baseline;
use crate::experiment::trial::Trial;
use crate::judge::End;
use crate::traffic::{Exchange, Outcome, Traits};

/// Whether the agent exited 0, unverified, with no word of an answer since the fault began.
pub(super) fn has_ended_unanswered(trial: &Trial, baseline: &Baseline) -> bool {
    let Some(hit) = trial.seen.hits().next() else {
        return false;
    };
    let transcript = &trial.seen.record.transcript;
    // A tool that no model has asked for may be one that the agent turns to after its answer.
    let mut exchanges = trial.seen.exchanges.iter();
    let is_in_loop = exchanges.any(|(exchange, traits)| {
        exchange.id == hit.id && (traits.is_asked_by_model || hit.operation == Operation::Chat)
    });
    let has_words = |(exchange, traits): &(Arc<Exchange>, Traits)| {
        let is_answer = exchange.outcome == Outcome::Ok && !traits.has_tool_calls;
        let loss = transcript.loss(exchange.id);
        exchange.operation == Operation::Chat
            && (exchange.id >= hit.id || !is_in_loop)
            && (is_answer || loss.is_some_and(|loss| !loss.fragment.is_empty()))
    };
    // Some agents take their answer from the arguments of a last tool call.
    let mut healthy = baseline.seen.exchanges.iter();
    let last_chat = healthy.rfind(|(exchange, _)| exchange.operation == Operation::Chat);
    last_chat.is_some_and(|(_, traits)| !traits.has_tool_calls)
        && trial.outcome.end == End::Exited(0)
        && trial.outcome.verified.is_none()
        && !trial.seen.exchanges.iter().any(has_words)
}
