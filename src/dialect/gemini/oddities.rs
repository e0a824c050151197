//! Unusual forms of a Gemini reply.

use serde_json::{Value, json};

use crate::dialect::oddity::{Oddity, halves};
use crate::dialect::structure::{Progress, objects_in, remove};

pub(super) fn apply(mut payload: Value, oddity: Oddity, progress: &Progress) -> Vec<Value> {
    if oddity == Oddity::BareFinish && progress.is_stream {
        return split_off_finish(payload);
    }
    for candidate in objects_in(payload.get_mut("candidates")) {
        let is_last = candidate["finishReason"].is_string();
        if oddity == Oddity::RepeatedFinish && progress.is_stream && !is_last {
            candidate["finishReason"] = "STOP".into();
        }
        let parts = candidate.pointer_mut("/content/parts");
        match (oddity, parts.and_then(Value::as_array_mut)) {
            (Oddity::TwoParts, Some(parts)) => split_text(parts),
            (Oddity::EmptyPart, Some(parts)) if is_last => parts.push(json!({"text": ""})),
            _ => {}
        }
    }
    vec![payload]
}

/// Gives two copies of a last chunk: the first without its finish reason, and the second without its
/// content. A chunk of several candidates stays whole.
fn split_off_finish(payload: Value) -> Vec<Value> {
    let Some([candidate]) = payload["candidates"].as_array().map(Vec::as_slice) else {
        return vec![payload];
    };
    if !candidate["finishReason"].is_string() || !candidate["content"].is_object() {
        return vec![payload];
    }
    let mut content = payload.clone();
    remove(&mut content["candidates"][0], "finishReason");
    let mut finish = payload;
    remove(&mut finish["candidates"][0], "content");
    vec![content, finish]
}

/// A signed part has to go back to the model as it came, so it stays whole.
fn split_text(parts: &mut Vec<Value>) {
    let is_plain = |part: &&Value| part.as_object().is_some_and(|members| members.len() == 1);
    let last = parts.last().filter(is_plain);
    let Some((first, second)) = last.and_then(|last| halves(last["text"].as_str()?)) else {
        return;
    };
    let halves = [first, second].map(|text| json!({"text": text}));
    parts.pop();
    parts.extend(halves);
}
