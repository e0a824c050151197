//! Changes what a Cohere reply is made of. Citations go with the text, and the plan with the calls.

use serde_json::Value;

use super::write::{call_entry, call_events, text_content, text_events};
use crate::dialect::structure::{Ending, Progress, StructuralEdit, edit_list, object_at, remove};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if !progress.is_stream {
        if let Some(message) = payload
            .get_mut("message")
            .filter(|message| message.is_object())
        {
            edit_message(message, plan);
            conclude(&mut payload, plan);
        }
        return vec![payload];
    }
    if !stays(&mut payload, plan, progress) {
        return Vec::new();
    }
    let mut events = Vec::new();
    if payload["type"] == "message-end" {
        if let Some(text) = &plan.text {
            events.extend(text_events(progress.next_part, text));
        }
        if let Some(call) = &plan.call {
            events.extend(call_events(
                progress.next_call,
                call.id(),
                &call.name,
                &call.arguments,
            ));
        }
        conclude(object_at(&mut payload, "delta"), plan);
    }
    events.push(payload);
    events
}

fn edit_message(message: &mut Value, plan: &StructuralEdit) {
    if plan.drops_text {
        remove(message, "citations");
    }
    if plan.drops_calls {
        remove(message, "tool_plan");
        remove(message, "tool_calls");
    }
    let stays = |content: &mut Value| !(plan.drops_text && content["type"] == "text");
    edit_list(
        message,
        "content",
        stays,
        Vec::from_iter(plan.text.as_deref().map(text_content)),
    );
    let call = plan
        .call
        .iter()
        .map(|call| call_entry(call.id(), &call.name, &call.arguments));
    edit_list(message, "tool_calls", |_| true, call.collect());
}

fn stays(event: &mut Value, plan: &StructuralEdit, progress: &mut Progress) -> bool {
    let kind = event["type"].as_str().unwrap_or_default().to_owned();
    if kind.starts_with("tool-") {
        progress.next_call += u64::from(kind == "tool-call-start" && !plan.drops_calls);
        return !plan.drops_calls;
    }
    if kind.starts_with("citation-") {
        return !plan.drops_text;
    }
    if plan.drops_text && event["delta"]["message"]["content"]["text"].is_string() {
        progress.drop_part(&event["index"]);
    }
    event
        .get_mut("index")
        .is_none_or(|index| progress.renumber(index))
}

fn conclude(ending_holder: &mut Value, plan: &StructuralEdit) {
    if plan.drops_usage {
        remove(ending_holder, "usage");
    }
    let Some(ending) = plan.ending else { return };
    ending_holder["finish_reason"] = match ending {
        Ending::Calls => "TOOL_CALL",
        Ending::Length => "MAX_TOKENS",
        Ending::Abort => "ERROR",
        _ => "COMPLETE",
    }
    .into();
}
