//! Joins attempts into calls, in a table of bounded size.

mod call;

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::attempt::Attempt;
use super::findings::{Findings, retries};
use super::slo::Slo;
use crate::traffic::{Exchange, Outcome};

pub(super) use call::{Asked, Call};
pub(crate) use call::{EndedCall, Ending};

/// A client that leaves may be back on another connection before its leaving has been noticed.
const NOTICE: Duration = Duration::from_millis(50);
/// A changed request is compared with this many of the latest failed calls.
const MAX_ADAPTABLE: usize = 64;
/// Past this many open calls with one fingerprint, the oldest is given up.
const MAX_ALIKE: usize = 1024;

pub(super) struct Calls {
    tracks: HashMap<u128, Track>,
    /// Each track that is waiting for a time. That may since have moved on.
    queue: BTreeSet<(Instant, u128)>,
    /// Fingerprints, and the ids of their calls.
    adaptable: VecDeque<(u128, u64)>,
    open: usize,
    max: usize,
    last_id: u64,
}

/// The requests that share one fingerprint.
#[derive(Default)]
struct Track {
    calls: VecDeque<Call>,
    in_flight: u32,
    /// A request that started before this overlapped with an earlier one.
    busy_until: Option<Instant>,
    /// When the latest one that succeeded started.
    last_success: Option<Instant>,
    /// Identical requests have overlapped, so nobody can tell whose retry is whose.
    is_crowded: bool,
    /// Findings that hold only if it stays uncrowded, with when each one's true retry would be due.
    provisional: Vec<retries::ProvisionalFinding>,
    remember_until: Option<Instant>,
    queued: Option<Instant>,
}

/// An exchange, and all that is known about it.
pub(super) struct Arrival<'a> {
    pub(super) exchange: &'a mut Exchange,
    pub(super) attempt: &'a Attempt,
    pub(super) question: Option<u64>,
    pub(super) sender: retries::Sender,
    pub(super) slos: Vec<Arc<Slo>>,
}

impl Calls {
    pub(super) fn new(max: usize) -> Self {
        Self {
            tracks: HashMap::default(),
            queue: BTreeSet::new(),
            adaptable: VecDeque::new(),
            open: 0,
            max,
            last_id: 0,
        }
    }

    pub(super) fn begin(&mut self, fingerprint: u128) {
        self.tracks.entry(fingerprint).or_default().in_flight += 1;
    }

    /// Whether an identical request that started after `started` has succeeded.
    pub(super) fn is_superseded(&self, fingerprint: u128, started: Instant) -> bool {
        self.tracks
            .get(&fingerprint)
            .is_some_and(|track| track.last_success > Some(started))
    }

    /// Gives the exchange its call and attempt number. Calls that end go into `ended`.
    pub(super) fn place(
        &mut self,
        arrival: Arrival<'_>,
        findings: &mut Findings,
        ended: &mut Vec<EndedCall>,
    ) {
        let Arrival {
            exchange,
            attempt,
            question,
            sender,
            slos,
        } = arrival;
        let (fingerprint, is_ok, window) = (
            attempt.fingerprint,
            exchange.outcome == Outcome::Ok,
            findings.spec.retry_window.0,
        );
        let track = self.tracks.entry(fingerprint).or_default();
        track.in_flight = track.in_flight.saturating_sub(attempt.is_registered.into());
        let follows = |call: &Call| {
            call.last.ended
                <= exchange.started
                    + if call.last.was_left {
                        NOTICE
                    } else {
                        Duration::ZERO
                    }
        };
        let earlier = track
            .calls
            .iter()
            .position(follows)
            .and_then(|index| track.calls.remove(index));
        // An SDK numbers its own retries, so one that is out of turn shows that two callers are taking turns.
        let expected = earlier.as_ref().map_or(Some(0), |call| {
            call.last.sdk_retry.map(|retry| retry.saturating_add(1))
        });
        let is_out_of_turn = !exchange.by_playbook
            && attempt
                .sdk_retry
                .is_some_and(|retry| retry > 0 && Some(retry) != expected);
        track.is_crowded |= is_out_of_turn || track.busy_until > Some(exchange.started);
        track.provisional.retain(|provisional| {
            provisional.stands(
                track.is_crowded,
                earlier.is_none(),
                exchange,
                attempt,
                findings,
            )
        });
        let was_left = exchange.outcome == Outcome::Cancelled || exchange.streaming;
        track.busy_until = track
            .busy_until
            .max(
                exchange
                    .ended()
                    .checked_sub(if was_left { NOTICE } else { Duration::ZERO }),
            );

        let mut call = match earlier {
            None if is_ok => {
                self.last_id += 1;
                (exchange.call, exchange.attempt) = (self.last_id, 1);
                ended.push(EndedCall::at_once(self.last_id, exchange, slos));
                None
            }
            None => {
                (self.last_id, self.open) = (self.last_id + 1, self.open + 1);
                self.adaptable.truncate(MAX_ADAPTABLE - 1);
                self.adaptable.push_front((fingerprint, self.last_id));
                Some(Call::open(self.last_id, exchange, attempt, slos))
            }
            Some(mut call) => {
                let is_mixed = track.is_crowded || track.in_flight > 0;
                let sender = if is_mixed {
                    retries::Sender::Unknown
                } else {
                    sender
                };
                track.provisional.extend(retries::judge(
                    &mut call, exchange, attempt, sender, findings,
                ));
                track.provisional.truncate(MAX_ADAPTABLE);
                Some(call)
            }
        };
        if let Some(call) = &mut call {
            call.add(exchange, attempt, question, window);
            call.recent.push_back((exchange.started, exchange.id));
            call.recent.drain(
                ..call
                    .recent
                    .len()
                    .saturating_sub(findings.spec.storm_attempts),
            );
            (exchange.call, exchange.attempt) = (call.id, call.attempts);
        }
        // A client may ask again while the attempt that it has given up on is still open.
        let is_superseded =
            exchange.outcome == Outcome::Cancelled && track.last_success > Some(exchange.started);
        match call {
            Some(mut call) if is_ok || is_superseded => {
                self.open -= 1;
                call.count_as_good();
                ended.push(call.end(Ending::Recovered));
            }
            call => track.calls.extend(call),
        }
        if track.calls.len() > MAX_ALIKE {
            self.open -= 1;
            ended.extend(
                track
                    .calls
                    .pop_front()
                    .map(|call| call.end(Ending::GivenUp)),
            );
        }
        track.last_success = track.last_success.max(is_ok.then_some(exchange.started));
        if track.is_crowded || !track.provisional.is_empty() {
            track.remember_until = Some(exchange.ended() + window);
        }
        self.settle(fingerprint);
        if is_ok && exchange.operation.is_for_model() && self.open > 0 {
            self.adapt(exchange, &Asked::of(exchange, question), ended);
        }
        while self.open.max(self.queue.len()) > self.max && self.end_first(None, None, ended) {}
    }

    /// Gives up the calls that nothing has followed in time.
    pub(super) fn expire(
        &mut self,
        now: Instant,
        findings: &mut Findings,
        ended: &mut Vec<EndedCall>,
    ) {
        while self.queue.first().is_some_and(|(due, _)| *due <= now)
            && self.end_first(Some(now), Some(findings), ended)
        {}
    }

    /// Ends every open call. Without `findings` the agent had no chance to go on, and is not blamed.
    pub(super) fn end_all(
        &mut self,
        mut findings: Option<&mut Findings>,
        ended: &mut Vec<EndedCall>,
    ) {
        while self.end_first(None, findings.as_deref_mut(), ended) {}
    }

    /// Ends the calls of the first track in the queue that are due by `now`, or else all of them.
    fn end_first(
        &mut self,
        now: Option<Instant>,
        mut findings: Option<&mut Findings>,
        ended: &mut Vec<EndedCall>,
    ) -> bool {
        let Some((_, fingerprint)) = self.queue.pop_first() else {
            return false;
        };
        let Some(track) = self.tracks.get_mut(&fingerprint) else {
            return true;
        };
        track.queued = None;
        for mut call in std::mem::take(&mut track.calls) {
            // A retry that is in flight may yet succeed.
            call.deadline = now
                .filter(|_| track.in_flight > 0)
                .map_or(call.deadline, |now| call.deadline.max(now + NOTICE * 20));
            if now.is_some_and(|now| call.deadline > now) {
                track.calls.push_back(call);
                continue;
            }
            if let Some(findings) = findings
                .as_deref_mut()
                .filter(|_| !call.is_handed_back && !track.is_crowded)
            {
                retries::judge_giving_up(&call, findings);
            }
            self.open -= 1;
            let ending = if call.is_handed_back {
                Ending::Adapted
            } else {
                Ending::GivenUp
            };
            ended.push(call.end(ending));
        }
        if track
            .remember_until
            .take_if(|until| now.is_none_or(|now| *until <= now))
            .is_some()
        {
            (track.is_crowded, track.provisional) = (false, Vec::new());
        }
        self.settle(fingerprint);
        true
    }

    /// Queues a track for its next deadline, or forgets it if it has none.
    fn settle(&mut self, fingerprint: u128) {
        let Some(track) = self.tracks.get_mut(&fingerprint) else {
            return;
        };
        let due = track
            .calls
            .iter()
            .map(|call| call.deadline)
            .chain(track.remember_until)
            .min();
        if due.is_none() || track.queued.is_none() || due < track.queued {
            if let Some(queued) = std::mem::replace(&mut track.queued, due) {
                self.queue.remove(&(queued, fingerprint));
            }
            self.queue.extend(due.map(|due| (due, fingerprint)));
        }
        if due.is_none() && track.in_flight == 0 {
            self.tracks.remove(&fingerprint);
        }
    }

    /// A model has answered: ends the failed model calls that this one stands in for.
    fn adapt(&mut self, exchange: &Exchange, asked: &Asked, ended: &mut Vec<EndedCall>) {
        for (fingerprint, id) in std::mem::take(&mut self.adaptable) {
            let Some(track) = self.tracks.get_mut(&fingerprint) else {
                continue;
            };
            let Some(index) = track.calls.iter().position(|call| call.id == id) else {
                continue;
            };
            let call = &mut track.calls[index];
            let is_earlier = call.subject.agent == exchange.agent
                && call.last.ended <= exchange.started + NOTICE
                && call.id != exchange.call;
            let is_tool = !call.last.asked.operation.is_for_model();
            // A tool's call stays open, since the model may have it made again.
            call.is_handed_back |= is_earlier && is_tool;
            if is_earlier && !is_tool && !track.is_crowded && call.last.is_adapted_by(asked) {
                call.follow_with(exchange);
                // An SLO that has the failed call is not to count its stand-in as well.
                for stand_in in ended.iter_mut().filter(|ended| ended.id == exchange.call) {
                    stand_in.slos.retain(|slo| !call.counts_for(slo));
                }
                self.open -= 1;
                ended.extend(
                    track
                        .calls
                        .remove(index)
                        .map(|call| call.end(Ending::Adapted)),
                );
                self.settle(fingerprint);
            } else if !call.is_handed_back {
                self.adaptable.push_back((fingerprint, id));
            }
        }
    }

    #[cfg(test)]
    pub(super) fn size(&self) -> usize {
        self.tracks
            .len()
            .max(self.queue.len())
            .max(self.open)
            .max(self.adaptable.len())
    }
}
