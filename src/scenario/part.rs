//! One server's part in a run. A fleet's report is the sum of its replicas' parts.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::ledger::PhaseShare;
use super::report::State;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Part {
    /// How it has ended there. `None` while it runs.
    pub(super) ending: Option<State>,
    pub(super) aborted_by: Option<String>,
    /// Whether its measures are final.
    pub(super) is_frozen: bool,
    /// Those that have begun.
    pub(super) phases: Vec<PhaseShare>,
    /// How many of the latest phase's requests have arrived, and ended.
    pub(super) arrived: u64,
    pub(super) ended: u64,
    /// The proxies that a reset has taken out of the run.
    pub(super) withdrawn: BTreeSet<String>,
    pub(super) chaos_was_off: bool,
    /// Whether some replica's last measures may be missing from it.
    pub(super) is_partial: bool,
}

impl Part {
    pub(super) fn add(&mut self, other: &Self) {
        let gravity = |ending: Option<State>| match ending {
            Some(State::Aborted) => 3,
            Some(State::Stopped) => 2,
            Some(_) => 1,
            None => 0,
        };
        if gravity(other.ending) > gravity(self.ending) {
            self.ending = other.ending;
            self.aborted_by.clone_from(&other.aborted_by);
        }
        if other.phases.len() > self.phases.len() {
            self.phases
                .resize_with(other.phases.len(), PhaseShare::default);
            self.arrived = 0;
            self.ended = 0;
        }
        if other.phases.len() == self.phases.len() {
            self.arrived = self.arrived.saturating_add(other.arrived);
            self.ended = self.ended.saturating_add(other.ended);
        }
        for (own, theirs) in self.phases.iter_mut().zip(&other.phases) {
            own.add(theirs);
        }
        self.withdrawn.extend(other.withdrawn.iter().cloned());
        self.chaos_was_off |= other.chaos_was_off;
        self.is_partial |= other.is_partial;
    }

    /// The same, small enough to send several times a second.
    pub(super) fn thinned(mut self) -> Self {
        for phase in &mut self.phases {
            phase.faulted.thin();
            phase.control.thin();
        }
        self
    }
}
