//! The Responses API.

mod oddities;
mod prompt;
mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{Response, Uri};
use serde_json::{Value, json};

use super::errors;
use crate::dialect::error::ApiError;
use crate::dialect::oddity::Oddity;
use crate::dialect::scan::{Signal, is_pending, mentions, provider_flaw};
use crate::dialect::shape::{Operation, Shape};
use crate::dialect::structure::{Ending, Progress, StructuralEdit};
use crate::dialect::traits::{Dialect, ModelDialect, ReplyDialect};
use crate::dialect::usage::{Counts, Usage};
use crate::dialect::view::{
    Channel, Completion, Prompt, ReplyView, Unpaired, Written, named_event,
};
use crate::json::{Edits, JsonScanner, Keys, Node};

pub(in crate::dialect) struct Responses;

impl Dialect for Responses {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        let has = |key| body.get(key).is_some();
        let names_model = has("model") && (has("input") || has("previous_response_id"));
        // A stored prompt is an object with an id, and brings its own model.
        let prompt = body
            .get("prompt")
            .map(|json| JsonScanner::of(json, &const { Keys::new(&["id"]) }));
        let is_stored = prompt.is_some_and(|prompt| has("model") || prompt.get("id").is_some());
        (names_model || is_stored).then(|| Shape::of(Operation::Chat, body))
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        provider_flaw(
            body,
            (!body.has_list("output")).then_some("the reply has no output"),
        )
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        if is_pending(body) {
            return Usage::NONE_YET;
        }
        let counts = Counts::under(body, "usage");
        Usage {
            input: counts.get("input_tokens"),
            cached: counts.inner("input_tokens_details").get("cached_tokens"),
            output: counts.get("output_tokens"),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        errors::write(error)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Responses {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        prompt::read(body)
    }

    fn unpaired_message(&self, _: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(id) => {
                format!("No tool call found for function call output with call_id {id}.")
            }
            Unpaired::Calls(ids) => {
                format!("No tool output found for function call {}.", ids.join(", "))
            }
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

    fn rare_endings(&self) -> &'static [Ending] {
        &[Ending::Filter]
    }
}

impl ReplyDialect for Responses {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn signal(&self, data: &[u8]) -> Signal {
        // Some gateways add Chat Completions' last line.
        if data.starts_with(b"[DONE]") {
            return Signal::Other;
        }
        Signal::of(data, |event| match event.get("type") {
            Some(b"\"response.completed\"" | b"\"response.incomplete\"") => Signal::Terminal,
            Some(b"\"response.failed\"" | b"\"error\"") => Signal::Error,
            _ => Signal::Other,
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        let event = Node::parse(mentions!(data, "\"input_tokens\"").then_some(data)?).ok()?;
        let response = event.get("response")?;
        response.get("usage").map(|_| response.raw().as_bytes())
    }

    fn extra_event(&self, earlier: &[u8], _: Channel, text: &str) -> Option<String> {
        let mut edits = Edits::new(earlier);
        edits.set_text(Node::parse(earlier).ok()?.get("delta")?, text);
        Some(edits.apply())
    }

    /// The API nests the error, though its SDK's types have it flat.
    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        let envelope: Value =
            serde_json::from_slice(errors::write(error).body()).unwrap_or_default();
        named_event(&json!({"type": "error", "sequence_number": 0, "error": envelope["error"]}))
    }

    fn failure_event(&self, opening: &[u8], number: u64) -> Option<Vec<u8>> {
        let mut created: Value = serde_json::from_slice(opening).ok()?;
        let response = created.get_mut("response")?.as_object_mut()?;
        let error = json!({
            "code": "server_error",
            "message": "The model failed to generate a response.",
        });
        response.insert("status".to_owned(), "failed".into());
        response.insert("error".to_owned(), error);
        let event =
            json!({"type": "response.failed", "sequence_number": number, "response": response});
        Some(named_event(&event))
    }
}
