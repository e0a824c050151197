//! Splits a line into the units by which it is compared.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// These stand where a model's whole answer was, and where the start of a broken one was.
pub(super) const ANSWER: char = '\u{1}';
pub(super) const FRAGMENT: char = '\u{2}';

/// What programs print for a missing value. It says no more than a blank does.
const NULLS: [&str; 4] = ["none", "null", "nil", "undefined"];

static TERMINAL_CODES: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\x1b\[[0-9;?]*[ -/]*[@-~]").expect("the pattern is a valid constant")
});

/// Times of day, Unix times, and stamps such as `20260131_235959`.
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?",
        r"\b1\d{9}(\d{3}){0,3}(\.\d+)?\b",
        r"20\d{6}[T_-]\d{6}",
    ];
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the pattern is a valid constant")
});

/// One of [`NULLS`], or the sign of a negative number. A dash that follows a word is no sign.
static VOID: LazyLock<Regex> = LazyLock::new(|| {
    let nulls = NULLS.join("|");
    Regex::new(&format!(r"(?i-u)\b(?:{nulls})\b|\B-\d")).expect("the pattern is a valid constant")
});

/// One of [`NULLS`] that touches an answer, with not even a space between the two.
static JOINED_NULL: LazyLock<Regex> = LazyLock::new(|| {
    let nulls = NULLS.join("|");
    Regex::new(&format!("(?i-u)(?:{nulls}){ANSWER}|{ANSWER}(?:{nulls})"))
        .expect("the pattern is a valid constant")
});

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Gap,
    Letter,
    /// Scripts that have no spaces, in which a number would otherwise join the words around it.
    Ideograph,
    /// A sign such as ❌ or …, which counts as a word.
    Symbol,
}

/// The words, numbers and symbols of a line, in lower case.
pub(crate) fn tokenize(line: &str) -> Vec<String> {
    let mut tokens: Vec<String> = Vec::new();
    let mut previous = Class::Gap;
    let mut follows_digit = false;
    let mut letters = line.chars().peekable();
    while let Some(letter) = letters.next() {
        let is_decimal_point =
            letter == '.' && follows_digit && letters.peek().is_some_and(char::is_ascii_digit);
        let class = if is_decimal_point {
            Class::Letter
        } else {
            class_of(letter)
        };
        if class == Class::Symbol || (class != Class::Gap && class != previous) {
            tokens.push(String::new());
        }
        if let Some(token) = tokens.last_mut().filter(|_| class != Class::Gap) {
            token.extend(letter.to_lowercase());
        }
        previous = class;
        follows_digit = letter.is_ascii_digit();
    }
    tokens.retain(|token| !NULLS.contains(&token.as_str()));
    tokens
}

/// The places at which a line has a null or a negative number, each as the number of tokens before it.
/// No scale has such a value, so in the place of a score it says that there is none.
pub(super) fn voids(line: &str) -> Vec<usize> {
    let mut positions = Vec::new();
    let mut tokens = 0;
    let mut counted = 0;
    for void in VOID.find_iter(line) {
        tokens += tokenize(&line[counted..void.start()]).len();
        counted = void.start();
        positions.push(tokens);
    }
    positions
}

/// Whether a text, with its answers marked, has taken a null for one more piece of an answer.
pub(super) fn has_joined_null(marked: &str) -> bool {
    JOINED_NULL.is_match(marked)
}

/// Whether a word or a number goes on across this offset of a text.
pub(super) fn is_inside_token(text: &str, offset: usize) -> bool {
    let mut before = text[..offset].chars().rev();
    let mut after = text[offset..].chars();
    let is_digit = |letter: Option<char>| letter.is_some_and(|letter| letter.is_ascii_digit());
    match (before.next(), after.next()) {
        (Some('.'), next) => is_digit(before.next()) && is_digit(next),
        (last, Some('.')) => is_digit(last) && is_digit(after.next()),
        (Some(last), Some(next)) => {
            class_of(last) == Class::Letter && class_of(next) == Class::Letter
        }
        _ => false,
    }
}

/// Numbers, times and ids differ from run to run. A part of a UUID may happen to have no digit.
pub(crate) fn is_number(token: &str) -> bool {
    let is_hex = token.len() >= 4 && token.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hex || token.bytes().any(|byte| byte.is_ascii_digit())
}

/// Each word that a count or a boolean follows, and whether that is set, as in `errors: 1`.
pub(super) fn flags(tokens: &[String]) -> impl Iterator<Item = (&str, bool)> {
    tokens.windows(2).filter_map(|pair| {
        let is_set = match pair[1].as_str() {
            "true" => true,
            "false" => false,
            count => count.parse::<u8>().ok()? > 0,
        };
        (!is_number(&pair[0])).then_some((pair[0].as_str(), is_set))
    })
}

pub(super) fn is_marker(token: &str) -> bool {
    token.starts_with([ANSWER, FRAGMENT])
}

/// Leaves out colours and cursor movements, and the control characters that are markers here.
pub(crate) fn without_terminal_codes(text: &str) -> String {
    TERMINAL_CODES
        .replace_all(text, "")
        .replace([ANSWER, FRAGMENT], " ")
}

/// Each digit of a time becomes a zero, so the line keeps its number of tokens.
pub(super) fn with_times_zeroed(line: &str) -> Cow<'_, str> {
    TIMES.replace_all(line, |time: &Captures<'_>| {
        time[0].replace(|letter: char| letter.is_ascii_digit(), "0")
    })
}

fn class_of(letter: char) -> Class {
    match letter {
        ANSWER | FRAGMENT => Class::Symbol,
        // Frames, progress bars and spinners depend on a text's length, or on the time.
        '\u{2500}'..='\u{25ff}' | '\u{2800}'..='\u{28ff}' => Class::Gap,
        // This is the punctuation of East Asian scripts.
        '\u{3000}'..='\u{303f}' | '\u{fe00}'..='\u{ff0f}' | '\u{ff1a}'..='\u{ff20}' => Class::Gap,
        '\u{2e80}'.. if letter.is_alphanumeric() => Class::Ideograph,
        _ if letter.is_alphanumeric() => Class::Letter,
        '…' | '\u{2100}'.. => Class::Symbol,
        _ => Class::Gap,
    }
}

#[cfg(test)]
mod tests {
    use super::{tokenize, voids};

    #[test]
    fn nulls_and_negative_numbers_are_voids_but_dashes_are_not() {
        assert_eq!(voids(r#"{"a": null, "b": -1.5, "c": None}"#), [1, 2, 4]);
        assert_eq!(voids("得分:-1"), [1]);
        assert!(voids("essay-1 - 2 on 2026-01-04, nonetheless").is_empty());
    }

    #[test]
    fn a_line_becomes_its_words_numbers_and_symbols_in_any_script() {
        assert_eq!(
            tokenize("│ Took 0.25s. Result=None ❌"),
            ["took", "0.25s", "result", "❌"]
        );
        assert_eq!(tokenize("错误：第2次"), ["错误", "第", "2", "次"]);
    }
}
