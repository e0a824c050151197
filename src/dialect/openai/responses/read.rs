//! Responses requests and replies, in the neutral view.

use crate::dialect::openai::common::role;
use crate::dialect::view::{
    Channel, ContentDelta, Form, Output, Prompt, ReplyView, Role, Tool, ToolCall, ToolChoice,
    ToolResult, Turn,
};
use crate::json::{Kind, Node};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let input = body
        .get("input")
        .ok_or("Missing required parameter: 'input'.")?;
    let turns: Vec<_> = match input.kind() {
        Kind::String => vec![Turn::new(input, Role::User, Some(input))],
        _ => input.items().into_iter().map(turn).collect(),
    };
    if turns.is_empty() {
        return Err(
            "Invalid 'input': expected a string, or an array with minimum length 1.".to_owned(),
        );
    }
    let format = body.object("text").object("format");
    let is_function = |tool: &Node<'_>| {
        tool.get("type")
            .is_some_and(|kind| kind.raw() == "\"function\"")
    };
    let prompt = Prompt {
        tools: body
            .items("tools")
            .into_iter()
            .filter(is_function)
            .filter_map(|tool| Tool::read(tool, &["parameters"]))
            .collect(),
        tool_choice: ToolChoice::read(
            body.text("tool_choice"),
            body.object("tool_choice").text("name"),
        ),
        output: Output::read(format.text("type"), format.get("schema")),
        max_tokens: body.get("max_output_tokens").and_then(Node::count),
        continues: body
            .get("previous_response_id")
            .or(body.get("conversation"))
            .is_some(),
        ..Prompt::new(root, input, turns)
    };
    Ok(prompt.with_system(body.get("instructions"), body.get("instructions")))
}

/// Items that are no message, such as reasoning, count as the model's or a tool's, and so stay with
/// their neighbours.
fn turn(node: Node<'_>) -> Turn<'_> {
    let item = node.object();
    let kind = item.text("type").unwrap_or_default();
    if let Some(role) = item.text("role").and_then(|name| role(&name)) {
        return Turn::new(node, role, item.get("content"));
    }
    let is_output = kind.ends_with("_output") || kind == "mcp_approval_response";
    let mut turn = Turn::new(
        node,
        if is_output {
            Role::Tool
        } else {
            Role::Assistant
        },
        item.get("output"),
    );
    match (&*kind, item.text("call_id"), item.get_even_null("output")) {
        ("function_call" | "custom_tool_call", ..) => turn.calls.push(ToolCall::read(
            item.get("call_id"),
            item.get("name"),
            item.get("arguments"),
        )),
        ("function_call_output" | "custom_tool_call_output", Some(id), Some(content)) => {
            turn.results.push(ToolResult {
                id,
                content: Some(content),
                is_error: false,
            });
        }
        _ => {}
    }
    turn
}

/// A stream gives each text in fragments, and then four more times whole.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let index = |key| body.get(key).and_then(Node::count).unwrap_or(0);
    let item = index("output_index");
    let part = index("content_index");
    let delta = |channel, node: Option<_>| ContentDelta::of(channel, node?, None);
    let mut view = ReplyView {
        essential: body.get("delta").or(body.get("output")),
        ..ReplyView::default()
    };
    let kind = body.text("type").unwrap_or_default();
    match kind.strip_prefix("response.").unwrap_or_default() {
        "" | "completed" | "incomplete" | "failed" => {
            let output = body
                .get("response")
                .unwrap_or(root)
                .object()
                .items("output");
            view.deltas.extend(
                (0..)
                    .zip(output)
                    .flat_map(|(index, item)| pieces_of(index, item)),
            );
        }
        "output_text.delta" => view
            .deltas
            .extend(delta(text_channel(item, part), body.get("delta"))),
        "output_text.done" => view
            .deltas
            .extend(delta(text_channel(item, part), body.get("text"))),
        "content_part.done" => view.deltas.extend(
            body.get("part")
                .and_then(|content| text_piece(item, part, content)),
        ),
        "function_call_arguments.delta" => view
            .deltas
            .extend(delta(call_channel(item), body.get("delta"))),
        "function_call_arguments.done" => view.deltas.extend(ContentDelta::of_call(
            call_channel(item),
            None,
            body.get("name"),
            body.get("arguments"),
        )),
        "output_item.added" | "output_item.done" => view.deltas.extend(
            body.get("item")
                .into_iter()
                .flat_map(|node| pieces_of(item, node)),
        ),
        _ => {}
    }
    // llama.cpp's events have no `output_index`.
    if let Some(id) = body.get("item_id").or(body.object("item").get("id")) {
        for delta in &mut view.deltas {
            delta.channel = delta
                .channel
                .of_item(Some(id), body.get("output_index").is_some());
        }
    }
    if kind.ends_with(".done") || body.get("response").is_some() {
        for delta in &mut view.deltas {
            delta.form = Form::Copy;
        }
    }
    view
}

fn pieces_of(index: u64, item: Node<'_>) -> Vec<ContentDelta<'_>> {
    let item = item.object();
    let mut deltas: Vec<ContentDelta<'_>> = match item.text("type").as_deref() {
        Some("message") => (0..)
            .zip(item.items("content"))
            .filter_map(|(part, content)| text_piece(index, part, content))
            .collect(),
        Some("function_call") => ContentDelta::of_call(
            call_channel(index),
            item.get("call_id"),
            item.get("name"),
            item.get("arguments"),
        )
        .into_iter()
        .collect(),
        _ => Vec::new(),
    };
    for delta in &mut deltas {
        delta.channel = delta.channel.of_item(item.get("id"), true);
    }
    deltas
}

fn text_piece(item: u64, part: u64, content: Node<'_>) -> Option<ContentDelta<'_>> {
    let content = content.object();
    ContentDelta::of(
        text_channel(item, part),
        content.get("text").filter(|_| {
            content
                .text("type")
                .is_some_and(|kind| kind == "output_text")
        })?,
        None,
    )
}

fn text_channel(item: u64, part: u64) -> Channel {
    Channel::text((item << 8) | (part & 0xff))
}

fn call_channel(item: u64) -> Channel {
    Channel::call(item << 8, 0)
}
