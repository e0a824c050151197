//! Unusual forms of a Responses reply.

use serde_json::{Value, json};

use super::write::item_events;
use crate::dialect::oddity::{EXTRA_FIELD, Oddity};
use crate::dialect::structure::Progress;

pub(super) fn apply(mut payload: Value, oddity: Oddity, progress: &mut Progress) -> Vec<Value> {
    let own_number = payload["sequence_number"].as_u64();
    let is_first_item = payload["type"] == "response.output_item.added" && !progress.has_changed;
    let mut events = Vec::new();
    match oddity {
        Oddity::ExtraFields => payload[EXTRA_FIELD] = "eu-1".into(),
        Oddity::ExtraEvent if is_first_item => events.push(json!({"type": "keepalive"})),
        Oddity::Reasoning if !progress.is_stream => put_reasoning_first(&mut payload),
        Oddity::Reasoning => {
            if is_first_item {
                progress.is_called_off = payload["item"]["type"] == "reasoning";
                let item = reasoning_before(&payload["item"]);
                events = item_events(0, &item);
                progress.added_item = Some(item);
            }
            make_room(&mut payload, progress.added_item.as_ref());
        }
        _ => progress.mark_first_event(&mut payload, oddity),
    }
    events.push(payload);
    progress.number_events(&mut events, own_number);
    events
}

fn reasoning_before(item: &Value) -> Value {
    let id = item["id"].as_str().unwrap_or_default();
    let serial = id.rsplit('_').next().unwrap_or_default();
    json!({"id": format!("rs_{serial}"), "type": "reasoning", "summary": []})
}

fn put_reasoning_first(response: &mut Value) {
    if let Some(output) = response.get_mut("output").and_then(Value::as_array_mut)
        && let Some(first) = output.first().filter(|first| first["type"] != "reasoning")
    {
        output.insert(0, reasoning_before(first));
    }
}

/// Moves an event's items up by one, once an item has been added before them.
fn make_room(event: &mut Value, added: Option<&Value>) {
    let Some(added) = added else { return };
    if let Some(index) = event["output_index"].as_u64() {
        event["output_index"] = index.saturating_add(1).into();
    }
    let output = event.pointer_mut("/response/output");
    if let Some(output) = output.and_then(Value::as_array_mut) {
        output.insert(0, added.clone());
    }
}
