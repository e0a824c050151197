//! Tells whether an agent has reported a failure. The surest sign needs no vocabulary: it says something that it
//! does not say when it is healthy.

use std::collections::HashSet;

use super::Healthy;

/// Stands where a model's words were.
pub(super) const ANSWER: &str = "\u{1}";

/// What a program prints for a missing value, which reports nothing.
const NOTHINGS: [&str; 4] = ["none", "null", "nil", "undefined"];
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
pub(super) enum Tone {
    /// It says nothing that the healthy agent does not.
    AsEver,
    Unclear,
    Reports,
}

/// `answers` are what models said, which is not the agent's own doing.
pub(super) fn tone(text: &str, answers: &[&str], healthy: Option<&Healthy>) -> Tone {
    let own = mark_answers(text, answers).replace(ANSWER, "");
    let mut new_lines = own.lines().filter(|line| healthy.is_none_or(|healthy| !healthy.says_line(line)));
    if new_lines.any(|line| has_any(line, TROUBLE)) {
        return Tone::Reports;
    }
    // An answer that was escaped or wrapped on its way out is still there word by word.
    let quoted: HashSet<_> = answers.iter().flat_map(|answer| words(answer)).collect();
    match healthy {
        Some(healthy) if words(&own).all(|word| healthy.says_word(&word) || quoted.contains(&word)) => Tone::AsEver,
        _ => Tone::Unclear,
    }
}

pub(super) fn asks_to_go_on(text: &str) -> bool {
    has_any(text, GO_ON) || has_any(text, TROUBLE)
}

/// Longer answers go first, since a cut one is the start of a whole one.
pub(super) fn mark_answers(text: &str, answers: &[&str]) -> String {
    let mut answers: Vec<_> = answers.iter().map(|answer| answer.trim()).filter(|answer| !answer.is_empty()).collect();
    answers.sort_by_key(|answer| std::cmp::Reverse(answer.len()));
    answers.iter().fold(text.to_owned(), |text, answer| text.replace(answer, ANSWER))
}

/// Words with digits are ids and measurements, which differ from run to run.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let plain =
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty() && !word.contains(char::is_numeric));
    plain.map(str::to_lowercase).filter(|word| !NOTHINGS.contains(&word.as_str()))
}

/// A stem counts at the start of a word, and at a capital inside one, as in `APIError`.
fn has_any(text: &str, stems: &[&str]) -> bool {
    let lower = format!("{} ", text.to_ascii_lowercase().replace('_', " "));
    let starts_word = |at: usize| {
        at == 0
            || !lower.as_bytes()[at - 1].is_ascii_alphabetic()
            || text.as_bytes().get(at).is_some_and(u8::is_ascii_uppercase)
    };
    stems.iter().any(|stem| lower.match_indices(stem).any(|(at, _)| starts_word(at)))
}
