//! Randomness that the seed alone decides.
//!
//! Nothing is shared between toxics, or between the draws of one toxic, so adding a toxic or
//! reordering requests leaves every other draw as it was. Saved seeds depend on these functions:
//! they use only fixed algorithms (XXH3, ChaCha8), and a test pins their output.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};
use xxhash_rust::xxh3::xxh3_128_with_seed;

/// The identity of one draw.
#[derive(Clone, Copy, Default)]
pub(crate) struct Draw(u128);

impl Draw {
    /// `identity` is 0 when drawing by sequence.
    pub(crate) fn new(seed: u64, proxy: &str, toxic: &str, identity: u128, number: u64) -> Self {
        // Names have no control characters, so a line end keeps them apart.
        let parts: [&[u8]; 6] = [
            proxy.as_bytes(),
            b"\n",
            toxic.as_bytes(),
            b"\n",
            &identity.to_le_bytes(),
            &number.to_le_bytes(),
        ];
        Self(xxh3_128_with_seed(&parts.concat(), seed))
    }

    /// From 0 up to, but not including, 1.
    pub(crate) fn value(self) -> f64 {
        unit(self.0 as u64)
    }

    /// Each `purpose` has its own sequence.
    pub(crate) fn dice(self, purpose: u64) -> Dice {
        let mut key = [0; 32];
        key[..16].copy_from_slice(&self.0.to_le_bytes());
        key[16..24].copy_from_slice(&purpose.to_le_bytes());
        Dice(ChaCha8Rng::from_seed(key))
    }
}

/// The seed of one trial of an experiment. It is small enough to type, and for any JSON reader to
/// keep exactly.
pub(crate) fn derive_seed(seed: u64, purpose: &str, trial: u64) -> u64 {
    Draw::new(seed, purpose, "", 0, trial).0 as u64 >> 16
}

/// The choices that a toxic makes once it has fired.
pub(crate) struct Dice(ChaCha8Rng);

/// The copy goes on to give the same numbers as the original.
impl Clone for Dice {
    fn clone(&self) -> Self {
        Self(ChaCha8Rng::deserialize_state(&self.0.serialize_state()))
    }
}

impl Dice {
    /// From 0 up to, but not including, 1.
    pub(crate) fn unit(&mut self) -> f64 {
        unit(self.0.next_u64())
    }

    pub(crate) fn chance(&mut self, probability: f64) -> bool {
        self.unit() < probability
    }

    /// From 0 up to, but not including, `count`.
    pub(crate) fn below(&mut self, count: usize) -> usize {
        (self.unit() * count as f64) as usize
    }

    /// `items` must not be empty.
    pub(crate) fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }

    /// A standard normal variate, by Box and Muller.
    pub(crate) fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.unit()).ln()).sqrt() * (std::f64::consts::TAU * self.unit()).cos()
    }

    pub(crate) fn serial(&mut self) -> u128 {
        u128::from(self.0.next_u64()) << 64 | u128::from(self.0.next_u64())
    }

    #[cfg(test)]
    pub(crate) fn seeded(seed: u64) -> Self {
        Draw::new(seed, "", "", 0, 0).dice(0)
    }
}

fn unit(bits: u64) -> f64 {
    (bits >> 11) as f64 / (1_u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn draws_stay_the_same_from_release_to_release() {
        let percents: Vec<_> = (1..=5)
            .map(|number| (Draw::new(42, "openai", "storm", 0, number).value() * 100.0) as u8)
            .collect();
        let mut dice = Draw::new(42, "openai", "storm", 0, 1).dice(0);
        assert_eq!(
            (percents, [dice.below(1000), dice.below(1000)]),
            (vec![21, 61, 23, 98, 48], [319, 339])
        );
    }

    #[test]
    fn draws_are_uniform() {
        let hits = (0..20_000)
            .filter(|number| Draw::new(1, "p", "t", 0, *number).value() < 0.3)
            .count();
        assert!((5800..6200).contains(&hits), "{hits}");
    }
}
