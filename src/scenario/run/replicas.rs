//! How a run keeps in step with the other replicas.

use std::collections::BTreeSet;

use tokio::time::Instant;

use super::{Progress, Run};
use crate::scenario::part::Part;
use crate::scenario::report::{Report, State};
use crate::telemetry::Actor;

impl Run {
    /// What the other replicas need to know of this one.
    pub(in crate::scenario) fn part(&self) -> Part {
        self.own_part(&self.progress.lock()).thinned()
    }

    /// Follows the other replicas, whose parts add up to `others`. Once this one is frozen, it gives
    /// the report of them all.
    pub(in crate::scenario) fn hear(&self, others: Part) -> Option<Report> {
        let progress = &mut *self.progress.lock();
        progress.heard = Some(Instant::now());
        progress.others = others;
        let actor = Actor::elsewhere(None);
        for proxy in BTreeSet::clone(&progress.others.withdrawn) {
            self.withdraw_from(progress, &proxy, &actor);
        }
        if let Some(ending) = progress.others.ending {
            self.end_like(progress, ending, progress.others.aborted_by.clone());
        }
        while self.current(progress).is_some()
            && progress.ledger.phase_count() < progress.others.phases.len()
        {
            self.next_phase(progress);
        }
        let phase = progress.ledger.phase_count() - 1;
        if let Some((theirs, own)) = progress
            .others
            .phases
            .get(phase)
            .zip(progress.ledger.start_of(phase))
        {
            progress.head_start = progress
                .head_start
                .max(theirs.duration.saturating_sub(own.elapsed()));
        }
        progress.own.is_frozen.then(|| self.conclusion(progress))
    }

    /// Takes the report on which the fleet has agreed, unless it has one of its own by now.
    pub(in crate::scenario) fn adopt(&self, report: Report) {
        let progress = &mut *self.progress.lock();
        self.end_like(progress, report.state, report.aborted_by.clone());
        self.freeze(progress);
        self.seal(progress, report);
    }

    /// Ends it as another replica has. If that one was cut short, this one waits for no call.
    fn end_like(&self, progress: &mut Progress, ending: State, aborted_by: Option<String>) {
        if progress.own.ending.is_none() {
            progress.own.aborted_by = aborted_by;
            self.end(progress, ending, &Actor::elsewhere(None));
        }
        if ending != State::Finished {
            self.freeze(progress);
        }
    }
}
