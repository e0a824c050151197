//! The keys that a scanner looks for.

/// The length of the longest key that can be wanted.
pub(super) const MAX_KEY_LEN: usize = 32;
pub(super) const MAX_KEYS: usize = 24;

/// A short list of keys, indexed as the program is compiled, since every key of every body is looked
/// up in one.
pub(crate) struct Keys {
    names: &'static [&'static str],
    /// For each length, a bit for each name that has it.
    by_length: [u32; MAX_KEY_LEN + 1],
}

impl Keys {
    pub(crate) const NONE: &Self = &Self::new(&[]);

    /// It is for constants, where too many keys, or too long a key, fail the build.
    pub(crate) const fn new(names: &'static [&'static str]) -> Self {
        assert!(names.len() <= MAX_KEYS);
        let mut by_length = [0; MAX_KEY_LEN + 1];
        let mut index = 0;
        while index < names.len() {
            by_length[names[index].len()] |= 1 << index;
            index += 1;
        }
        Self { names, by_length }
    }

    #[inline]
    pub(super) fn position(&self, key: &[u8]) -> Option<usize> {
        let mut candidates = *self.by_length.get(key.len())?;
        while candidates != 0 {
            let index = candidates.trailing_zeros() as usize;
            let name = self.names[index].as_bytes();
            // The first byte rules out most candidates without a call.
            if name.first() == key.first() && name == key {
                return Some(index);
            }
            candidates &= candidates - 1;
        }
        None
    }

    pub(super) fn name(&self, index: usize) -> &'static str {
        self.names[index]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_of_one_length_and_one_first_letter_are_told_apart() {
        const KEYS: Keys = Keys::new(&["data", "done", "type", "usage"]);
        let found =
            ["done", "usage", "dome", "", &"d".repeat(99)].map(|key| KEYS.position(key.as_bytes()));
        assert_eq!(found, [Some(1), Some(3), None, None, None]);
    }
}
