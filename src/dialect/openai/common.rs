//! What OpenAI's APIs have in common.

use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use crate::dialect::scan::after_each;
use crate::dialect::usage::{Counts, Usage};
use crate::dialect::view::{Completion, Role};
use crate::json::{JsonScanner, Keys};

pub(crate) fn role(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "user" => Some(Role::User),
        "assistant" => Some(Role::Assistant),
        "tool" | "function" => Some(Role::Tool),
        _ => None,
    }
}

/// The headers that the API puts on every reply.
pub(super) fn identify(headers: &mut HeaderMap, serial: u128) {
    headers.insert("openai-version", HeaderValue::from_static("2020-10-01"));
    headers.insert(
        "openai-processing-ms",
        HeaderValue::from(5 + (serial % 40) as u64),
    );
    headers.extend(
        HeaderValue::try_from(format!("req_{serial:032x}"))
            .map(|id| (http::HeaderName::from_static("x-request-id"), id)),
    );
}

/// Reads `prompt_tokens` and `completion_tokens`. Groq's streams have them under a key of its own.
pub(super) fn completion_usage(body: &JsonScanner) -> Usage {
    let of_groq = body.get("x_groq").filter(|_| body.get("usage").is_none());
    let of_groq = of_groq.map(|json| JsonScanner::of(json, &const { Keys::new(&["usage"]) }));
    let counts = Counts::under(of_groq.as_ref().unwrap_or(body), "usage");
    let input = counts.get("prompt_tokens");
    // Some compatible APIs count a model's thinking only in the total.
    let all_but_input = counts.get("total_tokens").zip(input);
    let all_but_input = all_but_input.map(|(total, input)| total.saturating_sub(input));
    Usage {
        input,
        cached: counts.inner("prompt_tokens_details").get("cached_tokens"),
        output: counts.get("completion_tokens").max(all_but_input),
    }
}

pub(super) fn written_usage(completion: &Completion<'_>) -> Value {
    let input = completion.input_tokens;
    let output = completion.output_tokens;
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output})
}

/// Whether a chunk gives a finish reason for each of its choices that has the key. Nearly every chunk
/// has the key, with `null` for its value.
pub(super) fn has_finish_reason(chunk: &[u8]) -> bool {
    let mut has_reason = false;
    for after in after_each!(chunk, "\"finish_reason\"") {
        let value = after.trim_ascii_start().strip_prefix(b":");
        has_reason = value.is_some_and(
            |value| matches!(value.trim_ascii_start(), [b'"', first, ..] if *first != b'"'),
        );
        if !has_reason {
            break;
        }
    }
    has_reason
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chunk_is_final_only_if_each_of_its_choices_is() {
        for (choices, expected) in [
            (r#"{"finish_reason" : "stop"}"#, true),
            (
                r#"{"finish_reason":"stop"},{"finish_reason":"length"}"#,
                true,
            ),
            (r#"{"finish_reason":"stop"},{"finish_reason": null}"#, false),
            (r#"{"finish_reason":""}"#, false),
            (
                r#"{"delta":{"content":"\"finish_reason\":\"stop\""}}"#,
                false,
            ),
        ] {
            let chunk = format!(r#"{{"choices":[{choices}]}}"#);
            assert_eq!(has_finish_reason(chunk.as_bytes()), expected, "{chunk}");
        }
    }
}
