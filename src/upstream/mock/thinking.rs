//! The mock's thinking blocks. It signs each, and refuses one that comes back damaged, as Anthropic does.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use xxhash_rust::xxh3::xxh3_128;

use crate::dialect::view::{Prompt, Role, Thought};

const THOUGHT: &str = "Let me read the request again, and see what is known so far.";

pub(super) fn think() -> Thought<'static> {
    Thought {
        text: THOUGHT.into(),
        signature: signature_of(THOUGHT).into(),
    }
}

/// The provider's complaint about the first thinking block in the history that is damaged.
pub(super) fn complaint(prompt: &Prompt<'_>) -> Option<String> {
    let mut messages = prompt.turns.iter().filter(|turn| turn.role != Role::System);
    let index = messages.position(|turn| turn.thoughts.iter().any(is_damaged))?;
    Some(format!(
        "messages.{index}.content.0: Invalid `signature` in `thinking` block"
    ))
}

/// The mock cannot check a provider's signature, so a block that has nothing of its own only has to
/// have one in base64.
fn is_damaged(thought: &Thought<'_>) -> bool {
    let Thought { text, signature } = thought;
    let overlaps = |given: &str, own: &str| {
        !given.is_empty() && (own.starts_with(given) || given.starts_with(own))
    };
    if overlaps(text, THOUGHT) || overlaps(signature, &signature_of(THOUGHT)) {
        return *signature != signature_of(text);
    }
    signature.is_empty() || STANDARD.decode(&**signature).is_err()
}

fn signature_of(text: &str) -> String {
    STANDARD.encode(xxh3_128(text.as_bytes()).to_be_bytes())
}
