//! The requests that share one identity, and which of them retries which.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use super::call::{Call, Topic};
use super::findings::Findings;
use super::rules::{ProvisionalFinding, Sender, resent_write, retries};
use super::spec::FindingsSpec;
use super::tool_use::ToolTurn;
use crate::traffic::{Attempt, CallEnding, EndedCall, Exchange, Outcome, Subject};

/// A client that leaves may be back on another connection before its leaving has been noticed.
pub(super) const NOTICE_DELAY: Duration = Duration::from_millis(50);

/// The requests with one identity keep this many findings that may yet be withdrawn.
const MAX_PROVISIONAL: usize = 64;

/// Past this many open calls with one identity, the oldest is given up.
const MAX_ALIKE: usize = 1024;

/// The requests that share one identity.
#[derive(Default)]
pub(super) struct Track {
    pub(super) calls: VecDeque<Call>,
    pub(super) in_flight: u32,
    /// A request that started before this overlapped with an earlier one.
    busy_until: Option<Instant>,
    /// When the latest one that succeeded started.
    pub(super) last_success: Option<Instant>,
    /// Identical requests have overlapped, so nobody can tell whose retry is whose.
    pub(super) is_crowded: bool,
    /// Findings that hold only if it stays uncrowded, with when each one's true retry would be due.
    pub(super) provisional: Vec<ProvisionalFinding>,
    pub(super) remember_until: Option<Instant>,
    pub(super) queued: Option<Instant>,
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

impl Call {
    /// `None` unless the arrival is this call again, with another body.
    pub(super) fn sender_of_rebuilt(&self, arrival: &Arrival<'_>) -> Option<Sender> {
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
    pub(super) fn call_before(&self, exchange: &Exchange) -> Option<usize> {
        self.calls.iter().position(|call| {
            !call.is_over && call.last.ended <= exchange.started + slack(call.last.was_left)
        })
    }

    fn take_call_before(&mut self, exchange: &Exchange) -> Option<Call> {
        let index = self.call_before(exchange)?;
        self.calls.remove(index)
    }

    /// Notes an exchange that has ended, and takes out the call that it retries, if there is one.
    pub(super) fn arrive(
        &mut self,
        arrival: &Arrival<'_>,
        findings: &mut Findings,
    ) -> Option<Call> {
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
    pub(super) fn judge_retry(
        &mut self,
        call: &mut Call,
        arrival: &Arrival<'_>,
        findings: &mut Findings,
    ) {
        let Arrival {
            exchange, attempt, ..
        } = *arrival;
        // Other credentials are another user's, or have a rate limit of their own.
        let is_mixed = self.is_crowded || self.in_flight > 0 || attempt.caller != call.last.caller;
        let asker = arrival
            .asker
            .filter(|turn| turn.started > call.last.started);
        let sender = match asker {
            // The agent may make each call in an MCP session of its own, and so as another caller.
            Some(turn) if turn.is_repeat_by_mock() => Sender::Mock,
            _ if is_mixed => Sender::Unknown,
            Some(turn) => turn.sender(arrival.sender),
            None => arrival.sender,
        };
        call.is_handed_back |= asker.is_some();
        // Another token limit, or the loss of a parameter, may be just what such a refusal asks for.
        if matches!(call.last.status, Some(400 | 402 | 413)) {
            let parameters = call
                .last
                .asked
                .topic
                .parameters
                .zip(arrival.topic.parameters);
            call.last.is_permanent &= parameters.is_none_or(|(before, now)| before == now);
        }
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
    pub(super) fn add(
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
    pub(super) fn leave(&mut self, exchange: &Exchange, retry_window: Duration) {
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
