//! Who serves Claude. The bodies are the same, but paths, errors and the framing of streams differ.

use bytes::Bytes;
use http::{Response, Uri};
use serde_json::json;

use super::write;
use crate::dialect::bedrock;
use crate::dialect::error::{ApiError, ErrorKind, JSON, response};
use crate::dialect::shape::{Operation, Shape};
use crate::json::JsonScanner;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::dialect) enum Anthropic {
    Direct,
    Vertex,
    Bedrock,
}

impl Anthropic {
    /// Many REST APIs have a `/messages`, so the body has to name a model too. A cloud has the model
    /// in the path, and a version in the body.
    pub(super) fn shape_at_host(self, target: &Uri, body: &JsonScanner) -> Option<Shape> {
        let mark = match self {
            Self::Direct => "model",
            Self::Vertex | Self::Bedrock => "anthropic_version",
        };
        if !body.has_list("messages") || body.get(mark).is_none() {
            return None;
        }
        let shape = Shape::of(Operation::Chat, body);
        Some(match self {
            Self::Direct => shape,
            Self::Vertex => {
                let last = target.path().rsplit('/').next().unwrap_or_default();
                let model = last
                    .rsplit_once(':')
                    .map(|(model, _)| model.replace("%40", "@"));
                Shape { model, ..shape }
            }
            Self::Bedrock => bedrock::path::chat_shape(target),
        })
    }

    pub(super) fn error_at_host(self, error: &ApiError<'_>) -> Response<Bytes> {
        match self {
            Self::Direct => write::error(error),
            Self::Vertex => from_google(error).unwrap_or_else(|| write::error(error)),
            Self::Bedrock => bedrock::errors::write(error),
        }
    }
}

/// Google refuses these itself, in its own envelope. Other errors come from the model, in Anthropic's.
fn from_google(error: &ApiError<'_>) -> Option<Response<Bytes>> {
    let (status, name, message) = match error.kind {
        ErrorKind::RateLimit => (
            429,
            "RESOURCE_EXHAUSTED",
            "Resource exhausted. Please try again later.",
        ),
        ErrorKind::Quota => (
            429,
            "RESOURCE_EXHAUSTED",
            "Quota exceeded for aiplatform.googleapis.com/online_prediction_requests_per_base_model. \
             Please submit a quota increase request.",
        ),
        ErrorKind::Auth => (
            401,
            "UNAUTHENTICATED",
            "Request had invalid authentication credentials.",
        ),
        ErrorKind::Forbidden => (
            403,
            "PERMISSION_DENIED",
            "Permission 'aiplatform.endpoints.predict' denied on the resource.",
        ),
        ErrorKind::NotFound => (
            404,
            "NOT_FOUND",
            "The publisher model was not found or your project does not have access to it.",
        ),
        ErrorKind::Unavailable => (503, "UNAVAILABLE", "The service is currently unavailable."),
        _ => return None,
    };
    let status = error.status_or(status);
    let inner = json!({"code": status.as_u16(), "message": error.message.unwrap_or(message), "status": name});
    Some(response(status, JSON, json!({"error": inner}).to_string()))
}
