//! Changes to a JSON document that leave all other bytes as they came.

use std::borrow::Cow;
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
        self.replace(node, Value::from(text).to_string());
    }

    /// Removes the items or members of `parent` for which `keep`, given the position and value, is false.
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
                // An entry leaves with the comma before it, or, at the front, with the one after it.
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

    pub(crate) fn apply(mut self) -> String {
        self.splices
            .sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        // Checking is far quicker than repairing, and a source that was parsed needs no repair.
        let text = |bytes| {
            str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
        };
        let added: usize = self
            .splices
            .iter()
            .map(|(range, new)| new.len().saturating_sub(range.len()))
            .sum();
        let mut edited = String::with_capacity(self.source.len() + added);
        let mut copied = 0;
        for (range, new) in &self.splices {
            if range.start >= copied {
                edited.push_str(&text(&self.source[copied..range.start]));
                edited.push_str(new);
                copied = range.end;
            }
        }
        edited.push_str(&text(&self.source[copied..]));
        edited
    }

    fn range(&self, node: Node<'a>) -> Range<usize> {
        let start = node.raw().as_ptr().addr() - self.source.as_ptr().addr();
        start..start + node.raw().len()
    }
}
