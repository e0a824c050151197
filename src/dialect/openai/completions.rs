//! The legacy Completions API: one text in, and one text out.

use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use serde_json::{Value, json};

use super::chat::Chat;
use super::common::{completion_usage, has_finish_reason, identify, written_usage};
use crate::dialect::error::{ApiError, JSON, response};
use crate::dialect::scan::{Signal, mentions};
use crate::dialect::shape::{Operation, Shape};
use crate::dialect::structure::{
    Ending, Progress, StructuralEdit, append, edit_list, objects_in, remove,
};
use crate::dialect::traits::{Dialect, ModelDialect, ReplyDialect};
use crate::dialect::usage::Usage;
use crate::dialect::view::{
    CREATED, Channel, Completion, ContentDelta, Prompt, ReplyView, Role, Rules, SSE, Turn,
    Unpaired, Written, fragments, stream_of,
};
use crate::json::{Edits, JsonScanner, Node};

pub(in crate::dialect) struct Completions;

impl Dialect for Completions {
    /// llama.cpp has an API of its own at this path, whose requests name no model.
    fn shape(&self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let names_model = body.get("model").is_some() || target.path().contains("/deployments/");
        (names_model && body.get("prompt").is_some()).then(|| Shape::of(Operation::Chat, body))
    }

    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str> {
        Chat.flaw(body, labelled_json)
    }

    fn usage(&self, body: &JsonScanner) -> Usage {
        completion_usage(body)
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        Chat.error(error)
    }

    fn model(&self) -> Option<&dyn ModelDialect> {
        Some(self)
    }
}

impl ModelDialect for Completions {
    /// A list is a batch of prompts, and no history, so only its first is shown.
    fn prompt<'a>(&self, root: Node<'a>) -> Result<Prompt<'a>, String> {
        let body = root.object();
        let prompt = body
            .get("prompt")
            .ok_or("Missing required parameter: 'prompt'.")?;
        let first = prompt.iter_items().next().unwrap_or(prompt);
        let include_usage = body.object("stream_options").get("include_usage");
        Ok(Prompt {
            // With a limit of 0 and `echo`, clients have a prompt scored.
            max_tokens: body.get("max_tokens").and_then(Node::count),
            stream_usage: include_usage.is_some_and(Node::is_true),
            rules: Rules {
                allows_no_output: true,
                ..Rules::default()
            },
            ..Prompt::new(root, first, vec![Turn::new(first, Role::User, Some(first))])
        })
    }

    fn unpaired_message(&self, _: usize, _: &Unpaired) -> Option<String> {
        None
    }

    fn write_whole(&self, completion: &Completion<'_>) -> Response<Bytes> {
        let text = completion.text.as_deref().unwrap_or_default();
        let mut body = shell(
            completion,
            vec![choice(0, text, Some(finish_reason(completion)))],
        );
        body["usage"] = written_usage(completion);
        let mut reply = response(StatusCode::OK, JSON, body.to_string());
        identify(reply.headers_mut(), completion.serial);
        reply
    }

    fn write_stream(&self, completion: &Completion<'_>) -> Response<Vec<Written>> {
        let event = |data: String, tokens| Written {
            bytes: format!("data: {data}\n\n").into_bytes(),
            tokens,
        };
        let chunk = |text, reason| shell(completion, vec![choice(0, text, reason)]).to_string();
        let texts = fragments(completion.text.as_deref().unwrap_or_default());
        let mut events: Vec<_> = texts.map(|text| event(chunk(text, None), 1)).collect();
        events.push(event(chunk("", Some(finish_reason(completion))), 0));
        if completion.stream_usage {
            let mut last = shell(completion, Vec::new());
            last["usage"] = written_usage(completion);
            events.push(event(last.to_string(), 0));
        }
        events.push(event("[DONE]".to_owned(), 0));
        let mut reply = stream_of(SSE, events);
        identify(reply.headers_mut(), completion.serial);
        reply
    }

    fn apply_structural_edit(
        &self,
        mut payload: Value,
        plan: &StructuralEdit,
        progress: &mut Progress,
    ) -> Vec<Value> {
        if plan.drops_usage {
            if progress.is_stream && payload["usage"].is_object() && payload["choices"] == json!([])
            {
                return Vec::new();
            }
            remove(&mut payload, "usage");
        }
        if plan.drops_text && payload["value"].is_string() {
            return Vec::new();
        }
        if plan.ending == Some(Ending::Absent) {
            edit_list(&mut payload, "choices", |_| false, Vec::new());
        }
        for choice in objects_in(payload.get_mut("choices")) {
            if plan.drops_text {
                choice["text"] = "".into();
            }
            if progress.is_stream && !choice["finish_reason"].is_string() {
                continue;
            }
            if let Some(text) = &plan.text {
                append(choice, "text", text);
            }
            if let Some(ending) = plan.ending {
                choice["finish_reason"] = match ending {
                    Ending::Length => "length",
                    Ending::Filter => "content_filter",
                    _ => "stop",
                }
                .into();
            }
        }
        vec![payload]
    }

    fn rare_endings(&self) -> &'static [Ending] {
        &[Ending::Filter]
    }
}

impl ReplyDialect for Completions {
    /// Some servers stream bare values, as in `{"value": "Hello"}`, with no end of any kind.
    fn view<'a>(&self, root: Node<'a>) -> ReplyView<'a> {
        let body = root.object();
        let mut view = ReplyView {
            essential: body.get("choices").or(body.get("value")),
            ..ReplyView::default()
        };
        let delta = |index, text: Option<_>| ContentDelta::of(Channel::text(index), text?, None);
        view.deltas.extend(delta(0, body.get("value")));
        for (position, choice) in (0..).zip(body.items("choices")) {
            let choice = choice.object();
            let index = choice
                .get("index")
                .and_then(Node::count)
                .unwrap_or(position);
            view.deltas.extend(delta(index, choice.get("text")));
            if choice
                .text("finish_reason")
                .is_some_and(|reason| !reason.is_empty())
            {
                view.finished.push(index);
                view.concludes = true;
            }
        }
        view
    }

    fn signal(&self, data: &[u8]) -> Signal {
        Chat.signal(data)
    }

    fn may_end_after(&self, data: &[u8]) -> bool {
        has_finish_reason(data) || (mentions!(data, "\"value\"") && !mentions!(data, "\"choices\""))
    }

    fn usage_holder<'a>(&self, data: &'a [u8]) -> Option<&'a [u8]> {
        Chat.usage_holder(data)
    }

    fn extra_event(&self, earlier: &[u8], channel: Channel, text: &str) -> Option<String> {
        let chunk = Node::parse(earlier).ok()?.object();
        let mut edits = Edits::new(earlier);
        match chunk.get("choices") {
            Some(choices) => edits.replace(
                choices,
                json!([choice(channel.choice, text, None)]).to_string(),
            ),
            None => edits.set_text(chunk.get("value")?, text),
        }
        Some(edits.apply())
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        Chat.error_event(error)
    }
}

fn shell(completion: &Completion<'_>, choices: Vec<Value>) -> Value {
    json!({
        "id": format!("cmpl-{:028x}", completion.serial >> 16),
        "object": "text_completion",
        "created": CREATED,
        "model": completion.model,
        "choices": choices,
    })
}

fn choice(index: u64, text: &str, finish_reason: Option<&str>) -> Value {
    json!({"text": text, "index": index, "logprobs": null, "finish_reason": finish_reason})
}

fn finish_reason(completion: &Completion<'_>) -> &'static str {
    completion.ending("length", "stop", "stop")
}
