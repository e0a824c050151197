//! Gemini requests and replies, in the neutral view. Requests may spell a key in either case style.

use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Role, Tool, ToolCall, ToolChoice, ToolResult,
    Turn,
};
use crate::json::{Kind, Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let history = body.get("contents").ok_or("contents is not specified")?;
    let turns: Vec<_> = one_or_many(history).into_iter().map(turn).collect();
    if turns.is_empty() {
        return Err("contents is not specified".to_owned());
    }
    let config = field(&body, "generationConfig")
        .map(Node::object)
        .unwrap_or_default();
    let calling = field(&body, "toolConfig")
        .and_then(|config| field(&config.object(), "functionCallingConfig"))
        .map(Node::object)
        .unwrap_or_default();
    let only_tool = field(&calling, "allowedFunctionNames")
        .map(Node::items)
        .filter(|names| names.len() == 1)
        .and_then(|names| names[0].text());
    let declarations = body
        .items("tools")
        .into_iter()
        .filter_map(|tool| field(&tool.object(), "functionDeclarations"))
        .flat_map(Node::items);
    let schema = field(&config, "responseJsonSchema").or(field(&config, "responseSchema"));
    let media_type = field(&config, "responseMimeType").and_then(Node::text);
    let output = match (media_type.as_deref(), schema) {
        (Some("text/x.enum"), Some(schema)) => Output::Choice(schema),
        (Some(media_type), _) if media_type.ends_with("json") => Output::Json(schema),
        _ => Output::Prose,
    };
    let prompt = Prompt {
        tools: declarations
            .filter_map(|tool| {
                Tool::read(
                    tool,
                    &[
                        "parameters",
                        "parametersJsonSchema",
                        "parameters_json_schema",
                    ],
                )
            })
            .collect(),
        tool_choice: ToolChoice::read(calling.text("mode"), only_tool),
        output,
        max_tokens: field(&config, "maxOutputTokens").and_then(Node::count),
        ..Prompt::new(root, history, turns)
    };
    let system = field(&body, "systemInstruction");
    Ok(prompt.with_system(system, system.and_then(|system| system.get("parts"))))
}

/// Calls often have no id, so results are paired with them by name.
fn turn(node: Node<'_>) -> Turn<'_> {
    let content = node.object();
    let role = if content.text("role").is_some_and(|role| role == "model") {
        Role::Assistant
    } else {
        Role::User
    };
    let mut turn = Turn::new(node, role, None);
    for part in content.get("parts").map(one_or_many).unwrap_or_default() {
        let part = part.object();
        turn.texts.extend(visible_text(&part));
        if let Some(call) = field(&part, "functionCall").map(Node::object) {
            turn.calls.push(ToolCall::read(
                call.get("name"),
                call.get("name"),
                call.get("args"),
            ));
        }
        let result = field(&part, "functionResponse")
            .map(Node::object)
            .unwrap_or_default();
        if let (Some(id), Some(content)) = (result.text("name"), result.get_even_null("response")) {
            turn.add_result(ToolResult::new(id, Some(content)));
        }
    }
    turn
}

/// Without `alt=sse` a stream is one list of replies.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let mut view = ReplyView {
        essential: root.get("candidates"),
        ..ReplyView::default()
    };
    let candidates = one_or_many(root)
        .into_iter()
        .flat_map(|reply| (0..).zip(reply.object().items("candidates")));
    for (position, candidate) in candidates {
        let candidate = candidate.object();
        let choice = candidate
            .get("index")
            .and_then(Node::count)
            .unwrap_or(position);
        for part in candidate.object("content").items("parts") {
            let part = part.object();
            let earlier = view.deltas.len();
            view.deltas.extend(
                visible_text(&part)
                    .and_then(|node| ContentDelta::of(Channel::text(choice), node, None)),
            );
            let call = part.object("functionCall");
            let channel = Channel::unnumbered_call(choice, call.get("name"), earlier);
            view.deltas.extend(ContentDelta::of_call(
                channel,
                call.get("id"),
                call.get("name"),
                call.get("args"),
            ));
        }
        if candidate.get("finishReason").is_some() {
            view.finished.push(choice);
        }
    }
    view
}

/// A part's text, unless it is the model's thinking.
fn visible_text<'a>(part: &Object<'a>) -> Option<Node<'a>> {
    part.get("text").filter(|text| {
        text.kind() == Kind::String && !part.get("thought").is_some_and(Node::is_true)
    })
}

fn one_or_many(node: Node<'_>) -> Vec<Node<'_>> {
    if node.kind() == Kind::Array {
        node.items()
    } else {
        vec![node]
    }
}

fn field<'a>(object: &Object<'a>, camel_case: &str) -> Option<Node<'a>> {
    let snake_case = || {
        camel_case
            .chars()
            .flat_map(|c| {
                c.is_ascii_uppercase()
                    .then_some('_')
                    .into_iter()
                    .chain([c.to_ascii_lowercase()])
            })
            .collect::<String>()
    };
    object.get(camel_case).or_else(|| object.get(&snake_case()))
}
