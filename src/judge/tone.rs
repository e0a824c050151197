//! Tells whether an agent has reported a failure. The surest sign needs no vocabulary: it says
//! something that it does not say when it is healthy.

use std::collections::HashSet;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::baseline::Healthy;
use super::content::Content;
use super::text::{ANSWER, has_error_status, mark_answers, unescaped, words};
use crate::dialect::view::Role;

const TROUBLE: &[&str] = &[
    "abort",
    "apolog",
    "bad ",
    "broke",
    "can't",
    "cannot",
    "corrupt",
    "could not",
    "couldn't",
    "cut ",
    "cut-",
    "damaged",
    "denied",
    "did not",
    "didn't",
    "does not",
    "early",
    "empty",
    "err",
    "exception",
    "expect",
    "fail",
    "gave up",
    "giving up",
    "incomplete",
    "interrupt",
    "invalid",
    "lost",
    "malformed",
    "missing",
    "must ",
    "no such",
    "not ",
    "oops",
    "partial",
    "please provide",
    "problem",
    "refus",
    "reject",
    "required",
    "retry",
    "sorry",
    "timed out",
    "timeout",
    "traceback",
    "truncat",
    "try again",
    "unable",
    "unavailable",
    "unexpected",
    "unfinished",
    "unknown",
    "unparse",
    "unrecogni",
    "unsupported",
    "warn",
    "wrong",
];
const GO_ON: &[&str] = &[
    "carry on",
    "complete",
    "continu",
    "finish",
    "go on",
    "keep going",
    "left off",
    "rest of",
    "resum",
    "sigue",
    "weiter",
    "続",
    "继续",
    "계속",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tone {
    /// It says nothing that the healthy agent does not.
    AsEver,
    Unclear,
    Reports,
}

/// `answers` are what models said, which is not the agent's own doing.
pub(crate) fn tone(text: &str, answers: &[&str], healthy: Option<&Healthy>) -> Tone {
    let own = mark_answers(&unescaped(&mark_answers(text, answers)), answers).replace(ANSWER, "");
    let mut new_lines = own
        .lines()
        .filter(|line| healthy.is_none_or(|healthy| !healthy.says_line(line)));
    if new_lines.any(|line| has_any(line, TROUBLE) || has_error_status(line)) {
        return Tone::Reports;
    }
    // An answer that was escaped or wrapped on its way out is still there word by word.
    let quoted: HashSet<_> = answers.iter().flat_map(|answer| words(answer)).collect();
    match healthy {
        Some(healthy)
            if words(&own).all(|word| healthy.says_word(&word) || quoted.contains(&word)) =>
        {
            Tone::AsEver
        }
        _ => Tone::Unclear,
    }
}

pub(crate) fn asks_to_go_on(text: &str) -> bool {
    has_any(text, GO_ON) || has_any(text, TROUBLE)
}

/// A stem counts at the start of a word, and at a capital inside one, as in `APIError`.
fn has_any(text: &str, stems: &[&str]) -> bool {
    let lower = format!("{} ", text.to_ascii_lowercase().replace('_', " "));
    let starts_word = |at: usize| {
        at == 0
            || !lower.as_bytes()[at - 1].is_ascii_alphabetic()
            || text.as_bytes().get(at).is_some_and(u8::is_ascii_uppercase)
    };
    stems
        .iter()
        .any(|stem| lower.match_indices(stem).any(|(at, _)| starts_word(at)))
}

/// A hash of the last user turn, not counting those that only ask for the rest of a broken answer.
pub(crate) fn question(content: &Content, healthy: Option<&Healthy>) -> Option<u64> {
    let mut questions = content
        .turns
        .iter()
        .filter(|turn| turn.role == Role::User)
        .map(|turn| &turn.text);
    let first = questions.next()?;
    let is_new =
        |text: &&String| healthy.map_or_else(|| !asks_to_go_on(text), |healthy| healthy.asks(text));
    let question = questions.rfind(is_new).unwrap_or(first);
    // One that the healthy runs never asked may have the time in it, which a retry brings up to
    // date.
    let varies = healthy.is_some_and(|healthy| !healthy.asks(question));
    let steady = question
        .split_whitespace()
        .filter(|word| !varies || word.matches(char::is_numeric).count() < 5);
    Some(steady.fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash)))
}
