//! The last bytes of a prompt's history, which have the end of its latest turn.

/// Enough for a short question and the JSON around it.
const KEPT: usize = 256;

/// With no copy of a request's body, this is what shows that two requests ask different things. It
/// may hold a credential, so it is never written anywhere.
#[derive(Clone)]
pub(crate) struct HistoryEnd {
    /// The last `length` of these are in use.
    bytes: [u8; KEPT],
    length: usize,
}

impl Default for HistoryEnd {
    fn default() -> Self {
        Self {
            bytes: [0; KEPT],
            length: 0,
        }
    }
}

impl HistoryEnd {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        let new = &bytes[bytes.len().saturating_sub(KEPT)..];
        self.bytes.copy_within(new.len().., 0);
        self.bytes[KEPT - new.len()..].copy_from_slice(new);
        self.length = KEPT.min(self.length + new.len());
    }

    /// Empty for a request that has no history.
    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.bytes[KEPT - self.length..]
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn it_keeps_the_end_however_the_bytes_are_split(text in "[a-z]{0,700}", size in 1..400_usize) {
            let mut end = HistoryEnd::default();
            for chunk in text.as_bytes().chunks(size) {
                end.push(chunk);
            }
            prop_assert_eq!(end.as_bytes(), &text.as_bytes()[text.len().saturating_sub(KEPT)..]);
        }
    }
}
