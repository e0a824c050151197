//! The turns of a request, kept so that they can open a later request of the same conversation.

use xxhash_rust::xxh3::Xxh3Default;

use super::prompt::{Prompt, Turn};
use crate::json::{Edits, Node};

pub(crate) struct Opening {
    /// Whether the request had a system prompt outside its history.
    has_system: bool,
    /// The items of its history, with commas between.
    items: String,
}

impl Opening {
    pub(crate) fn size(&self) -> usize {
        self.items.len()
    }
}

impl<'a> Prompt<'a> {
    /// A hash of what the first `count` turns say. It leaves out how they are spelled, since clients
    /// move their cache marks from one request to the next.
    pub(crate) fn digest(&self, count: usize) -> u128 {
        let mut hash = Xxh3Default::new();
        for turn in self.turns.iter().take(count) {
            hash.update(&[0xff, turn.role as u8]);
            hash.update(turn.text().as_bytes());
            for call in &turn.calls {
                hash.update(call.id.as_bytes());
            }
            for result in &turn.results {
                hash.update(result.text().as_bytes());
            }
        }
        hash.digest128()
    }

    pub(crate) fn to_opening(&self) -> Opening {
        let items: Vec<_> = self.history.iter_items().map(without_cache_marks).collect();
        Opening {
            has_system: !self.history.contains(self.turns[0].node),
            items: items.join(","),
        }
    }

    /// Puts `opening` in the place of the first `count` turns.
    pub(crate) fn reopen(&self, edits: &mut Edits<'a>, count: usize, opening: &Opening) {
        let first = self.turns[0].node;
        if !opening.has_system && !self.history.contains(first) {
            edits.retain(self.root, |_, field| !field.contains(first));
        }
        let mut items = vec![opening.items.as_str()];
        items.extend(self.turns.iter().skip(count).map(|turn| turn.node.raw()));
        edits.replace(self.history, format!("[{}]", items.join(",")));
    }
}

impl Turn<'_> {
    /// A copy without what a provider refuses to see twice: its id, its cache marks, and Bedrock's
    /// documents, whose names must differ.
    pub(crate) fn repeatable(&self) -> String {
        let mut edits = without_blocks(self.node, &["cachePoint", "document"]);
        edits.remove(self.node, &["id"]);
        edits.apply()
    }
}

/// A provider takes only a few marks, and the later request brings its own.
fn without_cache_marks(turn: Node<'_>) -> String {
    without_blocks(turn, &["cachePoint"]).apply()
}

/// Takes out the blocks that have one of `keys`, and the cache marks of the others.
fn without_blocks<'a>(turn: Node<'a>, keys: &[&str]) -> Edits<'a> {
    let mut edits = Edits::new(turn.raw().as_bytes());
    if let Some(content) = turn.get("content") {
        let is_kept = |block: Node<'_>| keys.iter().all(|key| block.get(key).is_none());
        edits.retain(content, |_, block| is_kept(block));
        for block in content.iter_items().filter(|block| is_kept(*block)) {
            edits.remove(block, &["cache_control"]);
        }
    }
    edits
}
