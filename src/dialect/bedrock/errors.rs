//! Bedrock's errors. An SDK takes the exception's name from a header, and not from the body.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Response};
use serde_json::json;

use crate::codec::aws_events;
use crate::dialect::error::{ApiError, ErrorKind, JSON, response, uuid_of};
use crate::json::JsonScanner;

/// It retries on a schedule of its own.
pub(in crate::dialect) const SDK: &str = "botocore";

/// An error's status, its exception's name without the word "Exception", and its message.
type Wording = (u16, &'static str, &'static str);

pub(in crate::dialect) fn write(error: &ApiError<'_>) -> Response<Bytes> {
    write_as(wording(error.kind), error)
}

/// Converse has no exception for a spent quota, and reports one as throttling.
pub(super) fn write_for_converse(error: &ApiError<'_>) -> Response<Bytes> {
    if error.kind != ErrorKind::Quota {
        return write(error);
    }
    let message = "Too many tokens per day, please wait before trying again.";
    write_as((429, "Throttling", message), error)
}

fn write_as((status, name, message): Wording, error: &ApiError<'_>) -> Response<Bytes> {
    let status = error.status_or(status);
    let name = match status.as_u16() {
        424 => "ModelError",
        _ => name,
    };
    let body = json!({"message": error.message.unwrap_or(message)});
    let mut reply = response(status, JSON, body.to_string());
    if let Ok(name) = HeaderValue::try_from(format!("{name}Exception")) {
        reply.headers_mut().insert("x-amzn-errortype", name);
    }
    identify(reply.headers_mut(), error.serial);
    reply
}

/// A stream has only a few exceptions, and their names start in lower case.
pub(in crate::dialect) fn event(error: &ApiError<'_>) -> Vec<u8> {
    let name = match error.kind {
        ErrorKind::RateLimit | ErrorKind::Quota => "throttlingException",
        ErrorKind::Unavailable | ErrorKind::Overloaded => "serviceUnavailableException",
        ErrorKind::ServerError | ErrorKind::BadGateway => "internalServerException",
        ErrorKind::GatewayTimeout => "modelStreamErrorException",
        _ => "validationException",
    };
    aws_events::exception(name, write(error).body())
}

/// Of all of a stream's payloads, only an exception's has a text under `message`.
pub(in crate::dialect) fn is_exception(payload: &JsonScanner) -> bool {
    let message = payload.get("message");
    message.is_some_and(|message| message.starts_with(b"\""))
}

pub(in crate::dialect) fn identify(headers: &mut HeaderMap, serial: u128) {
    if let Ok(id) = HeaderValue::try_from(uuid_of(serial)) {
        headers.insert("x-amzn-requestid", id);
    }
}

/// Strands and LiteLLM recognise a context overflow by "Input is too long".
fn wording(kind: ErrorKind) -> Wording {
    match kind {
        ErrorKind::Unavailable | ErrorKind::Overloaded => (
            503,
            "ServiceUnavailable",
            "Bedrock is unable to process your request.",
        ),
        ErrorKind::RateLimit => (
            429,
            "Throttling",
            "Too many requests, please wait before trying again.",
        ),
        ErrorKind::Quota => (
            400,
            "ServiceQuotaExceeded",
            "Your request exceeds the service quota for your account.",
        ),
        ErrorKind::ServerError => (
            500,
            "InternalServer",
            "The system encountered an unexpected error during processing. Try your request again.",
        ),
        ErrorKind::BadGateway => (502, "InternalServer", "Bad gateway."),
        ErrorKind::GatewayTimeout => (
            408,
            "ModelTimeout",
            "Model has timed out in processing the request. Try your request again.",
        ),
        ErrorKind::Auth => (
            403,
            "AccessDenied",
            "Authentication failed: Please make sure your API Key is valid.",
        ),
        ErrorKind::Forbidden => (
            403,
            "AccessDenied",
            "You don't have access to the model with the specified model ID.",
        ),
        ErrorKind::NotFound => (
            404,
            "ResourceNotFound",
            "Could not resolve the foundation model from the provided model identifier.",
        ),
        ErrorKind::Conflict => (
            409,
            "Conflict",
            "The resource was modified by another request.",
        ),
        ErrorKind::ContextOverflow => (400, "Validation", "Input is too long for requested model."),
        ErrorKind::ContentFilter => (
            400,
            "Validation",
            "Output blocked by content filtering policy",
        ),
        ErrorKind::BadRequest => (400, "Validation", "The request is invalid."),
    }
}
