//! The one definition of "the same request" and of "the same caller".
//!
//! Two requests are the same if they have the same target and the same canonical body. That leaves
//! out what a client may change when it sends a request again: the credentials in its head, its
//! idempotency key, its multipart boundary, and its JSON-RPC id. Retries, `draw: content`, the
//! mock, cassettes and `stale_read` all go by this.

mod body;
mod caller;
mod hash;
mod json;
mod key;
mod rewind;
mod segments;
mod sink;
mod target;

#[cfg(test)]
mod tests;

pub(crate) use body::{BodyForm, Canonicalizer, canonical_body};
pub(crate) use caller::{Caller, api_key, api_key_hash};
pub(crate) use hash::BodyHash;
pub(crate) use key::IdempotencyKey;
pub(crate) use sink::Sink;
pub(crate) use target::{
    Identity, Target, canonical_query, key_in_head, public_query, without_idempotency_key,
};
