//! The traits of an exchange that can be read from that exchange alone.

use super::baseline::Healthy;
use super::content::Content;
use super::conversation::{conversation, question, speaker, step};
use super::offers::bad_offer;
use super::opposite::opposite_of;
use crate::dialect::Operation;
use crate::traffic::{Attempt, Exchange, Omissions, Traits};

/// The hashes of the history cost a pass over it, so they are made only in a trial. What serves only
/// to choose faults is left out unless that trial is a healthy run.
pub(super) fn traits_of(
    exchange: &Exchange,
    attempt: &Attempt,
    content: &Content,
    is_trial: bool,
    healthy: Option<&Healthy>,
) -> Traits {
    let is_healthy_run = is_trial && healthy.is_none();
    let has_json_answer = content.has_json_answer();
    let may_be_decision =
        is_healthy_run && exchange.operation == Operation::Chat && !content.has_calls();
    Traits {
        identity: attempt.identity,
        is_stream: attempt.framing.is_some(),
        is_json: content.is_json(),
        has_tool_calls: content.has_calls(),
        has_bare_call: content.has_bare_call(),
        forces_call: content.forces_call,
        bad_offer: healthy.and_then(|healthy| bad_offer(attempt.dialect, content, healthy)),
        has_tool_results: content.has_results(),
        calls_again: content.calls_again,
        questions: content.questions(),
        answers: content.answers(),
        last_question: is_trial.then(|| question(content, |_| true)).flatten(),
        omits: Omissions::default(),
        has_items: content.has_items,
        has_json_answer,
        asks_for_json: is_trial && content.asks_for_json(),
        opposite_answer: may_be_decision.then(|| opposite_of(content)).flatten(),
        has_object_answer: has_json_answer && content.text.trim_start().starts_with('{'),
        has_answer_schema: content.has_answer_schema,
        allows_empty_object: content.allows_empty_object,
        dialect: Some(attempt.dialect),
        conversation: is_trial.then(|| conversation(exchange, content)).flatten(),
        speaker: is_trial.then(|| speaker(exchange, content)).flatten(),
        step: is_healthy_run.then(|| step(exchange, content)).flatten(),
        has_session: attempt.has_session,
        lists_tools: attempt.lists_tools,
        lists_extras: exchange.operation == Operation::Mcp && content.lists_extras(),
        is_probe: attempt.is_probe,
        is_from_sdk: attempt.sdk_retry.is_some(),
        has_credential: attempt.credential.is_some(),
        credential_source: None,
        is_asked_by_model: false,
        landmarks: content.landmarks,
        unrecorded: attempt.unrecorded,
        transport: attempt.transport,
    }
}
