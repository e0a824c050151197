//! Gemini's `generateContent`, on its own API and on Vertex.

mod oddities;
mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::{Value, json};

use super::error::{Allowance, ApiError};
use super::oddity::Oddity;
use super::scan::{Signal, mentions, provider_flaw};
use super::shape::{Operation, Shape};
use super::structure::{Ending, Progress, StructuralEdit};
use super::traits::{Dialect, ModelDialect, ReplyDialect};
use super::usage::{Counts, Usage};
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::json::{Edits, JsonScanner, Node};

pub(super) struct Gemini;

impl Dialect for Gemini {
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let (model, method) = target.path().rsplit('/').next()?.split_once(':').unzip();
        let streaming = method == Some("streamGenerateContent")
            && target
                .query()
                .is_some_and(|query| query.contains("alt=sse"));
        body.get("contents").map(|_| Shape {
            operation: Operation::Chat,
            model: model.map(str::to_owned),
            streaming,
            ..Shape::default()
        })
    }

    /// A blocked prompt has no candidates, and without `alt=sse` a stream is one list. Neither is a
    /// flaw.
    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        let answers =
            body.has_items("candidates") || body.get("promptFeedback").is_some() || body.is_list();
        provider_flaw(body, (!answers).then_some("the reply has no candidates"))
    }

    /// As in all of Google's JSON, a count of 0 is left out.
    fn usage(&self, body: &JsonScanner) -> Usage {
        let counts = Counts::under(body, "usageMetadata");
        let input = counts.sum(&["promptTokenCount", "toolUsePromptTokenCount"]);
        let output = counts.sum(&["candidatesTokenCount", "thoughtsTokenCount"]);
        Usage {
            input,
            cached: counts.get("cachedContentTokenCount"),
            output: output.or(input.map(|_| 0)),
        }
    }

    fn may_answer_with_list(&self) -> bool {
        true
    }

    fn asks_to_wait_in_body(&self) -> bool {
        true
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

impl ModelDialect for Gemini {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, _: usize, unpaired: &Unpaired) -> Option<String> {
        let message = match unpaired {
            Unpaired::Result(_) => {
                "Please ensure that function response turn comes immediately after a function \
                 call turn."
            }
            Unpaired::Calls(_) => {
                "Please ensure that the number of function response parts is equal to the number \
                 of function call parts of the function call turn."
            }
        };
        Some(message.to_owned())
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
        Ending::RARE
    }
}

impl ReplyDialect for Gemini {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    /// There is no terminal event. The last one has a finish reason, or says that the prompt was
    /// blocked.
    fn signal(&self, data: &[u8]) -> Signal {
        let finishes = || {
            mentions!(data, "\"finishReason\"")
                && Node::parse(data).is_ok_and(|root| !read::view(root).finished.is_empty())
        };
        Signal::of(data, |_| {
            if finishes() || mentions!(data, "\"blockReason\"") {
                Signal::Terminal
            } else {
                Signal::Other
            }
        })
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        mentions!(data, "\"usageMetadata\"").then_some(data)
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        let candidates = json!([
            {"content": {"parts": [{"text": text}], "role": "model"}, "index": channel.choice},
        ]);
        let mut edits = Edits::new(earlier);
        edits.replace(
            Node::parse(earlier).ok()?.get("candidates")?,
            candidates.to_string(),
        );
        Some(edits.apply())
    }

    fn keep_alive(&self) -> Option<&'static str> {
        None
    }

    fn takes_any_sse_field(&self) -> bool {
        false
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        [&b"data: "[..], write::error(error).body(), b"\r\n\r\n"].concat()
    }
}
