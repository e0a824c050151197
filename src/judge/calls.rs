//! Joins attempts into calls, in a table of bounded size.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;

use super::call::{Asked, Call, Landed, Topic};
use super::findings::Findings;
use super::rules::{ProvisionalFinding, Sender, gave_up, resent_write, retries};
use super::spec::FindingsSpec;
use super::tool_use::ToolTurn;
use crate::traffic::{Attempt, CallEnding, EndedCall, Exchange, Identity, Outcome, Subject};

/// A client that leaves may be back on another connection before its leaving has been noticed.
const NOTICE_DELAY: Duration = Duration::from_millis(50);

/// A call whose time is up, but whose retry is in flight, is looked at again after this long.
const RECHECK: Duration = Duration::from_secs(1);

/// The requests with one identity keep this many findings that may yet be withdrawn.
const MAX_PROVISIONAL: usize = 64;

/// A changed request is compared with this many of the latest failed calls.
const MAX_ADAPTABLE: usize = 64;

/// Past this many open calls with one identity, the oldest is given up.
const MAX_ALIKE: usize = 1024;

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

/// The requests that share one identity.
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
    provisional: Vec<ProvisionalFinding>,
    remember_until: Option<Instant>,
    queued: Option<Instant>,
}

/// An exchange, and all that is known about it.
pub(crate) struct Arrival<'a> {
    pub(crate) exchange: &'a Exchange,
    pub(crate) attempt: &'a Attempt,
    pub(crate) topic: Topic,
    pub(crate) sender: Sender,
    /// The model's reply that asked for this request to a tool.
    pub(crate) asker: Option<ToolTurn>,
    /// How often the client sends this request when nothing has failed.
    pub(crate) pace: Option<Duration>,
    /// Whether the judge is told when a process ends, as it is in a trial.
    pub(crate) sees_exits: bool,
}

/// The call that an exchange belongs to, and which attempt at it the exchange is, from 1.
pub(crate) struct Placement {
    pub(crate) call: u64,
    pub(crate) attempt: u32,
    /// If identical requests have overlapped, how many calls they are taken for.
    pub(crate) crowd: Option<usize>,
    /// The failed calls that the exchange may stand in for, but that stay open because several
    /// callers sent their request.
    pub(crate) maybe_adapted: Vec<u64>,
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

impl Call {
    /// `None` unless the arrival is this call again, with another body.
    fn sender_of_rebuilt(&self, arrival: &Arrival<'_>) -> Option<Sender> {
        let last = &self.last;
        let points = last.asked.topic.point.zip(arrival.topic.point);
        let is_next_attempt = self.subject == Subject::of(arrival.exchange)
            && last.asked.model == arrival.exchange.model
            && last.caller == arrival.attempt.caller
            && last
                .sdk_retry
                .is_some_and(|retry| arrival.attempt.sdk_retry == retry.checked_add(1));
        match points {
            // The healthy agent asks more than once at this point, as for each item of a batch.
            _ if arrival.sender == Sender::Likely => is_next_attempt.then_some(Sender::Unknown),
            Some((before, now)) if before.strict == now.strict && arrival.sees_exits => {
                Some(arrival.sender)
            }
            Some((before, now)) if before.strict == now.strict || before.loose == now.loose => {
                Some(arrival.sender.at_most_likely())
            }
            _ => is_next_attempt.then_some(Sender::Unknown),
        }
    }

    /// Whether the arrival is from a script that was run again, which only an SDK's count of its
    /// attempts and a new connection can show.
    fn is_followed_by_new_run(&self, arrival: &Arrival<'_>) -> bool {
        !arrival.sees_exits
            && arrival.attempt.sdk_retry == Some(0)
            && self.last.sdk_retry > Some(0)
            && arrival.attempt.port != self.last.port
    }
}

impl Track {
    /// The position of the oldest call whose latest attempt had ended when `exchange` started.
    fn call_before(&self, exchange: &Exchange) -> Option<usize> {
        self.calls.iter().position(|call| {
            !call.is_over && call.last.ended <= exchange.started + slack(call.last.was_left)
        })
    }

    fn take_call_before(&mut self, exchange: &Exchange) -> Option<Call> {
        let index = self.call_before(exchange)?;
        self.calls.remove(index)
    }

    /// Notes an exchange that has ended, and takes out the call that it retries, if there is one.
    fn arrive(&mut self, arrival: &Arrival<'_>, findings: &mut Findings) -> Option<Call> {
        let Arrival {
            exchange, attempt, ..
        } = *arrival;
        self.in_flight = self.in_flight.saturating_sub(attempt.was_uploaded.into());
        for call in &mut self.calls {
            call.is_over |= call.is_followed_by_new_run(arrival);
        }
        let earlier = self.take_call_before(exchange);

        // An SDK numbers its own retries, so one that is out of turn shows that two callers are
        // taking turns.
        let expected = match &earlier {
            Some(call) => call.last.sdk_retry.map(|retry| retry.saturating_add(1)),
            None => Some(0),
        };
        let is_out_of_turn = !exchange.by_playbook
            && attempt
                .sdk_retry
                .is_some_and(|retry| retry > 0 && Some(retry) != expected);
        self.is_crowded |= is_out_of_turn || self.busy_until > Some(exchange.started);
        self.provisional.retain(|provisional| {
            provisional.stands(
                self.is_crowded,
                earlier.is_none(),
                exchange,
                attempt,
                findings,
            )
        });

        let was_left = exchange.outcome == Outcome::Cancelled || exchange.streaming;
        self.busy_until = self
            .busy_until
            .max(exchange.ended().checked_sub(slack(was_left)));
        earlier
    }

    /// Judges an attempt that is about to join `call`.
    fn judge_retry(&mut self, call: &mut Call, arrival: &Arrival<'_>, findings: &mut Findings) {
        let Arrival {
            exchange, attempt, ..
        } = *arrival;
        // Other credentials are another user's, or have a rate limit of their own.
        let is_mixed = self.is_crowded || self.in_flight > 0 || attempt.caller != call.last.caller;
        let asker = arrival
            .asker
            .filter(|turn| turn.started > call.last.started);
        let sender = match asker {
            _ if is_mixed => Sender::Unknown,
            Some(turn) => turn.sender(arrival.sender),
            None => arrival.sender,
        };
        call.is_handed_back |= asker.is_some();
        let write = resent_write::judge(call, exchange, attempt, sender, findings);
        self.provisional.extend(retries::judge(
            call,
            exchange,
            attempt,
            sender,
            arrival.pace,
            arrival.sees_exits,
            findings,
        ));
        self.provisional.extend(write);
        self.provisional.truncate(MAX_PROVISIONAL);
    }

    /// Adds the exchange to `call`, which then either ends or waits here for its next attempt.
    fn add(
        &mut self,
        mut call: Call,
        arrival: &Arrival<'_>,
        spec: &FindingsSpec,
        ended: &mut Vec<EndedCall>,
    ) -> Placement {
        let exchange = arrival.exchange;
        call.add(
            exchange,
            arrival.attempt,
            arrival.topic,
            spec.retry_window.0,
        );
        call.recent.push_back((exchange.started, exchange.id));
        call.recent
            .drain(..call.recent.len().saturating_sub(spec.storm_attempts));
        let placement = Placement {
            call: call.id,
            attempt: call.attempts,
            crowd: self.is_crowded.then_some(self.calls.len() + 1),
            maybe_adapted: Vec::new(),
        };

        // A client may ask again while the attempt that it has given up on is still open.
        let is_superseded =
            exchange.outcome == Outcome::Cancelled && self.last_success > Some(exchange.started);
        if exchange.outcome == Outcome::Ok || is_superseded {
            call.count_as_good();
            ended.push(call.end(CallEnding::Recovered));
        } else {
            self.calls.push_back(call);
        }
        if self.calls.len() > MAX_ALIKE {
            ended.extend(
                self.calls
                    .pop_front()
                    .map(|oldest| oldest.end(CallEnding::GivenUp)),
            );
        }
        placement
    }

    /// Remembers what later requests need to know of an exchange that has been placed.
    fn leave(&mut self, exchange: &Exchange, retry_window: Duration) {
        if exchange.outcome == Outcome::Ok {
            self.last_success = self.last_success.max(Some(exchange.started));
        }
        if self.is_crowded || !self.provisional.is_empty() {
            self.remember_until = Some(exchange.ended() + retry_window);
        }
    }
}

/// How much earlier than it was recorded an exchange may really have ended for its client.
fn slack(was_left: bool) -> Duration {
    if was_left {
        NOTICE_DELAY
    } else {
        Duration::ZERO
    }
}
