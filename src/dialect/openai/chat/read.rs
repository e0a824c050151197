//! Chat Completions requests and replies, in the neutral view.

use crate::dialect::openai::common::role;
use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Rules, Tool, ToolCall, ToolChoice, ToolKind,
    ToolResult, Turn, texts_in,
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
    let functions = body.items("functions").into_iter();
    let functions = functions.filter_map(|function| Tool::read(function, &["parameters"]));
    let functions = functions.map(|function| function.of_kind(ToolKind::LegacyFunction));
    Ok(Prompt {
        tools: body
            .items("tools")
            .into_iter()
            .map(tool)
            .chain(functions)
            .collect(),
        tool_choice: tool_choice(&body),
        rules: Rules {
            needs_json_word: format
                .text("type")
                .is_some_and(|kind| kind == "json_object"),
            ..Rules::default()
        },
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

fn tool(declaration: Node<'_>) -> Tool<'_> {
    let function = || Tool::read(declaration.get("function")?, &["parameters"]);
    let custom = || Some(Tool::read(declaration.get("custom")?, &[])?.of_kind(ToolKind::Custom));
    function()
        .or_else(custom)
        .unwrap_or_else(|| Tool::built_in(declaration))
}

fn tool_choice<'a>(body: &Object<'a>) -> ToolChoice<'a> {
    let choice = body.object("tool_choice");
    let named = choice.get("function").or(choice.get("custom"));
    let named = named.or(body.get("function_call"));
    let mode = body.text("tool_choice").or(body.text("function_call"));
    ToolChoice::read(mode, named.and_then(|tool| tool.get("name")?.text()))
}

/// The object that has a call's name, the call's arguments, and whether its tool takes any text.
fn inside_call<'a>(call: &Object<'a>) -> (Object<'a>, Option<Node<'a>>, bool) {
    // Some servers send both members, and leave one empty.
    let is_function = call.text("type").is_some_and(|kind| kind == "function");
    let is_custom = call.get("custom").is_some() && !is_function;
    let inner = call.object(if is_custom { "custom" } else { "function" });
    let arguments = inner.get(if is_custom { "input" } else { "arguments" });
    (inner, arguments, is_custom)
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
    for call in message.items("tool_calls") {
        let call = call.object();
        let (inner, arguments, _) = inside_call(&call);
        turn.calls
            .push(ToolCall::read(call.get("id"), inner.get("name"), arguments));
    }
    // A legacy call has no id, so its result is paired with it by name.
    let legacy = message.object("function_call");
    if let Some(name) = legacy.get("name").filter(|_| turn.calls.is_empty()) {
        turn.calls.push(ToolCall::read(
            Some(name),
            Some(name),
            legacy.get("arguments"),
        ));
    }
    if message.text("role").is_some_and(|role| role == "function") {
        let name = message.text("name").unwrap_or_default();
        turn.results
            .push(ToolResult::new(name, message.get_even_null("content")));
    }
    if message.text("role").is_some_and(|role| role == "tool") {
        let missing = |key| format!("Missing required parameter: 'messages[{index}].{key}'.");
        let id = message
            .text("tool_call_id")
            .ok_or_else(|| missing("tool_call_id"))?;
        let content = message.get_even_null("content");
        let content = content.ok_or_else(|| missing("content"))?;
        turn.results.push(ToolResult::new(id, Some(content)));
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
            let channel = Channel::call(choice, index_of(&call, position));
            let (inner, arguments, is_custom) = inside_call(&call);
            let delta =
                ContentDelta::of_call(channel, call.get("id"), inner.get("name"), arguments);
            view.deltas.extend(if is_custom {
                delta.map(ContentDelta::into_free_text)
            } else {
                delta
            });
        }
        // Some servers send an empty legacy call with every reply.
        let legacy = message.object("function_call");
        let is_given = |node: &Node<'_>| node.raw() != "\"\"";
        let name = legacy.get("name").filter(is_given);
        let arguments = legacy.get("arguments").filter(is_given);
        if message.get("tool_calls").is_none() {
            let call = ContentDelta::of_call(Channel::call(choice, 0), None, name, arguments);
            view.deltas.extend(call);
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
