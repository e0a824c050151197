//! Chat Completions requests and replies, in the neutral view.

use crate::dialect::openai::common::role;
use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Tool, ToolCall, ToolChoice, ToolResult, Turn,
    texts_in,
};
use crate::json::{Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let history = body
        .get("messages")
        .ok_or("Missing required parameter: 'messages'.")?;
    let turns: Vec<_> = history
        .items()
        .into_iter()
        .enumerate()
        .map(turn)
        .collect::<Result<_, _>>()?;
    if turns.is_empty() {
        return Err("Invalid 'messages': expected an array with minimum length 1.".to_owned());
    }
    let format = body.object("response_format");
    Ok(Prompt {
        tools: body
            .items("tools")
            .into_iter()
            .filter_map(|tool| Tool::read(tool.get("function")?, &["parameters"]))
            .collect(),
        tool_choice: ToolChoice::read(
            body.text("tool_choice"),
            body.object("tool_choice").object("function").text("name"),
        ),
        output: Output::read(
            format.text("type"),
            format.object("json_schema").get("schema"),
        ),
        max_tokens: body
            .get("max_completion_tokens")
            .or(body.get("max_tokens"))
            .and_then(Node::count),
        stream_usage: body
            .object("stream_options")
            .get("include_usage")
            .is_some_and(Node::is_true),
        ..Prompt::new(root, history, turns)
    })
}

fn turn((index, node): (usize, Node<'_>)) -> Result<Turn<'_>, String> {
    let message = node.object();
    let role = message
        .text("role")
        .and_then(|name| role(&name))
        .ok_or_else(|| {
            format!(
                "Invalid value for 'messages[{index}].role'. Supported values are: 'system', \
             'assistant', 'user', 'function', 'tool', and 'developer'."
            )
        })?;
    let mut turn = Turn::new(node, role, message.get("content"));
    turn.calls
        .extend(message.items("tool_calls").into_iter().map(|call| {
            let function = call.object().object("function");
            ToolCall::read(
                call.get("id"),
                function.get("name"),
                function.get("arguments"),
            )
        }));
    if message.text("role").is_some_and(|role| role == "tool") {
        let missing = |key| format!("Missing required parameter: 'messages[{index}].{key}'.");
        let id = message
            .text("tool_call_id")
            .ok_or_else(|| missing("tool_call_id"))?;
        turn.results.push(ToolResult {
            id,
            content: Some(
                message
                    .get_even_null("content")
                    .ok_or_else(|| missing("content"))?,
            ),
            is_error: false,
        });
    }
    Ok(turn)
}

pub(super) fn view(body: Node<'_>) -> ReplyView<'_> {
    let mut view = ReplyView {
        essential: body.get("choices"),
        ..ReplyView::default()
    };
    let index_of = |object: &Object<'_>, position: usize| {
        object
            .get("index")
            .and_then(Node::count)
            .unwrap_or(position as u64)
    };
    let choices = view
        .essential
        .map(Node::items)
        .unwrap_or_default()
        .into_iter()
        .enumerate();
    for (position, entry) in choices {
        let entry = entry.object();
        let choice = index_of(&entry, position);
        let message = entry
            .get("delta")
            .or(entry.get("message"))
            .map(Node::object)
            .unwrap_or_default();
        view.deltas.extend(
            texts_in(message.get("content"))
                .into_iter()
                .filter_map(|node| ContentDelta::of(Channel::text(choice), node, None)),
        );
        for (position, call) in message.items("tool_calls").into_iter().enumerate() {
            let call = call.object();
            let function = call.object("function");
            let channel = Channel::call(choice, index_of(&call, position));
            view.deltas.extend(ContentDelta::of_call(
                channel,
                call.get("id"),
                function.get("name"),
                function.get("arguments"),
            ));
        }
        if entry
            .text("finish_reason")
            .is_some_and(|reason| !reason.is_empty())
        {
            view.finished.push(choice);
            view.concludes = true;
        }
    }
    view
}
