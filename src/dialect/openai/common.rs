//! What OpenAI's APIs have in common.

use http::{HeaderMap, HeaderValue};

use crate::dialect::view::Role;

pub(crate) fn role(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "user" => Some(Role::User),
        "assistant" => Some(Role::Assistant),
        "tool" | "function" => Some(Role::Tool),
        _ => None,
    }
}

/// The headers that the API puts on every reply.
pub(super) fn identify(headers: &mut HeaderMap, serial: u128) {
    headers.insert("openai-version", HeaderValue::from_static("2020-10-01"));
    headers.insert(
        "openai-processing-ms",
        HeaderValue::from(5 + (serial % 40) as u64),
    );
    headers.extend(
        HeaderValue::try_from(format!("req_{serial:032x}"))
            .map(|id| (http::HeaderName::from_static("x-request-id"), id)),
    );
}
