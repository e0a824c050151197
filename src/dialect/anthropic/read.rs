//! Messages requests and replies, in the neutral view. Thinking blocks are signed, so they are
//! never offered for editing.

use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Role, Thought, Tool, ToolCall, ToolChoice,
    ToolResult, Turn,
};
use crate::json::Node;

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let history = body.get("messages").ok_or("messages: Field required")?;
    let turns: Vec<_> = history
        .items()
        .into_iter()
        .enumerate()
        .map(turn)
        .collect::<Result<_, _>>()?;
    if turns.is_empty() {
        return Err("messages: at least one message is required".to_owned());
    }
    let choice = body.object("tool_choice");
    let format = body
        .object("output_config")
        .get("format")
        .or(body.get("output_format"))
        .map(Node::object)
        .unwrap_or_default();
    let prompt = Prompt {
        // A tool with no schema is one that the provider runs itself.
        tools: body
            .items("tools")
            .into_iter()
            .filter_map(|tool| Tool::read(tool, &["input_schema"]))
            .filter(|tool| tool.schema.is_some())
            .collect(),
        tool_choice: ToolChoice::read(choice.text("type"), choice.text("name")),
        output: Output::read(format.text("type"), format.get("schema")),
        max_tokens: Some(
            body.get("max_tokens")
                .and_then(Node::count)
                .ok_or("max_tokens: Field required")?,
        ),
        wants_thinking: body
            .object("thinking")
            .text("type")
            .is_some_and(|mode| mode != "disabled"),
        ..Prompt::new(root, history, turns)
    };
    Ok(prompt.with_system(body.get("system"), body.get("system")))
}

fn turn((index, node): (usize, Node<'_>)) -> Result<Turn<'_>, String> {
    let message = node.object();
    let role = match message.text("role").as_deref() {
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("system") => Role::System,
        _ => {
            return Err(format!(
                "messages.{index}.role: Input should be 'user' or 'assistant'"
            ));
        }
    };
    let mut turn = Turn::new(node, role, message.get("content"));
    for node in message.items("content") {
        let block = node.object();
        match (block.text("type").as_deref(), block.text("tool_use_id")) {
            (Some("tool_use"), _) => turn.calls.push(ToolCall::read(
                block.get("id"),
                block.get("name"),
                block.get("input"),
            )),
            (Some("tool_result"), Some(id)) => turn.add_result(ToolResult {
                id,
                content: block.get_even_null("content"),
                is_error: block.get("is_error").is_some_and(Node::is_true),
            }),
            (Some("thinking"), _) => turn.thoughts.push(Thought {
                text: block.text("thinking").unwrap_or_default(),
                signature: block.text("signature").unwrap_or_default(),
            }),
            _ => {}
        }
    }
    Ok(turn)
}

/// Each content block counts as a choice of its own, since each ends by itself.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let index = body.get("index").and_then(Node::count).unwrap_or(0);
    let mut view = ReplyView {
        essential: body.get("delta").or(body.get("content")),
        ..ReplyView::default()
    };
    match body.text("type").as_deref() {
        Some("content_block_start") => {
            let block = body.object("content_block");
            // The provider's own tools have blocks of other types.
            let name = block
                .get("name")
                .filter(|_| block.text("type").is_some_and(|kind| kind == "tool_use"));
            view.deltas.extend(ContentDelta::of_call(
                Channel::call(index, 0),
                block.get("id"),
                name,
                None,
            ));
        }
        Some("content_block_delta") => {
            let delta = body.object("delta");
            view.thinks = delta.get("thinking").or(delta.get("signature")).is_some();
            view.deltas.extend(
                delta
                    .get("text")
                    .and_then(|node| ContentDelta::of(Channel::text(index), node, None)),
            );
            view.deltas.extend(
                delta
                    .get("partial_json")
                    .and_then(|node| ContentDelta::of(Channel::call(index, 0), node, None)),
            );
        }
        Some("message_delta") => view.concludes = true,
        Some("content_block_stop") => view.finished.push(index),
        _ => view.deltas.extend(
            (0..)
                .zip(body.items("content"))
                .filter_map(|(index, block)| {
                    let block = block.object();
                    match block.text("type")?.as_ref() {
                        "text" => ContentDelta::of(Channel::text(index), block.get("text")?, None),
                        "tool_use" => ContentDelta::of_call(
                            Channel::call(index, 0),
                            block.get("id"),
                            block.get("name"),
                            block.get("input"),
                        ),
                        _ => None,
                    }
                }),
        ),
    }
    view
}
