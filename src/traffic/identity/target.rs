//! Where a request goes, and the hashes that stand for a whole request.

use http::request::Parts;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_128_with_seed};

use super::body::{BodyForm, Canonicalizer};
use super::caller::is_routine;
use super::hash::BodyHash;
use super::key::{IdempotencyKey, is_key_name};
use super::segments::SegmentFilter;
use crate::traffic::secrets::is_secret_name;

/// A shorter value of a parameter such as `code` may be no credential at all, as in `?code=FR`.
const MIN_CREDENTIAL_LEN: usize = 12;

/// A hash that is the same for the same request. Replay files store its low bits, so the formula
/// must not change.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub(crate) struct Identity(pub(crate) u128);

/// The part of a request's identity that is in its head.
pub(crate) struct Target<'a> {
    /// Behind a reverse proxy, the proxy's name stands for the host. The address itself may be new
    /// in each run.
    host: &'a str,
    agent: &'a str,
    method: &'a str,
    path: &'a str,
    query: String,
}

impl<'a> Target<'a> {
    pub(crate) fn new(host: &'a str, agent: Option<&'a str>, head: &'a Parts) -> Self {
        Self {
            host,
            agent: agent.unwrap_or_default(),
            method: head.method.as_str(),
            path: head.uri.path(),
            query: canonical_query(head.uri.query().unwrap_or_default()),
        }
    }

    /// The identity of this target alone, which [`Identity::with_body`] completes.
    pub(crate) fn identity(&self) -> Identity {
        Identity(self.parts().iter().fold(0, |hash, part| {
            xxh3_128_with_seed(part.as_bytes(), hash as u64)
        }))
    }

    /// What `draw: content` and the mock derive their randomness from.
    ///
    /// It is a hash of the same bytes as the request's [`Identity`], but by the formula that saved
    /// seeds depend on.
    pub(crate) fn seed(&self, form: BodyForm, body: &[u8]) -> u128 {
        let mut hash = Xxh3Default::new();
        for part in self.parts() {
            hash.update(part.as_bytes());
            hash.update(b"\n");
        }
        Canonicalizer::whole(form, body, &mut hash);
        hash.digest128()
    }

    fn parts(&self) -> [&str; 5] {
        [self.host, self.agent, self.method, self.path, &self.query]
    }
}

impl Identity {
    /// `body` has been given the canonical body.
    pub(crate) fn with_body(self, body: &BodyHash) -> Self {
        Self(self.0 ^ body.value())
    }

    /// For a body that did not all come, of which only the declared length is known.
    pub(crate) fn with_length(self, length: Option<u64>) -> Self {
        let length = length.unwrap_or(u64::MAX).to_le_bytes();
        // The seed sets this apart from the hash of a body that has these eight bytes.
        Self(self.0 ^ xxh3_128_with_seed(&length, 1))
    }

    /// The bits that replay files store.
    pub(crate) fn short(self) -> u32 {
        self.0 as u32
    }
}

/// The query without its idempotency key and its credentials. A short value that may be a
/// credential becomes a hash.
pub(crate) fn canonical_query(query: &str) -> String {
    if query.is_empty() {
        return String::new();
    }

    let mut pairs = Vec::new();
    for pair in without_idempotency_key(query).split('&') {
        match pair
            .split_once('=')
            .filter(|(name, _)| is_secret_name(name))
        {
            None => pairs.push(pair.to_owned()),
            Some((_, value)) if value.len() >= MIN_CREDENTIAL_LEN => {}
            Some((name, value)) => {
                pairs.push(format!("{name}=~{:08x}", xxh3_64(value.as_bytes()) >> 32));
            }
        }
    }
    pairs.join("&")
}

pub(crate) fn without_idempotency_key(query: &str) -> String {
    let mut keyless = Vec::new();
    split_query(query, &mut keyless);
    String::from_utf8_lossy(&keyless).into_owned()
}

/// The query without anything that may be a credential.
pub(crate) fn public_query(query: &str) -> String {
    let is_public = |pair: &&str| !is_secret_name(pair.split('=').next().unwrap_or_default());
    query
        .split('&')
        .filter(is_public)
        .collect::<Vec<_>>()
        .join("&")
}

/// The idempotency key in a request's headers or query.
pub(crate) fn key_in_head(head: &Parts) -> Option<IdempotencyKey> {
    let header = head
        .headers
        .iter()
        .filter(|(name, _)| !is_routine(name.as_str()))
        .find(|(name, value)| is_key_name(name.as_ref()) && !value.is_empty());
    match header {
        Some((_, value)) => Some(IdempotencyKey::of(value.as_bytes())),
        None => split_query(head.uri.query()?, &mut Vec::new()),
    }
}

/// Gives the query's idempotency key, and writes the rest of it to `keyless`.
fn split_query(query: &str, keyless: &mut Vec<u8>) -> Option<IdempotencyKey> {
    let mut filter = SegmentFilter::for_form();
    filter.push(query.as_bytes(), keyless);
    filter.finish(keyless)
}
