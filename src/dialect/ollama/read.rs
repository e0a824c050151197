//! Ollama requests and replies, in the neutral view.

use crate::dialect::openai::role;
use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Role, Tool, ToolCall, ToolResult, Turn,
};
use crate::json::{Kind, Node};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let history = body
        .get("messages")
        .or(body.get("prompt"))
        .ok_or("messages or a prompt is required")?;
    let turns: Vec<_> = match history.kind() {
        Kind::String => vec![Turn::new(history, Role::User, Some(history))],
        _ => history.items().into_iter().map(turn).collect(),
    };
    if turns.is_empty() {
        return Err("messages or a prompt is required".to_owned());
    }
    let prompt = Prompt {
        tools: body
            .items("tools")
            .into_iter()
            .filter_map(|tool| Tool::read(tool.get("function")?, &["parameters"]))
            .collect(),
        output: match body.get("format") {
            Some(schema) if schema.kind() == Kind::Object => Output::Json(Some(schema)),
            Some(format) if format.raw() == "\"json\"" => Output::Json(None),
            _ => Output::Prose,
        },
        max_tokens: body
            .object("options")
            .get("num_predict")
            .and_then(Node::count),
        ..Prompt::new(root, history, turns)
    };
    Ok(prompt.with_system(body.get("system"), body.get("system")))
}

/// Calls have no ids. A result may name its tool, and otherwise answers the oldest call.
fn turn(node: Node<'_>) -> Turn<'_> {
    let message = node.object();
    let role = message
        .text("role")
        .and_then(|name| role(&name.to_lowercase()))
        .unwrap_or(Role::User);
    let mut turn = Turn::new(node, role, message.get("content"));
    turn.calls
        .extend(message.items("tool_calls").into_iter().map(|call| {
            let function = call.object().object("function");
            ToolCall::read(
                function.get("name"),
                function.get("name"),
                function.get("arguments"),
            )
        }));
    if let (Role::Tool, Some(content)) = (role, message.get("content")) {
        let name = message.text("tool_name").unwrap_or_default();
        turn.results.push(ToolResult::new(name, Some(content)));
    }
    turn
}

pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let message = body.object("message");
    let mut view = ReplyView {
        essential: body.get("message").or(body.get("response")),
        ..ReplyView::default()
    };
    view.deltas.extend(
        message
            .get("content")
            .or(body.get("response"))
            .and_then(|node| ContentDelta::of(Channel::text(0), node, None)),
    );
    for (position, call) in message.items("tool_calls").into_iter().enumerate() {
        let function = call.object().object("function");
        view.deltas.extend(ContentDelta::of_call(
            Channel::unnumbered_call(0, function.get("name"), position),
            call.get("id"),
            function.get("name"),
            function.get("arguments"),
        ));
    }
    view.finished
        .extend(body.get("done").is_some_and(Node::is_true).then_some(0));
    view
}
