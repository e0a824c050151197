//! A reply that is to be written in some dialect.

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response};
use serde_json::Value;

use super::prompt::Thought;
use super::tokens::BYTES_PER_TOKEN;
use super::tools::ToolCall;

pub(in crate::dialect) const SSE: &str = "text/event-stream; charset=utf-8";

pub(crate) struct Completion<'a> {
    /// Ids derive from this.
    pub(crate) serial: u128,
    pub(crate) model: &'a str,
    /// Only a format whose prompts can ask for thinking writes it.
    pub(crate) thought: Option<Thought<'a>>,
    pub(crate) text: Option<String>,
    /// Their ids lack the prefix that each provider puts first.
    pub(crate) calls: Vec<ToolCall<'a>>,
    /// Whether the token limit cut it short.
    pub(crate) cut_short: bool,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    pub(crate) stream_usage: bool,
}

/// One event of a written stream, and how many tokens a model would have generated for it.
pub(crate) struct Written {
    pub(crate) bytes: Vec<u8>,
    pub(crate) tokens: u64,
}

impl Completion<'_> {
    /// Picks the dialect's word for why it ended.
    pub(in crate::dialect) fn ending(
        &self,
        cut_short: &'static str,
        calls: &'static str,
        stop: &'static str,
    ) -> &'static str {
        match (self.cut_short, self.calls.is_empty()) {
            (true, _) => cut_short,
            (false, false) => calls,
            (false, true) => stop,
        }
    }
}

/// Cuts text into fragments of about one token, as a model streams it.
pub(in crate::dialect) fn fragments(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (fragment, following) = rest.split_at(rest.ceil_char_boundary(BYTES_PER_TOKEN));
        rest = following;
        Some(fragment).filter(|fragment| !fragment.is_empty())
    })
}

/// A server-sent event that is named after its payload's `type`.
pub(in crate::dialect) fn named_event(payload: &Value) -> Vec<u8> {
    let name = payload["type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {payload}\n\n").into_bytes()
}

pub(in crate::dialect) fn stream_of(
    content_type: &'static str,
    events: Vec<Written>,
) -> Response<Vec<Written>> {
    let mut reply = Response::new(events);
    reply
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}

/// A fixed instant in written replies, so that the same request gets the same bytes.
pub(crate) const CREATED: u64 = 1_767_225_600;

pub(crate) const CREATED_AT: &str = "2026-01-01T00:00:00Z";
