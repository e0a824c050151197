//! Provider formats. Pure: nothing here does I/O.
//!
//! A dialect shows prompts and replies in the neutral terms of [`view`], and writes replies and
//! errors the way its provider does. Toxics and the mock know nothing else about providers.

mod anthropic;
pub(crate) mod encoding;
pub(crate) mod error;
pub(crate) mod framing;
mod gemini;
pub(crate) mod json;
pub(crate) mod mcp;
mod models;
mod name;
mod ollama;
mod openai;
mod plain;
pub(crate) mod rewrite;
pub(crate) mod scanner;
mod skip;
pub(crate) mod structure;
pub(crate) mod usage;
pub(crate) mod view;

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use error::{Allowance, ApiError};
use framing::Framing;
use json::Node;
use scanner::{JsonScanner, Validity};
use structure::{Progress, StructuralEdit};
use usage::Usage;
use view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};

pub(crate) use models::model_list;
pub(crate) use name::DialectName;

/// The top-level keys that dialects look at in a passing request.
pub(crate) const REQUEST_KEYS: &[&str] = &[
    "model",
    "stream",
    "messages",
    "input",
    "prompt",
    "previous_response_id",
    "contents",
    "jsonrpc",
];
/// The same for a reply, or one event of it.
pub(crate) const REPLY_KEYS: &[&str] = &[
    "error",
    "type",
    "usage",
    "choices",
    "output",
    "status",
    "data",
    "content",
    "candidates",
    "promptFeedback",
    "usageMetadata",
    "done",
    "embeddings",
    "prompt_eval_count",
    "eval_count",
    "result",
];

/// A fixed instant in written replies, so that the same request gets the same bytes.
const CREATED: u64 = 1_767_225_600;
const CREATED_AT: &str = "2026-01-01T00:00:00Z";

/// What a request does.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    Chat,
    Embeddings,
    /// A call of an MCP tool.
    McpTool,
    /// Any other MCP request.
    Mcp,
    #[default]
    Http,
}

impl Operation {
    /// Whether a model answers it, and so spends tokens.
    pub(crate) fn is_for_model(self) -> bool {
        matches!(self, Self::Chat | Self::Embeddings)
    }
}

/// What a request's body says about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) operation: Operation,
    pub(crate) model: Option<String>,
    pub(crate) streaming: bool,
    /// For an MCP message.
    pub(crate) rpc: Option<Arc<mcp::Rpc>>,
}

impl Shape {
    /// For the formats that have `model` and `stream` at their top.
    fn of(operation: Operation, body: &JsonScanner) -> Self {
        Self {
            operation,
            model: body.text_of("model"),
            streaming: body.get("stream") == Some(b"true"),
            rpc: None,
        }
    }

    /// The MCP tool that it calls.
    pub(crate) fn tool(&self) -> Option<&str> {
        self.rpc.as_ref()?.tool.as_deref()
    }

    /// Whether the dialect says what a sound reply to it is.
    pub(crate) fn awaits_answer(&self) -> bool {
        self.operation.is_for_model() || self.rpc.as_ref().is_some_and(|rpc| rpc.id.is_some())
    }
}

/// What one event means for its stream.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Signal {
    Terminal,
    Error,
    Damaged,
    Other,
}

impl Signal {
    /// Damage, and an `error` at the top, mean the same in every dialect. `otherwise` reads the rest.
    fn of(data: &[u8], otherwise: impl FnOnce(&JsonScanner) -> Self) -> Self {
        let event = JsonScanner::of(data, REPLY_KEYS);
        match event.validity() {
            Validity::Empty | Validity::Cut | Validity::Broken => Self::Damaged,
            _ if event.is_several() => Self::Damaged,
            _ if reports_error(&event) => Self::Error,
            _ => otherwise(&event),
        }
    }
}

/// Why a body cannot be looked into.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Unreadable {
    NotJson,
    InvalidUtf8,
    TooDeep,
    TooLarge,
    UnknownEncoding,
    BadEncoding,
    /// The sender broke off.
    Incomplete,
}

/// Makes up the vector of a text, with the given number of dimensions.
pub(crate) type Embedder = fn(&str, usize) -> Vec<f32>;

pub(crate) trait Dialect: Sync {
    /// `None` if the body, skimmed for [`REQUEST_KEYS`], is not a request in this dialect.
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape>;

    /// What is wrong with a whole reply under a success status, skimmed for [`REPLY_KEYS`].
    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str>;

    /// What a whole reply, or one event, reports. It is skimmed for [`REPLY_KEYS`].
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
            openai::go_duration,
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

    /// Answers a request for embeddings, or gives the provider's complaint. `None` in other dialects.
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

    /// The provider's complaint about a history whose turn at `index` breaks the pairing of calls and results.
    /// `None` if it lets that pass.
    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String>;

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes>;

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>>;

    /// Gives the payloads that take the place of a whole reply, or of one event. `payload` is an object.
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

    /// The JSON in an event's payload that may report usage. It is asked of every event, so it has to be quick.
    fn usage_holder<'a>(&self, _data: &'a [u8]) -> Option<&'a [u8]> {
        None
    }

    /// The payload of an extra event that carries `text` on `channel`, modelled on an earlier payload of that channel.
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

    /// Whether its clients take comments, and fields other than `data`, as the standard for server-sent events says.
    fn takes_any_sse_field(&self) -> bool {
        true
    }

    /// A whole event, framed, that reports the error in mid-stream.
    fn error_event(&self, error: &ApiError<'_>) -> String;
}

/// What is wrong with a provider's whole reply. `lacks` names what it should have had, if it has not.
fn provider_flaw(body: &JsonScanner, lacks: Option<&'static str>) -> Option<&'static str> {
    match body.validity() {
        Validity::TooDeep => None,
        Validity::Empty => Some("the body is empty"),
        Validity::Cut | Validity::Broken => Some("the body is not valid JSON"),
        Validity::Whole if body.is_several() => Some("the body is several documents"),
        Validity::Whole if reports_error(body) => Some("the body is an error"),
        Validity::Whole => lacks,
    }
}

/// As in the official SDKs, an `error` that is false or empty is no error.
fn reports_error(body: &JsonScanner) -> bool {
    body.get("error")
        .is_some_and(|error| !matches!(error, b"false" | b"\"\"" | b"{}" | b"[]" | b"0"))
}

/// Whether JSON has this quoted key or value. Inside a string its quotes would be escaped, so text cannot fake it.
fn mentions(json: &[u8], quoted: &str) -> bool {
    // The search of `str` needs no setting up, which would cost more than reading an event does.
    str::from_utf8(json).map_or_else(
        |_| memchr::memmem::find(json, quoted.as_bytes()).is_some(),
        |json| json.contains(quoted),
    )
}
