//! The body type that every stage passes on, and ways to read one.

use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue};
use http_body::{Body as _, Frame, SizeHint};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};

use super::failure::Failure;

pub(crate) type Body = UnsyncBoxBody<Bytes, Failure>;
pub(crate) type Polled = Poll<Option<Result<Frame<Bytes>, Failure>>>;

pub(crate) fn full(bytes: impl Into<Bytes>) -> Body {
    Body::new(Full::new(bytes.into()).map_err(|never| match never {}))
}

/// Reads a body to its end and keeps none of it.
pub(crate) async fn drain(body: &mut Body) -> Result<(), Failure> {
    while let Some(frame) = body.frame().await {
        frame?;
    }
    Ok(())
}

/// Something that looks on as a body passes.
pub(crate) trait BodyObserver: Send + Unpin + 'static {
    fn data(&mut self, data: &Bytes);

    /// Called at most once, and before the last bytes are passed on if their length is known.
    /// An observer that is dropped without this call saw its body abandoned.
    fn end(self, failure: Option<&Failure>);
}

/// Gives the same body, which `observer` sees as it passes. An empty body is never polled, so its
/// observer is ended before this returns.
///
/// `length` is the declared length, if any: a sender that has reached it never polls again.
pub(crate) fn watch(body: Body, length: Option<u64>, observer: impl BodyObserver) -> Body {
    if body.is_end_stream() || length == Some(0) {
        observer.end(None);
        return body;
    }
    Body::new(Watched {
        body,
        remaining: length,
        observer: Some(observer),
    })
}

struct Watched<O> {
    // Declared first, so that all that wraps the body is dropped before the observer is.
    body: Body,
    remaining: Option<u64>,
    observer: Option<O>,
}

impl<O: BodyObserver> http_body::Body for Watched<O> {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let frame = std::task::ready!(Pin::new(&mut self.body).poll_frame(cx));
        let data = frame
            .as_ref()
            .and_then(|frame| frame.as_ref().ok()?.data_ref());
        if let (Some(data), Some(observer)) = (data, &mut self.observer) {
            observer.data(data);
            self.remaining = self
                .remaining
                .map(|remaining| remaining.saturating_sub(data.len() as u64));
        }
        let ended = data.is_none() || self.remaining == Some(0) || self.body.is_end_stream();
        if let Some(observer) = self.observer.take_if(|_| ended) {
            observer.end(frame.as_ref().and_then(|frame| frame.as_ref().err()));
        }
        Poll::Ready(frame)
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

pub(crate) fn declared_length(headers: &HeaderMap) -> Option<u64> {
    headers.get(CONTENT_LENGTH)?.to_str().ok()?.parse().ok()
}

/// The `Content-Type` without its parameters; empty if there is none.
pub(crate) fn media_type(headers: &HeaderMap) -> &str {
    let value = headers
        .get(CONTENT_TYPE)
        .map(HeaderValue::as_bytes)
        .unwrap_or_default();
    str::from_utf8(
        value
            .split(|byte| *byte == b';')
            .next()
            .unwrap_or_default()
            .trim_ascii(),
    )
    .unwrap_or_default()
}

/// Makes headers true of a new, unencoded body. `length` is `None` for a stream.
pub(crate) fn describe_new_body(headers: &mut HeaderMap, length: Option<usize>) {
    const STALE: [&str; 6] = [
        "content-encoding",
        "content-md5",
        "content-digest",
        "repr-digest",
        "digest",
        "etag",
    ];
    while let Some(stale) = headers
        .keys()
        .find(|name| STALE.contains(&name.as_str()))
        .cloned()
    {
        headers.remove(stale);
    }
    headers.remove(CONTENT_LENGTH);
    if let Some(length) = length {
        headers.remove(TRANSFER_ENCODING);
        headers.insert(CONTENT_LENGTH, length.into());
    }
}

/// `application/json`, and types such as `application/problem+json`.
pub(crate) fn is_json(media_type: &str) -> bool {
    media_type
        .rsplit(['/', '+'])
        .next()
        .is_some_and(|format| format.eq_ignore_ascii_case("json"))
}

pub(crate) type Response = http::Response<Body>;
