//! Tells whether an agent has reported a failure. The surest sign needs no vocabulary: it says something that it
//! does not say when it is healthy.

use std::collections::HashSet;

use super::healthy::Healthy;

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
pub(super) enum Tone {
    /// It says nothing that the healthy agent does not.
    AsEver,
    Unclear,
    Reports,
}

/// `answers` are what models said, which is not the agent's own doing.
pub(super) fn tone(text: &str, answers: &[&str], healthy: Option<&Healthy>) -> Tone {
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

pub(super) fn asks_to_go_on(text: &str) -> bool {
    has_any(text, GO_ON) || has_any(text, TROUBLE)
}

/// The text with the escapes in its JSON strings undone, so that an answer is found in a printed object too.
pub(super) fn unescaped(text: &str) -> String {
    let (mut plain, mut rest) = (String::new(), text);
    while let Some(quote) = rest.find('"') {
        plain += &rest[..=quote];
        let mut strings = serde_json::Deserializer::from_str(&rest[quote..]).into_iter::<String>();
        let length = match strings.next() {
            Some(Ok(string)) => {
                plain += &(string + "\"");
                strings.byte_offset()
            }
            _ => 1,
        };
        rest = &rest[quote + length..];
    }
    plain + rest
}

/// Longer answers go first, since a cut one is the start of a whole one.
pub(super) fn mark_answers(text: &str, answers: &[&str]) -> String {
    let mut answers: Vec<_> = answers
        .iter()
        .map(|answer| answer.trim())
        .filter(|answer| !answer.is_empty())
        .collect();
    answers.sort_by_key(|answer| std::cmp::Reverse(answer.len()));
    answers
        .iter()
        .fold(text.to_owned(), |text, answer| text.replace(answer, ANSWER))
}

/// Words with digits are ids and measurements, which differ from run to run. A symbol such as ❌ counts as a word.
pub(super) fn words(text: &str) -> impl Iterator<Item = String> {
    let symbols = text
        .matches(|c: char| c > '\u{2100}' && !c.is_alphanumeric())
        .map(str::to_owned);
    tokens(text)
        .filter(|token| !token.contains(char::is_numeric))
        .chain(symbols)
}

/// A line with its numbers masked, so that a time in it does not make it new. `0 errors` is not like `1 errors`.
pub(super) fn shape(line: &str) -> String {
    let is_masked =
        |token: &str| token != "0" && (token.contains(char::is_numeric) || is_hex(token));
    let masked = tokens(line).map(|token| {
        if is_masked(&token) {
            "#".to_owned()
        } else {
            token
        }
    });
    masked
        .chain(has_error_status(line).then(|| "!".to_owned()))
        .collect::<Vec<_>>()
        .join(" ")
}

/// A part of a UUID may happen to have no digit.
fn is_hex(token: &str) -> bool {
    token.len() >= 4 && token.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn tokens(text: &str) -> impl Iterator<Item = String> {
    let is_decimal = |run: &str| run.starts_with(|c: char| c.is_ascii_digit());
    let runs = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    let plain = runs.flat_map(move |run| {
        run.trim_end_matches('.')
            .split(move |c| c == '.' && !is_decimal(run))
    });
    plain
        .map(str::to_lowercase)
        .filter(|token| !token.is_empty() && !NOTHINGS.contains(&token.as_str()))
}

fn has_error_status(line: &str) -> bool {
    tokens(line).zip(tokens(line).skip(1)).any(|(name, value)| {
        matches!(name.as_str(), "status" | "code" | "http")
            && matches!(value.parse(), Ok(400_u16..600))
    })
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
