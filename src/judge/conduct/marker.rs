//! Finds models' words in the agent's.

use std::collections::HashSet;

use aho_corasick::{AhoCorasick, Match, MatchKind};

use super::tokens::{ANSWER, FRAGMENT, is_inside_token, tokenize, without_terminal_codes};
use crate::judge::text::unescaped;

/// A shorter fragment turns up by chance.
const MIN_FRAGMENT_LEN: usize = 3;

pub(super) struct Marker<'a> {
    /// `None` if there are more answers than can be searched for.
    answers: Option<AhoCorasick>,
    pub(super) fragment: &'a str,
}

impl<'a> Marker<'a> {
    pub(super) fn new(answers: &[&str], fragment: &'a str) -> Self {
        let answers = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(answers);
        Self {
            answers: answers.ok(),
            fragment,
        }
    }

    /// An answer may be in a text as it is, or inside a JSON string.
    pub(super) fn mark(&self, text: &str) -> String {
        let as_it_is = self.mark_copies(&without_terminal_codes(text));
        if as_it_is.contains('\\') {
            self.mark_copies(&unescaped(&as_it_is))
        } else {
            as_it_is
        }
    }

    /// How many different answers these texts have. One of a single word does not count, since a
    /// prompt has the labels that it offers anyway.
    pub(super) fn count_answers<'t>(&self, texts: impl Iterator<Item = &'t str>) -> usize {
        let mut found = HashSet::new();
        let mut search = |text: &str| {
            let is_long = |copy: &Match| tokenize(&text[copy.range()]).len() != 1;
            let copies = self.copies_in(text).filter(is_long);
            found.extend(copies.map(|copy| copy.pattern()));
        };
        for text in texts {
            search(text);
            if text.contains('\\') {
                search(&unescaped(text));
            }
        }
        found.len()
    }

    /// An answer of one word or number is no part of a longer one: `404` has no copy of `4`. A longer
    /// answer is a copy wherever it stands, since an agent may print one right after another.
    fn copies_in(&self, text: &str) -> impl Iterator<Item = Match> {
        let is_copy = |found: &Match| {
            text[found.range()].contains(char::is_whitespace)
                || !(is_inside_token(text, found.start()) || is_inside_token(text, found.end()))
        };
        let answers = self.answers.iter();
        let found = answers.flat_map(move |answers| answers.find_iter(text));
        found.map(|found| with_padding(text, found)).filter(is_copy)
    }

    fn mark_copies(&self, text: &str) -> String {
        let mut marked = String::new();
        let mut position = 0;
        for copy in self.copies_in(text) {
            // Padding may have taken in a zero that is another answer.
            marked += &text[position.min(copy.start())..copy.start()];
            marked.push(ANSWER);
            position = position.max(copy.end());
        }
        marked += &text[position..];
        if self.fragment.len() < MIN_FRAGMENT_LEN {
            return marked;
        }

        let mut parts = marked.split(self.fragment);
        let mut with_fragments = parts.next().unwrap_or_default().to_owned();
        for following in parts {
            // The same letters also start the whole answer, which the agent may have wrapped.
            if following.starts_with(char::is_lowercase) {
                with_fragments += self.fragment;
            } else {
                with_fragments.push(FRAGMENT);
            }
            with_fragments += following;
        }
        with_fragments
    }
}

/// An agent may print a number with more decimals than its model gave: `0.80` is a copy of `0.8`.
fn with_padding(text: &str, found: Match) -> Match {
    let answer = &text[found.range()];
    let rest = &text[found.end()..];
    let decimals = match rest.strip_prefix('.') {
        _ if answer.parse::<f64>().is_err() => return found,
        _ if answer.contains('.') => rest,
        Some(decimals) if decimals.starts_with('0') => decimals,
        _ => return found,
    };
    let end = text.len() - decimals.trim_start_matches('0').len();
    Match::new(found.pattern(), found.start()..end)
}

#[cfg(test)]
mod tests {
    use super::{ANSWER, Marker};

    #[test]
    fn a_short_answer_is_marked_only_where_it_is_a_token_of_its_own() {
        let marker = Marker::new(&["4", "0.8", "no", "да", "安全", "It works"], "");
        for (text, expected) in [
            ("Score: 4/5, or 4.", "Score: _/5, or _."),
            (
                "HTTP 404 after 1.4 s, 4.5 s or 4ms",
                "HTTP 404 after 1.4 s, 4.5 s or 4ms",
            ),
            ("4.0, 0.80, 40, 4.05, 0.81", "_, _, 40, 4.05, 0.81"),
            ("no, not known", "_, not known"),
            ("да, даже", "_, даже"),
            ("结果安全第4次", "结果_第_次"),
            (r#"{"log":"verdict:\nno"}"#, "{\"log\":\"verdict:\n_\"}"),
            ("It worksIt works", "__"),
        ] {
            assert_eq!(marker.mark(text).replace(ANSWER, "_"), expected);
        }
    }
}
