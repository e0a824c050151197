//! A Responses request, in the neutral view.

use crate::dialect::openai::common::role;
use crate::dialect::view::{
    Output, Prompt, Role, Rules, Tool, ToolCall, ToolChoice, ToolKind, ToolResult, Turn,
};
use crate::json::{Kind, Node, Object};

pub(super) fn read(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let stored = body.get("prompt");
    let earlier = body
        .get("previous_response_id")
        .or(body.get("conversation"));
    let (history, turns) = match (body.get("input"), stored.or(earlier)) {
        (Some(text), _) if text.kind() == Kind::String => {
            (text, vec![Turn::new(text, Role::User, Some(text))])
        }
        (Some(items), _) if items.iter_items().next().is_some() => {
            (items, items.iter_items().map(turn).collect())
        }
        // The provider holds all of the input, so the reference to that stands for it.
        (_, Some(held)) => (held, vec![Turn::new(held, Role::User, None)]),
        (Some(_), None) => {
            return Err(
                "Invalid 'input': expected a string, or an array with minimum length 1.".to_owned(),
            );
        }
        (None, None) => return Err("Missing required parameter: 'input'.".to_owned()),
    };
    let format = body.object("text").object("format");
    let prompt = Prompt {
        tools: body.items("tools").into_iter().flat_map(tools).collect(),
        tool_choice: tool_choice(&body),
        output: Output::read(format.text("type"), format.get("schema")),
        max_tokens: body.get("max_output_tokens").and_then(Node::count),
        continues: earlier.is_some(),
        is_stored: stored.is_some(),
        rules: Rules {
            needs_json_word: format
                .text("type")
                .is_some_and(|kind| kind == "json_object"),
            ..Rules::default()
        },
        ..Prompt::new(root, history, turns)
    };
    Ok(prompt.with_system(body.get("instructions"), body.get("instructions")))
}

/// A namespace declares several tools, which count as built in since a call has to name it too.
fn tools(declaration: Node<'_>) -> Vec<Tool<'_>> {
    let fields = declaration.object();
    let declared = Tool::read(declaration, &["parameters"]);
    match (fields.text("type").as_deref(), declared) {
        (Some("function"), Some(tool)) => vec![tool],
        (Some("custom"), Some(tool)) => vec![tool.of_kind(ToolKind::Custom)],
        (Some("namespace"), _) => fields
            .items("tools")
            .into_iter()
            .map(Tool::built_in)
            .collect(),
        _ => vec![Tool::built_in(declaration)],
    }
}

/// The name in the choice of an MCP server's tool is of none in the request.
fn tool_choice<'a>(body: &Object<'a>) -> ToolChoice<'a> {
    let choice = body.object("tool_choice");
    let is_declared = matches!(choice.text("type").as_deref(), Some("function" | "custom"));
    let name = choice.text("name").filter(|_| is_declared);
    ToolChoice::read(body.text("tool_choice"), name)
}

/// Items that are no message, such as reasoning, count as the model's or a tool's, and so stay with
/// their neighbours.
fn turn(node: Node<'_>) -> Turn<'_> {
    let item = node.object();
    if let Some(role) = item.text("role").and_then(|name| role(&name)) {
        return Turn::new(node, role, item.get("content"));
    }
    let kind = item.text("type").unwrap_or_default();
    let is_output = kind.ends_with("_output") || kind == "mcp_approval_response";
    let role = if is_output {
        Role::Tool
    } else {
        Role::Assistant
    };
    let mut turn = Turn::new(node, role, item.get("output"));
    // What the provider has run itself needs no answer from the client.
    let is_hosted = item.text("execution").is_some_and(|by| by == "server");
    let call_id = match &*kind {
        "local_shell_call_output" => item.get("call_id").or(item.get("id")),
        _ => item.get("call_id").filter(|_| !is_hosted),
    };
    let Some(call_id) = call_id else {
        return turn;
    };
    if let Some(built_in) = kind.strip_suffix("_call") {
        let input = ["arguments", "input", "operation", "action"];
        let input = input.into_iter().find_map(|key| item.get(key));
        let mut call = ToolCall::read(Some(call_id), item.get("name"), input);
        if call.name.is_empty() {
            call.name = built_in.to_owned().into();
        }
        turn.calls.push(call);
    } else if kind.ends_with("_call_output") || kind == "tool_search_output" {
        // The outputs of the other kinds have forms of their own, which no text can replace.
        let takes_text = matches!(
            &*kind,
            "function_call_output" | "custom_tool_call_output" | "apply_patch_call_output"
        );
        let content = item.get_even_null("output").filter(|_| takes_text);
        turn.results
            .push(ToolResult::new(call_id.as_text(), content));
    }
    turn
}
