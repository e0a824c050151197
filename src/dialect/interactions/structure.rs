//! Changes what an interaction is made of.

use serde_json::Value;

use super::write::{call_events, call_step, text_events, text_step};
use crate::dialect::structure::{Ending, Progress, StructuralEdit, edit_list, remove};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if !progress.is_stream {
        // A queued interaction has no steps yet, and the client will fetch the true ones.
        if payload["steps"].is_array()
            && !matches!(payload["status"].as_str(), Some("queued" | "in_progress"))
        {
            conclude(&mut payload, plan);
        }
        return vec![payload];
    }
    if is_dropped(&payload["step"], plan) {
        progress.drop_part(&payload["index"]);
    }
    if payload
        .get_mut("index")
        .is_some_and(|index| !progress.renumber(index))
    {
        return Vec::new();
    }
    let mut events = Vec::new();
    if payload["event_type"] == "interaction.completed" && payload["interaction"].is_object() {
        let mut index = progress.next_part;
        if let Some(text) = &plan.text {
            events.extend(text_events(index, text));
            index = index.saturating_add(1);
        }
        if let Some(call) = &plan.call {
            events.extend(call_events(index, call.id(), &call.name, &call.arguments));
        }
        conclude(&mut payload["interaction"], plan);
    }
    events.push(payload);
    events
}

fn is_dropped(step: &Value, plan: &StructuralEdit) -> bool {
    (plan.drops_text && step["type"] == "model_output")
        || (plan.drops_calls && step["type"] == "function_call")
}

/// The interaction in a stream's last event may have no steps, and then gets none.
fn conclude(interaction: &mut Value, plan: &StructuralEdit) {
    if interaction["steps"].is_array() {
        let text = plan.text.iter().map(|text| text_step(text));
        let call = plan.call.iter();
        let call = call.map(|call| call_step(call.id(), &call.name, call.arguments_as_object()));
        edit_list(
            interaction,
            "steps",
            |step| !is_dropped(step, plan),
            text.chain(call).collect(),
        );
    }
    if plan.drops_usage {
        remove(interaction, "usage");
    }
    let Some(ending) = plan.ending else { return };
    interaction["status"] = match ending {
        Ending::Calls => "requires_action",
        Ending::Length => "incomplete",
        _ => "completed",
    }
    .into();
}
