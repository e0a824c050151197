//! Changes what a Gemini reply is made of.

use serde_json::{Value, json};

use crate::dialect::structure::{
    Ending, Progress, StructuralEdit, edit_list, object_at, objects_in, remove,
};

pub(super) fn apply(
    mut payload: Value,
    plan: &StructuralEdit,
    progress: &mut Progress,
) -> Vec<Value> {
    if plan.drops_usage {
        remove(&mut payload, "usageMetadata");
    }
    let mut says_anything = !payload["candidates"].is_array();
    for candidate in objects_in(payload.get_mut("candidates")) {
        let ends = !progress.is_stream || candidate["finishReason"].is_string();
        if progress.first_call.is_none() {
            let mut parts = candidate["content"]["parts"]
                .as_array()
                .into_iter()
                .flatten();
            progress.first_call = parts.find(|part| part["functionCall"].is_object()).cloned();
        }
        let added = if ends {
            added(plan, progress)
        } else {
            Vec::new()
        };
        let had_parts = candidate["content"]["parts"]
            .as_array()
            .is_some_and(|parts| !parts.is_empty());
        if had_parts || !added.is_empty() {
            let content = object_at(candidate, "content");
            edit_list(content, "parts", |part| thin_out(part, plan), added);
            // As in all of Google's JSON, an empty list is left out.
            if content["parts"] == json!([]) {
                remove(content, "parts");
            }
        }
        if let Some(ending) = plan.ending.filter(|_| ends) {
            candidate["finishReason"] = match ending {
                Ending::Length => "MAX_TOKENS",
                Ending::Filter => "SAFETY",
                Ending::Recitation => "RECITATION",
                Ending::Abort => "OTHER",
                Ending::Calls if plan.drops_calls && plan.call.is_none() => {
                    "MALFORMED_FUNCTION_CALL"
                }
                _ => "STOP",
            }
            .into();
            // A candidate that a filter has stopped has no content at all.
            let is_filtered = matches!(ending, Ending::Filter | Ending::Recitation);
            if is_filtered && candidate["content"]["parts"].is_null() {
                remove(candidate, "content");
            }
        }
        says_anything |= ends || !had_parts || candidate["content"]["parts"].is_array();
    }
    if matches!(plan.ending, Some(Ending::Absent | Ending::BlockedPrompt)) {
        remove(&mut payload, "candidates");
    }
    if plan.ending == Some(Ending::BlockedPrompt) {
        payload["promptFeedback"] = json!({"blockReason": "PROHIBITED_CONTENT"});
    }
    Vec::from_iter(
        Some(payload).filter(|_| says_anything || !(plan.drops_text || plan.drops_calls)),
    )
}

/// Says whether the part stays. One that is signed always does, if only as an empty text.
fn thin_out(part: &mut Value, plan: &StructuralEdit) -> bool {
    let is_text = part["text"].is_string() && part["thought"] != true;
    if !((plan.drops_text && is_text) || (plan.drops_calls && part["functionCall"].is_object())) {
        return true;
    }
    remove(part, "functionCall");
    part["text"] = "".into();
    part["thoughtSignature"].is_string()
}

/// Newer models refuse a history in which a turn's first call has no signature. An added call may
/// become that first one, so it carries the signature of the model's own call.
fn added(plan: &StructuralEdit, progress: &Progress) -> Vec<Value> {
    let call = plan.call.iter().map(|call| {
        let mut function = json!({"name": call.name, "args": call.arguments_as_object()});
        if let Some(id) = &call.id {
            function["id"] = id.as_str().into();
        }
        let mut part = json!({"functionCall": function});
        let first = progress.first_call.as_ref();
        if let Some(signature) = first.and_then(|first| first.get("thoughtSignature")) {
            part["thoughtSignature"] = signature.clone();
        }
        part
    });
    plan.text
        .iter()
        .map(|text| json!({"text": text}))
        .chain(call)
        .collect()
}
