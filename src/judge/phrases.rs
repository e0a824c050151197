//! The words by which a system prompt or an answer is recognised in a later request.

use super::conduct::tokenize;
use super::content::Turn;
use super::text::unescaped;

/// A system prompt is known by this many of its words.
pub(super) const MAX_WORDS: usize = 256;
/// This many of the latest answers of a history are looked for, and as many of the run.
pub(super) const MAX_ANSWERS: usize = 64;
/// An answer is known by this many of its first words.
const START_WORDS: usize = 4;

pub(super) fn words_of<'a>(
    turns: impl IntoIterator<Item = &'a Turn>,
) -> impl Iterator<Item = String> {
    let turns = turns.into_iter();
    turns.flat_map(|turn| tokenize(&unescaped(&turn.text)))
}

/// Only the first line counts, since a line break may be escaped in any language's way.
pub(super) fn start_of(answer: &str) -> Option<String> {
    let mut lines = answer.lines().map(|line| tokenize(&unescaped(line)));
    let words = lines.find(|words| !words.is_empty())?;
    Some(spaced(words.into_iter().take(START_WORDS)))
}

/// Each word has a space on both sides, so that one such text is in another only as whole words.
pub(crate) fn spaced(words: impl Iterator<Item = String>) -> String {
    let mut text = String::from(" ");
    for word in words {
        text += &word;
        text.push(' ');
    }
    text
}
