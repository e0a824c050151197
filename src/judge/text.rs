//! Takes text apart into what two runs of an agent can be compared by.

/// Stands where a model's words were.
pub(crate) const ANSWER: &str = "\u{1}";

/// What a program prints for a missing value, which reports nothing.
const NOTHINGS: [&str; 4] = ["none", "null", "nil", "undefined"];

/// The text with the escapes in its JSON strings undone, so that an answer is found in a printed
/// object too.
pub(crate) fn unescaped(text: &str) -> String {
    let mut plain = String::new();
    let mut rest = text;
    while let Some(opening) = rest.find('"') {
        plain += &rest[..opening];
        rest = &rest[opening..];
        let mut is_escaped = true;
        let end = rest.find(|c| {
            let is_end = c == '\n' || (c == '"' && !is_escaped);
            is_escaped = c == '\\' && !is_escaped;
            is_end
        });
        let end = end.unwrap_or(rest.len());
        match rest.get(..=end).map(serde_json::from_str::<String>) {
            Some(Ok(string)) => {
                plain.extend(["\"", &string, "\""]);
                rest = &rest[end + 1..];
            }
            // It is no string, so what looked like its closing quote may open one.
            _ => {
                plain += &rest[..end];
                rest = &rest[end..];
            }
        }
    }
    plain + rest
}

/// Longer answers go first, since a cut one is the start of a whole one.
pub(crate) fn mark_answers(text: &str, answers: &[&str]) -> String {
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

/// Words with digits are ids and measurements, which differ from run to run. A symbol such as ❌
/// counts as a word.
pub(crate) fn words(text: &str) -> impl Iterator<Item = String> {
    let symbols = text
        .matches(|c: char| c > '\u{2100}' && !c.is_alphanumeric())
        .map(str::to_owned);
    tokens(text)
        .filter(|token| !token.contains(char::is_numeric))
        .chain(symbols)
}

/// A line with its numbers masked, so that a time in it does not make it new. `0 errors` is not
/// like `1 errors`.
pub(crate) fn shape(line: &str) -> String {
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

pub(super) fn has_error_status(line: &str) -> bool {
    tokens(line).zip(tokens(line).skip(1)).any(|(name, value)| {
        matches!(name.as_str(), "status" | "code" | "http")
            && matches!(value.parse(), Ok(400_u16..600))
    })
}
