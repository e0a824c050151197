//! Chat Completions.

mod oddities;
mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{Response, Uri};
use serde_json::Value;

use super::common::{completion_usage, has_finish_reason};
use super::errors;
use crate::dialect::error::ApiError;
use crate::dialect::oddity::Oddity;
use crate::dialect::scan::{Signal, mentions, provider_flaw};
use crate::dialect::shape::{Operation, Shape};
use crate::dialect::structure::{Progress, StructuralEdit};
use crate::dialect::traits::{Dialect, ModelDialect, ReplyDialect};
use crate::dialect::usage::Usage;
use crate::dialect::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::json::{Edits, JsonScanner, Node};

pub(in crate::dialect) struct Chat;

impl Dialect for Chat {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        body.has_list("messages")
            .then(|| Shape::of(Operation::Chat, body))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (!body.has_items("choices")).then_some("the reply has no choices"),
        )
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        completion_usage(body)
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        errors::write(error)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Chat {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(_) => format!(
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding \
                 message with 'tool_calls' (messages[{index}])."
            ),
            Unpaired::Calls(ids) => format!(
                "An assistant message with 'tool_calls' must be followed by tool messages \
                 responding to each 'tool_call_id'. The following tool_call_ids did not have \
                 response messages: {}",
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

    fn apply_oddity(&self, payload: Value, oddity: Oddity, progress: &mut Progress) -> Vec<Value> {
        oddities::apply(payload, oddity, progress)
    }

    fn numbers_calls(&self) -> bool {
        true
    }
}

impl ReplyDialect for Chat {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn signal(&self, data: &[u8]) -> Signal {
        if data.starts_with(b"[DONE]") {
            Signal::Terminal
        } else {
            Signal::of(data, |_| Signal::Other)
        }
    }

    /// Some compatible servers send no `[DONE]`, and the SDKs do not miss it.
    fn may_end_after(&self, data: &[u8]) -> bool {
        has_finish_reason(data)
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        mentions!(data, "\"prompt_tokens\"").then_some(data)
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        write::extra_event(earlier, channel, text)
    }

    /// Azure sends chunks with no choices at all.
    fn empty_event(&self, earlier: &[u8], _: Channel) -> Option<String> {
        let mut edits = Edits::new(earlier);
        edits.replace(Node::parse(earlier).ok()?.get("choices")?, "[]");
        Some(edits.apply())
    }

    fn may_end_with_content(&self) -> bool {
        true
    }

    fn may_interleave_calls(&self) -> bool {
        true
    }

    fn event_with_ending(&self, content: &[u8], ending: &[u8]) -> Option<String> {
        oddities::with_ending(content, ending)
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        [&b"data: "[..], errors::write(error).body(), b"\n\n"].concat()
    }
}
