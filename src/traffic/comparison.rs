//! A text before and after a change, cut to a length that people can read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::secrets::Redactor;

/// What the toxics of one exchange have changed.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Changes {
    /// What the client sent, and what the upstream got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request: Option<Comparison>,
    /// What the upstream answered, and what the client got.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reply: Option<Comparison>,
    /// The upstream's reply was not read to its end, so `reply.before` is only its start.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) partial: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[schemars(rename = "TextComparison")]
pub(crate) struct Comparison {
    pub(crate) before: String,
    pub(crate) after: String,
}

impl Comparison {
    /// Keeps about `max_len` bytes of each text, with their credentials blanked. Long texts start
    /// shortly before their first difference, so that the cut cannot hide it.
    pub(crate) fn new(before: &str, after: &str, max_len: usize, redactor: &Redactor) -> Self {
        let mut skipped = 0;
        if before.len().max(after.len()) > max_len {
            let pairs = before.bytes().zip(after.bytes());
            let shared = pairs.take_while(|(one, other)| one == other).count();
            skipped = before.floor_char_boundary(shared.saturating_sub(max_len / 8));
        }
        Self {
            before: shortened_from(before, skipped, max_len, redactor),
            after: shortened_from(after, skipped, max_len, redactor),
        }
    }
}

/// Keeps at most `max_len` bytes, from both ends, and says how many are missing between them. Only
/// what is kept is searched for credentials, so a long text costs no more than a short one.
pub(crate) fn shortened(text: &str, max_len: usize, redactor: &Redactor) -> String {
    shortened_from(text, 0, max_len, redactor)
}

fn shortened_from(text: &str, start: usize, max_len: usize, redactor: &Redactor) -> String {
    let mut kept = String::new();
    if start > 0 {
        kept += &gap(start);
    }
    let mut rest = start..text.len();
    if rest.len() > max_len {
        let gap_start = text.floor_char_boundary(start + max_len / 2);
        rest.start = text.ceil_char_boundary(text.len() - max_len / 2);
        kept += &redactor.part(text, start..gap_start);
        kept += &gap(rest.start - gap_start);
    }
    kept + &redactor.part(text, rest)
}

fn gap(length: usize) -> String {
    format!("[… {length} bytes are left out …]")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cut_says_how_much_is_missing() {
        let cut = |max_len| shortened("abcdefghij", max_len, &Redactor::default());
        assert_eq!(cut(10), "abcdefghij");
        assert_eq!(cut(4), "ab[… 6 bytes are left out …]ij");
    }

    #[test]
    fn no_cut_leaves_a_part_of_a_credential() {
        let text = r#"{"note": "hello", "password": "QQQQQQQQQQQQ", "more": "words"}"#;
        for max_len in 0..text.len() {
            assert!(!shortened(text, max_len, &Redactor::default()).contains('Q'));
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn the_first_difference_survives_any_cut(start in "[aé€]{0,300}", end in "[aé€]{0,300}") {
            let before = format!("{start}é{end}");
            let after = format!("{start}è{end}");
            let kept = Comparison::new(&before, &after, 64, &Redactor::default());
            prop_assert!(kept.after.contains('è') && !kept.before.contains('è'));
            prop_assert!(kept.after.len() <= 64 + 2 * gap(1000).len());
        }
    }
}
