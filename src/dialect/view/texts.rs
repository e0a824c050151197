//! The texts in a turn's or a result's content.

use crate::json::{Kind, Node};

/// Content is a string, or a list of parts of which some have `text`.
pub(in crate::dialect) fn texts_in(content: Option<Node<'_>>) -> Vec<Node<'_>> {
    let parts = content
        .map(Node::items)
        .unwrap_or_default()
        .into_iter()
        .filter_map(|part| part.get("text"));
    content
        .into_iter()
        .chain(parts)
        .filter(|node| node.kind() == Kind::String)
        .collect()
}

pub(super) fn joined(texts: &[Node<'_>]) -> String {
    texts
        .iter()
        .map(|node| node.as_text())
        .collect::<Vec<_>>()
        .join("\n")
}
