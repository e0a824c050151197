//! Changes what a Messages reply is made of.

use serde_json::{Value, json};

use crate::dialect::structure::{Ending, Progress, StructuralEdit, edit_list, object_at, remove};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if plan.drops_usage {
        remove(&mut payload, "usage");
        if let Some(message) = payload.get_mut("message") {
            remove(message, "usage");
        }
    }
    if !progress.is_stream {
        edit_list(
            &mut payload,
            "content",
            |block| !is_dropped(block, plan),
            added(plan),
        );
        conclude(&mut payload, plan);
        return vec![payload];
    }
    if payload["type"] == "content_block_start" && is_dropped(&payload["content_block"], plan) {
        progress.drop_part(&payload["index"]);
    }
    if payload
        .get_mut("index")
        .is_some_and(|index| !progress.renumber(index))
    {
        return Vec::new();
    }
    let mut events = Vec::new();
    if payload["type"] == "message_delta" {
        events.extend(
            progress
                .next_parts()
                .zip(added(plan))
                .flat_map(|(index, block)| block_events(index, block)),
        );
        conclude(object_at(&mut payload, "delta"), plan);
    }
    events.push(payload);
    events
}

fn is_dropped(block: &Value, plan: &StructuralEdit) -> bool {
    (plan.drops_text && block["type"] == "text")
        || (plan.drops_calls && block["type"] == "tool_use")
}

fn added(plan: &StructuralEdit) -> Vec<Value> {
    let text = plan
        .text
        .iter()
        .map(|text| json!({"type": "text", "text": text}));
    let call = plan.call.iter().map(|call| {
        json!({
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": call.arguments_as_object(),
        })
    });
    text.chain(call).collect()
}

fn block_events(index: u64, mut block: Value) -> [Value; 3] {
    let delta = match block.get_mut("input") {
        Some(input) => {
            json!({
                "type": "input_json_delta",
                "partial_json": std::mem::replace(input, json!({})).to_string(),
            })
        }
        None => {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], "".into())})
        }
    };
    [
        json!({"type": "content_block_start", "index": index, "content_block": block}),
        json!({"type": "content_block_delta", "index": index, "delta": delta}),
        json!({"type": "content_block_stop", "index": index}),
    ]
}

/// Its classifiers end a reply with the same reason as the model's own refusal does.
fn conclude(message: &mut Value, plan: &StructuralEdit) {
    let Some(ending) = plan.ending else { return };
    message["stop_reason"] = match ending {
        Ending::Stop | Ending::Absent => "end_turn",
        Ending::Calls => "tool_use",
        Ending::Length => "max_tokens",
        Ending::Abort => "model_context_window_exceeded",
        Ending::Refusal | Ending::Filter | Ending::BlockedPrompt | Ending::Recitation => "refusal",
    }
    .into();
    if matches!(ending, Ending::Refusal | Ending::Filter) {
        message["stop_details"] =
            json!({"type": "refusal", "category": null, "explanation": plan.text});
    }
}
