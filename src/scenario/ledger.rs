//! What one server has measured of a run, phase by phase, with all that is still open.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::measure::{Summary, Tally};
use crate::proxy::OpenRequest;
use crate::traffic::{EndedCall, Exchange, Membership, Sample};

/// A request that a toxic has already cost its answer counts as failed once it has been held so long.
const DOOMED_AFTER: Duration = Duration::from_secs(1);
/// The judge ends every call that it is told of, but it may miss events. Further calls are counted
/// only at their end.
const MAX_OPEN_CALLS: usize = 100_000;

#[derive(Default)]
pub(super) struct Ledger {
    /// Those that have begun: when, and a tally for the faulted group and one for the control.
    phases: Vec<(Instant, [Tally; 2])>,
    pub(super) finished: Option<Instant>,
    /// The calls that have had an attempt, and have not ended.
    open: HashMap<u64, OpenCall>,
    /// How many of the run's requests have arrived, and have not been counted.
    awaited: u64,
}

struct OpenCall {
    started: Instant,
    is_control: bool,
    /// As it stands after its latest attempt.
    sample: Sample,
}

/// A request in progress that has taken long enough to count.
pub(super) struct Overdue {
    started: Instant,
    is_control: bool,
    /// Otherwise it is only slow, and may yet succeed.
    is_hung: bool,
    is_held: bool,
}

/// One server's measures of one phase.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct PhaseShare {
    pub(super) duration: Duration,
    pub(super) faulted: Summary,
    pub(super) control: Summary,
}

impl Overdue {
    /// Any request hangs once it has had no answer, or has been held, for `patience`. It is slow
    /// once it has taken `slow`.
    pub(super) fn of(
        request: &OpenRequest,
        member: Membership,
        patience: Duration,
        slow: Option<Duration>,
    ) -> Option<Self> {
        let context = &request.context;
        let waited = request.started.elapsed();
        let held = context.toxics.held_since().map(|since| since.elapsed());
        let is_hung = (held >= Some(DOOMED_AFTER) && context.toxics.has_doomed())
            || held >= Some(patience)
            || (waited >= patience && context.upstream_reply().is_none());
        let is_slow = slow.is_some_and(|slow| waited > slow);
        (member.is_awaited && (is_hung || is_slow)).then_some(Self {
            started: request.started,
            is_control: member.is_control,
            is_hung,
            is_held: held.is_some(),
        })
    }

    /// Whether it is in the faulted group, and has waited this long.
    pub(super) fn has_waited(&self, long: Duration) -> bool {
        !self.is_control && self.started.elapsed() >= long
    }
}

impl Ledger {
    pub(super) fn begin_phase(&mut self) {
        self.phases.push((Instant::now(), Default::default()));
    }

    /// How many phases have begun.
    pub(super) fn phase_count(&self) -> usize {
        self.phases.len()
    }

    pub(super) fn start_of(&self, phase: usize) -> Option<Instant> {
        Some(self.phases.get(phase)?.0)
    }

    pub(super) fn expect(&mut self, member: Membership) {
        self.awaited += u64::from(member.is_awaited);
    }

    /// Whether every request and call of the run has been counted.
    pub(super) fn is_settled(&self) -> bool {
        self.awaited == 0 && self.open.is_empty()
    }

    /// `member` is `None` for an exchange that is not the run's, though its call may be.
    pub(super) fn count_exchange(&mut self, exchange: &Exchange, member: Option<Membership>) {
        let sample = Sample::of(exchange);
        if let Some(call) = self.open.get_mut(&exchange.call) {
            let duration = sample.at.saturating_duration_since(call.started);
            call.sample = Sample { duration, ..sample };
        }
        let Some(member) = member else { return };
        self.awaited = self.awaited.saturating_sub(member.is_awaited.into());
        let Some(tally) = self.tally_at(exchange.started, member.is_control) else {
            return;
        };
        tally.count_exchange(exchange);
        // Even a call that has succeeded is open until its end is heard, which is a moment later.
        if exchange.attempt == 1 && self.open.len() < MAX_OPEN_CALLS {
            let call = OpenCall {
                started: exchange.started,
                is_control: member.is_control,
                sample,
            };
            self.open.insert(exchange.call, call);
        }
    }

    pub(super) fn count_call(&mut self, call: &EndedCall, member: Membership) {
        self.open.remove(&call.id);
        if let Some(tally) = self.tally_at(call.started, member.is_control) {
            tally.count_call(call);
        }
    }

    pub(super) fn count_task(&mut self, task: &Sample) {
        let began = task.at.checked_sub(task.duration).unwrap_or(task.at);
        let began = began.max(self.start_of(0).unwrap_or(began));
        if let Some(tally) = self.tally_at(began, false) {
            tally.count_task(task);
        }
    }

    /// One of the phases that have begun, with its open calls and overdue requests as they stand.
    pub(super) fn share(&self, phase: usize, overdue: &[Overdue]) -> PhaseShare {
        let (started, tallies) = &self.phases[phase];
        let mut groups = tallies.each_ref().map(Tally::summary);
        let is_own = |started: Instant| self.phase_at(started) == Some(phase);
        for call in self.open.values().filter(|call| is_own(call.started)) {
            groups[usize::from(call.is_control)].count_open_call(&call.sample);
        }
        for request in overdue.iter().filter(|request| is_own(request.started)) {
            let group = &mut groups[usize::from(request.is_control)];
            if request.is_hung {
                group.count_hung(request.started.elapsed(), request.is_held);
            } else {
                group.count_wait(request.started.elapsed());
            }
        }
        let ended = self.start_of(phase + 1).or(self.finished);
        let [faulted, control] = groups;
        PhaseShare {
            duration: ended.unwrap_or_else(Instant::now) - *started,
            faulted,
            control,
        }
    }

    /// The phase in which something began. What began after the end belongs to none.
    fn phase_at(&self, time: Instant) -> Option<usize> {
        let begun = self.phases.partition_point(|(started, _)| *started <= time);
        let is_in_time = self.finished.is_none_or(|finished| time <= finished);
        begun.checked_sub(1).filter(|_| is_in_time)
    }

    fn tally_at(&mut self, time: Instant, is_control: bool) -> Option<&mut Tally> {
        let phase = self.phase_at(time)?;
        Some(&mut self.phases[phase].1[usize::from(is_control)])
    }
}

impl PhaseShare {
    pub(super) fn add(&mut self, other: &Self) {
        self.duration = self.duration.max(other.duration);
        self.faulted.add(&other.faulted);
        self.control.add(&other.control);
    }
}
