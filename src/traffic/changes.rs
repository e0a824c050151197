//! Puts into words what the toxics have changed in an exchange's bodies.

use bytes::Bytes;

use super::comparison::{Changes, Comparison};
use super::event::Attempt;
use super::exchange::{Cause, Exchange};
use super::originals::OriginalReply;
use super::readable::{ReplyText, plain_text, reply_text, request_turns};
use super::secrets::Redactor;

/// `None` if nothing was changed, or if the originals were not kept. Each text is blanked, and cut to
/// `max_len`.
pub(crate) fn changes_of(
    exchange: &Exchange,
    attempt: &Attempt,
    redactor: &Redactor,
    max_len: usize,
) -> Option<Changes> {
    let originals = attempt.bodies.originals.as_deref()?;
    let compare =
        |[before, after]: [String; 2]| Comparison::new(&before, &after, max_len, redactor);
    // An edit may lie beyond what was copied.
    let request = originals
        .request
        .as_ref()
        .filter(|[before, after]| before != after);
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
    // A client that leaves early gets only the start of a reply too, and that is no toxic's doing.
    let was_broken_by_toxic = exchange.cause == Cause::Injected && exchange.has_failed();
    let is_same = original.is_whole && original.body == *received;
    if is_same || (original.body.starts_with(received) && !was_broken_by_toxic) {
        return None;
    }
    let text_of =
        |status, body, framing| reply_text(exchange, attempt.dialect, status, body, framing);
    let before = text_of(exchange.upstream_status, &original.body, original.framing);
    let after = text_of(exchange.status, received, attempt.framing);
    Some(match (before, after) {
        (ReplyText::Words(before), ReplyText::Words(after) | ReplyText::Other(after))
            if before != after || !original.is_whole =>
        {
            [before, after]
        }
        _ => [
            plain_text(&original.body, original.framing),
            plain_text(received, attempt.framing),
        ],
    })
}
