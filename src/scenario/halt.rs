//! A stop or a reset, on its way to the runs of a fleet in which this replica has no part.
//!
//! The replica may not have heard of a run yet, may be cut off from the store, or may be restarted
//! before it has told the others. The stop has been acknowledged all the same.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::part::Part;
use super::report::State;
use super::run::Order;

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub(super) struct Halt {
    pub(super) target: Target,
    at: Timestamp,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Target {
    Everything,
    Scenario(String),
    Proxy(String),
}

impl Halt {
    pub(super) fn now(target: Target) -> Self {
        Self {
            target,
            at: Timestamp::now(),
        }
    }

    /// What the replicas of this run have to hear. `None` if the run is not meant.
    pub(super) fn part_for(&self, order: &Order) -> Option<Part> {
        let mut part = Part {
            is_frozen: true,
            ..Part::default()
        };
        match &self.target {
            _ if order.started > self.at => return None,
            Target::Scenario(name) if *name != order.scenario.name => return None,
            Target::Proxy(proxy) => part.withdrawn = [proxy.clone()].into(),
            Target::Everything | Target::Scenario(_) => part.ending = Some(State::Stopped),
        }
        Some(part)
    }
}
