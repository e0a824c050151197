//! Copies an upstream's reply before a toxic changes it, so that the two can be shown side by side.

use std::sync::Arc;

use bytes::Bytes;

use crate::codec::{Decoder, Framing};
use crate::net::Failure;
use crate::net::body::{self, BodyObserver, Response};
use crate::traffic::RequestContext;

pub(super) fn copy(reply: Response, context: &Arc<RequestContext>) -> Response {
    let Some(log) = context.originals.get() else {
        return reply;
    };
    if !context.toxics.may_change_bodies() {
        return reply;
    }
    let Ok(decoder) = Decoder::for_headers(reply.headers()) else {
        return reply;
    };
    let (head, source) = reply.into_parts();
    let framing = Framing::of(body::media_type(&head.headers));
    log.note_reply_head(&head.headers);
    log.reply.begin(context.memory(), framing);
    let copier = Copier {
        context: context.clone(),
        decoder,
        has_failed: false,
    };
    let length = body::declared_length(&head.headers);
    Response::from_parts(head, body::watch(source, length, copier))
}

/// It writes to the context as it goes, because the exchange may end before this body does.
struct Copier {
    context: Arc<RequestContext>,
    decoder: Option<Decoder>,
    /// The body cannot be decoded from here on.
    has_failed: bool,
}

impl BodyObserver for Copier {
    fn data(&mut self, data: &Bytes) {
        let Some(log) = self.context.originals.get().filter(|_| !self.has_failed) else {
            return;
        };
        let Some(decoder) = &mut self.decoder else {
            return log.reply.add(data);
        };
        let max_len = self.context.limits().body.0;
        let decoded = decoder.push(data, max_len, |part| log.reply.add(part));
        self.has_failed = decoded.is_err();
    }

    fn end(self, failure: Option<&Failure>) {
        if let Some(log) = self.context.originals.get()
            && failure.is_none()
            && !self.has_failed
        {
            log.reply.end();
        }
    }
}
