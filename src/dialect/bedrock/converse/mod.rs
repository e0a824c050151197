//! Converse and ConverseStream, the format that Bedrock has for every model.

mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::{errors, path};
use crate::codec::Framing;
use crate::dialect::error::{Allowance, ApiError};
use crate::dialect::scan::{Signal, mentions, provider_flaw};
use crate::dialect::shape::Shape;
use crate::dialect::structure::{Progress, StructuralEdit};
use crate::dialect::traits::{Dialect, ModelDialect, ReplyDialect};
use crate::dialect::usage::{Counts, Usage};
use crate::dialect::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::json::{Edits, JsonScanner, Node};

pub(in crate::dialect) struct Converse;

impl Dialect for Converse {
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let asks = body.has_list("messages") || body.get("promptVariables").is_some();
        asks.then(|| path::chat_shape(target))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        let has_output = body
            .get("output")
            .is_some_and(|output| output.starts_with(b"{"));
        provider_flaw(body, (!has_output).then_some("the reply has no output"))
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        let counts = Counts::under(body, "usage");
        Usage {
            input: counts.sum(&[
                "inputTokens",
                "cacheReadInputTokens",
                "cacheWriteInputTokens",
            ]),
            cached: counts.get("cacheReadInputTokens"),
            output: counts.get("outputTokens"),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        errors::write_for_converse(error)
    }

    /// It has no such headers.
    fn describe_allowance(&self, _: &Allowance, _: &mut HeaderMap) {}

    fn sdk_without_retry_after(&self) -> Option<&'static str> {
        Some(errors::SDK)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Converse {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(_) => format!(
                "The number of toolResult blocks at messages.{index}.content exceeds the number \
                 of toolUse blocks of previous turn."
            ),
            Unpaired::Calls(ids) => format!(
                "Expected toolResult blocks at messages.{index}.content for the following Ids: {}",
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

    fn event_name<'a>(&self, payload: &'a Value) -> Option<&'a str> {
        Some(write::event_name(payload))
    }

    fn binds_thinking(&self) -> bool {
        true
    }
}

impl ReplyDialect for Converse {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn framing(&self) -> Framing {
        Framing::AwsEvents
    }

    /// `messageStop` ends the reply. Only the usage follows it.
    fn signal(&self, data: &[u8]) -> Signal {
        Signal::of(data, |event| {
            if event.get("stopReason").is_some() {
                Signal::Terminal
            } else if errors::is_exception(event) {
                Signal::Error
            } else {
                Signal::Other
            }
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        mentions!(data, "\"inputTokens\"").then_some(data)
    }

    fn extra_event(&self, earlier: &[u8], _: Channel, text: &str) -> Option<String> {
        let delta = Node::parse(earlier).ok()?.get("delta")?.object();
        let mut edits = Edits::new(earlier);
        edits.set_text(
            delta.get("text").or(delta.object("toolUse").get("input"))?,
            text,
        );
        Some(edits.apply())
    }

    fn keep_alive(&self) -> Option<&'static str> {
        None
    }

    fn ends_at_error(&self) -> bool {
        true
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        errors::event(error)
    }
}
