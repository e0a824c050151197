//! Gemini replies and errors.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::dialect::error::{ApiError, ErrorKind, JSON, response, whole_seconds};
use crate::dialect::view::{Completion, SSE, Written, estimate_tokens, fragments, stream_of};

pub(super) fn whole(completion: &Completion<'_>) -> Response<Bytes> {
    let text = completion.text.iter().map(|text| json!({"text": text}));
    response(
        StatusCode::OK,
        JSON,
        reply(completion, text.chain(calls(completion)).collect(), true).to_string(),
    )
}

/// Calls come whole, and the last event has content of its own beside the finish reason.
pub(super) fn stream(completion: &Completion<'_>) -> Response<Vec<Written>> {
    let text = fragments(completion.text.as_deref().unwrap_or_default())
        .map(|text| (json!({"text": text}), 1));
    let tokens = completion
        .calls
        .iter()
        .map(|call| estimate_tokens(&call.arguments));
    let mut parts: Vec<_> = text.chain(calls(completion).zip(tokens)).collect();
    if parts.is_empty() {
        parts.push((json!({"text": ""}), 0));
    }
    let last = parts.len() - 1;
    let events = parts
        .into_iter()
        .enumerate()
        .map(|(index, (part, tokens))| Written {
            bytes: format!(
                "data: {}\r\n\r\n",
                reply(completion, json!([part]), index == last)
            )
            .into_bytes(),
            tokens,
        });
    stream_of(SSE, events.collect())
}

/// The SDK takes a body for an error only if `error` is its first key. The retry hint is in the
/// body.
pub(super) fn error(error: &ApiError<'_>) -> Response<Bytes> {
    const INVALID: &str = "INVALID_ARGUMENT";
    const EXHAUSTED: &str =
        "You exceeded your current quota, please check your plan and billing details.";
    let (status, name, message): (u16, _, &str) = match error.kind {
        ErrorKind::Unavailable => (503, "UNAVAILABLE", "The service is currently unavailable."),
        ErrorKind::RateLimit | ErrorKind::Quota => (429, "RESOURCE_EXHAUSTED", EXHAUSTED),
        ErrorKind::Overloaded => (
            503,
            "UNAVAILABLE",
            "The model is overloaded. Please try again later.",
        ),
        ErrorKind::ServerError => (500, "INTERNAL", "An internal error has occurred."),
        ErrorKind::BadGateway => (502, "UNAVAILABLE", "Bad gateway."),
        ErrorKind::GatewayTimeout => (
            504,
            "DEADLINE_EXCEEDED",
            "Deadline expired before operation could complete.",
        ),
        ErrorKind::Auth => (
            400,
            INVALID,
            "API key not valid. Please pass a valid API key.",
        ),
        ErrorKind::Forbidden => (
            403,
            "PERMISSION_DENIED",
            "The caller does not have permission.",
        ),
        ErrorKind::NotFound => (
            404,
            "NOT_FOUND",
            &format!("models/{} is not found.", error.model.unwrap_or("unknown")),
        ),
        ErrorKind::Conflict => (409, "ABORTED", "The operation was aborted."),
        ErrorKind::ContextOverflow => (
            400,
            INVALID,
            "The input token count (1196265) exceeds the maximum number of tokens allowed \
             (1048576).",
        ),
        ErrorKind::ContentFilter => (400, INVALID, "The prompt was blocked by safety settings."),
        ErrorKind::BadRequest => (400, INVALID, "Request contains an invalid argument."),
    };
    let detail = |kind: &str, key: &str, value: Value| {
        json!({
            "@type": format!("type.googleapis.com/google.rpc.{kind}"),
            key: value,
        })
    };
    let quota = |period: &str| {
        detail(
            "QuotaFailure",
            "violations",
            json!([{"quotaId": format!("GenerateRequestsPer{period}PerProjectPerModel")}]),
        )
    };
    let cause = match error.kind {
        ErrorKind::RateLimit => Some(quota("Minute")),
        ErrorKind::Quota => Some(quota("Day")),
        ErrorKind::Auth => Some(detail("ErrorInfo", "reason", "API_KEY_INVALID".into())),
        _ => None,
    };
    let wait = error.retry_after.map(|wait| {
        detail(
            "RetryInfo",
            "retryDelay",
            format!("{}s", whole_seconds(wait)).into(),
        )
    });
    let status = error.status_or(status);
    let mut inner = json!({
        "code": status.as_u16(),
        "message": error.message.unwrap_or(message),
        "status": name,
    });
    if cause.is_some() || wait.is_some() {
        inner["details"] = cause.into_iter().chain(wait).collect();
    }
    response(status, JSON, json!({"error": inner}).to_string())
}

fn calls(completion: &Completion<'_>) -> impl Iterator<Item = Value> {
    completion.calls.iter().map(
        |call| json!({"functionCall": {"name": call.name, "args": call.arguments_as_object()}}),
    )
}

fn reply(completion: &Completion<'_>, parts: Value, is_last: bool) -> Value {
    let input = completion.input_tokens;
    let output = if is_last { completion.output_tokens } else { 0 };
    let mut candidate = json!({"content": {"parts": parts, "role": "model"}, "index": 0});
    if is_last {
        candidate["finishReason"] = completion.ending("MAX_TOKENS", "STOP", "STOP").into();
    }
    json!({
        "candidates": [candidate],
        "usageMetadata": {
            "promptTokenCount": input,
            "candidatesTokenCount": output,
            "totalTokenCount": input + output,
        },
        "modelVersion": completion.model,
        "responseId": format!("{:022x}", completion.serial >> 40),
    })
}
