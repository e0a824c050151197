//! Looks for the fragments of broken replies in what an agent sent or printed.
//!
//! Each text is searched for dozens of fragments. Whatever costs more than one scan of the text is
//! worked out at most once for it, and only if some fragment is there at all, so the work stays
//! linear in the text.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::judge::baseline::Healthy;
use crate::judge::text::{ANSWER, mark_answers};

/// A shorter fragment turns up by chance.
pub(super) const MIN_FRAGMENT_LEN: usize = 3;

/// What models and tools have said, which is not the agent's own doing wherever the agent repeats
/// it.
pub(super) struct ModelWords<'a> {
    /// The whole answers, longest first.
    pub(super) answers: Vec<&'a str>,
    /// Those, and the fragments.
    all: Vec<&'a str>,
    pub(super) healthy: Option<&'a Healthy>,
}

impl<'a> ModelWords<'a> {
    pub(super) fn new(
        answers: Vec<&'a str>,
        fragments: &'a [Arc<str>],
        healthy: Option<&'a Healthy>,
    ) -> Self {
        let mut answers: Vec<_> = answers.into_iter().map(str::trim).collect();
        answers.sort_by_key(|answer| std::cmp::Reverse(answer.len()));
        answers.dedup();
        let mut all = answers.clone();
        all.extend(
            fragments
                .iter()
                .map(|fragment| &**fragment)
                .filter(|fragment| fragment.len() >= MIN_FRAGMENT_LEN),
        );
        all.dedup();
        Self {
            answers,
            all,
            healthy,
        }
    }
}

/// One text of the agent's.
pub(super) struct Passage<'a> {
    pub(super) text: Cow<'a, str>,
    words: &'a ModelWords<'a>,
    /// The start and the length of each whole answer in the text. They do not overlap, and a longer
    /// one wins.
    answers: OnceCell<BTreeMap<usize, usize>>,
    is_as_usual: OnceCell<bool>,
    ends_in_reply: OnceCell<bool>,
}

impl<'a> Passage<'a> {
    pub(super) fn new(text: impl Into<Cow<'a, str>>, words: &'a ModelWords<'a>) -> Self {
        Self {
            text: text.into(),
            words,
            answers: OnceCell::new(),
            is_as_usual: OnceCell::new(),
            ends_in_reply: OnceCell::new(),
        }
    }

    /// What follows each copy of `fragment` that is not part of a longer, whole answer.
    pub(super) fn after_each<'s>(
        &'s self,
        fragment: &'s str,
    ) -> impl Iterator<Item = Following<'s>> {
        let is_there = (MIN_FRAGMENT_LEN..=self.text.len()).contains(&fragment.len())
            && self.text.contains(fragment);
        let copies = is_there
            .then(|| self.text.match_indices(fragment))
            .into_iter()
            .flatten();
        copies.filter_map(move |(start, _)| {
            let end = start + fragment.len();
            if self.has_longer_answer(start..end, fragment) {
                return None;
            }
            let rest = self.text[end..].trim_start_matches(' ');
            let next = self.text.len() - rest.len();
            if self.has_longer_answer(next..next + 1, fragment) {
                return Some(Following::Answer);
            }
            Some(Following::Text(rest))
        })
    }

    /// Whether the healthy run is known, and has all of the agent's own words in the text.
    pub(super) fn is_as_usual(&self) -> bool {
        *self.is_as_usual.get_or_init(|| {
            let healthy = self.words.healthy;
            healthy.is_some_and(|healthy| healthy.has_all_words(&self.text, &self.words.all))
        })
    }

    /// Whether the text has a whole answer that starts as `fragment` does.
    pub(super) fn has_answer_like(&self, fragment: &str) -> bool {
        let mut answers = self.words.answers.iter();
        answers.any(|answer| {
            answer.len() > fragment.len()
                && answer.starts_with(fragment)
                && self.text.contains(answer)
        })
    }

    /// Whether the agent adds no word of its own after the last reply that it repeats.
    pub(super) fn ends_in_reply(&self) -> bool {
        *self.ends_in_reply.get_or_init(|| {
            let marked = mark_answers(&self.text, &self.words.all);
            marked
                .trim_end_matches(|c: char| !c.is_alphanumeric() && !ANSWER.contains(c))
                .ends_with(ANSWER)
        })
    }

    fn has_longer_answer(&self, range: Range<usize>, fragment: &str) -> bool {
        let answers = self.answers.get_or_init(|| {
            let mut found = BTreeMap::new();
            let answers = self
                .words
                .answers
                .iter()
                .filter(|answer| answer.len() > MIN_FRAGMENT_LEN);
            for answer in answers {
                for (start, _) in self.text.match_indices(answer) {
                    if lengths_in(&found, start..start + answer.len())
                        .next()
                        .is_none()
                    {
                        found.insert(start, answer.len());
                    }
                }
            }
            found
        });
        lengths_in(answers, range).any(|length| length > fragment.len())
    }
}

/// What comes after a fragment, spaces aside.
pub(super) enum Following<'a> {
    /// A whole answer.
    Answer,
    /// Anything else, up to the end of the text.
    Text(&'a str),
}

/// The lengths of the answers that overlap `range`.
fn lengths_in(
    answers: &BTreeMap<usize, usize>,
    range: Range<usize>,
) -> impl Iterator<Item = usize> {
    let before_end = answers.range(..range.end).rev();
    before_end
        .take_while(move |(start, length)| *start + *length > range.start)
        .map(|(_, length)| *length)
}
