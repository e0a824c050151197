//! Ollama replies and errors.

use bytes::Bytes;
use http::{Response, StatusCode};
use serde_json::{Value, json};

use super::endpoint::Ollama;
use crate::dialect::error::{ApiError, ErrorKind, JSON, response};
use crate::dialect::view::{
    CREATED_AT, Completion, ToolCall, Written, estimate_tokens, fragments, stream_of,
};

pub(super) fn whole(api: Ollama, completion: &Completion<'_>) -> Response<Bytes> {
    let body = line(
        api,
        completion,
        completion.text.as_deref().unwrap_or_default(),
        &completion.calls,
    );
    response(StatusCode::OK, JSON, done(body, completion).to_string())
}

pub(super) fn stream(api: Ollama, completion: &Completion<'_>) -> Response<Vec<Written>> {
    let text = fragments(completion.text.as_deref().unwrap_or_default())
        .map(|text| (line(api, completion, text, &[]), 1));
    let calls = completion.calls.chunks(1).map(|call| {
        (
            line(api, completion, "", call),
            estimate_tokens(&call[0].arguments),
        )
    });
    let lines = text
        .chain(calls)
        .chain([(done(line(api, completion, "", &[]), completion), 0)]);
    stream_of(
        "application/x-ndjson",
        lines
            .map(|(line, tokens)| Written {
                bytes: format!("{line}\n").into_bytes(),
                tokens,
            })
            .collect(),
    )
}

pub(super) fn error(error: &ApiError<'_>) -> Response<Bytes> {
    let message: &str = match error.kind {
        ErrorKind::Unavailable => "service unavailable",
        ErrorKind::RateLimit => "too many requests",
        ErrorKind::Quota => "you have reached your usage limit, please wait or upgrade to continue",
        ErrorKind::Overloaded => {
            "server busy, please try again.  maximum pending requests exceeded"
        }
        ErrorKind::ServerError => "an error was encountered while running the model",
        ErrorKind::BadGateway => "bad gateway",
        ErrorKind::GatewayTimeout => "timed out waiting for the model to load",
        ErrorKind::Auth => "unauthorized",
        ErrorKind::Forbidden => "forbidden",
        ErrorKind::NotFound => &format!("model '{}' not found", error.model.unwrap_or("unknown")),
        ErrorKind::Conflict => "conflict",
        ErrorKind::ContextOverflow => "prompt too long; exceeded max context length by 1024 tokens",
        ErrorKind::ContentFilter => "the request was blocked by a content policy",
        ErrorKind::BadRequest => "invalid request",
    };
    response(
        error.status.unwrap_or(error.kind.usual_status()),
        JSON,
        json!({"error": error.message.unwrap_or(message)}).to_string(),
    )
}

fn line(api: Ollama, completion: &Completion<'_>, text: &str, calls: &[ToolCall<'_>]) -> Value {
    let mut line = json!({"model": completion.model, "created_at": CREATED_AT});
    match api {
        Ollama::Generate => line["response"] = text.into(),
        Ollama::Chat => line["message"] = json!({"role": "assistant", "content": text}),
    }
    if api == Ollama::Chat && !calls.is_empty() {
        line["message"]["tool_calls"] = calls
            .iter()
            .map(|call| {
                json!({
                    "function": {"name": call.name, "arguments": call.arguments_as_object()},
                })
            })
            .collect();
    }
    line["done"] = false.into();
    line
}

fn done(mut line: Value, completion: &Completion<'_>) -> Value {
    line["done"] = true.into();
    line["done_reason"] = completion.ending("length", "stop", "stop").into();
    line["prompt_eval_count"] = completion.input_tokens.into();
    line["eval_count"] = completion.output_tokens.into();
    line
}
