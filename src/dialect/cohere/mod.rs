//! Cohere's v2 chat. Its requests are nearly those of Chat Completions, and its replies are its own.

mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::error::{Allowance, ApiError};
use super::scan::{Signal, mentions, provider_flaw};
use super::shape::{Operation, Shape};
use super::structure::{Ending, Progress, StructuralEdit};
use super::traits::{Dialect, ModelDialect, ReplyDialect};
use super::usage::{Counts, Usage};
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::json::{JsonScanner, Node};

pub(super) struct Cohere;

impl Dialect for Cohere {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        let asks = body.has_list("messages") && body.get("model").is_some();
        asks.then(|| Shape::of(Operation::Chat, body))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        let has_message = body
            .get("message")
            .is_some_and(|message| message.starts_with(b"{"));
        let lack = if body.get("finish_reason").is_some_and(is_failure) {
            Some("the reply ended with an error")
        } else {
            (!has_message).then_some("the reply has no message")
        };
        provider_flaw(body, lack)
    }

    /// The billed counts leave out the tokens of Cohere's own template.
    fn usage(&self, body: &JsonScanner) -> Usage {
        let usage = Counts::under(body, "usage");
        let count = |key| {
            usage
                .inner("billed_units")
                .get(key)
                .or(usage.inner("tokens").get(key))
        };
        Usage {
            input: count("input_tokens"),
            cached: None,
            output: count("output_tokens"),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        write::error(error)
    }

    /// It has no such headers.
    fn describe_allowance(&self, _: &Allowance, _: &mut HeaderMap) {}

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Cohere {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(id) => format!(
                "invalid tool message at messages[{index}]: tool call id '{id}' not found in \
                 previous tool calls"
            ),
            Unpaired::Calls(ids) => format!(
                "invalid message at messages[{index}]: no tool message answers {}",
                ids.join(", ")
            ),
        })
    }

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes> {
        write::whole(completion)
    }

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>> {
        write::stream(completion)
    }

    fn apply_structural_edit(
        &self,
        payload: Value,
        plan: &StructuralEdit,
        progress: &mut Progress,
    ) -> Vec<Value> {
        structure::apply(payload, plan, progress)
    }

    fn rare_endings(&self) -> &'static [Ending] {
        &[Ending::Abort]
    }
}

impl ReplyDialect for Cohere {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    /// A stream has no event for an error. Its last event gives that as the finish reason.
    fn signal(&self, data: &[u8]) -> Signal {
        if data.starts_with(b"[DONE]") {
            return Signal::Other;
        }
        Signal::of(data, |event| {
            if event.get("type") != Some(b"\"message-end\"") {
                return Signal::Other;
            }
            let reason = || Node::parse(data).ok()?.get("delta")?.get("finish_reason");
            if reason().is_some_and(|reason| is_failure(reason.raw().as_bytes())) {
                Signal::Error
            } else {
                Signal::Terminal
            }
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        let event = Node::parse(mentions!(data, "\"usage\"").then_some(data)?).ok()?;
        Some(event.get("delta")?.raw().as_bytes())
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        let index = Node::parse(earlier)
            .ok()?
            .get("index")
            .and_then(Node::count);
        let index = index.unwrap_or(0);
        let event = match channel.call {
            Some(_) => write::arguments_delta(index, text),
            None => write::text_delta(index, text),
        };
        Some(event.to_string())
    }

    fn ends_at_error(&self) -> bool {
        true
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        write::error_event(error)
    }
}

fn is_failure(finish_reason: &[u8]) -> bool {
    matches!(finish_reason, b"\"ERROR\"" | b"\"TIMEOUT\"")
}
