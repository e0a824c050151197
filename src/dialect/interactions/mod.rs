//! Gemini's Interactions API, in which a history and a reply are lists of steps.

mod read;
mod structure;
mod write;

use bytes::Bytes;
use http::{HeaderMap, Response, Uri};
use serde_json::Value;

use super::error::{Allowance, ApiError};
use super::scan::{Signal, is_pending, mentions, provider_flaw};
use super::shape::{Operation, Shape};
use super::structure::{Ending, Progress, StructuralEdit};
use super::traits::{Dialect, ModelDialect, ReplyDialect};
use super::usage::{Counts, Usage};
use super::view::{Channel, Completion, Prompt, ReplyView, Unpaired, Written};
use crate::json::{JsonScanner, Node};

pub(super) struct Interactions;

impl Dialect for Interactions {
    /// One of Google's agents may stand in the model's place.
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        // A help desk's API may have interactions with an agent too, but not at Google's paths.
        let is_googles = ["/v1beta", "/v1alpha", "/locations/"]
            .iter()
            .any(|part| target.path().contains(part))
            || (target.path() == "/v1/interactions" && body.get("background").is_some());
        let agent = || body.text_of("agent").filter(|_| is_googles);
        let model = body.text_of("model").or_else(agent)?;
        body.get("input").or(body.get("previous_interaction_id"))?;
        Some(Shape {
            model: Some(model),
            ..Shape::of(Operation::Chat, body)
        })
    }

    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        let lack = match body.get("status") {
            None => Some("the reply has no status"),
            Some(b"\"failed\"") => Some("the reply says that it has failed"),
            // Older revisions of the API call the steps outputs.
            Some(b"\"completed\"") if !body.has_list("steps") && !body.has_list("outputs") => {
                Some("the reply has no steps")
            }
            Some(_) => None,
        };
        provider_flaw(body, lack)
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        if is_pending(body) {
            return Usage::NONE_YET;
        }
        let counts = Counts::under(body, "usage");
        Usage {
            input: counts.sum(&["total_input_tokens", "total_tool_use_tokens"]),
            cached: counts.get("total_cached_tokens"),
            output: counts.sum(&["total_output_tokens", "total_thought_tokens"]),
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

impl ModelDialect for Interactions {
    fn prompt<'a>(&self, body: Node<'a>) -> Result<Prompt<'a>, String> {
        read::prompt(body)
    }

    fn unpaired_message(&self, _: usize, unpaired: &Unpaired) -> Option<String> {
        Some(match unpaired {
            Unpaired::Result(id) => format!("No function call was found for the result of {id}."),
            Unpaired::Calls(ids) => format!("No function result was found for {}.", ids.join(", ")),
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
        payload["event_type"].as_str()
    }

    /// What a filter stops is an error here.
    fn rare_endings(&self) -> &'static [Ending] {
        &[]
    }
}

impl ReplyDialect for Interactions {
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        read::view(body)
    }

    fn signal(&self, data: &[u8]) -> Signal {
        if data.starts_with(b"[DONE]") {
            return Signal::Other;
        }
        let has_failed = || {
            let status = Node::parse(data).ok()?.get("interaction")?.get("status")?;
            Some(status.raw() == "\"failed\"")
        };
        Signal::of(data, |event| match event.get("event_type") {
            Some(b"\"error\"") => Signal::Error,
            // Older revisions of the API have the second name.
            Some(b"\"interaction.completed\"" | b"\"interaction.complete\"") => {
                if has_failed() == Some(true) {
                    Signal::Error
                } else {
                    Signal::Terminal
                }
            }
            _ => Signal::Other,
        })
    }

    /// The client then asks for the rest of a long reply.
    fn may_end_after(&self, data: &[u8]) -> bool {
        mentions!(data, "\"requires_continuation\"")
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        let event = Node::parse(mentions!(data, "\"total_input_tokens\"").then_some(data)?).ok()?;
        Some(event.get("interaction").unwrap_or(event).raw().as_bytes())
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        let index = Node::parse(earlier).ok()?.get("index")?.count()?;
        Some(write::delta_event(index, channel.call.is_some(), text).to_string())
    }

    fn ends_at_error(&self) -> bool {
        true
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        write::error_event(error)
    }
}
