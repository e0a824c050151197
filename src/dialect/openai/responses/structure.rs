//! Changes what a Responses reply is made of.

use serde_json::{Value, json};

use super::write::{item_events, part};
use crate::dialect::structure::{Ending, Progress, StructuralEdit, edit_list, objects_in};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if !progress.is_stream {
        conclude(&mut payload, plan);
        return vec![payload];
    }
    let kind = payload["type"].as_str().unwrap_or_default().to_owned();
    if kind == "response.output_item.added" && is_dropped(&payload["item"], plan) {
        progress.drop_part(&payload["output_index"]);
    }
    let own_number = payload["sequence_number"].as_u64();
    let mut events = Vec::new();
    // llama.cpp's events have no `output_index`, so there the event's type has to say what it
    // belongs to.
    let is_of = |parts: &[&str]| parts.iter().any(|part| kind.contains(part));
    let is_of_dropped = is_dropped(&payload["item"], plan)
        || (plan.drops_text && is_of(&[".output_text.", ".content_part."]))
        || (plan.drops_calls && is_of(&[".function_call_arguments."]));
    if payload
        .get_mut("output_index")
        .map_or(!is_of_dropped, |index| progress.renumber(index))
    {
        let ends = matches!(kind.as_str(), "response.completed" | "response.incomplete");
        if let Some(response) = payload
            .get_mut("response")
            .filter(|response| ends && response.is_object())
        {
            let added = conclude(response, plan);
            events.extend(
                (progress.next_part..)
                    .zip(&added)
                    .flat_map(|(index, item)| item_events(index, item)),
            );
            if plan.ending.is_some() {
                payload["type"] = format!(
                    "response.{}",
                    response["status"].as_str().unwrap_or_default()
                )
                .into();
            }
        }
        events.push(payload);
    }
    // `next_event` is ahead of the upstream's numbers by the events that were added.
    for (position, event) in (0..).zip(&mut events).filter(|_| own_number.is_some()) {
        event["sequence_number"] = own_number
            .map(|number| number.saturating_add(progress.next_event + position))
            .into();
    }
    progress.next_event += events.len().saturating_sub(1) as u64;
    events
}

fn is_dropped(item: &Value, plan: &StructuralEdit) -> bool {
    (plan.drops_text && item["type"] == "message")
        || (plan.drops_calls && item["type"] == "function_call")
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
    let call = plan.call.iter().map(|call| {
        let id = format!("fc_{suffix}0");
        json!({
            "type": "function_call",
            "id": id,
            "status": "completed",
            "call_id": call.id,
            "name": call.name,
            "arguments": call.arguments,
        })
    });
    let added: Vec<_> = message.chain(call).collect();
    edit_list(
        response,
        "output",
        |item| !is_dropped(item, plan),
        added.clone(),
    );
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
