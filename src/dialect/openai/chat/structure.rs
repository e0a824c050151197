//! Changes what a Chat Completions reply is made of.

use serde_json::{Value, json};

use crate::dialect::oddity::THOUGHT;
use crate::dialect::structure::{
    Ending, Progress, StructuralEdit, append, edit_list, object_at, objects_in, remove,
};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if plan.drops_usage {
        if progress.is_stream && payload["usage"].is_object() && payload["choices"] == json!([]) {
            return Vec::new();
        }
        remove(&mut payload, "usage");
    }
    if plan.ending == Some(Ending::Absent) {
        edit_list(&mut payload, "choices", |_| false, Vec::new());
    }
    let mut endings = Vec::new();
    for choice in objects_in(payload.get_mut("choices")) {
        let ends = !progress.is_stream
            || choice["finish_reason"]
                .as_str()
                .is_some_and(|reason| !reason.is_empty());
        let key = if progress.is_stream {
            "delta"
        } else {
            "message"
        };
        if let Some(message) = choice.get_mut(key).filter(|message| message.is_object()) {
            thin_out(message, plan, progress);
        }
        if !ends {
            continue;
        }
        // A legacy reply has room for one call.
        let is_legacy = adds_legacy_call(plan, progress);
        if is_legacy && !plan.drops_calls {
            progress.is_called_off = true;
        }
        match plan.ending {
            Some(Ending::Calls) if is_legacy => choice["finish_reason"] = "function_call".into(),
            Some(ending) => choice["finish_reason"] = finish_reason(ending).into(),
            None => {}
        }
        if plan.text.is_some() || plan.call.is_some() || plan.adds_thought {
            add(object_at(choice, key), plan, progress);
            // Many clients stop at the finish reason without reading the delta beside it.
            if progress.is_stream {
                endings.push(json!({
                    "index": choice["index"],
                    "delta": {},
                    "finish_reason": choice["finish_reason"].take(),
                }));
            }
        }
    }
    if endings.is_empty() {
        return vec![payload];
    }
    let mut last = payload.clone();
    last["choices"] = endings.into();
    payload.get_mut("usage").map(Value::take);
    vec![payload, last]
}

fn thin_out(message: &mut Value, plan: &StructuralEdit, progress: &mut Progress) {
    if progress.first_call.is_none() {
        progress.first_call = message["tool_calls"].get(0).cloned();
    }
    if plan.drops_text {
        message.get_mut("content").map(Value::take);
    }
    if plan.drops_calls {
        remove(message, "tool_calls");
        remove(message, "function_call");
    }
    for index in objects_in(message.get_mut("tool_calls")).filter_map(|call| call.get_mut("index"))
    {
        progress.renumber(index);
    }
}

fn add(message: &mut Value, plan: &StructuralEdit, progress: &Progress) {
    if plan.adds_thought {
        append(message, "reasoning_content", THOUGHT);
    }
    if let Some(text) = &plan.text {
        append(
            message,
            if plan.ending == Some(Ending::Refusal) {
                "refusal"
            } else {
                "content"
            },
            text,
        );
    }
    let Some(call) = &plan.call else {
        return;
    };
    if adds_legacy_call(plan, progress) {
        message["function_call"] = json!({"name": call.name, "arguments": call.arguments});
        return;
    }
    let first = progress.first_call.as_ref().unwrap_or(&Value::Null);
    let mut entry = if first["custom"]["name"] == call.name {
        json!({"id": call.id, "type": "custom", "custom": {"name": call.name, "input": call.arguments}})
    } else {
        json!({
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": call.arguments},
        })
    };
    // Gemini's compatible API signs a call in this field.
    if let Some(signature) = first.get("extra_content") {
        entry["extra_content"] = signature.clone();
    }
    if progress.is_stream {
        let index = if call.takes_first_index {
            0
        } else {
            progress.next_part
        };
        entry["index"] = index.into();
    }
    edit_list(message, "tool_calls", |_| true, vec![entry]);
}

/// Only a legacy call has no id, and no entry in `tool_calls` to be modelled on.
fn adds_legacy_call(plan: &StructuralEdit, progress: &Progress) -> bool {
    progress.first_call.is_none() && plan.call.as_ref().is_some_and(|call| call.id.is_none())
}

fn finish_reason(ending: Ending) -> &'static str {
    match ending {
        Ending::Stop | Ending::Refusal | Ending::Absent => "stop",
        Ending::Calls => "tool_calls",
        Ending::Length => "length",
        Ending::Filter | Ending::BlockedPrompt | Ending::Recitation => "content_filter",
        // OpenAI has no such reason, but OpenRouter and Mistral do.
        Ending::Abort => "error",
    }
}
