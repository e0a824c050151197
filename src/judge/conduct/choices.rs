//! Whether a request names the choices from which its model picks one word, as for a label.
//!
//! If it does, then any other word in that place is the agent's own way to say that it has no choice.

use std::collections::HashSet;

use super::tokens::tokenize;
use crate::json::Node;
use crate::judge::content::Content;
use crate::judge::instructions::{Instructions, text_of};

/// This many values are remembered, and as many words of schemas.
const MAX_WORDS: usize = 1024;

#[derive(Default)]
pub(super) struct Choices {
    /// The chosen values that their requests list among others, and those that they do not.
    named: HashSet<String>,
    unnamed: HashSet<String>,
    /// The words in the `enum`s of those requests. The words of their turns are in the transcript.
    pub(super) listed: HashSet<String>,
}

impl Choices {
    pub(super) fn hear(&mut self, content: &Content) {
        let mut values = one_word_values(&content.text);
        values.extend(only_word(&content.text));
        values.truncate(MAX_WORDS - self.named.len() - self.unnamed.len());
        if values.is_empty() {
            return;
        }
        let text = text_of(content);
        let instructions = Instructions::new(&text);
        for value in values {
            if instructions.lists(&value) {
                self.named.insert(value);
            } else {
                self.unnamed.insert(value);
            }
        }
        let room = MAX_WORDS - self.listed.len();
        self.listed
            .extend(content.enums().flat_map(tokenize).take(room));
    }

    /// Whether some of these words are chosen values, and a request has named every such value.
    pub(super) fn are_named_in(&self, words: &HashSet<String>) -> bool {
        !self.named.is_disjoint(words) && self.unnamed.is_disjoint(words)
    }
}

/// The values at the top of an answer in JSON that are one word.
pub(super) fn one_word_values(answer: &str) -> Vec<String> {
    let root = Node::parse(answer.as_bytes()).ok();
    let members = root.into_iter().flat_map(|root| root.iter_members());
    let texts = members.filter_map(|member| member.value.text());
    texts.filter_map(|text| only_word(&text)).collect()
}

pub(super) fn only_word(text: &str) -> Option<String> {
    let [word] = tokenize(text).try_into().ok()?;
    Some(word)
}
