//! Puts into words what the toxics have changed in an exchange's bodies.

use bytes::Bytes;

use super::comparison::{Changes, Comparison};
use super::event::Attempt;
use super::exchange::Exchange;
use super::originals::OriginalReply;
use super::readable::{plain_text, reply_text, request_turns};
use super::secrets::Redactor;
use crate::dialect::Operation;

/// `None` if nothing was changed, or if the originals were not kept. Each text is blanked before it
/// is cut to `max_len`, so that no cut leaves half of a credential unrecognised.
pub(crate) fn changes_of(
    exchange: &Exchange,
    attempt: &Attempt,
    redactor: &Redactor,
    max_len: usize,
) -> Option<Changes> {
    let originals = attempt.bodies.originals.as_deref()?;
    let compare = |texts: [String; 2]| {
        let [before, after] = texts.map(|text| redactor.excerpt(text.as_bytes()));
        Comparison::new(&before, &after, max_len)
    };
    let request = originals.request.as_ref();
    let original = originals.reply.as_ref();
    let reply = original.and_then(|original| reply_texts(exchange, attempt, original));
    let changes = Changes {
        request: request.map(|bodies| compare(request_texts(attempt, bodies))),
        partial: reply.is_some() && original.is_some_and(|original| !original.is_whole),
        reply: reply.map(compare),
    };
    (changes != Changes::default()).then_some(changes)
}

/// The turns, or the bodies themselves if the change is outside the turns.
fn request_texts(attempt: &Attempt, bodies: &[Bytes; 2]) -> [String; 2] {
    let turns = |body| request_turns(attempt.dialect, body);
    match bodies.each_ref().map(|body| turns(body)) {
        [Some(before), Some(after)] if before != after => [before.join("\n"), after.join("\n")],
        _ => bodies.each_ref().map(|body| plain_text(body, None)),
    }
}

/// A model's words, or the bodies themselves if the words do not show the change.
fn reply_texts(
    exchange: &Exchange,
    attempt: &Attempt,
    original: &OriginalReply,
) -> Option<[String; 2]> {
    let received = &attempt.bodies.received;
    if original.is_whole && original.body == *received {
        return None;
    }
    let is_answer = |status: Option<u16>| {
        exchange.operation == Operation::Chat && matches!(status, Some(200..300))
    };
    let plain_before = || plain_text(&original.body, original.framing);
    let plain_after = || plain_text(received, attempt.framing);
    let before = is_answer(exchange.upstream_status)
        .then(|| reply_text(attempt.dialect, &original.body, original.framing));
    let after = if is_answer(exchange.status) {
        reply_text(attempt.dialect, received, attempt.framing)
    } else {
        Some(plain_after())
    };
    Some(match (before.flatten(), after) {
        (Some(before), Some(after)) if before != after || !original.is_whole => [before, after],
        _ => [plain_before(), plain_after()],
    })
}
