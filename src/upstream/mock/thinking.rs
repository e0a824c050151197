//! The mock's thinking blocks. It signs each, and refuses one that comes back damaged, as Anthropic does.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use xxhash_rust::xxh3::xxh3_128;

use crate::dialect::view::{Prompt, Role, Thought};

const THOUGHT: &str = "Let me read the request again, and see what is known so far.";
/// A provider's signature is longer than this, and the mock cannot check one.
const MAX_OWN_SIGNATURE_LEN: usize = 64;

pub(super) fn think() -> Thought<'static> {
    Thought {
        text: THOUGHT.into(),
        signature: signature_of(THOUGHT).into(),
    }
}

/// The provider's complaint about the first thinking block in the history that is damaged.
pub(super) fn complaint(prompt: &Prompt<'_>) -> Option<String> {
    let is_damaged = |thought: &Thought<'_>| {
        thought.signature.len() <= MAX_OWN_SIGNATURE_LEN
            && thought.signature != signature_of(&thought.text)
    };
    let mut messages = prompt.turns.iter().filter(|turn| turn.role != Role::System);
    let index = messages.position(|turn| turn.thoughts.iter().any(is_damaged))?;
    Some(format!(
        "messages.{index}.content.0: Invalid `signature` in `thinking` block"
    ))
}

fn signature_of(text: &str) -> String {
    STANDARD.encode(xxh3_128(text.as_bytes()).to_be_bytes())
}
