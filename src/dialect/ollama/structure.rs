//! Changes what an Ollama reply is made of.

use serde_json::{Value, json};

use super::endpoint::Ollama;
use crate::dialect::structure::{Ending, StructuralEdit, append, edit_list, object_at, remove};

pub(super) fn apply(api: Ollama, mut line: Value, plan: &StructuralEdit) -> Vec<Value> {
    let Some(is_done) = line["done"].as_bool() else {
        return vec![line];
    };
    if plan.drops_usage {
        for key in &["prompt_eval_count", "eval_count"] {
            remove(&mut line, key);
        }
    }
    if let Some(ending) = plan.ending.filter(|_| is_done) {
        line["done_reason"] = if ending == Ending::Length {
            "length"
        } else {
            "stop"
        }
        .into();
    }
    let (holder, key) = match api {
        Ollama::Chat => (object_at(&mut line, "message"), "content"),
        Ollama::Generate => (&mut line, "response"),
    };
    if plan.drops_text {
        holder[key] = "".into();
    }
    if plan.drops_calls {
        remove(holder, "tool_calls");
    }
    if is_done {
        if let Some(text) = &plan.text {
            append(holder, key, text);
        }
        let call = plan.call.iter().map(|call| {
            let mut entry =
                json!({"function": {"name": call.name, "arguments": call.arguments_as_object()}});
            if let Some(id) = &call.id {
                entry["id"] = id.as_str().into();
            }
            entry
        });
        edit_list(holder, "tool_calls", |_| true, call.collect());
    }
    vec![line]
}
