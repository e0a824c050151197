//! A toxic on a running proxy, apart from what it does: its settings, its counts, and its draws.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::chaos::Chaos;
use super::dice::Draw;
use super::spec::{Direction, ToxicSpec};
use super::when::History;
use crate::net::Permit;
use crate::traffic::{Inside, Limits, Selector};

/// The settings never change. A change makes a new state, which shares the counts, and releases
/// this one.
#[derive(Clone)]
pub(crate) struct ToxicState {
    /// With its name and every default filled in.
    pub(crate) spec: ToxicSpec,
    pub(crate) name: Arc<str>,
    pub(crate) r#type: &'static str,
    pub(crate) direction: Direction,
    pub(crate) inside: Option<Inside>,
    pub(crate) counts: Arc<Counts>,
    /// Cancelled when the toxic is removed, changed or switched off.
    pub(crate) released: CancellationToken,
}

/// Shared by a toxic's successive versions.
#[derive(Default)]
pub(crate) struct Counts {
    pub(crate) matched: AtomicU64,
    pub(crate) injected: AtomicU64,
    pub(crate) skipped: AtomicU64,
    active: Arc<AtomicUsize>,
    pub(crate) history: Mutex<History>,
}

/// A draw that the toxic has won.
pub(super) struct Win {
    pub(super) draw: Draw,
    /// Which of the toxic's matching requests it was.
    pub(super) request: u64,
    /// How many times the toxic had fired before.
    pub(super) earlier_hits: u64,
    /// Its place under `max_active`.
    _permit: Permit,
}

impl Win {
    /// The same win, for an activation that goes on where its own has ended.
    pub(super) fn extended(&self, counts: &Counts) -> Self {
        Self {
            _permit: Permit::unlimited(&counts.active),
            ..*self
        }
    }
}

impl ToxicState {
    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector {
            only: &self.spec.r#match,
            except: &self.spec.except,
            inside: self.inside,
            run: self.spec.run,
        }
    }

    /// Lets go of all that the toxic holds: delayed bytes flow, and hung requests end.
    pub(crate) fn release(&self) {
        self.released.cancel();
    }

    /// Whether `other` is a version of this same toxic.
    pub(crate) fn is_version_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.counts, &other.counts)
    }

    /// When a connection that stays open has to take a new draw, because of the toxic's schedule.
    pub(crate) fn next_edge(&self) -> Option<Instant> {
        self.spec
            .when
            .next_edge(&self.counts.history.lock(), Instant::now())
    }

    pub(crate) fn has_fired(&self) -> bool {
        self.counts.injected.load(Relaxed) > 0
    }

    /// Counts one matching request or connection, and takes its draw. `content` is the request's
    /// seed, for `draw: content`.
    pub(super) fn take_draw(
        &self,
        chaos: Chaos,
        proxy: &str,
        content: Option<u128>,
        limits: &Limits,
    ) -> Option<Win> {
        self.counts.matched.fetch_add(1, Relaxed);
        let mut history = self.counts.history.lock();
        let now = Instant::now();
        history.count += 1;
        let number = match content {
            Some(content) => history.sight(content, limits.fingerprints),
            None => history.count,
        };
        let seed = self.spec.seed.unwrap_or(chaos.seed);
        let draw = Draw::new(seed, proxy, &self.name, content.unwrap_or(0), number);
        if !self.spec.when.allows(&history, now)
            || draw.value() >= self.spec.toxicity.0 * chaos.level.0
        {
            return None;
        }
        let permit = Permit::take(
            &self.counts.active,
            self.spec.when.max_active.unwrap_or(usize::MAX),
        )?;
        let earlier_hits = history.hits;
        history.add_hit(now);
        Some(Win {
            draw,
            request: history.count,
            earlier_hits,
            _permit: permit,
        })
    }
}
