//! Messages replies and errors.

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode};
use serde_json::{Value, json};

use crate::codec::aws_events;
use crate::dialect::bedrock;
use crate::dialect::error::{ApiError, ErrorKind, JSON, response};
use crate::dialect::view::{Completion, SSE, ToolCall, Written, fragments, named_event, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let text = completion
        .text
        .iter()
        .map(|text| json!({"type": "text", "text": text}));
    let thought = completion.thought.iter().map(|thought| {
        json!({"type": "thinking", "thinking": thought.text, "signature": thought.signature})
    });
    let content = thought
        .chain(text)
        .chain(
            completion
                .calls
                .iter()
                .map(|call| tool_use(call, call.arguments_as_object())),
        )
        .collect();
    let body = message(
        completion,
        content,
        Some(stop_reason(completion)),
        completion.output_tokens,
    );
    identified(
        response(StatusCode::OK, JSON, body.to_string()),
        completion.serial,
    )
}

pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let events = payloads(completion).into_iter().map(|payload| Written {
        bytes: named_event(&payload),
        tokens: tokens_in(&payload),
    });
    identified(stream_of(SSE, events.collect()), completion.serial)
}

/// Bedrock sends no pings, and adds its own counts to the last event.
pub(super) fn stream_in_chunks(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let mut payloads = payloads(completion);
    payloads.retain(|payload| payload["type"] != "ping");
    if let Some(last) = payloads.last_mut() {
        last["amazon-bedrock-invocationMetrics"] = json!({
            "inputTokenCount": completion.input_tokens,
            "outputTokenCount": completion.output_tokens,
            "invocationLatency": 20,
            "firstByteLatency": 10,
        });
    }
    let events = payloads.iter().map(|payload| Written {
        bytes: aws_events::chunk(payload.to_string().as_bytes()),
        tokens: tokens_in(payload),
    });
    let mut reply = stream_of(aws_events::MEDIA_TYPE, events.collect());
    bedrock::errors::identify(reply.headers_mut(), completion.serial);
    reply
}

fn tokens_in(payload: &Value) -> u64 {
    (payload["type"] == "content_block_delta").into()
}

fn payloads(completion: &Completion<'_>) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "message_start", "message": message(completion, json!([]), None, 1)})];
    let thought = completion.thought.iter().map(|thought| {
        (
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            "thinking_delta",
            "thinking",
            &*thought.text,
        )
    });
    let text = completion.text.iter().map(|text| {
        (
            json!({"type": "text", "text": ""}),
            "text_delta",
            "text",
            text.as_str(),
        )
    });
    let calls = completion.calls.iter().map(|call| {
        (
            tool_use(call, json!({})),
            "input_json_delta",
            "partial_json",
            &*call.arguments,
        )
    });
    for (index, (block, kind, key, content)) in thought.chain(text).chain(calls).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        if index == 0 {
            events.push(json!({"type": "ping"}));
        }
        let event =
            |delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
        for fragment in fragments(content) {
            events.push(event(json!({"type": kind, key: fragment})));
        }
        if let Some(thought) = completion.thought.as_ref().filter(|_| index == 0) {
            events.push(event(
                json!({"type": "signature_delta", "signature": thought.signature}),
            ));
        }
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": {"stop_reason": stop_reason(completion), "stop_sequence": null},
        "usage": {"output_tokens": completion.output_tokens},
    }));
    events.push(json!({"type": "message_stop"}));
    events
}

/// LiteLLM and LangChain both recognise a context overflow by "prompt is too long".
pub(super) fn error(error: &ApiError<'_>) -> Response<Bytes> {
    const INVALID: &str = "invalid_request_error";
    let (status, kind, message): (u16, _, &str) = match error.kind {
        ErrorKind::Unavailable => (
            503,
            "api_error",
            "Service unavailable. Please try again later.",
        ),
        ErrorKind::RateLimit => (
            429,
            "rate_limit_error",
            "This request would exceed your organization's rate limit of 50 requests per minute.",
        ),
        ErrorKind::Quota => (
            400,
            INVALID,
            "Your credit balance is too low to access the Anthropic API.",
        ),
        ErrorKind::Overloaded => (529, "overloaded_error", "Overloaded"),
        ErrorKind::ServerError => (500, "api_error", "Internal server error"),
        ErrorKind::BadGateway => (502, "api_error", "Bad gateway"),
        ErrorKind::GatewayTimeout => (
            504,
            "timeout_error",
            "The request took too long to process.",
        ),
        ErrorKind::Auth => (401, "authentication_error", "invalid x-api-key"),
        ErrorKind::Forbidden => (
            403,
            "permission_error",
            "Your API key does not have permission to use the specified resource.",
        ),
        ErrorKind::NotFound => (
            404,
            "not_found_error",
            &format!("model: {}", error.model.unwrap_or("unknown")),
        ),
        ErrorKind::Conflict => (
            409,
            INVALID,
            "The resource was modified by another request.",
        ),
        ErrorKind::ContextOverflow => (
            400,
            INVALID,
            "prompt is too long: 214532 tokens > 200000 maximum",
        ),
        ErrorKind::ContentFilter => (400, INVALID, "Output blocked by content filtering policy"),
        ErrorKind::BadRequest => (400, INVALID, "The request is invalid."),
    };
    let inner = json!({"type": kind, "message": error.message.unwrap_or(message)});
    let body = json!({"type": "error", "error": inner, "request_id": request_id(error.serial)});
    identified(
        response(error.status_or(status), JSON, body.to_string()),
        error.serial,
    )
}

fn message(
    completion: &Completion<'_>,
    content: Value,
    stop_reason: Option<&str>,
    output_tokens: u64,
) -> Value {
    json!({
        "id": format!("msg_{:024x}", completion.serial >> 32),
        "type": "message",
        "role": "assistant",
        "model": completion.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": null,
        "usage": {
            "input_tokens": completion.input_tokens,
            "cache_creation_input_tokens": 0,
            "cache_read_input_tokens": 0,
            "output_tokens": output_tokens,
        },
    })
}

fn tool_use(call: &ToolCall<'_>, input: Value) -> Value {
    json!({
        "type": "tool_use",
        "id": format!("toolu_{}", call.id),
        "name": call.name,
        "input": input,
    })
}

fn stop_reason(completion: &Completion<'_>) -> &'static str {
    completion.ending("max_tokens", "tool_use", "end_turn")
}

fn request_id(serial: u128) -> String {
    format!("req_{:024x}", serial >> 32)
}

fn identified<B>(mut reply: Response<B>, serial: u128) -> Response<B> {
    if let Ok(id) = HeaderValue::try_from(request_id(serial)) {
        reply.headers_mut().insert("request-id", id);
    }
    reply
}
