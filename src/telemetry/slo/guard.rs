//! The state behind `on_exhausted`: whether chaos is stopped, or the circuit open.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use super::window::Counts;

#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Circuit {
    Closed,
    Open,
    /// A probe is out, or is due.
    HalfOpen,
}

/// What is to become of a request.
#[derive(Debug, PartialEq)]
pub(crate) enum Admission {
    Pass,
    /// No toxic may touch it.
    Spare,
    /// It goes through, and decides whether the circuit closes.
    Probe,
    Refuse {
        retry_after: Duration,
    },
}

#[derive(Default)]
pub(super) struct Guard {
    tripped: Option<Tripped>,
    /// When it last closed or was reset, and the events since. The window still has what tripped
    /// it.
    fresh: Option<(Instant, Counts)>,
}

struct Tripped {
    next_probe: Instant,
    is_probing: bool,
    successes: u32,
}

impl Guard {
    pub(super) fn is_tripped(&self) -> bool {
        self.tripped.is_some()
    }

    pub(super) fn circuit(&self, now: Instant) -> Circuit {
        match &self.tripped {
            None => Circuit::Closed,
            Some(tripped) if tripped.is_probing || now >= tripped.next_probe => Circuit::HalfOpen,
            Some(_) => Circuit::Open,
        }
    }

    /// Counts an event from `at`, and gives the events since it closed, if that was within
    /// `window`.
    pub(super) fn count(&mut self, good: bool, at: Instant, window: Duration) -> Option<Counts> {
        self.fresh.take_if(|(since, _)| *since + window < at);
        let (since, counts) = self.fresh.as_mut()?;
        // A call that the circuit refused is given up only later.
        if at >= *since {
            *(if good {
                &mut counts.good
            } else {
                &mut counts.bad
            }) += 1;
        }
        Some(*counts)
    }

    pub(super) fn trip(&mut self, next_probe: Instant) {
        self.tripped.get_or_insert(Tripped {
            next_probe,
            is_probing: false,
            successes: 0,
        });
    }

    /// A probe that never ends is followed by another after each cooldown.
    pub(super) fn admit(&mut self, now: Instant, cooldown: Duration) -> Admission {
        match &mut self.tripped {
            None => Admission::Pass,
            Some(tripped) if now < tripped.next_probe => Admission::Refuse {
                retry_after: if tripped.is_probing {
                    Duration::from_secs(1)
                } else {
                    tripped.next_probe - now
                },
            },
            Some(tripped) => {
                tripped.is_probing = true;
                tripped.next_probe = now + cooldown;
                Admission::Probe
            }
        }
    }

    /// `good` is `None` for a probe that proved nothing.
    pub(super) fn end_probe(
        &mut self,
        good: Option<bool>,
        now: Instant,
        cooldown: Duration,
        needed: u32,
    ) {
        let Some(tripped) = &mut self.tripped else {
            return;
        };
        *tripped = match good {
            Some(false) => Tripped {
                next_probe: now + cooldown,
                is_probing: false,
                successes: 0,
            },
            _ => Tripped {
                next_probe: now,
                is_probing: false,
                successes: tripped.successes + u32::from(good.is_some()),
            },
        };
        if tripped.successes >= needed {
            self.close(now);
        }
    }

    pub(super) fn close(&mut self, now: Instant) {
        if self.tripped.take().is_some() {
            self.fresh = Some((now, Counts::default()));
        }
    }
}
