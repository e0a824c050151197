//! Idempotency keys.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// A hash of an idempotency key, or of all of them if a request has several.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct IdempotencyKey(u64);

impl IdempotencyKey {
    pub(crate) fn of(value: &[u8]) -> Self {
        Self(xxh3_64(value))
    }

    /// Adds this key to those that have been found in the same request.
    pub(super) fn add_to(self, found: &mut Option<Self>) {
        *found = Some(Self(
            found.map_or(self.0, |earlier| earlier.0.wrapping_add(self.0)),
        ));
    }
}

/// `x-request-id` is not one: it is for tracing, and no server promises to act on it once.
pub(super) fn is_key_name(name: &[u8]) -> bool {
    const OTHERS: [&str; 4] = [
        "clienttoken",
        "clientrequesttoken",
        "paypalrequestid",
        "repeatabilityrequestid",
    ];
    // Every name in every body is tried, and few are as long as the shortest of these, `dedupid`,
    // and have the rarer letters of one of them.
    if name.len() < 7 {
        return false;
    }
    // Both cases of a letter have the same five low bits.
    let bit = |letter: u8| 1_u32 << (letter & 31);
    let present = name.iter().fold(0, |bits, byte| bits | bit(*byte));
    let has = |letter: u8| present & bit(letter) != 0;
    let may_be_key = (has(b'k') && has(b'l')) || (has(b'd') && has(b'p'));
    if !may_be_key {
        return false;
    }
    let letters: String = name
        .iter()
        .filter(|byte| byte.is_ascii_alphabetic())
        .map(|byte| char::from(byte.to_ascii_lowercase()))
        .collect();
    let is_dedup_key =
        letters.contains("dedup") && (letters.ends_with("id") || letters.ends_with("key"));
    letters.contains("idempoten") || is_dedup_key || OTHERS.contains(&letters.as_str())
}
