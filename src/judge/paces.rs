//! How often a client sends one request while that succeeds, which tells polling from retrying.

use std::time::Duration;

use tokio::time::Instant;

use crate::traffic::Identity;

/// A request takes the place of any other with the same low bits.
const PLACES: usize = 1024;
/// A shorter pace may be a request that is simply sent twice, unless it lasts for this many.
const MIN_PACE: Duration = Duration::from_millis(5);
const MANY: u32 = 10;

pub(crate) struct Paces(Box<[Option<Successes>]>);

#[derive(Clone, Copy)]
struct Successes {
    identity: Identity,
    first: Instant,
    last: Instant,
    count: u32,
}

impl Default for Paces {
    fn default() -> Self {
        Self(vec![None; PLACES].into())
    }
}

impl Paces {
    pub(crate) fn note_success(&mut self, identity: Identity, started: Instant) {
        let place = &mut self.0[identity.short() as usize % PLACES];
        place.take_if(|known| known.identity != identity || known.count == u32::MAX);
        let successes = place.get_or_insert(Successes {
            identity,
            first: started,
            last: started,
            count: 0,
        });
        successes.last = started;
        successes.count += 1;
    }

    /// The mean time between the successes of a request, if it has a pace at all.
    pub(crate) fn of(&self, identity: Identity) -> Option<Duration> {
        let successes = self.0[identity.short() as usize % PLACES]?;
        if successes.identity != identity || successes.count < 2 {
            return None;
        }
        let span = successes.last.saturating_duration_since(successes.first);
        let pace = span / (successes.count - 1);
        (pace >= MIN_PACE || successes.count >= MANY).then_some(pace)
    }
}

/// Whether `count` requests within `span` are no more than a poller with this pace sends anyway.
/// An error comes sooner than an answer, so they may be up to twice as quick.
pub(crate) fn is_polling(pace: Option<Duration>, count: usize, span: Duration) -> bool {
    let gaps = u32::try_from(count.saturating_sub(1)).unwrap_or(u32::MAX);
    pace.is_some_and(|pace| span.saturating_mul(2) >= pace.saturating_mul(gaps))
}
