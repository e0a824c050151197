//! Searches an agent's output for a phrase, whatever its case, punctuation and line breaks.

use http::StatusCode;

use crate::judge::spaced;

/// The words of a text in lower case, each between two spaces.
pub(super) struct Words(String);

impl Words {
    pub(super) fn of<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let lines = lines.into_iter();
        let words = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric()));
        let words = words.filter(|word| !word.is_empty());
        Self(spaced(words.map(str::to_lowercase)))
    }

    /// A model's name may be one short word, which has to stand whole.
    pub(super) fn contain(&self, phrase: &str) -> bool {
        let phrase = Self::of([phrase]);
        if phrase.0.trim().contains(' ') {
            self.contain_within_words(&phrase)
        } else {
            self.0.contains(&phrase.0)
        }
    }

    /// The phrase may be inside other words, and be joined into one, as in `NotFoundError`.
    fn contain_within_words(&self, phrase: &Self) -> bool {
        let inner = phrase.0.trim();
        self.0.contains(inner) || self.0.contains(&inner.replace(' ', ""))
    }

    /// A status may be named by its number, as in `HTTP404`, or by its name.
    pub(super) fn name_status(&self, status: StatusCode) -> bool {
        let mut numbers = self.0.split(|c: char| !c.is_ascii_digit());
        numbers.any(|number| number == status.as_str())
            || status
                .canonical_reason()
                .is_some_and(|name| self.contain_within_words(&Self::of([name])))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_phrase_is_found_across_lines_but_not_inside_a_word() {
        let words = Words::of(["Something: This client", "  may not."]);
        assert!(words.contain("this client may not"));
        assert!(!words.contain("m"));
    }

    #[test]
    fn a_status_is_named_by_its_number_or_its_name() {
        for line in ["HTTP404", "NotFoundError", "NOT_FOUND", "Not Found"] {
            assert!(
                Words::of([line]).name_status(StatusCode::NOT_FOUND),
                "{line}"
            );
        }
        assert!(Words::of(["ForbiddenError"]).name_status(StatusCode::FORBIDDEN));
        assert!(!Words::of(["order 14042"]).name_status(StatusCode::NOT_FOUND));
    }
}
