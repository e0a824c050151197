//! The forms in which compatible servers and gateways send Chat Completions.

use serde_json::{Value, json};

use crate::dialect::oddity::{EXTRA_FIELD, Oddity, REMARK, THOUGHT};
use crate::dialect::structure::{Progress, merge, object_at, objects_in, remove};

pub(super) fn apply(mut payload: Value, oddity: Oddity, progress: &mut Progress) -> Vec<Value> {
    let key = if progress.is_stream {
        "delta"
    } else {
        "message"
    };
    match oddity {
        Oddity::ExtraFields => payload[EXTRA_FIELD] = "eu-1".into(),
        Oddity::MissingFields if !progress.is_stream => {
            for key in ["object", "created", "system_fingerprint"] {
                remove(&mut payload, key);
            }
        }
        Oddity::NullUsage => clear_counts(&mut payload),
        Oddity::NullFields => clear_details(&mut payload),
        Oddity::ExtraEvent if progress.is_stream => return after_annotation(payload, progress),
        Oddity::Reasoning if progress.is_stream => return after_thought(payload, progress),
        _ => progress.mark_first_event(&mut payload, oddity),
    }
    for choice in objects_in(payload.get_mut("choices")) {
        if oddity == Oddity::StopWithCalls && choice["finish_reason"] == "tool_calls" {
            choice["finish_reason"] = "stop".into();
        }
        if oddity == Oddity::OtherFinish && choice["finish_reason"] == "stop" {
            choice["finish_reason"] = "eos".into();
        }
        if oddity == Oddity::MissingFields && choice["finish_reason"].is_null() {
            remove(choice, "finish_reason");
        }
        if oddity == Oddity::ExtraFields {
            choice[EXTRA_FIELD] = "eu-1".into();
        }
        if let Some(message) = choice.get_mut(key).filter(|message| message.is_object()) {
            edit_message(message, oddity, progress);
        }
    }
    vec![payload]
}

fn edit_message(message: &mut Value, oddity: Oddity, progress: &mut Progress) {
    match oddity {
        Oddity::NullFields => {
            for key in ["content", "tool_calls", "function_call"] {
                message[key] = message[key].take();
            }
        }
        Oddity::EmptyCalls if message["content"].is_string() && message["tool_calls"].is_null() => {
            message["tool_calls"] = json!([]);
        }
        Oddity::MissingFields if !progress.is_stream && message["content"].is_null() => {
            remove(message, "content");
        }
        Oddity::Reasoning => message["reasoning_content"] = THOUGHT.into(),
        Oddity::TextWithCalls => add_remark(message, progress),
        _ => {
            for call in objects_in(message.get_mut("tool_calls")) {
                edit_call(call, oddity, progress);
            }
        }
    }
}

/// In a stream, `call` is one fragment, and only a call's first has its id.
fn edit_call(call: &mut Value, oddity: Oddity, progress: &mut Progress) {
    let has_id = call["id"].as_str().is_some_and(|id| !id.is_empty());
    match oddity {
        // Only the first call can do without its number.
        Oddity::NoIndex if call["index"] == 0 => remove(call, "index"),
        Oddity::NoCallId => remove(call, "id"),
        Oddity::OneCallId if has_id => call["id"] = "call_0".into(),
        Oddity::OneIndex if call["index"].is_u64() => call["index"] = 0.into(),
        Oddity::BlankName if progress.is_stream && !has_id => name_fragment(call, "", ""),
        Oddity::RepeatedName if has_id => progress.open_call = Some(call.clone()),
        Oddity::RepeatedName => {
            let opening = progress.open_call.as_ref();
            if let Some(opening) = opening.filter(|opening| opening["index"] == call["index"])
                && let Some(id) = opening["id"].as_str()
                && let Some(name) = opening["function"]["name"].as_str()
            {
                name_fragment(call, id, name);
            }
        }
        _ => {}
    }
}

/// A fragment that has a name of its own starts a call, although it has no id.
fn name_fragment(fragment: &mut Value, id: &str, name: &str) {
    if fragment["function"].is_object() && fragment["function"]["name"].is_null() {
        fragment["id"] = id.into();
        fragment["function"]["name"] = name.into();
    }
}

/// Content in any form stays as it is, and a stream gets one remark at most.
fn add_remark(message: &mut Value, progress: &mut Progress) {
    progress.has_spoken |= !message["content"].is_null() && message["content"] != "";
    if !progress.has_spoken && message["tool_calls"][0].is_object() {
        message["content"] = REMARK.into();
        progress.has_spoken = true;
    }
}

/// One chunk with the delta of `content`, and all else that either says. `None` unless `ending` has
/// a finish reason, and a delta that adds nothing.
pub(super) fn with_ending(content: &[u8], ending: &[u8]) -> Option<String> {
    let mut joined: Value = serde_json::from_slice(content).ok()?;
    let mut ending: Value = serde_json::from_slice(ending).ok()?;
    let choice = only_choice(&mut joined)?;
    let mut last = only_choice(&mut ending)?.take();
    let adds_nothing =
        |(key, value): (&String, &Value)| key == "role" || value.is_null() || value == "";
    let is_bare = last["delta"].as_object()?.iter().all(adds_nothing);
    if !is_bare || !last["finish_reason"].is_string() || choice["index"] != last["index"] {
        return None;
    }
    remove(&mut last, "delta");
    merge(choice, without_nulls(last));
    remove(&mut ending, "choices");
    merge(&mut joined, without_nulls(ending));
    Some(joined.to_string())
}

fn only_choice(chunk: &mut Value) -> Option<&mut Value> {
    match chunk.get_mut("choices")?.as_array_mut()?.as_mut_slice() {
        [choice] => Some(choice),
        _ => None,
    }
}

fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

fn clear_counts(payload: &mut Value) {
    let usage = payload.get_mut("usage").and_then(Value::as_object_mut);
    let members = usage.into_iter().flat_map(|usage| usage.values_mut());
    // The details stay, so that this mode does not undo `null_fields` in a trial that has both.
    for count in members.filter(|member| member.is_number()) {
        count.take();
    }
}

/// Gateways list these counts for every provider, with null where the provider has none.
fn clear_details(payload: &mut Value) {
    let Some(usage) = payload.get_mut("usage").filter(|usage| usage.is_object()) else {
        return;
    };
    for (details, count) in [
        ("prompt_tokens_details", "cached_tokens"),
        ("completion_tokens_details", "reasoning_tokens"),
    ] {
        let count = &mut object_at(usage, details)[count];
        if *count == 0 {
            count.take();
        }
    }
}

/// Azure's content filter reports on a text in chunks whose choice has no `delta`.
fn after_annotation(payload: Value, progress: &Progress) -> Vec<Value> {
    if progress.has_changed || !payload["choices"][0]["finish_reason"].is_string() {
        return vec![payload];
    }
    let choice = json!({"index": 0, "finish_reason": null, "content_filter_results": {}});
    vec![with_only(&payload, choice), payload]
}

fn after_thought(payload: Value, progress: &Progress) -> Vec<Value> {
    if progress.has_changed || !payload["choices"][0]["delta"].is_object() {
        return vec![payload];
    }
    let delta = json!({"role": "assistant", "content": null, "reasoning_content": THOUGHT});
    let thought = with_only(
        &payload,
        json!({"index": 0, "delta": delta, "finish_reason": null}),
    );
    // Some SDKs join the roles of two chunks as they join their texts.
    let mut opening = payload;
    remove(&mut opening["choices"][0]["delta"], "role");
    vec![thought, opening]
}

/// A chunk like this one, with another choice and no usage.
fn with_only(chunk: &Value, choice: Value) -> Value {
    let mut added = chunk.clone();
    added["choices"] = json!([choice]);
    if let Some(usage) = added.get_mut("usage") {
        *usage = Value::Null;
    }
    added
}
