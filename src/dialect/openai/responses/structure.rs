//! Changes what a Responses reply is made of.
//!
//! The API takes a reasoning item back only together with the item that followed it. So a message
//! in that place is emptied and not dropped, and an edit that would drop a call there is not made.

use serde_json::{Value, json};

use super::read::APPLY_PATCH;
use super::write::{item_events, part};
use crate::dialect::structure::{Ending, NewCall, Progress, StructuralEdit, edit_list, objects_in};

/// What an edit does to one item of the output.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Dropped,
    Emptied,
    /// It was to be dropped, but has to stay whole.
    Needed,
}

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if !progress.is_stream {
        // A queued response has no answer yet, and the client will fetch the true one.
        if !matches!(payload["status"].as_str(), Some("queued" | "in_progress")) {
            progress.is_called_off = fates(&payload, plan).contains(&Fate::Needed);
            conclude(&mut payload, plan);
        }
        return vec![payload];
    }
    let own_number = payload["sequence_number"].as_u64();
    let mut events = Vec::new();
    if thin_out(&mut payload, plan, progress) {
        events = added_at_end(&mut payload, plan, progress);
        events.push(payload);
    }
    progress.number_events(&mut events, own_number);
    events
}

/// Says whether an event stays.
fn thin_out(event: &mut Value, plan: &StructuralEdit, progress: &mut Progress) -> bool {
    let kind = event["type"].as_str().unwrap_or_default().to_owned();
    if kind == "response.output_item.added" {
        let fate = fate_of(&event["item"], progress.is_after_reasoning, plan);
        progress.is_after_reasoning = event["item"]["type"] == "reasoning";
        progress.is_emptying = fate == Fate::Emptied;
        progress.is_called_off |= fate == Fate::Needed && !progress.has_changed;
        if fate == Fate::Dropped {
            progress.drop_part(&event["output_index"]);
        }
    }
    let is_of = |parts: &[&str]| parts.iter().any(|part| kind.contains(part));
    let is_of_text = is_of(&[".output_text.", ".refusal.", ".content_part."]);
    if progress.is_emptying && is_of_text {
        if !is_of(&[".done", "part.added"]) {
            return false;
        }
        blank(event);
        if let Some(part) = event.get_mut("part") {
            blank(part);
        }
    } else if progress.is_emptying && event["item"]["type"] == "message" {
        empty_message(&mut event["item"]);
    }
    if let Some(index) = event.get_mut("output_index") {
        return progress.renumber(index);
    }
    // llama.cpp's events have no `output_index`, so there the event's type has to say what it
    // belongs to.
    let is_of_dropped = fate_of(&event["item"], false, plan) == Fate::Dropped
        || (plan.drops_text && is_of_text)
        || (plan.drops_calls && is_of(&[".function_call_arguments."]));
    progress.is_emptying && !is_of(&[".function_call_arguments."]) || !is_of_dropped
}

/// Edits the response in a terminal event, and gives the events of the items that were added to it.
fn added_at_end(event: &mut Value, plan: &StructuralEdit, progress: &Progress) -> Vec<Value> {
    let kind = event["type"].as_str();
    let ends = matches!(kind, Some("response.completed" | "response.incomplete"));
    if !ends || !event["response"].is_object() {
        return Vec::new();
    }
    let added = conclude(&mut event["response"], plan);
    if plan.ending.is_some() {
        let status = event["response"]["status"].as_str().unwrap_or_default();
        event["type"] = format!("response.{status}").into();
    }
    let numbered = progress.next_parts().zip(&added);
    numbered
        .flat_map(|(index, item)| item_events(index, item))
        .collect()
}

fn fates(response: &Value, plan: &StructuralEdit) -> Vec<Fate> {
    let mut is_after_reasoning = false;
    let mut fates = Vec::new();
    for item in response["output"].as_array().into_iter().flatten() {
        fates.push(fate_of(item, is_after_reasoning, plan));
        is_after_reasoning = item["type"] == "reasoning";
    }
    fates
}

fn fate_of(item: &Value, is_after_reasoning: bool, plan: &StructuralEdit) -> Fate {
    let is_needed = is_after_reasoning && !plan.is_unconditional;
    if plan.drops_text && item["type"] == "message" {
        if is_needed {
            Fate::Emptied
        } else {
            Fate::Dropped
        }
    } else if plan.drops_calls && is_call_for_client(item) {
        if is_needed {
            Fate::Needed
        } else {
            Fate::Dropped
        }
    } else {
        Fate::Kept
    }
}

fn is_call_for_client(item: &Value) -> bool {
    match item["type"].as_str().unwrap_or_default() {
        "function_call" | "custom_tool_call" | "apply_patch_call" | "local_shell_call"
        | "computer_call" => true,
        "shell_call" => item["environment"].is_null() || item["environment"]["type"] == "local",
        "tool_search_call" => item["execution"] == "client",
        _ => false,
    }
}

fn empty_message(message: &mut Value) {
    for part in objects_in(message.get_mut("content")) {
        blank(part);
    }
}

/// Takes the words out of a part, or out of the event that repeats them.
fn blank(holder: &mut Value) {
    let blanks = [
        ("text", json!("")),
        ("refusal", json!("")),
        ("annotations", json!([])),
        ("logprobs", json!([])),
    ];
    for (key, empty) in blanks {
        if let Some(value) = holder.get_mut(key) {
            *value = empty;
        }
    }
}

/// A call of a tool that the model has called too is a copy of that item, whatever its type.
fn call_item(call: &NewCall, response: &Value, suffix: &str) -> Value {
    let is_of_same_tool = |item: &&Value| match item["type"].as_str() {
        Some("apply_patch_call") => call.name == APPLY_PATCH,
        _ => is_call_for_client(item) && item["name"] == call.name,
    };
    let mut items = response["output"].as_array().into_iter().flatten();
    let mut item = items.find(is_of_same_tool).cloned().unwrap_or_else(
        || json!({"type": "function_call", "id": "fc", "status": "completed", "name": call.name}),
    );
    let prefix = item["id"].as_str().and_then(|id| id.split('_').next());
    item["id"] = format!("{}_{suffix}0", prefix.unwrap_or("fc")).into();
    item["call_id"] = call.id.clone().into();
    match item["type"].as_str() {
        Some("function_call") => item["arguments"] = call.arguments.as_str().into(),
        Some("custom_tool_call") => item["input"] = call.arguments.as_str().into(),
        _ => {}
    }
    item
}

/// Edits the whole response, and gives the items that it added.
fn conclude(response: &mut Value, plan: &StructuralEdit) -> Vec<Value> {
    let suffix = response["id"]
        .as_str()
        .unwrap_or_default()
        .trim_start_matches("resp_")
        .to_owned();
    let message = plan.text.iter().map(|text| {
        let content = if plan.ending == Some(Ending::Refusal) {
            json!({
                "type": "refusal",
                "refusal": text,
            })
        } else {
            part(text)
        };
        json!({
            "type": "message",
            "id": format!("msg_{suffix}0"),
            "status": "completed",
            "role": "assistant",
            "content": [content],
        })
    });
    let call = plan
        .call
        .iter()
        .map(|call| call_item(call, response, &suffix));
    let added: Vec<_> = message.chain(call).collect();
    let mut fates = fates(response, plan).into_iter();
    let stays = |item: &mut Value| {
        let fate = fates.next();
        if fate == Some(Fate::Emptied) {
            empty_message(item);
        }
        fate != Some(Fate::Dropped)
    };
    edit_list(response, "output", stays, added.clone());
    if plan.drops_usage {
        response.get_mut("usage").map(Value::take);
    }
    if let Some(ending) = plan.ending {
        let reason = match ending {
            Ending::Length => Some("max_output_tokens"),
            Ending::Filter => Some("content_filter"),
            _ => None,
        };
        response["status"] = reason.map_or("completed", |_| "incomplete").into();
        response["incomplete_details"] = reason.map(|reason| json!({"reason": reason})).into();
        if let Some(last) = objects_in(response.get_mut("output"))
            .last()
            .filter(|_| ending == Ending::Length)
        {
            last["status"] = "incomplete".into();
        }
    }
    added
}
