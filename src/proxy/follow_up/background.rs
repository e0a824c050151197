//! Counts the tokens of a reply that the provider has queued, once, when a client fetches its result.

use std::sync::Arc;

use http::Method;

use super::payloads;
use crate::dialect::{DialectName, REPLY_KEYS, Tokens};
use crate::json::{JsonScanner, Node};
use crate::net::body::Response;
use crate::traffic::{QueuedReply, Request, RequestContext, shared_name};

/// Models' names are cut as in the journal.
const MAX_NAME_LEN: usize = 1024;

/// The id of the queued reply that a request fetches, if it is one that has yet to be counted.
pub(in crate::proxy) fn fetched_by(request: &Request) -> Option<String> {
    let queued = &request.context.resources.queued_replies;
    if !queued.is_in_use() || request.head.method != Method::GET {
        return None;
    }
    let id = request.head.uri.path().rsplit('/').next()?;
    queued.get(id).map(|_| id.to_owned())
}

/// Remembers a reply that says that it is queued.
pub(in crate::proxy) fn note_queued(reply: Response, context: &RequestContext) -> Response {
    let classification = context.classification();
    // A stream goes on until the work is done, and reports the tokens itself.
    let shape = classification.shape.as_ref();
    let Some(shape) = shape.filter(|shape| shape.is_background && !shape.streaming) else {
        return reply;
    };
    let dialect = classification.dialect;
    let model = shape
        .model
        .as_deref()
        .map(|model| shared_name(model, MAX_NAME_LEN));
    let resources = context.resources.clone();
    payloads::watch(reply, context, move |body| {
        if let Some(id) = body.get("id")
            && tokens_in(dialect, body).is_none()
        {
            let queued = QueuedReply {
                dialect,
                model: model.clone(),
            };
            resources.queued_replies.insert(&id.as_text(), queued, 0);
        }
    })
}

/// Gives the exchange the tokens of the reply with this id, if that is done by now.
pub(in crate::proxy) fn count(
    id: String,
    reply: Response,
    context: &Arc<RequestContext>,
) -> Response {
    let noted_in = context.clone();
    payloads::watch(reply, context, move |body| {
        let replies = &noted_in.resources.queued_replies;
        let tokens = replies
            .get(&id)
            .and_then(|queued| tokens_in(queued.dialect, body));
        // Of several requests that fetch it, only one gets to remove it.
        if let Some(queued) = tokens.and_then(|_| replies.remove(&id)) {
            noted_in.update_upstream_reply(|reply| {
                reply.tokens = tokens;
                reply.queued_for.clone_from(&queued.model);
            });
        }
    })
}

/// `None` until the work is done.
fn tokens_in(dialect: DialectName, body: Node<'_>) -> Option<Tokens> {
    let scanned = JsonScanner::of(body.raw().as_bytes(), REPLY_KEYS);
    let usage = dialect.dialect().usage(&scanned);
    Some(Tokens {
        input: usage.input.filter(|input| *input > 0)?,
        cached_input: usage.cached.unwrap_or(0),
        output: usage.output?,
        estimated: false,
    })
}
