//! Runs a toxic's edit over a reply, whole or streamed, compressed or not.
//!
//! An edited reply leaves uncompressed, with headers that say so. A whole reply that is not edited
//! leaves exactly as it came.

use http::{HeaderMap, StatusCode};
use http_body::Body as _;

use super::Hit;
use super::stream::{Director, Script, play};
use crate::dialect::framing::{Event, Framing};
use crate::net::{Response, body};
use crate::traffic::{Skip, read_content};

/// One hit's edit. It calls [`Hit::applied`] when it has changed something.
pub(super) trait Editor: Send + Unpin + 'static {
    /// Whether it also edits errors, and bodies that are not JSON.
    const TAKES_ANY_REPLY: bool = false;

    /// Gives the new body.
    fn whole(
        &mut self,
        hit: &mut Hit,
        body: &[u8],
        headers: &mut HeaderMap,
    ) -> Result<String, Skip>;

    /// Writes `event` to `out`, changed or not.
    fn event(&mut self, hit: &mut Hit, event: Event<'_>, out: &mut Vec<u8>);

    /// Writes whatever it has held back. No event follows.
    fn finish(&mut self, _hit: &mut Hit, _out: &mut Vec<u8>) {}
}

pub(super) async fn edit_reply<E: Editor>(
    mut hit: Hit,
    mut reply: Response,
    mut editor: E,
) -> Response {
    let status = reply.status();
    if (!status.is_success() && !E::TAKES_ANY_REPLY)
        || status == StatusCode::PARTIAL_CONTENT
        || reply.body().is_end_stream()
    {
        hit.skip(Skip::NotSuccess);
        return reply;
    }
    if let Some(framing) = Framing::of(body::media_type(reply.headers())) {
        return play(hit, reply, framing, editor);
    }
    if let Err(reason) = edit_whole(&mut hit, &mut reply, &mut editor).await {
        hit.skip(reason);
    }
    reply
}

async fn edit_whole<E: Editor>(
    hit: &mut Hit,
    reply: &mut Response,
    editor: &mut E,
) -> Result<(), Skip> {
    // Downloads and endless text streams are not held up just to find that they are no JSON.
    let media_type = body::media_type(reply.headers());
    let may_be_mislabelled = (media_type.is_empty() || media_type.starts_with("text/"))
        && body::declared_length(reply.headers()).is_some();
    if !E::TAKES_ANY_REPLY
        && !body::is_json(media_type)
        && !may_be_mislabelled
        && hit.trace.dialect().replies().is_none()
    {
        return Err(Skip::NotJson);
    }
    let mut held = std::mem::take(reply.body_mut());
    let headers = reply.headers_mut();
    let content = read_content(headers, &mut held, hit.trace.limits.room(), hit.released()).await;
    *reply.body_mut() = held;
    let edited = editor.whole(hit, &content?, reply.headers_mut())?;
    body::describe_new_body(reply.headers_mut(), Some(edited.len()));
    *reply.body_mut() = body::full(edited);
    Ok(())
}

/// An editor only ever changes bytes.
impl<E: Editor> Director for E {
    fn event(&mut self, hit: &mut Hit, event: Event<'_>, script: &mut Script) {
        Editor::event(self, hit, event, script.bytes());
    }

    fn finish(&mut self, hit: &mut Hit, script: &mut Script) {
        Editor::finish(self, hit, script.bytes());
    }
}
