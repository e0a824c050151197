//! Takes text apart, for the rules that judge one request or output by the healthy run's words.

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
