//! Counts of good and bad events over a rolling window, in bounded memory.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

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
    pub(super) lifetime: Counts,
}

impl Window {
    /// `shortest` is the shortest part of it that will be asked about.
    pub(super) fn new(length: Duration, shortest: Duration) -> Self {
        let bucket_length = (shortest / BUCKETS_IN_SHORTEST).max(length / MAX_BUCKETS);
        Self {
            length,
            bucket_length,
            buckets: VecDeque::new(),
            lifetime: Counts::default(),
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

    /// The lifetime counts stay, since they are exported as counters.
    pub(super) fn clear(&mut self) {
        self.buckets.clear();
    }

    fn first_within(&self, span: Duration, now: Instant) -> usize {
        self.buckets.partition_point(|(end, _)| *end + span <= now)
    }
}
