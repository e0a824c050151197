//! Decides whether a run has to abort, by what is happening now.

use std::time::Duration;

use super::{Progress, Run};
use crate::scenario::ledger::Overdue;
use crate::scenario::measure::{Bound, Measure};

/// `abort_if` waits for this many events, so that one early failure is not a rate of 100%.
const MIN_EVENTS_TO_ABORT: u64 = 5;
/// An agent that hangs sends nothing more, so a request that has been overdue so long is enough.
const LONG_HANG: Duration = Duration::from_secs(5);

impl Run {
    /// The first bound of `abort_if` that holds in the current phase, over all replicas.
    pub(super) fn broken_bound(&self, progress: &Progress) -> Option<&Bound> {
        if self.abort_if.is_empty() {
            return None;
        }
        let phase = progress.ledger.phase_count() - 1;
        let overdue = self.overdue();
        let mut share = progress.ledger.share(phase, &overdue);
        if let Some(theirs) = progress.others.phases.get(phase) {
            share.add(theirs);
        }
        let measures = share.faulted.measures();
        let has_long_hang = overdue.iter().any(|request| request.has_waited(LONG_HANG));
        self.abort_if.iter().find(|bound| {
            let is_of_requests = !matches!(bound.measure, Measure::TaskSuccess | Measure::Mttr);
            let is_enough = share.faulted.events(bound.measure) >= MIN_EVENTS_TO_ABORT
                || (has_long_hang && is_of_requests);
            is_enough
                && bound
                    .measure
                    .of(&measures)
                    .is_some_and(|value| bound.holds_for(value))
        })
    }

    pub(super) fn overdue(&self) -> Vec<Overdue> {
        let Some(analysis) = self.analysis.upgrade() else {
            return Vec::new();
        };
        let slow = self.abort_if.iter().filter_map(Bound::latency).min();
        let patience = analysis.findings.patience();
        let open = analysis.open_requests();
        open.iter()
            .filter_map(|request| {
                Overdue::of(
                    request,
                    request.context.membership(self.id())?,
                    patience,
                    slow,
                )
            })
            .collect()
    }
}
