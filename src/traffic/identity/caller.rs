//! Who sent a request.

use http::HeaderValue;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use super::key::is_key_name;
use crate::dialect::mcp::SESSION;
use crate::traffic::secrets::{in_data, is_secret_name};
use crate::traffic::sigv4::without_signature;

const API_KEY_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

/// A hash of an agent's name and of all the credentials in a request's head, cookies, sessions and
/// headers that name a user included.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Caller(u128);

impl Caller {
    pub(crate) fn of(agent: Option<&str>, head: &Parts) -> Self {
        // A sum does not depend on the order of the headers.
        let mut sum = xxh3_128_with_seed(agent.unwrap_or_default().as_bytes(), 1);
        for credential in credentials_in_query(head) {
            sum = sum.wrapping_add(xxh3_128(credential));
        }
        for (name, value) in &head.headers {
            let name = name.as_str();
            if !is_routine(name) && (names_caller(name) || names_user(name)) {
                sum = sum.wrapping_add(xxh3_128(without_signature(value.as_bytes())));
            }
        }
        Self(sum)
    }

    /// Adds the credentials in a body. An identity has those too, but not the ones in MCP's `_meta`.
    pub(crate) fn with_body(self, body: &[u8]) -> Self {
        let hashes = in_data(body)
            .into_iter()
            .map(|range| xxh3_128(&body[range]));
        Self(hashes.fold(self.0, u128::wrapping_add))
    }
}

/// A hash of the one credential that a provider would bill: the API key if there is one, and
/// otherwise any other.
///
/// Replicas name their shared counters by it, so the formula must not change.
pub(crate) fn api_key_hash(head: &Parts) -> u128 {
    xxh3_128(first_credential(head).unwrap_or_default())
}

/// The credential that [`api_key_hash`] stands for, with its scheme or its parameter's name. An MCP
/// session's id tells callers apart, but proves nothing, so no server answers it with a 401.
pub(crate) fn api_key(head: &Parts) -> Option<&[u8]> {
    let session = head.headers.get(SESSION).map(HeaderValue::as_bytes);
    first_credential(head).filter(|credential| Some(*credential) != session)
}

fn first_credential(head: &Parts) -> Option<&[u8]> {
    let in_header = API_KEY_HEADERS
        .iter()
        .find_map(|name| head.headers.get(*name));
    in_header
        .map(|value| without_signature(value.as_bytes()))
        .or_else(|| credentials(head).next())
}

/// The credentials in the query, and then those in the headers.
fn credentials(head: &Parts) -> impl Iterator<Item = &[u8]> {
    let in_headers = head
        .headers
        .iter()
        .filter(|(name, _)| !is_routine(name.as_str()) && names_caller(name.as_str()));
    credentials_in_query(head).chain(in_headers.map(|(_, value)| value.as_bytes()))
}

/// Each credential comes with its name.
fn credentials_in_query(head: &Parts) -> impl Iterator<Item = &[u8]> {
    let query = head.uri.query().into_iter();
    query
        .flat_map(|query| query.split('&'))
        .filter(|pair| names_caller(pair.split('=').next().unwrap_or_default()))
        .map(str::as_bytes)
}

/// A signature is a secret too, but it is new in each request, as an idempotency key may be.
fn names_caller(name: &str) -> bool {
    if API_KEY_HEADERS.contains(&name) {
        return true;
    }
    is_secret_name(name)
        && !name.to_ascii_lowercase().contains("signature")
        && !is_key_name(name.as_bytes())
}

/// Behind a gateway, a header such as `X-User-Id` says who is calling, and no credential does.
fn names_user(header: &str) -> bool {
    const WORDS: [&str; 7] = [
        "user",
        "username",
        "userid",
        "tenant",
        "account",
        "organization",
        "email",
    ];
    // The word must be what the header is about, which in `X-User-Request-Id` it is not.
    header
        .rsplit(['-', '_'])
        .find(|word| !matches!(*word, "id" | "uuid" | "name"))
        .is_some_and(|word| WORDS.contains(&word))
}

/// Spares the headers that every request has a closer look.
pub(super) fn is_routine(header: &str) -> bool {
    matches!(
        header,
        "host"
            | "accept"
            | "accept-encoding"
            | "connection"
            | "content-length"
            | "content-type"
            | "user-agent"
            // This is a nonce, and no credential.
            | "sec-websocket-key"
    ) || header.starts_with("x-stainless-")
}
