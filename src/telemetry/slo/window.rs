//! Counts of good and bad events over a rolling window, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::units::{from_wall_clock, to_wall_clock};

/// An event ages out up to one bucket late: a fiftieth of the shortest window, unless that needs
/// more buckets than this.
const MAX_BUCKETS: u32 = 100_000;
const BUCKETS_IN_SHORTEST: u32 = 50;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Counts {
    pub(crate) good: u64,
    pub(crate) bad: u64,
}

pub(super) struct Window {
    length: Duration,
    bucket_length: Duration,
    /// Only buckets that have events: when each ends, and the lifetime counts before it.
    buckets: VecDeque<(Instant, Counts)>,
    /// Every event that it has had.
    lifetime: Counts,
    /// The part of those that an earlier server counted.
    restored: Counts,
}

/// When a bucket ends, in milliseconds since 1970, and its good and bad events.
pub(super) type SavedBucket = (i64, u32, u32);

impl Window {
    /// `shortest` is the shortest part of it that will be asked about.
    pub(super) fn new(length: Duration, shortest: Duration) -> Self {
        let bucket_length = (shortest / BUCKETS_IN_SHORTEST).max(length / MAX_BUCKETS);
        Self {
            length,
            bucket_length,
            buckets: VecDeque::new(),
            lifetime: Counts::default(),
            restored: Counts::default(),
        }
    }

    pub(super) fn add(&mut self, good: bool, now: Instant) {
        if self.buckets.back().is_none_or(|(end, _)| *end <= now) {
            self.buckets.drain(..self.first_within(self.length, now));
            self.buckets
                .push_back((now + self.bucket_length, self.lifetime));
        }
        *(if good {
            &mut self.lifetime.good
        } else {
            &mut self.lifetime.bad
        }) += 1;
    }

    /// The events of the last `span`.
    pub(super) fn counts(&self, span: Duration, now: Instant) -> Counts {
        let before = self
            .buckets
            .get(self.first_within(span, now))
            .map_or(self.lifetime, |(_, before)| *before);
        Counts {
            good: self.lifetime.good - before.good,
            bad: self.lifetime.bad - before.bad,
        }
    }

    /// The events that this server has counted. They are exported as counters, which have to start
    /// from zero.
    pub(super) fn counted_here(&self) -> Counts {
        Counts {
            good: self.lifetime.good - self.restored.good,
            bad: self.lifetime.bad - self.restored.bad,
        }
    }

    pub(super) fn save(&self) -> Vec<SavedBucket> {
        let later = self.buckets.iter().skip(1).map(|(_, before)| *before);
        let count = |after: u64, before: u64| u32::try_from(after - before).unwrap_or(u32::MAX);
        let pairs = self.buckets.iter().zip(later.chain([self.lifetime]));
        pairs
            .map(|((end, before), after)| {
                let (good, bad) = (count(after.good, before.good), count(after.bad, before.bad));
                (to_wall_clock(*end), good, bad)
            })
            .collect()
    }

    /// Takes the place of what it has now.
    pub(super) fn restore(&mut self, buckets: &[SavedBucket], now: Instant) {
        self.buckets.clear();
        for (end, good, bad) in buckets {
            // The clock may have been set back meanwhile.
            let end = from_wall_clock(*end).min(now + self.bucket_length);
            self.buckets.push_back((end, self.lifetime));
            for counts in [&mut self.lifetime, &mut self.restored] {
                counts.good += u64::from(*good);
                counts.bad += u64::from(*bad);
            }
        }
    }

    /// The lifetime counts stay, since they are exported as counters.
    pub(super) fn clear(&mut self) {
        self.buckets.clear();
    }

    fn first_within(&self, span: Duration, now: Instant) -> usize {
        self.buckets.partition_point(|(end, _)| *end + span <= now)
    }
}
