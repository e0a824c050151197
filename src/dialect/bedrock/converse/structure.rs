//! Changes what a Converse reply is made of.

use serde_json::{Value, json};

use super::write::{call_events, text_events};
use crate::dialect::structure::{Ending, Progress, StructuralEdit, edit_list, remove};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if plan.drops_usage {
        remove(&mut payload, "usage");
    }
    if !progress.is_stream {
        let message = payload.pointer_mut("/output/message");
        if let Some(message) = message.filter(|message| message.is_object()) {
            edit_list(
                message,
                "content",
                |block| !is_dropped(block, plan),
                added(plan),
            );
            conclude(&mut payload, plan);
        }
        return vec![payload];
    }
    // A call is known by its start, since the fragments of one that the provider runs look the same.
    let is_text = plan.drops_text && has_text(&payload["delta"]);
    if is_text || is_dropped(&payload["start"], plan) {
        progress.drop_part(&payload["contentBlockIndex"]);
    }
    let index = payload.get_mut("contentBlockIndex");
    if index.is_some_and(|index| !progress.renumber(index)) {
        return Vec::new();
    }
    let mut events = Vec::new();
    if payload.get("stopReason").is_some() {
        let mut index = progress.next_part;
        if let Some(text) = &plan.text {
            events.extend(text_events(index, text));
            index = index.saturating_add(1);
        }
        if let Some(call) = &plan.call {
            events.extend(call_events(index, call.id(), &call.name, &call.arguments));
        }
        conclude(&mut payload, plan);
    }
    events.push(payload);
    events
}

fn has_text(block: &Value) -> bool {
    ["text", "citation", "citationsContent"]
        .iter()
        .any(|key| block.get(key).is_some())
}

fn is_dropped(block: &Value, plan: &StructuralEdit) -> bool {
    let is_call = block["toolUse"].is_object() && block["toolUse"]["type"] != "server_tool_use";
    (plan.drops_text && has_text(block)) || (plan.drops_calls && is_call)
}

fn added(plan: &StructuralEdit) -> Vec<Value> {
    let text = plan.text.iter().map(|text| json!({"text": text}));
    let call = plan.call.iter().map(|call| {
        let input = call.arguments_as_object();
        json!({"toolUse": {"toolUseId": call.id, "name": call.name, "input": input}})
    });
    text.chain(call).collect()
}

/// It has no reason for a refusal, which reads as any other answer.
fn conclude(payload: &mut Value, plan: &StructuralEdit) {
    let Some(ending) = plan.ending else { return };
    payload["stopReason"] = match ending {
        Ending::Stop | Ending::Absent | Ending::Refusal => "end_turn",
        Ending::Calls => "tool_use",
        Ending::Length => "max_tokens",
        Ending::Abort => "model_context_window_exceeded",
        Ending::Filter | Ending::BlockedPrompt | Ending::Recitation => "content_filtered",
    }
    .into();
}
