//! The choices and the scales that a prompt offers its model.

use std::sync::LazyLock;

use regex::{Match, Regex};

use super::content::Content;
use super::scale::Scale;

/// The answer to a prompt that names only the word with which to agree.
pub(super) const OTHER_WORD: &str = "Other";
/// A prompt gives its instructions within this many bytes of its start or its end.
const MAX_INSTRUCTIONS_LEN: usize = 4000;
/// A prompt names its choices within this many words of each other.
const MAX_DISTANCE: usize = 20;
/// A prompt may have examples, but it names its choices only a few times.
const MAX_MENTIONS: usize = 8;
const OPENING_QUOTES: &str = "\"'`‘“„«「";
const CLOSING_QUOTES: &str = "\"'`’”“»」";

pub(super) static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Alphabetic}_]+").expect("the pattern is valid"));

pub(super) struct Instructions<'a> {
    text: &'a str,
    /// The keys of an example in JSON are no choices, and are left out.
    words: Vec<Match<'a>>,
    scales: Vec<Scale>,
}

/// What a model could have said in place of a word.
pub(super) struct Alternative<'a> {
    pub(super) word: &'a str,
    /// Whether the prompt plainly offers it. Any other is a guess, which the agent may not know.
    pub(super) is_offered: bool,
}

/// How a prompt sets a word off as one that the model is to answer with.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Quotes,
    Capitals,
}

/// Why a word may be the alternative to another, from the best reason to the worst.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Link {
    /// They are set off alike or are in one list, and one is the other with a prefix.
    Negation,
    /// They are set off alike in one list, as in `'allow' or 'deny'`.
    MarkedList,
    /// They are in one list, as in `yes/no`, and the word is all of its item.
    PlainList,
    /// The same, but the word may be a part of its item, as in `tech support or billing`.
    ListEnd,
    /// They are set off alike.
    SameMark,
}

/// What stands between two items of a list.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    Comma,
    Or,
}

/// The parts of a request that may have its instructions: the ends of its turns and of its `enum`s.
pub(super) fn text_of(content: &Content) -> String {
    let turns = content.turns.iter().map(|turn| turn.text.as_str());
    let request: Vec<_> = turns.chain(content.enums()).collect();
    ends_of(&request.join("\n"))
}

impl<'a> Instructions<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let is_key = |word: &Match<'_>| text[word.end()..].starts_with("\":");
        let has_object = text.contains('{');
        let words = WORD.find_iter(text);
        Self {
            text,
            words: words.filter(|word| !(has_object && is_key(word))).collect(),
            scales: Scale::all_in(text),
        }
    }

    /// The far end of the first scale that has this score.
    pub(super) fn other_score(&self, score: f64) -> Option<u8> {
        self.scales.iter().find_map(|scale| scale.far_end(score))
    }

    /// Whether the prompt has this word in a list of choices.
    pub(super) fn lists(&self, chosen: &str) -> bool {
        let mut mentions = self.mentions(chosen);
        mentions.any(|index| !self.list_around(index).is_empty())
    }

    /// The word that the prompt offers in place of this one.
    pub(super) fn other_choice(&self, chosen: &str) -> Option<Alternative<'a>> {
        let mut is_marked = false;
        let mut lists = 0;
        let mut candidates = Vec::new();
        for index in self.mentions(chosen) {
            is_marked |= self.mark_of(index).is_some();
            let list = self.list_around(index);
            lists += usize::from(!list.is_empty());
            let end = self.words.len().min(index + MAX_DISTANCE + 1);
            for other in index.saturating_sub(MAX_DISTANCE)..end {
                let word = self.words[other].as_str();
                if !word.eq_ignore_ascii_case(chosen)
                    && let Some(link) = self.link(index, other, &list)
                {
                    candidates.push((link, other.abs_diff(index), word));
                }
            }
        }
        let Some((link, _, word)) = candidates.into_iter().min() else {
            return is_marked.then_some(Alternative {
                word: OTHER_WORD,
                is_offered: false,
            });
        };
        // Of several plain lists, one may be a question, as in `spam or not`.
        let is_offered = link <= Link::MarkedList || (link == Link::PlainList && lists == 1);
        Some(Alternative { word, is_offered })
    }

    fn mentions(&self, chosen: &str) -> impl Iterator<Item = usize> {
        let is_chosen = |index: &usize| self.words[*index].as_str().eq_ignore_ascii_case(chosen);
        (0..self.words.len()).filter(is_chosen).take(MAX_MENTIONS)
    }

    /// `list` is the one around the word at `index`.
    fn link(&self, index: usize, other: usize, list: &[usize]) -> Option<Link> {
        let mark = self.mark_of(index);
        let has_same_mark = mark.is_some() && mark == self.mark_of(other);
        let is_listed = list.contains(&other);
        let word = self.words[index].as_str();
        let other_word = self.words[other].as_str();
        let is_negation = word.ends_with(other_word) || other_word.ends_with(word);
        match (is_listed, has_same_mark) {
            (false, false) => None,
            _ if is_negation => Some(Link::Negation),
            (true, true) => Some(Link::MarkedList),
            (true, false) if self.is_whole_item(other, list) => Some(Link::PlainList),
            (true, false) => Some(Link::ListEnd),
            (false, true) => Some(Link::SameMark),
        }
    }

    /// The positions of the items of the list that has the word at `index`, in their order. It is
    /// empty if there is no list. A comma between two plain words makes none.
    fn list_around(&self, index: usize) -> Vec<usize> {
        let mut items = vec![index];
        let mut has_or = false;
        for step in [-1, 1] {
            let mut end = index;
            while end.abs_diff(index) < MAX_DISTANCE
                && let Some((next, joint)) = self.neighbour(end, step)
            {
                has_or |= joint == Joint::Or;
                items.push(next);
                end = next;
            }
        }
        items.sort_unstable();
        let is_marked = items.iter().all(|item| self.mark_of(*item).is_some());
        if !(has_or || items.len() > 2 || (items.len() == 2 && is_marked)) {
            items.clear();
        }
        items
    }

    /// The item before the word at `index` if `step` is -1, and the one after it if that is 1.
    fn neighbour(&self, index: usize, step: isize) -> Option<(usize, Joint)> {
        let is_padding = |letter: char| {
            letter == ' ' || OPENING_QUOTES.contains(letter) || CLOSING_QUOTES.contains(letter)
        };
        let mut next = index.checked_add_signed(step)?;
        if self.words.get(next)?.as_str() == "or" {
            next = next.checked_add_signed(step)?;
        }
        let start = self.words.get(index.min(next))?.end();
        let end = self.words.get(index.max(next))?.start();
        match &*self.text[start..end].replace(is_padding, "") {
            "," | "，" | "、" => Some((next, Joint::Comma)),
            "/" | "|" | "or" | ",or" => Some((next, Joint::Or)),
            _ => None,
        }
    }

    /// Whether no word of the sentence around a list runs into this item of it.
    fn is_whole_item(&self, item: usize, list: &[usize]) -> bool {
        let word = self.words[item];
        let before = self.text[..word.start()].trim_end_matches(' ');
        let after = self.text[word.end()..].trim_start_matches(' ');
        let is_open_at_start = list.first() == Some(&item) && before.ends_with(char::is_alphabetic);
        let is_open_at_end = list.last() == Some(&item) && after.starts_with(char::is_alphabetic);
        !is_open_at_start && !is_open_at_end
    }

    fn mark_of(&self, index: usize) -> Option<Mark> {
        let word = self.words[index];
        let is_quoted = self.text[..word.start()].ends_with(|c| OPENING_QUOTES.contains(c))
            && self.text[word.end()..].starts_with(|c| CLOSING_QUOTES.contains(c));
        let letters = word.as_str();
        if is_quoted {
            Some(Mark::Quotes)
        } else if letters.len() > 1 && letters.chars().all(|c| c.is_uppercase() || c == '_') {
            Some(Mark::Capitals)
        } else {
            None
        }
    }
}

fn ends_of(text: &str) -> String {
    let start = text.floor_char_boundary(MAX_INSTRUCTIONS_LEN);
    let end = text.ceil_char_boundary(text.len().saturating_sub(MAX_INSTRUCTIONS_LEN));
    format!("{}{}", &text[..start], &text[end.max(start)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_is_listed_only_beside_its_alternatives() {
        for (prompt, is_listed) in [
            ("Is it good, bad or neutral?", true),
            ("Labels: bad, good, mixed.", true),
            ("Say `bad`, `good`.", true),
            ("Say good|bad.", true),
            ("Label this: a good, cheap lamp.", false),
            (r#"Like {"label": "good", "why": "cheap"}."#, false),
            ("or good or", false),
        ] {
            assert_eq!(
                Instructions::new(prompt).lists("good"),
                is_listed,
                "{prompt}"
            );
        }
    }

    #[test]
    fn only_the_ends_of_a_long_prompt_are_read() {
        let ends = ends_of(&format!("start {} end", "é".repeat(100_000)));
        assert!(ends.starts_with("start ") && ends.ends_with(" end"));
        assert!(ends.len() <= 2 * MAX_INSTRUCTIONS_LEN);
        assert_eq!(ends_of("short"), "short");
    }
}
