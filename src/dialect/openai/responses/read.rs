//! A Responses reply or event, in the neutral view.

use crate::dialect::view::{Channel, ContentDelta, Form, ReplyView};
use crate::json::{Node, Object};

/// The name under which the built-in tool for patches is offered.
pub(super) const APPLY_PATCH: &str = "apply_patch";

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
        "custom_tool_call_input.delta" | "apply_patch_call_operation_diff.delta" => {
            let input = delta(call_channel(item), body.get("delta"));
            view.deltas.extend(input.map(ContentDelta::into_free_text));
        }
        "custom_tool_call_input.done" | "apply_patch_call_operation_diff.done" => {
            let input = delta(call_channel(item), body.get("input").or(body.get("diff")));
            view.deltas.extend(input.map(ContentDelta::into_free_text));
        }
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
        Some(kind) => Vec::from_iter(call_piece(call_channel(index), kind, &item)),
        None => Vec::new(),
    };
    for delta in &mut deltas {
        delta.channel = delta.channel.of_item(item.get("id"), true);
    }
    deltas
}

fn call_piece<'a>(channel: Channel, kind: &str, item: &Object<'a>) -> Option<ContentDelta<'a>> {
    let with = |input| ContentDelta::of_call(channel, item.get("call_id"), item.get("name"), input);
    match kind {
        "function_call" => with(item.get("arguments")),
        "custom_tool_call" => with(item.get("input")).map(ContentDelta::into_free_text),
        // A patch that deletes a file has no diff, and so nothing to edit.
        "apply_patch_call" => {
            let mut patch = with(Some(item.object("operation").get("diff")?))?.into_free_text();
            patch.tool = Some(APPLY_PATCH.into());
            Some(patch)
        }
        _ => None,
    }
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
