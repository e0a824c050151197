//! Interactions, whole and streamed, and their errors.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{ApiError, ErrorKind, JSON, response};
use crate::dialect::plain::plain_wording;
use crate::dialect::view::{CREATED_AT, Completion, SSE, Written, fragments, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let text = completion.text.iter().map(|text| text_step(text));
    let calls = completion.calls.iter();
    let calls = calls.map(|call| call_step(&call.id, &call.name, call.arguments_as_object()));
    let mut body = finished(completion);
    body["steps"] = text.chain(calls).collect();
    response(StatusCode::OK, JSON, body.to_string())
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let started = shell(completion, "in_progress");
    let mut payloads = vec![json!({"event_type": "interaction.created", "interaction": started})];
    if let Some(text) = &completion.text {
        payloads.extend(text_events(0, text));
    }
    for (index, call) in (u64::from(completion.text.is_some())..).zip(&completion.calls) {
        payloads.extend(call_events(index, &call.id, &call.name, &call.arguments));
    }
    payloads
        .push(json!({"event_type": "interaction.completed", "interaction": finished(completion)}));

    let written = |payload: &Value| Written {
        bytes: framed(payload),
        tokens: payload.get("delta").is_some().into(),
    };
    let mut events: Vec<_> = payloads.iter().map(written).collect();
    events.push(Written {
        bytes: b"event: done\ndata: [DONE]\n\n".to_vec(),
        tokens: 0,
    });
    stream_of(SSE, events)
}

pub(super) fn error(error: &ApiError<'_>) -> Response<Bytes> {
    let (status, inner) = wording(error);
    response(status, JSON, json!({"error": inner}).to_string())
}

pub(super) fn error_event(error: &ApiError<'_>) -> Vec<u8> {
    let (_, inner) = wording(error);
    framed(&json!({"event_type": "error", "error": inner}))
}

/// Unlike the rest of Google's APIs, this one has a word for its `code`.
fn wording(error: &ApiError<'_>) -> (StatusCode, Value) {
    let code = match error.kind {
        ErrorKind::Unavailable | ErrorKind::Overloaded | ErrorKind::BadGateway => {
            "service_unavailable"
        }
        ErrorKind::RateLimit => "rate_limit_exceeded",
        ErrorKind::Quota => "quota_exceeded",
        ErrorKind::ServerError => "api_error",
        ErrorKind::GatewayTimeout => "deadline_exceeded",
        ErrorKind::Auth => "authentication",
        ErrorKind::Forbidden => "permission_denied",
        ErrorKind::NotFound => "model_not_found",
        ErrorKind::Conflict => "aborted",
        ErrorKind::ContentFilter => "safety",
        ErrorKind::ContextOverflow | ErrorKind::BadRequest => "invalid_request",
    };
    let (status, message) = match error.kind {
        ErrorKind::ContextOverflow => (
            error.status_or(400),
            error.message.unwrap_or(
                "The input token count exceeds the maximum number of tokens allowed (1048576).",
            ),
        ),
        _ => plain_wording(error),
    };
    (status, json!({"code": code, "message": message}))
}

pub(super) fn text_step(text: &str) -> Value {
    json!({"type": "model_output", "content": [{"type": "text", "text": text}]})
}

pub(super) fn call_step(id: &str, name: &str, arguments: Value) -> Value {
    json!({"type": "function_call", "id": id, "name": name, "arguments": arguments})
}

pub(super) fn text_events(index: u64, text: &str) -> Vec<Value> {
    step_events(index, json!({"type": "model_output"}), text)
}

pub(super) fn call_events(index: u64, id: &str, name: &str, arguments: &str) -> Vec<Value> {
    step_events(index, call_step(id, name, json!({})), arguments)
}

pub(super) fn delta_event(index: u64, is_call: bool, text: &str) -> Value {
    let delta = if is_call {
        json!({"type": "arguments_delta", "arguments": text})
    } else {
        json!({"type": "text", "text": text})
    };
    json!({"event_type": "step.delta", "index": index, "delta": delta})
}

fn step_events(index: u64, step: Value, content: &str) -> Vec<Value> {
    let is_call = step["type"] == "function_call";
    let mut events = vec![json!({"event_type": "step.start", "index": index, "step": step})];
    events.extend(fragments(content).map(|text| delta_event(index, is_call, text)));
    events.push(json!({"event_type": "step.stop", "index": index}));
    events
}

fn framed(payload: &Value) -> Vec<u8> {
    let name = payload["event_type"].as_str().unwrap_or_default();
    format!("event: {name}\ndata: {payload}\n\n").into_bytes()
}

fn shell(completion: &Completion<'_>, status: &str) -> Value {
    json!({
        "id": format!("v1_{:032x}", completion.serial),
        "object": "interaction",
        "model": completion.model,
        "status": status,
        "created": CREATED_AT,
        "updated": CREATED_AT,
    })
}

fn finished(completion: &Completion<'_>) -> Value {
    let input = completion.input_tokens;
    let output = completion.output_tokens;
    let mut body = shell(
        completion,
        completion.ending("incomplete", "requires_action", "completed"),
    );
    body["usage"] = json!({
        "total_input_tokens": input,
        "total_output_tokens": output,
        "total_tokens": input + output,
    });
    body
}
