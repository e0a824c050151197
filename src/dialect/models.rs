//! Each provider's list of models.

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Response, StatusCode};
use serde_json::{Value, json};

use super::error::{JSON, response};
use super::view::{CREATED, CREATED_AT};

/// `None` unless that is what the request asks for. Providers share the path, so headers tell them apart.
pub(crate) fn model_list(request: &Parts, models: &[&str]) -> Option<Response<Bytes>> {
    let (path, has) = (request.uri.path().trim_end_matches('/'), |header| {
        request.headers.contains_key(header)
    });
    let list = |entry: fn(&str) -> Value| models.iter().map(|id| entry(id)).collect::<Value>();
    let body = match path {
        _ if request.method != Method::GET => return None,
        _ if path.ends_with("/api/tags") => {
            json!({"models": list(|id| json!({"name": id, "model": id, "modified_at": CREATED_AT, "size": 0}))})
        }
        _ if !path.ends_with("/models") => return None,
        _ if has("anthropic-version") => {
            let data = list(
                |id| json!({"type": "model", "id": id, "display_name": id, "created_at": CREATED_AT}),
            );
            json!({"data": data, "has_more": false, "first_id": models.first(), "last_id": models.last()})
        }
        _ if has("x-goog-api-key") => {
            json!({"models": list(|id| json!({"name": format!("models/{id}"), "supportedGenerationMethods": ["generateContent"]}))})
        }
        _ => {
            json!({"object": "list", "data": list(|id| json!({"id": id, "object": "model", "created": CREATED, "owned_by": "system"}))})
        }
    };
    Some(response(StatusCode::OK, JSON, body.to_string()))
}
