//! Cohere's replies and errors.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{ApiError, ErrorKind, JSON, response, uuid_of};
use crate::dialect::plain::plain_wording;
use crate::dialect::view::{Completion, SSE, ToolCall, Written, fragments, named_event, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let mut message = json!({"role": "assistant"});
    if let Some(text) = &completion.text {
        message["content"] = json!([text_content(text)]);
    }
    if !completion.calls.is_empty() {
        let entry = |call: &ToolCall<'_>| call_entry(&call_id(call), &call.name, &call.arguments);
        message["tool_calls"] = completion.calls.iter().map(entry).collect();
    }
    let body = json!({
        "id": uuid_of(completion.serial),
        "message": message,
        "finish_reason": finish_reason(completion),
        "usage": usage(completion),
    });
    response(StatusCode::OK, JSON, body.to_string())
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let empty = json!({"role": "assistant", "content": [], "tool_plan": "", "tool_calls": [], "citations": []});
    let id = uuid_of(completion.serial);
    let mut payloads =
        vec![json!({"id": id, "type": "message-start", "delta": {"message": empty}})];
    if let Some(text) = &completion.text {
        payloads.extend(text_events(0, text));
    }
    for (index, call) in (0..).zip(&completion.calls) {
        payloads.extend(call_events(
            index,
            &call_id(call),
            &call.name,
            &call.arguments,
        ));
    }
    let ending = json!({"finish_reason": finish_reason(completion), "usage": usage(completion)});
    payloads.push(json!({"type": "message-end", "delta": ending}));

    let written = |payload: &Value| Written {
        bytes: named_event(payload),
        tokens: payload["type"]
            .as_str()
            .is_some_and(|kind| kind.ends_with("-delta"))
            .into(),
    };
    let mut events: Vec<_> = payloads.iter().map(written).collect();
    events.push(Written {
        bytes: b"data: [DONE]\n\n".to_vec(),
        tokens: 0,
    });
    stream_of(SSE, events)
}

pub(super) fn error(error: &ApiError<'_>) -> Response<Bytes> {
    let (status, message) = wording(error);
    let body = json!({"id": uuid_of(error.serial), "message": message});
    response(status, JSON, body.to_string())
}

pub(super) fn error_event(error: &ApiError<'_>) -> Vec<u8> {
    let (_, message) = wording(error);
    let ending = json!({"error": message, "finish_reason": "ERROR"});
    named_event(&json!({"type": "message-end", "delta": ending}))
}

/// LiteLLM recognises a context overflow by "too many tokens".
fn wording<'a>(error: &ApiError<'a>) -> (StatusCode, &'a str) {
    let (status, message) = match error.kind {
        ErrorKind::Quota => (402, "Please add or update your payment method to continue."),
        ErrorKind::Auth => (401, "invalid api token"),
        ErrorKind::ContextOverflow => (
            400,
            "too many tokens: total number of tokens in the prompt cannot exceed 128000",
        ),
        _ => return plain_wording(error),
    };
    (error.status_or(status), error.message.unwrap_or(message))
}

pub(super) fn text_content(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub(super) fn call_entry(id: &str, name: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments}})
}

pub(super) fn text_events(index: u64, text: &str) -> Vec<Value> {
    let mut events = vec![event(
        "content-start",
        index,
        json!({"content": text_content("")}),
    )];
    events.extend(fragments(text).map(|text| text_delta(index, text)));
    events.push(json!({"type": "content-end", "index": index}));
    events
}

pub(super) fn call_events(index: u64, id: &str, name: &str, arguments: &str) -> Vec<Value> {
    let opening = json!({"tool_calls": call_entry(id, name, "")});
    let mut events = vec![event("tool-call-start", index, opening)];
    events.extend(fragments(arguments).map(|text| arguments_delta(index, text)));
    events.push(json!({"type": "tool-call-end", "index": index}));
    events
}

pub(super) fn text_delta(index: u64, text: &str) -> Value {
    event("content-delta", index, json!({"content": {"text": text}}))
}

pub(super) fn arguments_delta(index: u64, text: &str) -> Value {
    event(
        "tool-call-delta",
        index,
        json!({"tool_calls": {"function": {"arguments": text}}}),
    )
}

fn event(kind: &str, index: u64, message: Value) -> Value {
    json!({"type": kind, "index": index, "delta": {"message": message}})
}

fn call_id(call: &ToolCall<'_>) -> String {
    format!("{}_{}", call.name, call.id)
}

fn finish_reason(completion: &Completion<'_>) -> &'static str {
    completion.ending("MAX_TOKENS", "TOOL_CALL", "COMPLETE")
}

fn usage(completion: &Completion<'_>) -> Value {
    let counts =
        json!({"input_tokens": completion.input_tokens, "output_tokens": completion.output_tokens});
    json!({"billed_units": counts, "tokens": counts})
}
