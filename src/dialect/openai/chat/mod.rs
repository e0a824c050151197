//! OpenAI Chat Completions, and the many servers that copy it.

mod errors;
mod read;
mod write;

use bytes::Bytes;
use http::Response;

use super::error::ApiError;
use super::json::Node;
use super::skim::{Skim, Soundness};
use super::view::{Channel, Completion, Prompt, Said, Unpaired, Written};
use super::{Dialect, DialectName, ModelDialect, Operation, REPLY_KEYS, Shape, Signal};

pub(super) use write::model_list;

pub(super) struct OpenaiChat;

impl Dialect for OpenaiChat {
    fn shape(&self, body: &Skim) -> Option<Shape> {
        body.has_list("messages").then(|| Shape {
            dialect: DialectName::OpenaiChat,
            operation: Operation::Chat,
            model: body.text_of("model"),
            streaming: body.get("stream") == Some(b"true"),
        })
    }

    fn flaw(&self, body: &Skim, _: bool) -> Option<&'static str> {
        match body.soundness() {
            Soundness::TooDeep => None,
            Soundness::Empty => Some("the body is empty"),
            Soundness::Cut | Soundness::Broken => Some("the body is not valid JSON"),
            Soundness::Whole if reports_error(body) => Some("the body is an error"),
            Soundness::Whole => {
                let first_choice = body.get("choices").and_then(|list| list.strip_prefix(b"["));
                first_choice
                    .is_none_or(|rest| rest.trim_ascii().starts_with(b"]"))
                    .then_some("the reply has no choices")
            }
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        errors::write(error)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for OpenaiChat {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, index: usize, unpaired: &Unpaired) -> String {
        match unpaired {
            Unpaired::Result => format!(
                "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with \
                 'tool_calls' (messages[{index}])."
            ),
            Unpaired::Calls(ids) => format!(
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each \
                 'tool_call_id'. The following tool_call_ids did not have response messages: {}",
                ids.join(", ")
            ),
        }
    }

    fn said<'a>(&self, body: Node<'a>) -> Said<'a> {
        read::said(body)
    }

    fn signal(&self, data: &[u8]) -> Signal {
        if data.starts_with(b"[DONE]") {
            return Signal::Terminal;
        }
        let event = Skim::of(data, REPLY_KEYS);
        match event.soundness() {
            Soundness::Cut | Soundness::Broken => Signal::Damaged,
            _ if reports_error(&event) => Signal::Error,
            _ => Signal::Other,
        }
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        write::extra_event(earlier, channel, text)
    }

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes> {
        write::whole(completion)
    }

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>> {
        write::stream(completion)
    }
}

/// As in the official SDK, an `error` that is false or empty is no error.
fn reports_error(body: &Skim) -> bool {
    body.get("error").is_some_and(|error| !matches!(error, b"false" | b"\"\"" | b"{}" | b"0"))
}
