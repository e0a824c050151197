//! Any other HTTP API, such as an agent's REST tools.

use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use serde_json::json;

use super::error::{ApiError, ErrorKind, JSON, response};
use super::shape::Shape;
use super::traits::Dialect;
use crate::json::{JsonScanner, Validity};

pub(super) struct Plain;

impl Dialect for Plain {
    fn shape(&self, _: &Uri, _: &JsonScanner) -> Option<Shape> {
        Some(Shape::default())
    }

    /// Only broken syntax is blamed: an empty body or an `error` key may be this API's normal
    /// answer.
    fn flaw(&self, body: &JsonScanner, labelled_json: bool) -> Option<&'static str> {
        (labelled_json && matches!(body.validity(), Validity::Cut | Validity::Broken))
            .then_some("the body is not valid JSON")
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        let (status, message) = plain_wording(error);
        response(
            status,
            JSON,
            json!({"error": {"message": message, "code": error.kind}}).to_string(),
        )
    }
}

/// The status and the message that an API with no habits of its own would give.
pub(super) fn plain_wording<'a>(error: &ApiError<'a>) -> (StatusCode, &'a str) {
    let message = match error.kind {
        ErrorKind::Unavailable => "The service is temporarily unavailable.",
        ErrorKind::RateLimit => "Too many requests. Slow down and try again.",
        ErrorKind::Quota => "The quota for this account has been used up.",
        ErrorKind::Overloaded => "The service is overloaded. Try again later.",
        ErrorKind::ServerError => "An internal error occurred.",
        ErrorKind::BadGateway => "The gateway received no valid response.",
        ErrorKind::GatewayTimeout => "The gateway gave up waiting for a response.",
        ErrorKind::Auth => "The credentials are missing or invalid.",
        ErrorKind::Forbidden => "These credentials do not allow this request.",
        ErrorKind::NotFound => "The resource was not found.",
        ErrorKind::Conflict => "The request conflicts with the current state of the resource.",
        ErrorKind::ContextOverflow => "The request is too large.",
        ErrorKind::ContentFilter => "The request was rejected by a content policy.",
        ErrorKind::BadRequest => "The request is invalid.",
    };
    let status = error.status.unwrap_or(match error.kind {
        ErrorKind::ContextOverflow => StatusCode::PAYLOAD_TOO_LARGE,
        kind => kind.usual_status(),
    });
    (status, error.message.unwrap_or(message))
}
