//! OpenAI's APIs, on its own servers, on Azure, and on the many servers that copy them.

mod azure;
mod chat;
mod embeddings;
mod errors;
mod responses;

use http::{HeaderMap, HeaderValue};

use super::view::Role;

pub(super) use azure::Azure;
pub(super) use chat::Chat;
pub(super) use embeddings::{Embeddings, inputs_of};
pub(super) use errors::go_duration;
pub(super) use responses::Responses;

/// The headers that the API puts on every reply.
fn identify(headers: &mut HeaderMap, serial: u128) {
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

pub(super) fn role(name: &str) -> Option<Role> {
    match name {
        "system" | "developer" => Some(Role::System),
        "user" => Some(Role::User),
        "assistant" => Some(Role::Assistant),
        "tool" | "function" => Some(Role::Tool),
        _ => None,
    }
}
