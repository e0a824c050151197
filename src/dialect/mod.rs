//! Provider formats. Pure: nothing here does I/O.
//!
//! A dialect shows prompts and replies in the neutral terms of [`view`], and writes replies and
//! errors the way its provider does. Toxics and the mock know nothing else about providers.

pub(crate) mod encoding;
pub(crate) mod error;
pub(crate) mod framing;
pub(crate) mod json;
mod openai_chat;
mod plain;
pub(crate) mod skim;
pub(crate) mod view;

use bytes::Bytes;
use http::{Method, Response};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use error::ApiError;
use json::Node;
use skim::Skim;
use view::{Channel, Completion, Prompt, Said, Unpaired, Written};

/// The top-level keys that dialects look at in a passing request.
pub(crate) const REQUEST_KEYS: &[&str] = &["model", "stream", "messages"];
/// The same for a reply, or one event of it.
pub(crate) const REPLY_KEYS: &[&str] = &["error", "choices"];

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DialectName {
    #[serde(alias = "openai")]
    OpenaiChat,
    #[default]
    Json,
}

impl DialectName {
    /// The dialect that a request's head suggests. Its body has yet to confirm it.
    pub(crate) fn suggested_by(method: &Method, path: &str) -> Self {
        match method == Method::POST && path.trim_end_matches('/').ends_with("/chat/completions") {
            true => Self::OpenaiChat,
            false => Self::Json,
        }
    }

    pub(crate) fn dialect(self) -> &'static dyn Dialect {
        match self {
            Self::OpenaiChat => &openai_chat::OpenaiChat,
            Self::Json => &plain::Plain,
        }
    }
}

/// What a request does.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    Chat,
    #[default]
    Http,
}

/// What a request's body says about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) dialect: DialectName,
    pub(crate) operation: Operation,
    pub(crate) model: Option<String>,
    pub(crate) streaming: bool,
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
    pub(crate) fn ends_stream(self) -> bool {
        matches!(self, Self::Terminal | Self::Error)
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

pub(crate) trait Dialect: Sync {
    /// `None` if the body, skimmed for [`REQUEST_KEYS`], is not a request in this dialect.
    fn shape(&self, body: &Skim) -> Option<Shape>;

    /// What is wrong with a whole reply under a success status, skimmed for [`REPLY_KEYS`].
    fn flaw(&self, body: &Skim, labelled_json: bool) -> Option<&'static str>;

    /// The error in the provider's envelope, with its status and headers.
    fn error(&self, error: &ApiError<'_>) -> Response<Bytes>;

    /// `None` for an API that is not a model's.
    fn model(&self) -> Option<&dyn ModelDialect> {
        None
    }
}

/// The part of a dialect that only generation calls have.
pub(crate) trait ModelDialect: Sync {
    /// The error is the provider's own complaint about the request.
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String>;

    /// The provider's complaint about a history whose turn at `index` breaks the pairing of calls and results.
    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> String;

    /// Reads a whole reply, or one event's payload.
    fn said<'a>(&self, body: Node<'a>) -> Said<'a>;

    fn signal(&self, data: &[u8]) -> Signal;

    /// The payload of an extra event that carries `text` on `channel`, modelled on an earlier payload.
    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String>;

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes>;

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>>;
}

/// The provider's list of models, if that is what the request asks for.
pub(crate) fn model_list(method: &Method, path: &str, models: &[&str]) -> Option<Response<Bytes>> {
    (method == Method::GET && path.trim_end_matches('/').ends_with("/models")).then(|| openai_chat::model_list(models))
}
