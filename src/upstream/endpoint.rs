//! Maps the `endpoint` event of MCP's older transport back through the proxy.
//!
//! That event opens the stream that a client listens to, and says where to post messages. A server
//! that builds the URL from `Host` would send the client past the proxy, if the client let it.

use bytes::Bytes;
use futures_util::stream::{self, StreamExt};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http_body::Frame;
use http_body_util::{BodyExt, BodyStream, StreamBody};

use crate::codec::{Framer, Framing};
use crate::net::Body;
use crate::net::body::{self, Response};

const NAME: &[u8] = b"endpoint";
/// A longer event is none, and passes as it is.
const MAX_EVENT_LEN: usize = 8 << 10;

/// `map_back` gives the proxy's URL for one of the upstream's.
pub(super) fn map_endpoint(
    mut reply: Response,
    map_back: impl Fn(&str) -> Option<String> + Send + 'static,
) -> Response {
    let is_sse = Framing::of(body::media_type(reply.headers())) == Some(Framing::Sse);
    if !is_sse || reply.headers().contains_key(CONTENT_ENCODING) {
        return reply;
    }
    reply.headers_mut().remove(CONTENT_LENGTH);
    reply.map(|source| {
        let opening = stream::once(read_opening(source, map_back));
        Body::new(StreamBody::new(opening.flat_map(BodyStream::new)))
    })
}

/// Gives the same stream, with its first event mapped. Bytes are held back only while they may be
/// the start of an `endpoint` event, so no other stream is delayed.
async fn read_opening(mut source: Body, map_back: impl Fn(&str) -> Option<String>) -> Body {
    let mut held = Vec::new();
    let last = loop {
        match source.frame().await {
            Some(Ok(frame)) if frame.is_data() => {
                held.extend_from_slice(&frame.into_data().unwrap_or_default())
            }
            last => break Some(last),
        }
        if !may_become_endpoint(&held) {
            break None;
        }
    };
    let opening = Ok(Frame::data(Bytes::from(mapped(held, map_back))));
    let (ending, rest) = match last {
        Some(ending) => (ending, None),
        None => (None, Some(BodyStream::new(source))),
    };
    let read = stream::iter([opening].into_iter().chain(ending));
    Body::new(StreamBody::new(read.chain(stream::iter(rest).flatten())))
}

fn may_become_endpoint(held: &[u8]) -> bool {
    let mut framer = Framer::new(Framing::Sse.codec(), MAX_EVENT_LEN);
    let mut has_event = false;
    if framer.push(held, |_| has_event = true).is_err() || has_event {
        return false;
    }
    // The name may follow an id, or the data.
    let is_start_of_name = [&b"event: endpoint"[..], b"event:endpoint"]
        .iter()
        .any(|line| line.starts_with(held));
    is_start_of_name || memchr::memmem::find(held, NAME).is_some()
}

fn mapped(stream: Vec<u8>, map_back: impl Fn(&str) -> Option<String>) -> Vec<u8> {
    let mut framer = Framer::new(Framing::Sse.codec(), MAX_EVENT_LEN);
    let mut out = Vec::new();
    // What cannot be framed is in the rest.
    let _ = framer.push(&stream, |event| {
        let url = event.payload().filter(|_| event.name() == Some(NAME));
        match url.and_then(|url| map_back(str::from_utf8(&url).ok()?)) {
            Some(own) => event.write_with(own, &mut out),
            None => out.extend_from_slice(event.bytes),
        }
    });
    out.extend(framer.rest());
    out
}
