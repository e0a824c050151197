//! The key under which a cassette keeps a request: the request's identity, as text that an error
//! can quote.

use serde_json::Value;

use super::format::{Asked, Chunk};
use crate::traffic::{BodyForm, canonical_body, public_query, without_idempotency_key};
use crate::units::plain_number;

/// A cassette may be played to another client than it was recorded with, so JSON counts by its
/// value here.
pub(super) fn key_of(request: &Asked) -> String {
    let (path, query) = request
        .target
        .split_once('?')
        .unwrap_or((&request.target, ""));
    key(request, path, &without_idempotency_key(query))
}

/// The key without any short credential, such as a placeholder for the key that the request was
/// recorded with.
pub(super) fn key_without_placeholders(request: &Asked) -> String {
    let (path, query) = request
        .target
        .split_once('?')
        .unwrap_or((&request.target, ""));
    key(request, path, &public_query(query))
}

fn key(request: &Asked, path: &str, query: &str) -> String {
    let body = request.body.bytes().unwrap_or_default();
    let canonical = canonical_body(BodyForm::guess(&body), &body);
    let body = match serde_json::from_slice::<Value>(&canonical) {
        Ok(mut value) => {
            value.sort_all_objects();
            drop_empty_fractions(&mut value);
            value.to_string()
        }
        Err(_) => {
            let (Chunk::Text(text) | Chunk::Binary { base64: text }) = Chunk::of(canonical);
            text
        }
    };
    let separator = if query.is_empty() { "" } else { "?" };
    format!("{} {path}{separator}{query} {body}", request.method)
}

/// Python writes `1.0` where JavaScript writes `1`.
fn drop_empty_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => {
            for item in items {
                drop_empty_fractions(item);
            }
        }
        Value::Object(members) => {
            for member in members.values_mut() {
                drop_empty_fractions(member);
            }
        }
        Value::Number(number) if number.is_f64() => {
            *value = plain_number(number.as_f64().unwrap_or_default());
        }
        _ => {}
    }
}
