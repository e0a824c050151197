//! What a dialect can be asked to do.

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::error::{Allowance, ApiError, go_duration};
use super::scan::Signal;
use super::shape::Shape;
use super::structure::{Progress, StructuralEdit};
use super::usage::Usage;
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::codec::Framing;
use crate::json::{JsonScanner, Node};

/// Makes up the vector of a text, with the given number of dimensions.
pub(crate) type Embedder = fn(&str, usize) -> Vec<f32>;

pub(crate) trait Dialect: Sync {
    /// `None` if the body, scanned for [`REQUEST_KEYS`], is not a request in this dialect.
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape>;

    /// What is wrong with a whole reply under a success status, scanned for [`REPLY_KEYS`].
    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str>;

    /// What a whole reply, or one event, reports. It is scanned for [`REPLY_KEYS`].
    fn usage(&self, _body: &JsonScanner) -> Usage {
        Usage::default()
    }

    /// The error in the provider's envelope, with its status and headers.
    fn error(&self, error: &ApiError<'_>) -> Response<Bytes>;

    /// Adds the provider's rate limit headers. Most APIs copy OpenAI's.
    fn describe_allowance(&self, allowance: &Allowance, headers: &mut HeaderMap) {
        allowance.describe(
            headers,
            |part| format!("x-ratelimit-{part}-{}", allowance.of),
            go_duration,
        );
    }

    /// `None` unless this is a generation call.
    fn model(&self) -> Option<&dyn ModelDialect> {
        None
    }

    /// `None` unless its replies say something, and may come as streams.
    fn replies(&self) -> Option<&dyn ReplyDialect> {
        Some(self.model()?)
    }

    /// Answers a request for embeddings, or gives the provider's complaint. `None` in other
    /// dialects.
    fn embed(
        &self,
        _request: Node<'_>,
        _embedder: Embedder,
    ) -> Option<Result<Response<Bytes>, String>> {
        None
    }
}

/// The part of a dialect that only generation calls have.
pub(crate) trait ModelDialect: ReplyDialect {
    /// The error is the provider's own complaint about the request.
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String>;

    /// The provider's complaint about a history whose turn at `index` breaks the pairing of calls
    /// and results. `None` if it lets that pass.
    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String>;

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes>;

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>>;

    /// Gives the payloads that take the place of a whole reply, or of one event. `payload` is an
    /// object.
    fn apply_structural_edit(
        &self,
        payload: Value,
        plan: &StructuralEdit,
        progress: &mut Progress,
    ) -> Vec<Value>;

    /// Whether a reply can say that a filter ended it.
    fn filters_content(&self) -> bool {
        true
    }

    /// Whether a stream tells its calls apart only by a number, which a server can get wrong.
    fn numbers_calls(&self) -> bool {
        false
    }
}

/// The part of a dialect that reads what a model or a tool says, whole or streamed.
pub(crate) trait ReplyDialect: Sync {
    /// Reads a whole reply, or one event's payload.
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a>;

    fn framing(&self) -> Framing {
        Framing::Sse
    }

    fn signal(&self, data: &[u8]) -> Signal;

    /// The JSON in an event's payload that may report usage. It is asked of every event, so it has
    /// to be quick.
    fn usage_holder<'a>(&self, _data: &'a [u8]) -> Option<&'a [u8]> {
        None
    }

    /// The payload of an extra event that carries `text` on `channel`, modelled on an earlier
    /// payload of that channel.
    fn extra_event(&self, _earlier: &[u8], _channel: Channel, _text: &str) -> Option<String> {
        None
    }

    /// Like [`Self::extra_event`], but one that adds nothing.
    fn empty_event(&self, earlier: &[u8], channel: Channel) -> Option<String> {
        self.extra_event(earlier, channel, "")
    }

    /// What the provider sends to keep a quiet stream open, if anything.
    fn keep_alive(&self) -> Option<&'static str> {
        Some(": keep-alive\n\n")
    }

    /// Whether its clients take comments, and fields other than `data`, as the standard for
    /// server-sent events says.
    fn takes_any_sse_field(&self) -> bool {
        true
    }

    /// A whole event, framed, that reports the error in mid-stream.
    fn error_event(&self, error: &ApiError<'_>) -> String;

    /// A terminal event that says that the reply has failed, in a format that has one. `opening` is
    /// the stream's first payload, and `number` is the new event's place in the stream, from 0.
    fn failure_event(&self, _opening: &[u8], _number: u64) -> Option<String> {
        None
    }
}
