//! The hash of a body that passes in chunks.

use twox_hash::xxhash3_128::{DEFAULT_SECRET_LENGTH, RawHasher, SecretBuffer};

use super::sink::Sink;

/// XXH3 with 128 bits. This crate's picks the processor's widest instructions as the program runs,
/// which halves the cost of a large body.
pub(crate) struct BodyHash(RawHasher<&'static [u8; DEFAULT_SECRET_LENGTH]>);

impl Default for BodyHash {
    fn default() -> Self {
        Self(RawHasher::new(SecretBuffer::default()))
    }
}

impl BodyHash {
    pub(super) fn value(&self) -> u128 {
        self.0.finish_128()
    }
}

impl Sink for BodyHash {
    fn write(&mut self, bytes: &[u8]) {
        self.0.write(bytes);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn it_is_the_hash_that_stored_identities_were_made_with(text in "[a-z]{0,3000}", size in 1..2000_usize) {
            let mut hash = BodyHash::default();
            for chunk in text.as_bytes().chunks(size) {
                hash.write(chunk);
            }
            prop_assert_eq!(hash.value(), xxhash_rust::xxh3::xxh3_128(text.as_bytes()));
        }
    }
}
