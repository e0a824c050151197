//! Chat Completions requests and replies, in the neutral view.

use crate::dialect::json::{Kind, Node, Object};
use crate::dialect::view::{Channel, Output, Piece, Prompt, Role, Said, Tool, ToolCall, ToolChoice, Turn};

pub(super) fn prompt(body: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = body.object();
    let history = body.get("messages").ok_or("Missing required parameter: 'messages'.")?;
    let turns: Vec<_> = history.items().into_iter().enumerate().map(turn).collect::<Result<_, _>>()?;
    if turns.is_empty() {
        return Err("Invalid 'messages': expected an array with minimum length 1.".to_owned());
    }
    let format = body.object("response_format");
    let tools = body.items("tools").into_iter().filter_map(|tool| {
        let function = tool.get("function")?.object();
        Some(Tool { name: function.text("name")?, schema: function.get("parameters") })
    });
    Ok(Prompt {
        history,
        turns,
        tools: tools.collect(),
        tool_choice: match body.text("tool_choice").as_deref() {
            Some("none") => ToolChoice::None,
            Some("required") => ToolChoice::Required,
            _ => body.object("tool_choice").object("function").text("name").map_or(ToolChoice::Auto, ToolChoice::Named),
        },
        output: match format.text("type").as_deref() {
            Some("json_schema" | "json_object") => Output::Json(format.object("json_schema").get("schema")),
            _ => Output::Prose,
        },
        max_tokens: body.get("max_completion_tokens").or(body.get("max_tokens")).and_then(Node::count),
        stream_usage: body.object("stream_options").get("include_usage").is_some_and(Node::is_true),
    })
}

fn turn((index, node): (usize, Node<'_>)) -> Result<Turn<'_>, String> {
    let message = node.object();
    let role = match message.text("role").as_deref() {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        _ => {
            return Err(format!(
                "Invalid value for 'messages[{index}].role'. Supported values are: 'system', 'assistant', 'user', \
                 'function', 'tool', and 'developer'."
            ));
        }
    };
    let calls = message.items("tool_calls").into_iter().map(|call| {
        let call = call.object();
        let function = call.object("function");
        let field = |object: &Object<'_>, key| object.text(key).unwrap_or_default().into_owned().into();
        ToolCall { id: field(&call, "id"), name: field(&function, "name"), arguments: field(&function, "arguments") }
    });
    let answers = message.text("tool_call_id").filter(|_| role == Role::Tool);
    Ok(Turn { role, texts: texts(&message), calls: calls.collect(), answers: answers.into_iter().collect() })
}

/// `content` is a string, or a list of parts of which some are text.
fn texts<'a>(message: &Object<'a>) -> Vec<Node<'a>> {
    let parts = message.items("content").into_iter().filter_map(|part| part.get("text"));
    message.get("content").into_iter().chain(parts).filter(|node| node.kind() == Kind::String).collect()
}

pub(super) fn said(body: Node<'_>) -> Said<'_> {
    let mut said = Said { essential: body.get("choices"), ..Said::default() };
    let index_of =
        |object: &Object<'_>, position: usize| object.get("index").and_then(Node::count).unwrap_or(position as u64);
    for (position, entry) in said.essential.map(Node::items).unwrap_or_default().into_iter().enumerate() {
        let entry = entry.object();
        let choice = index_of(&entry, position);
        let message = entry.get("delta").or(entry.get("message")).map(Node::object).unwrap_or_default();
        let channel = Channel { choice, call: None };
        said.pieces.extend(texts(&message).into_iter().map(|node| Piece { channel, node, tool: None }));
        for (position, call) in message.items("tool_calls").into_iter().enumerate() {
            let call = call.object();
            let function = call.object("function");
            let channel = Channel { choice, call: Some(index_of(&call, position)) };
            let arguments = function.get("arguments").filter(|node| node.kind() == Kind::String);
            said.pieces.extend(arguments.map(|node| Piece { channel, node, tool: function.text("name") }));
        }
        if entry.text("finish_reason").is_some_and(|reason| !reason.is_empty()) {
            said.finished.push(choice);
        }
    }
    said
}
