//! Runs a toxic's edit over a reply, whole or streamed, compressed or not.
//!
//! An edited reply leaves uncompressed, with headers that say so. A whole reply that is not edited
//! leaves exactly as it came.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body::{Body as _, Frame};

use super::Hit;
use crate::dialect::Unreadable;
use crate::dialect::encoding::Decoder;
use crate::dialect::framing::{Event, Framer, Framing};
use crate::net::body::{self, Polled};
use crate::net::{Body, Failure, Response, Side};
use crate::traffic::{Skip, read_content};

/// A compressed stream is decoded in steps of this size, which bounds what one step can grow to.
const DECODE_STEP: usize = 8 * 1024;

/// One hit's edit. It calls [`Hit::applied`] when it has changed something.
pub(super) trait Editor: Send + Unpin + 'static {
    /// Gives the new body.
    fn whole(&mut self, hit: &mut Hit, body: &[u8], headers: &mut HeaderMap) -> Result<String, Skip>;

    /// Writes `event` to `out`, changed or not.
    fn event(&mut self, hit: &mut Hit, event: Event<'_>, out: &mut Vec<u8>);

    /// Writes whatever it has held back. No event follows.
    fn finish(&mut self, _hit: &mut Hit, _out: &mut Vec<u8>) {}
}

pub(super) async fn edit_reply(mut hit: Hit, mut reply: Response, mut editor: impl Editor) -> Response {
    let status = reply.status();
    if !status.is_success() || status == StatusCode::PARTIAL_CONTENT || reply.body().is_end_stream() {
        hit.skip(Skip::NotSuccess);
        return reply;
    }
    if let Some(framing) = Framing::of(body::media_type(reply.headers())) {
        return edit_stream(hit, reply, framing, editor);
    }
    if let Err(reason) = edit_whole(&mut hit, &mut reply, &mut editor).await {
        hit.skip(reason);
    }
    reply
}

async fn edit_whole(hit: &mut Hit, reply: &mut Response, editor: &mut impl Editor) -> Result<(), Skip> {
    // Downloads and endless text streams are not held up just to find that they are no JSON.
    let media_type = body::media_type(reply.headers());
    let may_be_mislabelled =
        (media_type.is_empty() || media_type.starts_with("text/")) && body::declared_length(reply.headers()).is_some();
    if !body::is_json(media_type) && !may_be_mislabelled && hit.trace.dialect().model().is_none() {
        return Err(Skip::NotJson);
    }
    let mut held = std::mem::take(reply.body_mut());
    let headers = reply.headers_mut();
    let content = read_content(headers, &mut held, hit.trace.limits.body.0, hit.released()).await;
    *reply.body_mut() = held;
    let edited = editor.whole(hit, &content?, reply.headers_mut())?;
    body::describe_new_body(reply.headers_mut(), Some(edited.len()));
    *reply.body_mut() = body::full(edited);
    Ok(())
}

fn edit_stream(mut hit: Hit, mut reply: Response, framing: Framing, editor: impl Editor) -> Response {
    let Ok(decoder) = Decoder::for_headers(reply.headers()) else {
        hit.skip(Skip::UnknownEncoding);
        return reply;
    };
    hit.skip(Skip::NothingToChange);
    body::describe_new_body(reply.headers_mut(), None);
    let editing = Editing { framer: Some(Framer::new(framing, hit.trace.limits.event.0)), editor, hit };
    reply.map(|source| Body::new(EditedStream { source, unread: Bytes::new(), decoder, editing, ending: None }))
}

struct EditedStream<E> {
    source: Body,
    unread: Bytes,
    decoder: Option<Decoder>,
    editing: Editing<E>,
    /// Set once the source has ended: the trailers or failure that is still to be passed on.
    ending: Option<Option<Result<Frame<Bytes>, Failure>>>,
}

struct Editing<E> {
    /// `None` once editing has stopped, after which bytes pass as they are.
    framer: Option<Framer>,
    editor: E,
    hit: Hit,
}

impl<E: Editor> Editing<E> {
    fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        if self.hit.is_released() {
            self.stop(out);
        }
        let Some(framer) = &mut self.framer else { return out.extend_from_slice(bytes) };
        if let Err(why) = framer.push(bytes, |event| self.editor.event(&mut self.hit, event, out)) {
            self.stop(out);
            self.hit.skip(why.into());
        }
    }

    fn stop(&mut self, out: &mut Vec<u8>) {
        if let Some(mut framer) = self.framer.take() {
            self.editor.finish(&mut self.hit, out);
            out.append(&mut framer.rest());
        }
    }
}

impl<E: Editor> EditedStream<E> {
    fn edit_unread(&mut self, out: &mut Vec<u8>) -> Result<(), Unreadable> {
        let Some(decoder) = &mut self.decoder else {
            self.editing.push(&std::mem::take(&mut self.unread), out);
            return Ok(());
        };
        let (step, most) =
            (self.unread.split_to(self.unread.len().min(DECODE_STEP)), self.editing.hit.trace.limits.body.0);
        decoder.push(&step, most, |decoded| self.editing.push(decoded, out))
    }

    fn end(&mut self, ending: Option<Result<Frame<Bytes>, Failure>>, out: &mut Vec<u8>) {
        self.editing.stop(out);
        self.ending = Some(ending);
    }
}

impl<E: Editor> http_body::Body for EditedStream<E> {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let (this, mut out) = (self.get_mut(), Vec::new());
        // The client was promised plain bytes, so what cannot be decoded can only end as a cut stream.
        let undecodable =
            || Some(Err(Failure::new(Side::Upstream, "bad_encoding", "the upstream's stream cannot be decompressed")));
        while out.is_empty() {
            if let Some(ending) = &mut this.ending {
                return Poll::Ready(ending.take());
            }
            if !this.unread.is_empty() {
                if this.edit_unread(&mut out).is_err() {
                    this.end(undecodable(), &mut out);
                }
                continue;
            }
            match ready!(Pin::new(&mut this.source).poll_frame(cx)) {
                Some(Ok(frame)) if frame.is_data() => this.unread = frame.into_data().unwrap_or_default(),
                ending => this.end(ending, &mut out),
            }
        }
        Poll::Ready(Some(Ok(Frame::data(out.into()))))
    }
}
