//! Recognises one retry loop inside another by its pauses, for a client that does not number its
//! attempts: they grow, start again, and grow in the same way.

use std::time::Duration;

/// A call's first pauses, which is enough for inner loops of up to 15 attempts.
const MAX_PAUSES: usize = 32;
/// A backoff's pause is at least this many times as long as the one before it.
const MIN_GROWTH: f64 = 1.5;
/// A shorter pause may be the machine's and not the agent's.
const MIN_PAUSE: Duration = Duration::from_millis(25);
/// The same pause may vary by this factor, which covers the official SDKs' jitter.
const MAX_JITTER: f64 = 1.35;
/// So many pauses have to come again. A backoff with full jitter hardly ever does that by chance.
const MIN_REPEATS: usize = 4;

#[derive(Default)]
pub(crate) struct Pauses(Vec<Duration>);

impl Pauses {
    pub(crate) fn push(&mut self, pause: Duration) {
        if self.0.len() < MAX_PAUSES {
            self.0.push(pause);
        }
    }

    /// How many attempts the inner loop makes, if the pauses so far show one.
    pub(crate) fn inner_attempts(&self) -> Option<usize> {
        (3..self.0.len()).find(|attempts| self.has_rounds_of(*attempts))
    }

    /// The last pause of each round is the outer loop's, and may be of any length.
    fn has_rounds_of(&self, attempts: usize) -> bool {
        let (first_round, later) = self.0.split_at(attempts);
        let inner = &first_round[..attempts - 1];
        let mut repeats = 0;
        for round in later.chunks(attempts) {
            let again = &round[..round.len().min(inner.len())];
            let is_alike = |(pause, first): (&Duration, &Duration)| {
                *pause.max(first) <= pause.min(first).mul_f64(MAX_JITTER)
            };
            if !grows(again) || !again.iter().zip(inner).all(is_alike) {
                return false;
            }
            repeats += again.len();
        }
        repeats >= MIN_REPEATS && grows(inner) && inner[0] >= MIN_PAUSE
    }
}

fn grows(pauses: &[Duration]) -> bool {
    pauses
        .windows(2)
        .all(|pair| pair[1] > pair[0].mul_f64(MIN_GROWTH))
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// What is first concluded as the pauses come.
    fn inner_attempts(millis: impl IntoIterator<Item = u64>) -> Option<usize> {
        let mut pauses = Pauses::default();
        millis.into_iter().find_map(|each| {
            pauses.push(Duration::from_millis(each));
            pauses.inner_attempts()
        })
    }

    #[test]
    fn a_backoff_that_starts_again_is_an_inner_loop() {
        assert_eq!(
            inner_attempts([500, 1000, 5, 450, 900, 3000, 480, 1000]),
            Some(3)
        );
        assert_eq!(
            inner_attempts([100, 200, 400, 100, 100, 200, 400, 200, 100]),
            Some(4)
        );
    }

    #[test]
    fn one_loop_is_not_taken_for_two() {
        assert_eq!(inner_attempts([1000; 40]), None);
        assert_eq!(inner_attempts((1..40).map(|step| step * 100)), None);
        assert_eq!(inner_attempts((0..40).map(|step| 100 << step.min(3))), None);
    }

    #[test]
    fn a_pause_at_random_is_seldom_taken_for_two_loops() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut mistakes = 0;
        for _ in 0..1000 {
            let pauses = (0..9).map(|_| rng.random_range(1000..2000));
            mistakes += usize::from(inner_attempts(pauses).is_some());
        }
        assert!(mistakes <= 5, "{mistakes} of 1,000");
    }

    #[test]
    fn full_jitter_is_seldom_taken_for_two_loops() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let mut mistakes = 0;
        for _ in 0..1000 {
            let pauses = (0..12).map(|step| rng.random_range(0..500 << step.min(4)));
            mistakes += usize::from(inner_attempts(pauses).is_some());
        }
        assert!(mistakes <= 1, "{mistakes} of 1,000");
    }
}
