//! Which runs of scenarios a request is part of.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

/// Names one run of a scenario, on every replica.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(crate) struct RunId(pub(crate) u64);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Membership {
    pub(crate) run: RunId,
    /// Whether it is kept free of the run's faults, for comparison.
    pub(crate) is_control: bool,
    /// Whether the run's report waits for its end. A stream that only listens has none.
    pub(crate) is_awaited: bool,
}

/// It is decided once, before the request meets any toxic, and its call inherits it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memberships(Option<Arc<[Membership]>>);

impl Memberships {
    pub(crate) fn new(each: Vec<Membership>) -> Self {
        Self((!each.is_empty()).then(|| each.into()))
    }

    pub(crate) fn of(&self, run: RunId) -> Option<Membership> {
        let each = self.0.as_deref()?;
        each.iter().find(|member| member.run == run).copied()
    }
}

/// A number that no other call gives, on any replica. It is no draw, so no seed decides it.
pub(crate) fn unique_id() -> u64 {
    RandomState::new().hash_one(std::process::id())
}
