//! Changes to a JSON document that leave all other bytes as they came.

use std::ops::Range;

use serde_json::Value;

use super::node::{Kind, Member, Node};

/// Changes to one document. Where two overlap, the outer one wins.
pub(crate) struct Edits<'a> {
    source: &'a [u8],
    splices: Vec<(Range<usize>, String)>,
}

impl<'a> Edits<'a> {
    /// `source` is the text that the edited nodes were parsed from.
    pub(crate) fn new(source: &'a [u8]) -> Self {
        Self {
            source,
            splices: Vec::new(),
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.splices.is_empty()
    }

    pub(crate) fn replace(&mut self, node: Node<'a>, json: impl Into<String>) {
        self.splices.push((self.range(node), json.into()));
    }

    pub(crate) fn set_text(&mut self, node: Node<'a>, text: &str) {
        // Most texts need no escape. A search that never stops early is done many bytes at a time.
        let needs_escape = |byte: u8| (byte < b' ') | (byte == b'"') | (byte == b'\\');
        let is_plain = !text
            .bytes()
            .fold(false, |found, byte| found | needs_escape(byte));
        let json = if is_plain {
            ["\"", text, "\""].concat()
        } else {
            Value::from(text).to_string()
        };
        self.replace(node, json);
    }

    /// Removes the items or members of `parent` for which `keep`, given the position and value, is
    /// false.
    pub(crate) fn retain(
        &mut self,
        parent: Node<'a>,
        mut keep: impl FnMut(usize, Node<'a>) -> bool,
    ) {
        let entries: Vec<(usize, Node<'a>)> = match parent.kind() {
            Kind::Object => parent
                .object()
                .0
                .iter()
                .map(|member| (self.range(member.key).start, member.value))
                .collect(),
            _ => parent
                .items()
                .into_iter()
                .map(|item| (self.range(item).start, item))
                .collect(),
        };
        let mut any_kept = false;
        for (index, &(start, value)) in entries.iter().enumerate() {
            let end = self.range(value).end;
            if keep(index, value) {
                any_kept = true;
            } else if any_kept {
                // An entry leaves with the comma before it, or, at the front, with the one after
                // it.
                self.splices
                    .push((self.range(entries[index - 1].1).end..end, String::new()));
            } else {
                self.splices.push((
                    start..entries.get(index + 1).map_or(end, |next| next.0),
                    String::new(),
                ));
            }
        }
    }

    /// Removes the members of an object that have one of these keys.
    pub(crate) fn remove(&mut self, object: Node<'a>, keys: &[&str]) {
        let members = object.object().0;
        let is_named = |member: &Member<'_>| {
            member
                .key
                .text()
                .is_some_and(|key| keys.contains(&key.as_ref()))
        };
        self.retain(object, |index, _| !members.get(index).is_some_and(is_named));
    }

    /// The edited document, or `None` if there is no edit.
    pub(crate) fn apply_if_any(self) -> Option<String> {
        (!self.is_empty()).then(|| self.apply())
    }

    pub(crate) fn apply(mut self) -> String {
        self.splices
            .sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        let growth = self
            .splices
            .iter()
            .map(|(range, new)| new.len().saturating_sub(range.len()))
            .sum();
        let mut splicer = Splicer::new(self.source, growth);
        for (range, new) in self.splices {
            splicer.splice(range, &new);
        }
        splicer.finish()
    }

    fn range(&self, node: Node<'a>) -> Range<usize> {
        range_in(self.source, node)
    }
}

/// Writes an edited document as the edits come, which must be in document order.
///
/// Unlike [`Edits`], it keeps no list of them, so a million edits cost no more memory than the
/// result.
pub(crate) struct Splicer<'a> {
    source: &'a [u8],
    /// How much of the source has been copied or replaced.
    consumed: usize,
    edited: String,
}

impl<'a> Splicer<'a> {
    /// `growth` is how much longer than `source` the result is expected to be.
    pub(crate) fn new(source: &'a [u8], growth: usize) -> Self {
        Self {
            source,
            consumed: 0,
            edited: String::with_capacity(source.len() + growth),
        }
    }

    pub(crate) fn replace(&mut self, node: Node<'a>, json: &str) {
        self.splice(range_in(self.source, node), json);
    }

    pub(crate) fn finish(mut self) -> String {
        self.copy_up_to(self.source.len());
        self.edited
    }

    /// An edit inside an earlier one is dropped.
    fn splice(&mut self, range: Range<usize>, new: &str) {
        if range.start >= self.consumed {
            self.copy_up_to(range.start);
            self.edited.push_str(new);
            self.consumed = range.end;
        }
    }

    fn copy_up_to(&mut self, end: usize) {
        let bytes = &self.source[self.consumed..end];
        // Checking is far quicker than repairing, and a source that was parsed needs no repair.
        match str::from_utf8(bytes) {
            Ok(text) => self.edited.push_str(text),
            Err(_) => self.edited.push_str(&String::from_utf8_lossy(bytes)),
        }
    }
}

/// Where a node lies in the text that it was parsed from.
fn range_in(source: &[u8], node: Node<'_>) -> Range<usize> {
    let start = node.raw().as_ptr().addr() - source.as_ptr().addr();
    start..start + node.raw().len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn bytes_outside_an_edit_are_kept() {
        let source =
            br#" {"b": 1.10, "big": 123456789012345678901234567890, "odd": "\ud83d", "a": "old"} "#;
        let root = Node::parse(source).unwrap();
        let mut edits = Edits::new(source);
        edits.set_text(root.get("a").unwrap(), "n\"ew");
        assert_eq!(
            edits.apply(),
            str::from_utf8(source).unwrap().replace("old", "n\\\"ew")
        );
        assert!(
            root.get("odd")
                .unwrap()
                .text()
                .unwrap()
                .starts_with('\u{fffd}')
        );
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn removing_any_entries_leaves_the_rest(
            keep in prop::collection::vec(any::<bool>(), 0..8),
            as_object: bool,
        ) {
            let build = |indexes: Vec<usize>| {
                if as_object {
                    indexes
                        .into_iter()
                        .map(|index| (index.to_string(), index))
                        .collect::<Value>()
                } else {
                    indexes.into_iter().collect()
                }
            };
            let source = format!("{:#}", build((0..keep.len()).collect()));
            let mut edits = Edits::new(source.as_bytes());
            edits.retain(Node::parse(source.as_bytes()).unwrap(), |index, _| {
                keep[index]
            });
            let expected = build((0..keep.len()).filter(|index| keep[*index]).collect());
            prop_assert_eq!(
                serde_json::from_str::<Value>(&edits.apply()).unwrap(),
                expected
            );
        }
    }
}
