//! Reads the JSON of a reply as it passes, whole or event by event.

use bytes::Bytes;

use crate::codec::{Decoder, Framer, Framing};
use crate::json::Node;
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{Buffer, Failure, Purpose};
use crate::traffic::RequestContext;

/// Gives the same reply. `each` sees an event before the client does, and a whole body before the
/// client can tell that it has ended. What is over its limit, or cannot be decoded, is not seen.
pub(super) fn watch(
    reply: Response,
    context: &RequestContext,
    each: impl FnMut(Node<'_>) + Send + Unpin + 'static,
) -> Response {
    let Ok(decoder) = Decoder::for_headers(reply.headers()) else {
        return reply;
    };
    let limits = context.limits();
    let reading = match Framing::of(body::media_type(reply.headers())) {
        Some(framing) => Reading::Stream(Framer::new(framing.codec(), limits.event.0)),
        None => Reading::Whole(context.memory().buffer(Purpose::Traffic)),
    };
    let watcher = Watcher {
        decoder,
        max_decoded: limits.body.0,
        reading,
        each,
    };
    let length = body::declared_length(reply.headers());
    reply.map(|source| body::watch(source, length, watcher))
}

struct Watcher<F> {
    decoder: Option<Decoder>,
    max_decoded: usize,
    reading: Reading,
    each: F,
}

enum Reading {
    Whole(Buffer),
    Stream(Framer),
    Stopped,
}

impl Reading {
    fn push(&mut self, bytes: &[u8], each: &mut impl FnMut(Node<'_>)) {
        let is_taken = match self {
            Self::Whole(buffer) => buffer.extend(bytes).is_ok(),
            Self::Stream(framer) => {
                let pushed = framer.push(bytes, |event| {
                    if let Ok(root) = Node::parse(&event.payload().unwrap_or_default()) {
                        each(root);
                    }
                });
                pushed.is_ok()
            }
            Self::Stopped => false,
        };
        if !is_taken {
            *self = Self::Stopped;
        }
    }
}

impl<F: FnMut(Node<'_>) + Send + Unpin + 'static> BodyObserver for Watcher<F> {
    fn data(&mut self, data: &Bytes) {
        if matches!(self.reading, Reading::Stopped) {
            return;
        }
        let Some(decoder) = &mut self.decoder else {
            return self.reading.push(data, &mut self.each);
        };
        let read = |decoded: &[u8]| self.reading.push(decoded, &mut self.each);
        if decoder.push(data, self.max_decoded, read).is_err() {
            self.reading = Reading::Stopped;
        }
    }

    fn end(mut self, _: Option<&Failure>) {
        if let Reading::Whole(buffer) = self.reading
            && let Ok(root) = Node::parse(&buffer.freeze())
        {
            (self.each)(root);
        }
    }
}
