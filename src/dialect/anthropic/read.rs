//! Messages requests and replies, in the neutral view. Thinking blocks are signed, so they are
//! never offered for editing.

use crate::dialect::view::{
    Channel, ContentDelta, Output, Prompt, ReplyView, Role, Rules, Thought, Tool, ToolCall,
    ToolChoice, ToolResult, Turn,
};
use crate::json::{Node, Object};

pub(super) fn prompt(root: Node<'_>) -> Result<Prompt<'_>, String> {
    let prompt = prompt_to_count(root)?;
    if prompt.max_tokens.is_none() {
        return Err("max_tokens: Field required".to_owned());
    }
    Ok(prompt)
}

/// A prompt that is only counted needs no token limit.
pub(in crate::dialect) fn prompt_to_count(root: Node<'_>) -> Result<Prompt<'_>, String> {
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
        tools: body.items("tools").into_iter().map(tool).collect(),
        tool_choice: ToolChoice::read(choice.text("type"), choice.text("name")),
        output: Output::read(format.text("type"), format.get("schema")),
        max_tokens: body.get("max_tokens").and_then(Node::count),
        continues: body.object("thread").get("previous_message_id").is_some(),
        rules: Rules {
            system_follows_user: true,
            allows_no_output: true,
            ..Rules::default()
        },
        wants_thinking: body
            .object("thinking")
            .text("type")
            .is_some_and(|mode| mode != "disabled"),
        ..Prompt::new(root, history, turns)
    };
    Ok(prompt.with_system(body.get("system"), body.get("system")))
}

/// The provider defines a tool that has no schema.
fn tool(declaration: Node<'_>) -> Tool<'_> {
    Tool::read(declaration, &["input_schema"])
        .filter(|tool| tool.schema.is_some())
        .unwrap_or_else(|| Tool::built_in(declaration))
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
            (Some("tool_result"), Some(id)) => {
                let is_error = block.get("is_error").is_some_and(Node::is_true);
                let result = ToolResult::new(id, block.get_even_null("content"));
                turn.add_result(result.flagged(is_error));
            }
            (Some("thinking" | "redacted_thinking"), _) => turn.thoughts.push(Thought {
                text: block.text("thinking").unwrap_or_default(),
                signature: signature_of(&block).map(Node::as_text).unwrap_or_default(),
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
            view.signatures.extend(signature_of(&block));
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
            view.signatures.extend(delta.get("signature"));
            view.deltas.extend(
                delta
                    .get("text")
                    .and_then(|node| ContentDelta::of(Channel::text(index), node, None)),
            );
            view.deltas.extend(
                delta
                    .get("partial_json")
                    .and_then(|node| ContentDelta::of_arguments(Channel::call(index, 0), node)),
            );
        }
        Some("message_delta") => view.concludes = true,
        Some("content_block_stop") => view.finished.push(index),
        _ => {
            for (index, block) in (0..).zip(body.items("content")) {
                let block = block.object();
                view.signatures.extend(signature_of(&block));
                view.deltas.extend(whole_block(index, &block));
            }
        }
    }
    view
}

fn whole_block<'a>(index: u64, block: &Object<'a>) -> Option<ContentDelta<'a>> {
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
}

/// A redacted block's data stands for both its text and its signature.
fn signature_of<'a>(block: &Object<'a>) -> Option<Node<'a>> {
    let signature = match block.text("type")?.as_ref() {
        "thinking" => block.get("signature"),
        "redacted_thinking" => block.get("data"),
        _ => None,
    };
    signature.filter(|signature| signature.raw() != "\"\"")
}
