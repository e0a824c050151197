//! Converse requests and replies, in the neutral view. A block is an object with one member, whose
//! name is the block's type.

use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Role, Rules, Thought, Tool, ToolCall,
    ToolChoice, ToolKind, ToolResult, Turn,
};
use crate::json::{Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let body = root.object();
    let variables = body.get("promptVariables");
    let messages = body
        .get("messages")
        .filter(|list| list.iter_items().next().is_some());
    let (history, turns) = match (messages, variables) {
        (Some(list), _) => (list, list.iter_items().map(turn).collect::<Result<_, _>>()?),
        // The model's id names a stored prompt, which has the messages.
        (None, Some(held)) => (held, vec![Turn::new(held, Role::User, None)]),
        (None, None) => return Err("A conversation must start with a user message.".to_owned()),
    };
    let config = body.object("toolConfig");
    let format = body.object("outputConfig").object("textFormat");
    let schema = format
        .object("structure")
        .object("jsonSchema")
        .get("schema");
    let for_model = body.object("additionalModelRequestFields");
    let thinking = for_model
        .get("thinking")
        .or(for_model.get("reasoning_config"));
    let prompt = Prompt {
        tools: config.items("tools").into_iter().filter_map(tool).collect(),
        tool_choice: tool_choice(&config.object("toolChoice")),
        output: Output::read(format.text("type"), schema),
        max_tokens: body
            .object("inferenceConfig")
            .get("maxTokens")
            .and_then(Node::count),
        wants_thinking: thinking
            .and_then(|thinking| thinking.get("type")?.text())
            .is_some_and(|mode| mode != "disabled"),
        is_stored: variables.is_some(),
        rules: Rules {
            system_follows_user: true,
            ..Rules::default()
        },
        ..Prompt::new(root, history, turns)
    };
    Ok(prompt.with_system(body.get("system"), body.get("system")))
}

fn tool(declaration: Node<'_>) -> Option<Tool<'_>> {
    let Some(spec) = declaration.get("toolSpec").map(Node::object) else {
        return declaration.get("systemTool").map(Tool::built_in);
    };
    Some(Tool {
        name: spec.text("name")?,
        schema: spec.object("inputSchema").get("json"),
        kind: ToolKind::Function,
    })
}

fn tool_choice<'a>(choice: &Object<'a>) -> ToolChoice<'a> {
    let mode = choice.get("any").map(|_| "any".into());
    ToolChoice::read(mode, choice.object("tool").text("name"))
}

fn turn(node: Node<'_>) -> Result<Turn<'_>, String> {
    let message = node.object();
    let role = match message.text("role").as_deref() {
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("system") => Role::System,
        _ => return Err("A message's role must be one of: user, assistant, system.".to_owned()),
    };
    let mut turn = Turn::new(node, role, message.get("content"));
    for block in message.items("content") {
        let block = block.object();
        if let Some(call) = call_for_client(&block) {
            let read = ToolCall::read(call.get("toolUseId"), call.get("name"), call.get("input"));
            turn.calls.push(read);
        }
        // The result of a tool that the provider ran is in the model's own turn.
        let result = block.object("toolResult");
        if let Some(id) = result.text("toolUseId").filter(|_| role == Role::User) {
            let is_error = result
                .text("status")
                .is_some_and(|status| status == "error");
            let read = ToolResult::new(id, result.get("content"));
            turn.add_result(read.in_blocks().flagged(is_error));
        }
        if let Some(reasoning) = block.get("reasoningContent").map(Node::object) {
            turn.thoughts.push(Thought {
                text: reasoning
                    .object("reasoningText")
                    .text("text")
                    .unwrap_or_default(),
                signature: signature_of(&reasoning)
                    .map(Node::as_text)
                    .unwrap_or_default(),
            });
        }
    }
    Ok(turn)
}

/// Each content block counts as a choice of its own, since each ends by itself.
pub(super) fn view(root: Node<'_>) -> ReplyView<'_> {
    let body = root.object();
    let mut view = ReplyView {
        essential: body.get("delta").or(body.get("output")),
        ..ReplyView::default()
    };
    let Some(index) = body.get("contentBlockIndex").and_then(Node::count) else {
        let blocks = body.object("output").object("message").items("content");
        for (index, block) in (0..).zip(blocks) {
            read_block(&mut view, index, &block.object());
        }
        return view;
    };
    if let Some(start) = body.get("start") {
        read_block(&mut view, index, &start.object());
    } else if let Some(delta) = body.get("delta").map(Node::object) {
        view.thinks = delta.get("reasoningContent").is_some();
        match delta.object("toolUse").get("input") {
            Some(input) => view
                .deltas
                .extend(ContentDelta::of_arguments(Channel::call(index, 0), input)),
            None => read_block(&mut view, index, &delta),
        }
    } else {
        view.finished.push(index);
    }
    view
}

fn read_block<'a>(view: &mut ReplyView<'a>, index: u64, block: &Object<'a>) {
    let cited = block.object("citationsContent").items("content");
    let cited = cited.into_iter().filter_map(|part| part.get("text"));
    for text in block.get("text").into_iter().chain(cited) {
        view.deltas
            .extend(ContentDelta::of(Channel::text(index), text, None));
    }
    if let Some(call) = call_for_client(block) {
        view.deltas.extend(ContentDelta::of_call(
            Channel::call(index, 0),
            call.get("toolUseId"),
            call.get("name"),
            call.get("input"),
        ));
    }
    view.signatures
        .extend(signature_of(&block.object("reasoningContent")));
}

fn call_for_client<'a>(block: &Object<'a>) -> Option<Object<'a>> {
    let call = block.get("toolUse")?.object();
    let is_hosted = call
        .text("type")
        .is_some_and(|kind| kind == "server_tool_use");
    (!is_hosted).then_some(call)
}

/// A delta has the signature at its top, and a whole block beside its text.
fn signature_of<'a>(reasoning: &Object<'a>) -> Option<Node<'a>> {
    let of_block = reasoning.object("reasoningText").get("signature");
    let signature = of_block
        .or(reasoning.get("signature"))
        .or(reasoning.get("redactedContent"));
    signature.filter(|signature| signature.raw() != "\"\"")
}
