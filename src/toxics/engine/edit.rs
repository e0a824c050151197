//! Runs a toxic's edit over a reply, whole or streamed, compressed or not.
//!
//! An edited reply leaves uncompressed, with headers that say so. A whole reply that is not edited
//! leaves exactly as it came.

use http::{HeaderMap, StatusCode};
use http_body::Body as _;

use super::activation::Activation;
use super::stream::{EventTransform, OutputQueue, play};
use crate::codec::{Event, Framing};
use crate::net::body::{self, Response};
use crate::traffic::{Skip, read_content};

/// One hit's edit. It calls [`Activation::applied`] when it has changed something.
pub(crate) trait Editor: Send + Unpin + 'static {
    /// Whether it also edits errors, and bodies that are not JSON.
    const TAKES_ANY_REPLY: bool = false;

    /// Gives the new body.
    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        headers: &mut HeaderMap,
    ) -> Result<String, Skip>;

    /// Writes `event` to `out`, changed or not.
    fn event(&mut self, activation: &mut Activation, event: Event<'_>, out: &mut Vec<u8>);

    /// Writes whatever it has held back. No event follows.
    fn finish(&mut self, _hit: &mut Activation, _out: &mut Vec<u8>) {}
}

pub(crate) async fn edit_reply<E: Editor>(
    mut activation: Activation,
    mut reply: Response,
    mut editor: E,
) -> Response {
    let status = reply.status();
    if (!status.is_success() && !E::TAKES_ANY_REPLY)
        || status == StatusCode::PARTIAL_CONTENT
        || reply.body().is_end_stream()
    {
        activation.skip(Skip::NotSuccess);
        return reply;
    }
    if let Some(framing) = Framing::of(body::media_type(reply.headers())) {
        return play(activation, reply, framing, editor);
    }
    if let Err(reason) = edit_whole(&mut activation, &mut reply, &mut editor).await {
        activation.skip(reason);
    }
    reply
}

async fn edit_whole<E: Editor>(
    activation: &mut Activation,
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
        && activation.context.dialect().replies().is_none()
    {
        return Err(Skip::NotJson);
    }
    let mut held = std::mem::take(reply.body_mut());
    let headers = reply.headers_mut();
    let content = read_content(
        headers,
        &mut held,
        activation.context.limits.room(),
        activation.released(),
    )
    .await;
    *reply.body_mut() = held;
    let edited = editor.whole(activation, &content?, reply.headers_mut())?;
    body::describe_new_body(reply.headers_mut(), Some(edited.len()));
    *reply.body_mut() = body::full(edited);
    Ok(())
}

/// An editor only ever changes bytes.
impl<E: Editor> EventTransform for E {
    fn event(&mut self, activation: &mut Activation, event: Event<'_>, output: &mut OutputQueue) {
        Editor::event(self, activation, event, output.bytes());
    }

    fn finish(&mut self, activation: &mut Activation, output: &mut OutputQueue) {
        Editor::finish(self, activation, output.bytes());
    }
}
