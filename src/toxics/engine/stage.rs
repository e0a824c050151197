//! Holds the bytes that one wire toxic has yet to let through.

use std::collections::VecDeque;

use bytes::Bytes;
use serde_json::json;
use tokio::time::Instant;

use super::activation::Activation;
use super::shaper::{Front, Shaper, Verdict, WireToxic};
use crate::net::Cut;
use crate::traffic::{Damage, Effect, Skip};

/// What a queued chunk costs beyond its bytes, so that a flood of tiny ones is bounded too.
const CHUNK_OVERHEAD: usize = 64;

#[derive(Default)]
pub(crate) struct Stage {
    /// `None` lets everything through.
    active: Option<(Activation, Box<dyn Shaper>)>,
    queue: VecDeque<(Bytes, Instant)>,
    queued_cost: usize,
    /// How many chunks at the front were held by an earlier version of the toxic, and so leave at
    /// once.
    released: usize,
    passed: u64,
    ended: Option<Instant>,
    cut: Option<Cut>,
    discarded: u64,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Output {
    Chunk(Bytes),
    /// Nothing until then, or until more is pushed.
    Pending(Option<Instant>),
    End,
    Cut(Cut),
}

impl Stage {
    /// Puts a toxic in charge. What is held leaves at once, and the count of bytes passed stays.
    pub(crate) fn activate(&mut self, toxic: &dyn WireToxic, mut activation: Activation) {
        self.deactivate();
        let shaper = toxic.shaper(&activation);
        activation.skip(Skip::NothingToChange);
        self.active = Some((activation, shaper));
    }

    /// Lets everything through from now on, starting with what is held.
    pub(crate) fn deactivate(&mut self) {
        self.set_holding(false);
        self.released = self.queue.len();
        self.active = None;
    }

    /// Records the toxic as applied, if its presence is enough. For HTTP, gives the time at which
    /// the head may leave.
    pub(crate) fn begin(&mut self, head_arrived: Option<Instant>) -> Option<Instant> {
        let (activation, shaper) = self.active.as_mut()?;
        let due = head_arrived.map(|arrived| shaper.head(arrived));
        if let Some(detail) = shaper.detail() {
            activation.applied(Effect::Delayed, detail);
        }
        due
    }

    pub(crate) fn wants_input(&self) -> bool {
        let room = self
            .active
            .as_ref()
            .filter(|(_, shaper)| shaper.reads_ahead())
            .map_or(1, |(activation, _)| activation.context.limits().delayed.0);
        self.ended.is_none() && self.queued_cost < room
    }

    pub(crate) fn push(&mut self, chunk: Bytes, now: Instant) {
        if !chunk.is_empty() {
            self.queued_cost += chunk.len() + CHUNK_OVERHEAD;
            self.queue.push_back((chunk, now));
        }
    }

    pub(crate) fn push_end(&mut self, now: Instant) {
        self.ended.get_or_insert(now);
    }

    /// An end that an earlier stage made, and that leaves this one as the same cut.
    pub(crate) fn push_cut(&mut self, cut: Cut, now: Instant) {
        self.cut = Some(cut);
        self.push_end(now);
    }

    pub(crate) fn pull(&mut self, now: Instant) -> Output {
        loop {
            let front = match (self.queue.front(), self.ended) {
                (Some((chunk, arrived)), _) => Front::Chunk {
                    length: chunk.len(),
                    passed: self.passed,
                    arrived: *arrived,
                },
                (None, Some(arrived)) => Front::End { arrived },
                (None, None) => Front::Nothing {
                    passed: self.passed,
                },
            };
            let verdict = match &mut self.active {
                Some((_, shaper)) if self.released == 0 => shaper.decide(front, now),
                _ => Verdict::Pass,
            };
            self.set_holding(
                matches!(verdict, Verdict::Wait | Verdict::WaitUntil(_))
                    && !matches!(front, Front::Nothing { .. }),
            );
            return match (verdict, front) {
                (Verdict::WaitUntil(due), _) => Output::Pending(Some(due)),
                (Verdict::Cut(cut), _) => {
                    self.record(Effect::Dropped, json!({"after_bytes": self.passed}));
                    Output::Cut(cut)
                }
                (Verdict::Wait, _) | (_, Front::Nothing { .. }) => Output::Pending(None),
                (_, Front::End { .. }) => self.cut.map_or(Output::End, Output::Cut),
                (Verdict::Pass, Front::Chunk { length, .. }) => self.pass(length),
                (Verdict::PassPart(part), Front::Chunk { length, .. }) => {
                    self.pass(part.clamp(1, length))
                }
                (Verdict::Discard, Front::Chunk { length, .. }) => {
                    self.discarded += self.take(length).len() as u64;
                    self.record(
                        Effect::Corrupted(Damage::Content),
                        json!({"discarded_bytes": self.discarded}),
                    );
                    continue;
                }
            };
        }
    }

    /// Whether some of the stream is missing, so that its end must not look clean.
    pub(crate) fn has_discarded(&self) -> bool {
        self.discarded > 0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    pub(crate) fn delays_end(&self) -> bool {
        self.active
            .as_ref()
            .is_some_and(|(_, shaper)| shaper.delays_end())
    }

    pub(crate) fn set_holding(&mut self, holding: bool) {
        if let Some((activation, _)) = &mut self.active {
            activation.set_holding(holding);
        }
    }

    fn pass(&mut self, length: usize) -> Output {
        self.passed += length as u64;
        Output::Chunk(self.take(length))
    }

    fn take(&mut self, length: usize) -> Bytes {
        let Some((chunk, _)) = self.queue.front_mut() else {
            return Bytes::new();
        };
        let taken = chunk.split_to(length);
        self.queued_cost -= length;
        if chunk.is_empty() {
            self.queue.pop_front();
            self.queued_cost -= CHUNK_OVERHEAD;
            self.released = self.released.saturating_sub(1);
        }
        taken
    }

    fn record(&mut self, effect: Effect, detail: serde_json::Value) {
        if let Some((activation, _)) = &mut self.active {
            activation.applied(effect, detail);
        }
    }
}
