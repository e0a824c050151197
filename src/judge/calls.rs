//! Joins attempts into calls, in a table of bounded size.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::call::{Asked, Call, Landed};
use super::findings::Findings;
use super::rules::{Sender, gave_up};
use super::track::{Arrival, NOTICE_DELAY, Placement, Track};
use crate::traffic::{Attempt, CallEnding, EndedCall, Exchange, Identity, Outcome};

/// A call whose time is up, but whose retry is in flight, is looked at again after this long.
const RECHECK: Duration = Duration::from_secs(1);

/// A changed request is compared with this many of the latest failed calls.
const MAX_ADAPTABLE: usize = 64;

pub(crate) struct Calls {
    tracks: HashMap<Identity, Track>,
    /// Each track that is waiting for a time. That may since have moved on.
    queue: BTreeSet<(Instant, Identity)>,
    /// The identities of requests, and the ids of their calls.
    adaptable: VecDeque<(Identity, u64)>,
    /// How many calls wait for a retry. It is always the sum of the lengths of the tracks' `calls`.
    open: usize,
    max: usize,
    last_id: u64,
}

impl Calls {
    pub(crate) fn new(max: usize) -> Self {
        Self {
            tracks: HashMap::default(),
            queue: BTreeSet::new(),
            adaptable: VecDeque::new(),
            open: 0,
            max,
            last_id: 0,
        }
    }

    pub(crate) fn continue_after(&mut self, id: u64) {
        self.last_id = id;
    }

    pub(crate) fn begin(&mut self, identity: Identity) {
        self.tracks.entry(identity).or_default().in_flight += 1;
    }

    /// Whether an identical request that started after `started` has succeeded.
    pub(crate) fn is_superseded(&self, identity: Identity, started: Instant) -> bool {
        self.tracks
            .get(&identity)
            .is_some_and(|track| track.last_success > Some(started))
    }

    /// Joins an exchange to the failed call that it retries, or starts a call with it. Calls that
    /// end go into `ended`.
    pub(crate) fn place(
        &mut self,
        arrival: &Arrival<'_>,
        findings: &mut Findings,
        ended: &mut Vec<EndedCall>,
    ) -> Placement {
        let Arrival {
            exchange, attempt, ..
        } = *arrival;
        let is_ok = exchange.outcome == Outcome::Ok;
        // Where an upload broke off, two requests may have differed in what never came.
        let is_guess = self.adopt_broken_upload(exchange, attempt) || attempt.is_known_by_head();
        let sender = if is_guess {
            Sender::Unknown
        } else {
            self.adopt_rebuilt(arrival).unwrap_or(arrival.sender)
        };
        let arrival = &Arrival { sender, ..*arrival };
        let track = self.tracks.entry(attempt.identity).or_default();
        let earlier = track.arrive(arrival, findings);

        let mut placement = match earlier {
            None if is_ok => {
                self.last_id += 1;
                ended.push(EndedCall::at_once(
                    self.last_id,
                    exchange,
                    attempt.slos.clone(),
                ));
                Placement {
                    call: self.last_id,
                    attempt: 1,
                    crowd: track.is_crowded.then_some(track.calls.len() + 1),
                    maybe_adapted: Vec::new(),
                }
            }
            None => {
                self.last_id += 1;
                self.adaptable.truncate(MAX_ADAPTABLE - 1);
                self.adaptable.push_front((attempt.identity, self.last_id));
                let call = Call::open(self.last_id, exchange, attempt);
                let before = track.calls.len();
                let placement = track.add(call, arrival, &findings.spec, ended);
                self.open += track.calls.len() - before;
                placement
            }
            Some(mut call) => {
                track.judge_retry(&mut call, arrival, findings);
                let before = track.calls.len() + 1;
                let placement = track.add(call, arrival, &findings.spec, ended);
                self.open -= before - track.calls.len();
                placement
            }
        };
        track.leave(exchange, findings.spec.retry_window.0);
        self.settle(attempt.identity);

        if is_ok && exchange.operation.is_for_model() && self.open > 0 {
            placement.maybe_adapted = self.adapt(
                exchange,
                placement.call,
                &Asked::of(exchange, attempt, arrival.topic),
                ended,
            );
        }
        while self.open.max(self.queue.len()) > self.max && self.end_first(None, None, ended) {}
        placement
    }

    /// Whether some failed call waits for a retry.
    pub(crate) fn has_open(&self) -> bool {
        self.open > 0
    }

    /// Notes that a call's write has landed after its attempt had ended.
    pub(crate) fn note_landed(&mut self, identity: Identity, id: u64, landed: Option<Landed>) {
        let calls = self.tracks.get_mut(&identity).map(|track| &mut track.calls);
        if let Some(call) = calls.and_then(|calls| calls.iter_mut().find(|call| call.id == id)) {
            call.landed = call.landed.or(landed);
        }
    }

    /// An attempt whose upload broke off is known only by its head. If `exchange` has that head and
    /// retries nothing else, it adopts the attempt's call. This says whether it did.
    fn adopt_broken_upload(&mut self, exchange: &Exchange, attempt: &Attempt) -> bool {
        if !self.may_adopt(exchange, attempt) {
            return false;
        }
        let broken = self.tracks.get(&attempt.head_identity);
        let index = broken.and_then(|track| track.call_before(exchange));
        index.is_some_and(|index| self.adopt(attempt.head_identity, index, attempt.identity))
    }

    /// A request to a model may have been rebuilt with a new time or id in it. If it retries nothing
    /// else, it adopts a failed call at the same point of the same conversation, or one whose SDK
    /// has numbered it as its next attempt. This says how sure that is.
    fn adopt_rebuilt(&mut self, arrival: &Arrival<'_>) -> Option<Sender> {
        let Arrival {
            exchange, attempt, ..
        } = *arrival;
        if !exchange.operation.is_for_model() || !self.may_adopt(exchange, attempt) {
            return None;
        }
        let (identity, index, sender) = self.adaptable.iter().find_map(|(identity, id)| {
            let track = self.tracks.get(identity)?;
            let index = track.call_before(exchange)?;
            let call = Some(&track.calls[index]).filter(|call| call.id == *id)?;
            let sender = call.sender_of_rebuilt(arrival)?;
            Some((*identity, index, sender))
        })?;
        self.adopt(identity, index, attempt.identity)
            .then_some(sender)
    }

    fn may_adopt(&self, exchange: &Exchange, attempt: &Attempt) -> bool {
        let has_own_call = |track: &Track| track.call_before(exchange).is_some();
        self.open > 0 && !self.tracks.get(&attempt.identity).is_some_and(has_own_call)
    }

    /// Moves a call to the track in which its retry will look for it.
    fn adopt(&mut self, from: Identity, index: usize, to: Identity) -> bool {
        let track = self.tracks.get_mut(&from);
        let Some(call) = track.and_then(|track| track.calls.remove(index)) else {
            return false;
        };
        self.settle(from);
        if let Some((identity, _)) = self.adaptable.iter_mut().find(|(_, id)| *id == call.id) {
            *identity = to;
        }
        self.tracks.entry(to).or_default().calls.push_front(call);
        true
    }

    /// Forgets the requests in flight, whose ends may never be heard of.
    pub(crate) fn forget_in_flight(&mut self) {
        self.tracks.retain(|_, track| {
            track.in_flight = 0;
            track.queued.is_some()
        });
    }

    /// Gives up the calls that nothing has followed in time.
    pub(crate) fn expire(
        &mut self,
        now: Instant,
        findings: &mut Findings,
        ended: &mut Vec<EndedCall>,
    ) {
        while self.queue.first().is_some_and(|(due, _)| *due <= now)
            && self.end_first(Some(now), Some(findings), ended)
        {}
    }

    /// Ends every open call. Without `findings` the agent had no chance to go on, and is not
    /// blamed.
    pub(crate) fn end_all(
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
        let Some((_, identity)) = self.queue.pop_first() else {
            return false;
        };
        let Some(track) = self.tracks.get_mut(&identity) else {
            return true;
        };
        track.queued = None;
        for mut call in std::mem::take(&mut track.calls) {
            // A retry that is in flight may yet succeed.
            call.deadline = now
                .filter(|_| track.in_flight > 0)
                .map_or(call.deadline, |now| call.deadline.max(now + RECHECK));
            if now.is_some_and(|now| call.deadline > now) {
                track.calls.push_back(call);
                continue;
            }
            if let Some(findings) = findings
                .as_deref_mut()
                .filter(|_| !call.is_handed_back && !track.is_crowded)
            {
                gave_up::judge(&call, findings);
            }
            self.open -= 1;
            let ending = if call.is_handed_back {
                CallEnding::Adapted
            } else {
                CallEnding::GivenUp
            };
            ended.push(call.end(ending));
        }
        if track
            .remember_until
            .take_if(|until| now.is_none_or(|now| *until <= now))
            .is_some()
        {
            track.is_crowded = false;
            track.provisional = Vec::new();
        }
        self.settle(identity);
        true
    }

    /// Queues a track for its next deadline, or forgets it if it has none.
    fn settle(&mut self, identity: Identity) {
        let Some(track) = self.tracks.get_mut(&identity) else {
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
                self.queue.remove(&(queued, identity));
            }
            self.queue.extend(due.map(|due| (due, identity)));
        }
        if due.is_none() && track.in_flight == 0 {
            self.tracks.remove(&identity);
        }
    }

    /// A model has answered: ends the failed model calls that this one stands in for. It gives
    /// [`Placement::maybe_adapted`].
    fn adapt(
        &mut self,
        exchange: &Exchange,
        own_call: u64,
        asked: &Asked,
        ended: &mut Vec<EndedCall>,
    ) -> Vec<u64> {
        let mut maybe_adapted = Vec::new();
        for (identity, id) in std::mem::take(&mut self.adaptable) {
            let Some(track) = self.tracks.get_mut(&identity) else {
                continue;
            };
            let Some(index) = track.calls.iter().position(|call| call.id == id) else {
                continue;
            };
            let call = &mut track.calls[index];
            let is_earlier = call.subject.agent == exchange.agent
                && call.last.ended <= exchange.started + NOTICE_DELAY
                && call.id != own_call;
            let is_tool = !call.last.asked.operation.is_for_model();
            // A tool's call stays open, since the model may have it made again.
            call.is_handed_back |= is_earlier && is_tool;
            let is_stand_in = is_earlier && !is_tool && call.last.is_adapted_by(asked);
            if is_stand_in && track.is_crowded {
                maybe_adapted.push(id);
            }
            if is_stand_in && !track.is_crowded {
                call.follow_with(exchange);
                // An SLO that has the failed call is not to count its stand-in as well.
                for stand_in in ended.iter_mut().filter(|ended| ended.id == own_call) {
                    stand_in.slos.retain(|slo| !call.counts_for(*slo));
                }
                self.open -= 1;
                ended.extend(
                    track
                        .calls
                        .remove(index)
                        .map(|call| call.end(CallEnding::Adapted)),
                );
                self.settle(identity);
            } else if !call.is_handed_back {
                self.adaptable.push_back((identity, id));
            }
        }
        maybe_adapted
    }

    #[cfg(test)]
    pub(crate) fn size(&self) -> usize {
        self.tracks
            .len()
            .max(self.queue.len())
            .max(self.open)
            .max(self.adaptable.len())
    }
}
