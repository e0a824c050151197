//! What a dialect can be asked to do.

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::error::{Allowance, ApiError, go_duration};
use super::oddity::Oddity;
use super::scan::Signal;
use super::shape::Shape;
use super::structure::{Ending, Progress, StructuralEdit};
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

    /// Whether a stream may come as one JSON list of its events.
    fn may_answer_with_list(&self) -> bool {
        false
    }

    /// Whether the provider asks for a wait in an error's body, and not in a header.
    fn asks_to_wait_in_body(&self) -> bool {
        false
    }

    /// The provider's own SDK, if that does not read `Retry-After`.
    fn sdk_without_retry_after(&self) -> Option<&'static str> {
        None
    }

    /// The reply to a request that asks how many tokens a prompt has. `None` in other dialects.
    fn count_tokens(&self, _request: Node<'_>) -> Option<Response<Bytes>> {
        None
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

    /// The same for an unusual form of the reply. A payload stays as it is if no server of this
    /// API is known to send that form.
    fn apply_oddity(&self, payload: Value, _: Oddity, _: &mut Progress) -> Vec<Value> {
        vec![payload]
    }

    /// The name of the event that carries a payload, in a stream whose events have names.
    fn event_name<'a>(&self, payload: &'a Value) -> Option<&'a str> {
        payload["type"].as_str()
    }

    /// Whether the provider may bind a thinking block to all that precedes it in the history.
    fn binds_thinking(&self) -> bool {
        false
    }

    /// Those of [`Ending::RARE`] that its replies can tell of.
    fn rare_endings(&self) -> &'static [Ending] {
        &[Ending::Filter, Ending::Abort]
    }

    fn can_end_in(&self, ending: Ending) -> bool {
        !Ending::RARE.contains(&ending) || self.rare_endings().contains(&ending)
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

    /// Whether some servers end a sound stream after such a payload, with no terminal event. It is
    /// asked of every event, so it has to be quick.
    fn may_end_after(&self, _data: &[u8]) -> bool {
        false
    }

    /// Whether a server that has given an event an id may end the stream, for the client to resume.
    fn is_resumable(&self) -> bool {
        false
    }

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

    /// Whether some servers send a stream's ending in the event that has the last of its content.
    fn may_end_with_content(&self) -> bool {
        false
    }

    /// One event that has the content of one and the ending of the next. It is asked for only
    /// where [`Self::may_end_with_content`] holds.
    fn event_with_ending(&self, _content: &[u8], _ending: &[u8]) -> Option<String> {
        None
    }

    /// Whether some servers begin a stream's next tool call before they have ended the last.
    fn may_interleave_calls(&self) -> bool {
        false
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
    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8>;

    /// Whether that event is one of the format's endings, so that a client may count on nothing
    /// following it.
    fn ends_at_error(&self) -> bool {
        false
    }

    /// A terminal event that says that the reply has failed, in a format that has one. `opening` is
    /// the stream's first payload, and `number` is the new event's place in the stream, from 0.
    fn failure_event(&self, _opening: &[u8], _number: u64) -> Option<Vec<u8>> {
        None
    }
}
