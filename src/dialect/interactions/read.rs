//! Interactions and their requests, in the neutral view.

use crate::dialect::view::{
    Channel, ContentDelta, Form, Output, Prompt, ReplyView, Role, Tool, ToolCall, ToolChoice,
    ToolResult, Turn, texts_in,
};
use crate::json::{Kind, Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let earlier = body.get("previous_interaction_id");
    let input = body.get("input").filter(|input| input.raw() != "[]");
    let (history, turns): (_, Vec<_>) = match (input, earlier) {
        (Some(list), _) if list.kind() == Kind::Array => {
            (list, list.iter_items().map(turn).collect())
        }
        (Some(only), _) => (only, vec![turn(only)]),
        // The provider holds all of the input, so the reference to that stands for it.
        (None, Some(held)) => (held, vec![Turn::new(held, Role::User, None)]),
        (None, None) => (root, Vec::new()),
    };
    if turns.is_empty() {
        return Err("Missing input.".to_owned());
    }
    let config = body.object("generation_config");
    let allowed = config.object("tool_choice").object("allowed_tools");
    let only_tool = match allowed.items("tools")[..] {
        [name] if allowed.text("mode").is_some_and(|mode| mode == "any") => name.text(),
        _ => None,
    };
    let prompt = Prompt {
        tools: body.items("tools").into_iter().map(tool).collect(),
        tool_choice: ToolChoice::read(
            config.text("tool_choice").or(allowed.text("mode")),
            only_tool,
        ),
        output: output(&body),
        max_tokens: config.get("max_output_tokens").and_then(Node::count),
        continues: earlier.is_some(),
        ..Prompt::new(root, history, turns)
    };
    let system = body.get("system_instruction");
    Ok(prompt.with_system(system, system))
}

fn tool(declaration: Node<'_>) -> Tool<'_> {
    let is_function = declaration
        .get("type")
        .is_some_and(|kind| kind.raw() == "\"function\"");
    Tool::read(declaration, &["parameters"])
        .filter(|_| is_function)
        .unwrap_or_else(|| Tool::built_in(declaration))
}

/// `response_format` is one format, a list of them, or in the older form, the schema itself.
fn output<'a>(body: &Object<'a>) -> Output<'a> {
    let is_json =
        |media: Option<Node<'_>>| media.is_some_and(|media| media.raw() == "\"application/json\"");
    let given = body.get("response_format");
    let mut formats = given.into_iter().chain(body.items("response_format"));
    match formats.find(|format| is_json(format.get("mime_type"))) {
        Some(format) => Output::Json(format.get("schema")),
        None if is_json(body.get("response_mime_type")) => Output::Json(given),
        None => Output::Prose,
    }
}

/// An item is a step, or a part of the user's content. The steps of the provider's own tools count
/// as the model's.
fn turn(node: Node<'_>) -> Turn<'_> {
    if node.kind() == Kind::String {
        return Turn::new(node, Role::User, Some(node));
    }
    let step = node.object();
    let kind = step.text("type").or(step.text("role")).unwrap_or_default();
    let role = match &*kind {
        "user_input" | "user" | "text" | "image" | "audio" | "video" | "document" => Role::User,
        "system_input" => Role::System,
        _ => Role::Assistant,
    };
    let mut turn = Turn::new(node, role, step.get("content").or(step.get("text")));
    match (&*kind, step.text("call_id")) {
        ("function_call", _) => {
            turn.calls.push(ToolCall::read(
                step.get("id"),
                step.get("name"),
                step.get("arguments"),
            ));
        }
        ("function_result", Some(id)) => {
            let is_error = step.get("is_error").is_some_and(Node::is_true);
            turn.add_result(ToolResult::new(id, step.get("result")).flagged(is_error));
        }
        _ => {}
    }
    turn
}

/// Each step counts as a choice of its own, since each ends by itself.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let index = body.get("index").and_then(Node::count).unwrap_or(0);
    let mut view = ReplyView {
        essential: body.get("delta").or(body.get("steps")),
        ..ReplyView::default()
    };
    match body.text("event_type").as_deref() {
        Some("step.start") => view.deltas = deltas_of(index, &body.object("step"), true),
        Some("step.delta") => {
            let delta = body.object("delta");
            let kind = delta.text("type").unwrap_or_default();
            view.thinks = kind.starts_with("thought");
            view.deltas
                .extend(match (&*kind, delta.get("text"), delta.get("arguments")) {
                    ("text", Some(text), _) => ContentDelta::of(Channel::text(index), text, None),
                    ("arguments_delta", _, Some(text)) => {
                        ContentDelta::of_arguments(Channel::call(index, 0), text)
                    }
                    _ => None,
                });
        }
        Some("step.stop") => view.finished.push(index),
        // The last event may have all the steps again.
        Some("interaction.completed") => {
            view.deltas = deltas_of_all(&body.object("interaction"));
            for delta in &mut view.deltas {
                delta.form = Form::Copy;
            }
        }
        Some(_) => {}
        None => view.deltas = deltas_of_all(&body),
    }
    view
}

fn deltas_of_all<'a>(interaction: &Object<'a>) -> Vec<ContentDelta<'a>> {
    let steps = (0..).zip(interaction.items("steps"));
    steps
        .flat_map(|(index, step)| deltas_of(index, &step.object(), false))
        .collect()
}

/// At a step's start, empty arguments only stand in for the fragments that follow.
fn deltas_of<'a>(index: u64, step: &Object<'a>, is_start: bool) -> Vec<ContentDelta<'a>> {
    match step.text("type").as_deref() {
        Some("model_output") => {
            let texts = texts_in(step.get("content")).into_iter();
            texts
                .filter_map(|text| ContentDelta::of(Channel::text(index), text, None))
                .collect()
        }
        Some("function_call") => {
            let is_given =
                |arguments: &Node<'_>| !is_start || arguments.iter_members().next().is_some();
            Vec::from_iter(ContentDelta::of_call(
                Channel::call(index, 0),
                step.get("id"),
                step.get("name"),
                step.get("arguments").filter(is_given),
            ))
        }
        _ => Vec::new(),
    }
}
