//! The interface of a toxic that changes a reply's body.

use http::HeaderMap;

use super::activation::Activation;
use super::output::OutputQueue;
use crate::dialect::ParsedEvent;
use crate::traffic::Skip;

/// The replies that a transform acts on. Any other passes as it came, and counts a skip.
#[derive(PartialEq)]
pub(crate) enum Scope {
    /// Successful streams.
    Streams,
    /// Successful streams, and successful bodies that may be JSON.
    Json,
    /// Errors too, and bodies of any type.
    Any,
}

/// One activation's change to one reply. It must call [`Activation::applied`] when it has changed
/// something.
///
/// It only decides. `transform_reply` decodes the body, parses each event, keeps to the caps, and
/// does the waiting.
pub(crate) trait EventTransform: Send + Unpin + 'static {
    const SCOPE: Scope;

    /// Adds `event` to `output`, or something in its place.
    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    );

    /// Adds whatever the transform has held back. No event follows.
    fn finish(&mut self, _activation: &mut Activation, _output: &mut OutputQueue) {}

    /// Gives the new body of a reply that is not a stream.
    fn whole(
        &mut self,
        _activation: &mut Activation,
        _body: &[u8],
        _headers: &mut HeaderMap,
    ) -> Result<String, Skip> {
        Err(Skip::NotStream)
    }
}
