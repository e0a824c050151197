//! Unusual forms of a Messages reply. The API's versioning policy allows new fields and events.

use serde_json::{Value, json};

use crate::dialect::oddity::{EXTRA_FIELD, Oddity, REMARK, halves};
use crate::dialect::structure::Progress;

pub(super) fn apply(mut payload: Value, oddity: Oddity, progress: &Progress) -> Vec<Value> {
    match oddity {
        Oddity::ExtraFields => payload[EXTRA_FIELD] = "eu-1".into(),
        Oddity::NullFields => {
            if let Some(usage) = payload.get_mut("usage").filter(|usage| usage.is_object()) {
                usage["cache_creation_input_tokens"] = Value::Null;
                usage["cache_read_input_tokens"] = Value::Null;
            }
        }
        Oddity::ExtraEvent if payload["type"] == "message_start" => {
            return vec![payload, json!({"type": "message_progress"})];
        }
        Oddity::TwoParts if !progress.is_stream => split_text(&mut payload),
        Oddity::TextWithCalls if !progress.is_stream => put_remark_first(&mut payload),
        _ => progress.mark_first_event(&mut payload, oddity),
    }
    vec![payload]
}

/// A thinking block has to stay first, so the remark goes just before the first call.
fn put_remark_first(message: &mut Value) {
    if let Some(blocks) = message.get_mut("content").and_then(Value::as_array_mut)
        && blocks.iter().all(|block| block["type"] != "text")
        && let Some(first_call) = blocks.iter().position(|block| block["type"] == "tool_use")
    {
        blocks.insert(first_call, json!({"type": "text", "text": REMARK}));
    }
}

/// An answer with citations comes in such blocks.
fn split_text(message: &mut Value) {
    let Some(blocks) = message.get_mut("content").and_then(Value::as_array_mut) else {
        return;
    };
    let Some((first, second)) = blocks
        .last()
        .and_then(|last| halves(last["text"].as_str()?))
    else {
        return;
    };
    let parts = [first, second].map(|text| json!({"type": "text", "text": text}));
    blocks.pop();
    blocks.extend(parts);
}
