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
    map_back: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
) -> Response {
    let is_sse = Framing::of(body::media_type(reply.headers())) == Some(Framing::Sse);
    if !is_sse || reply.headers().contains_key(CONTENT_ENCODING) {
        return reply;
    }
    reply.headers_mut().remove(CONTENT_LENGTH);
    reply.map(|source| {
        let pieces = stream::unfold(Some((source, map_back)), |unread| async {
            let (source, map_back) = unread?;
            let (piece, rest) = read_opening(source, &map_back).await;
            Some((piece, rest.map(|rest| (rest, map_back))))
        });
        Body::new(StreamBody::new(pieces.flat_map(BodyStream::new)))
    })
}

/// Gives the same stream, with its first event mapped. Bytes are held back only while they may be
/// the start of an `endpoint` event, so no other stream is delayed. If no event has begun, it gives
/// only what has come, and the rest of the stream to look at next.
async fn read_opening(
    mut source: Body,
    map_back: impl Fn(&str) -> Option<String>,
) -> (Body, Option<Body>) {
    let mut held = Vec::new();
    let last = loop {
        match source.frame().await {
            Some(Ok(frame)) if frame.is_data() => {
                held.extend_from_slice(&frame.into_data().unwrap_or_default());
            }
            last => break Some(last),
        }
        let event = after_preamble(&held);
        if event.is_empty() {
            return (body::full(Bytes::from(held)), Some(source));
        }
        if !may_become_endpoint(event) {
            break None;
        }
    };
    let opening = Ok(Frame::data(Bytes::from(mapped(held, map_back))));
    let (ending, rest) = match last {
        Some(ending) => (ending, None),
        None => (None, Some(BodyStream::new(source))),
    };
    let read = stream::iter([opening].into_iter().chain(ending));
    let whole = read.chain(stream::iter(rest).flatten());
    (Body::new(StreamBody::new(whole)), None)
}

/// Skips the whole lines that say nothing of an event's name or data: comments, ids and the like.
fn after_preamble(stream: &[u8]) -> &[u8] {
    let is_preamble = |line: &&[u8]| {
        line.ends_with(b"\n") && !line.starts_with(b"event") && !line.starts_with(b"data")
    };
    let lines = stream.split_inclusive(|byte| *byte == b'\n');
    &stream[lines.take_while(is_preamble).map(<[u8]>::len).sum()..]
}

fn may_become_endpoint(held: &[u8]) -> bool {
    let mut framer = Framer::new(Framing::Sse.codec(), MAX_EVENT_LEN);
    let mut has_event = false;
    if framer.push(held, |_| has_event = true).is_err() || has_event {
        return false;
    }
    // The name may follow the data.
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
