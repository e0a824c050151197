//! Cohere's requests and replies, in the neutral view.

use crate::dialect::openai::Chat;
use crate::dialect::traits::ModelDialect;
use crate::dialect::view::{Channel, ContentDelta, Output, Prompt, ReplyView, Rules};
use crate::json::{Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let format = root.object().object("response_format");
    let schema = format.get("json_schema").or(format.get("schema"));
    Ok(Prompt {
        output: Output::read(format.text("type"), schema),
        rules: Rules::default(),
        ..Chat.prompt(root)?
    })
}

/// Contents and calls are numbered apart, and each ends by itself, so each counts as a choice.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let index = body.get("index").and_then(Node::count).unwrap_or(0);
    let streamed = body.object("delta").object("message");
    let mut view = ReplyView {
        essential: body.get("delta").or(body.get("message")),
        ..ReplyView::default()
    };
    match body.text("type").as_deref() {
        Some("content-delta") => {
            let content = streamed.object("content");
            view.thinks = content.get("thinking").is_some();
            view.deltas.extend(text(index, &content));
        }
        Some("tool-call-start" | "tool-call-delta") => {
            view.deltas
                .extend(call(index, &streamed.object("tool_calls")));
        }
        Some("content-end") => view.finished.push(text_channel(index).choice),
        Some("tool-call-end") => view.finished.push(call_channel(index).choice),
        Some(_) => {}
        None => {
            let message = body.object("message");
            for (index, content) in (0..).zip(message.items("content")) {
                view.deltas.extend(text(index, &content.object()));
            }
            for (index, entry) in (0..).zip(message.items("tool_calls")) {
                view.deltas.extend(call(index, &entry.object()));
            }
        }
    }
    view
}

fn text<'a>(index: u64, content: &Object<'a>) -> Option<ContentDelta<'a>> {
    ContentDelta::of(text_channel(index), content.get("text")?, None)
}

fn call<'a>(index: u64, entry: &Object<'a>) -> Option<ContentDelta<'a>> {
    let function = entry.object("function");
    let arguments = function.get("arguments");
    ContentDelta::of_call(
        call_channel(index),
        entry.get("id"),
        function.get("name"),
        arguments,
    )
}

fn text_channel(index: u64) -> Channel {
    Channel::text(index << 1)
}

fn call_channel(index: u64) -> Channel {
    Channel::call(index << 1 | 1, 0)
}
