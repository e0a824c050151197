//! OpenAI's errors.
//!
//! Frameworks classify errors by phrases in the message. Only the rate limit's may say "rate
//! limit", and the context overflow's opening words are the ones that both LiteLLM and LangChain
//! look for.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Response};
use serde_json::json;

use super::common::identify;
use crate::dialect::error::{ApiError, ErrorKind, JSON, go_duration, response};

const INVALID: &str = "invalid_request_error";

pub(super) fn write(error: &ApiError<'_>) -> Response<Bytes> {
    let model = error.model.unwrap_or("this model");
    let wait = go_duration(error.retry_after.unwrap_or(Duration::from_millis(120)));
    let (r#type, code, message): (_, _, &str) = match error.kind {
        ErrorKind::Unavailable => (
            "server_error",
            None,
            "The service is temporarily unavailable. Please try again later.",
        ),
        ErrorKind::RateLimit => (
            "requests",
            Some("rate_limit_exceeded"),
            &format!(
                "Rate limit reached for {model} on requests per min (RPM): Limit 500, Used 500, \
                 Requested 1. Please try again in {wait}."
            ),
        ),
        ErrorKind::Quota => (
            "insufficient_quota",
            Some("insufficient_quota"),
            "You exceeded your current quota, please check your plan and billing details.",
        ),
        ErrorKind::Overloaded => (
            "service_unavailable_error",
            Some("server_is_overloaded"),
            "Our servers are currently overloaded. Please try again later.",
        ),
        ErrorKind::ServerError => (
            "server_error",
            None,
            "The server had an error while processing your request.",
        ),
        ErrorKind::BadGateway => ("server_error", None, "Bad gateway."),
        ErrorKind::GatewayTimeout => ("server_error", None, "Gateway timeout."),
        ErrorKind::Auth => (
            INVALID,
            Some("invalid_api_key"),
            "Incorrect API key provided: sk-****.",
        ),
        ErrorKind::Forbidden => (
            "request_forbidden",
            Some("unsupported_country_region_territory"),
            "Country, region, or territory not supported",
        ),
        ErrorKind::NotFound => (
            INVALID,
            Some("model_not_found"),
            &format!("The model `{model}` does not exist or you do not have access to it."),
        ),
        ErrorKind::Conflict => (
            INVALID,
            Some("conflict"),
            "Another request is modifying this resource. Please retry.",
        ),
        ErrorKind::ContextOverflow => (
            INVALID,
            Some("context_length_exceeded"),
            "Input tokens exceed the configured limit of 128000 tokens. Please reduce the length \
             of the messages.",
        ),
        ErrorKind::ContentFilter => (
            INVALID,
            Some("invalid_prompt"),
            "Invalid prompt: your prompt was flagged as potentially violating our usage policy.",
        ),
        ErrorKind::BadRequest => (INVALID, None, "The request is invalid."),
    };
    let param = (error.kind == ErrorKind::ContextOverflow).then_some("messages");
    let body = json!({
        "error": {
            "message": error.message.unwrap_or(message),
            "type": r#type,
            "param": param,
            "code": code,
        },
    });
    let mut response = response(
        error.status.unwrap_or(error.kind.usual_status()),
        JSON,
        body.to_string(),
    );
    let headers = response.headers_mut();
    identify(headers, error.serial);
    if let (ErrorKind::RateLimit, Ok(reset)) = (error.kind, HeaderValue::try_from(wait)) {
        headers.insert("x-ratelimit-limit-requests", HeaderValue::from(500));
        headers.insert("x-ratelimit-remaining-requests", HeaderValue::from(0));
        headers.insert("x-ratelimit-reset-requests", reset);
    }
    response
}
