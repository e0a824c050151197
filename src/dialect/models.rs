//! Each provider's list of models.

use bytes::Bytes;
use http::request::Parts;
use http::{Method, Response, StatusCode};
use serde_json::{Value, json};

use super::error::{JSON, response};
use super::view::{CREATED, CREATED_AT};

/// `None` unless that is what the request asks for. Providers share the path, so headers tell them
/// apart.
pub(crate) fn model_list(request: &Parts, models: &[&str]) -> Option<Response<Bytes>> {
    let path = request.uri.path().trim_end_matches('/');
    let has = |header| request.headers.contains_key(header);
    let list = |entry: fn(&str) -> Value| models.iter().map(|id| entry(id)).collect::<Value>();
    let body = match path {
        _ if request.method != Method::GET => return None,
        _ if path.ends_with("/api/tags") => {
            let models =
                list(|id| json!({"name": id, "model": id, "modified_at": CREATED_AT, "size": 0}));
            json!({"models": models})
        }
        _ if !path.ends_with("/models") => return None,
        _ if has("anthropic-version") => {
            let data = list(|id| {
                json!({
                    "type": "model",
                    "id": id,
                    "display_name": id,
                    "created_at": CREATED_AT,
                })
            });
            json!({
                "data": data,
                "has_more": false,
                "first_id": models.first(),
                "last_id": models.last(),
            })
        }
        _ if has("x-goog-api-key") => {
            let models = list(|id| {
                json!({
                    "name": format!("models/{id}"),
                    "supportedGenerationMethods": ["generateContent"],
                })
            });
            json!({"models": models})
        }
        _ => {
            let data = list(
                |id| json!({"id": id, "object": "model", "created": CREATED, "owned_by": "system"}),
            );
            json!({"object": "list", "data": data})
        }
    };
    Some(response(StatusCode::OK, JSON, body.to_string()))
}
