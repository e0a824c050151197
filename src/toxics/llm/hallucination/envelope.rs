//! Tells the content of a body with no dialect from the envelope around it, by the names of members.
//!
//! A changed id, counter or stop reason tells no lie that an agent could pass on, and may only break
//! its client.

use crate::dialect::{Operation, Shape};
use crate::json::{Kind, Node};

/// A member whose name ends in one of these words is part of the envelope, with all that it holds.
const ENVELOPE_WORDS: [&str; 36] = [
    "cursor",
    "done",
    "elapsed",
    "etag",
    "fingerprint",
    "finished",
    "guid",
    "hash",
    "id",
    "ids",
    "idx",
    "index",
    "latency",
    "logprob",
    "logprobs",
    "meta",
    "metrics",
    "ms",
    "nonce",
    "object",
    "offset",
    "page",
    "pagination",
    "reason",
    "role",
    "seed",
    "seq",
    "sha",
    "signature",
    "timestamp",
    "token",
    "tokens",
    "trace",
    "type",
    "usage",
    "uuid",
];

/// In a model's reply, only members with these names have what the model said.
const ANSWER_KEYS: [&str; 11] = [
    "answer",
    "arguments",
    "completion",
    "content",
    "generated_text",
    "generation",
    "input",
    "outputText",
    "parameters",
    "text",
    "value",
];

/// In a model's reply, these hold a copy of the request, or what the provider ran or signed.
const NOT_ANSWER_WORDS: [&str; 7] = [
    "citations",
    "history",
    "prompt",
    "reasoning",
    "texts",
    "thinking",
    "thought",
];

/// The signs of a model's reply stand near its top, so a large document is not read to its end.
const MAX_DEPTH: usize = 4;
const MAX_ITEMS: usize = 4;

/// What has been learned of one reply. A stream's later events go by its earlier ones too.
#[derive(Clone, Copy)]
pub(super) struct Envelope {
    is_from_model: bool,
    /// The vectors of a reply that is known to be embeddings are its content.
    has_vectors: bool,
}

/// Where a value stands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    /// Neither it nor anything in it may change.
    Envelope,
    /// It may not change, but may hold a model's answer.
    AroundAnswer,
    Content,
}

impl Envelope {
    pub(super) fn of(shape: Option<&Shape>) -> Self {
        Self {
            is_from_model: false,
            has_vectors: shape.is_some_and(|shape| shape.operation == Operation::Embeddings),
        }
    }

    /// A tool's result may count tokens too, so a whole body must also have an answer or vectors.
    /// In a stream, those may be yet to come.
    pub(super) fn learn(&mut self, root: Node<'_>, is_whole: bool) {
        let is_reply = || shows_model(root, 0) && (!is_whole || has_answer(root, 0));
        self.is_from_model = self.is_from_model || (!self.has_vectors && is_reply());
    }

    pub(super) fn place_of_root(self) -> Place {
        if self.is_from_model {
            Place::AroundAnswer
        } else {
            Place::Content
        }
    }

    /// The place of a member of an object that stands at `parent`.
    pub(super) fn place_of(self, key: &str, parent: Place) -> Place {
        let is_not_answer = || NOT_ANSWER_WORDS.iter().any(|word| has_word(key, word));
        if is_of_envelope(key) || (self.is_from_model && is_not_answer()) {
            Place::Envelope
        } else if ANSWER_KEYS.contains(&key) {
            Place::Content
        } else {
            parent
        }
    }
}

fn is_of_envelope(key: &str) -> bool {
    ENVELOPE_WORDS.iter().any(|word| ends_in_word(key, word))
        || matches!(
            key,
            "created" | "jsonrpc" | "model" | "protocolVersion" | "took"
        )
        || matches!(
            key,
            "load_duration" | "prompt_eval_count" | "total_duration"
        )
        || counts_tokens(key)
}

fn counts_tokens(key: &str) -> bool {
    ends_in_word(key, "count") && has_word(key, "token")
}

/// Whether a document has a member that only a model's reply would have.
fn shows_model(node: Node<'_>, depth: usize) -> bool {
    if depth > MAX_DEPTH {
        return false;
    }
    let in_member = node.iter_members().any(|member| {
        let key = member.key.as_text();
        let says_why_it_ended = ["stop", "finish", "completion"]
            .iter()
            .any(|word| key.starts_with(word) && ends_in_word(&key, "reason"));
        let is_count = member.value.kind() == Kind::Number
            && (counts_tokens(&key)
                || (ends_in_word(&key, "tokens") && key.len() > "tokens".len()));
        says_why_it_ended
            || is_count
            || (depth == 0 && matches!(&*key, "embedding" | "embeddings"))
            || (key == "role" && member.value.raw() == "\"assistant\"")
            || shows_model(member.value, depth + 1)
    });
    in_member
        || node
            .iter_items()
            .take(MAX_ITEMS)
            .any(|item| shows_model(item, depth + 1))
}

fn has_answer(node: Node<'_>, depth: usize) -> bool {
    let in_member = || {
        node.iter_members().any(|member| {
            let key = member.key.as_text();
            ANSWER_KEYS.contains(&&*key)
                || key.starts_with("embedding")
                || has_answer(member.value, depth + 1)
        })
    };
    let mut items = node.iter_items().take(MAX_ITEMS);
    depth <= MAX_DEPTH && (in_member() || items.any(|item| has_answer(item, depth + 1)))
}

/// `word` is in lower case. It is the last word of `request_id`, `requestId` and `requestID`, but not
/// of `paid`.
fn ends_in_word(key: &str, word: &str) -> bool {
    let key = key.as_bytes();
    let Some(start) = key.len().checked_sub(word.len()) else {
        return false;
    };
    let starts_word = |before: u8| {
        !before.is_ascii_alphabetic()
            || (before.is_ascii_lowercase() && key[start].is_ascii_uppercase())
    };
    key[start..].eq_ignore_ascii_case(word.as_bytes())
        && (start == 0 || starts_word(key[start - 1]))
}

fn has_word(key: &str, word: &str) -> bool {
    let mut parts = key.as_bytes().windows(word.len());
    parts.any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_last_word() {
        let of_envelope = "id ID _id request_id requestId requestID latencyMs finish_reason \
                           inputTextTokenCount prompt_token_count total_tokens event-type";
        for key in of_envelope.split_whitespace() {
            assert!(is_of_envelope(key), "{key}");
        }
        for key in "paid PAID valid items rooms price stock_count prototype é".split_whitespace() {
            assert!(!is_of_envelope(key), "{key}");
        }
    }
}
