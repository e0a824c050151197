//! A text before and after a change, cut to a length that people can read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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
    /// Keeps about `max_len` bytes of each text. Long texts start shortly before their first
    /// difference, so that the cut cannot hide it.
    pub(crate) fn new(before: &str, after: &str, max_len: usize) -> Self {
        let mut skipped = 0;
        if before.len().max(after.len()) > max_len {
            let pairs = before.bytes().zip(after.bytes());
            let shared = pairs.take_while(|(one, other)| one == other).count();
            skipped = before.floor_char_boundary(shared.saturating_sub(max_len / 8));
        }
        let rest_of = |text: &str| match skipped {
            0 => shortened(text, max_len),
            _ => gap(skipped) + &shortened(&text[skipped..], max_len),
        };
        Self {
            before: rest_of(before),
            after: rest_of(after),
        }
    }
}

/// Keeps at most `max_len` bytes, from both ends, and says how many are missing between them.
pub(crate) fn shortened(text: &str, max_len: usize) -> String {
    if text.len() <= max_len {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(max_len / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - max_len / 2)..];
    let gap = gap(text.len() - start.len() - end.len());
    format!("{start}{gap}{end}")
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
        assert_eq!(shortened("abcdefghij", 10), "abcdefghij");
        assert_eq!(shortened("abcdefghij", 4), "ab[… 6 bytes are left out …]ij");
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn the_first_difference_survives_any_cut(start in "[aé€]{0,300}", end in "[aé€]{0,300}") {
            let before = format!("{start}é{end}");
            let after = format!("{start}è{end}");
            let kept = Comparison::new(&before, &after, 64);
            prop_assert!(kept.after.contains('è') && !kept.before.contains('è'));
            prop_assert!(kept.after.len() <= 64 + 2 * gap(1000).len());
        }
    }
}
