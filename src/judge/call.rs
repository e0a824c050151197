//! A call whose attempts have all failed so far, and what is remembered of them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::conversation::{Point, history_end};
use super::findings::Kind;
use super::rules::Pauses;
use crate::dialect::{DialectName, Operation};
use crate::traffic::idempotency::Risk;
use crate::traffic::{
    Attempt, CallEnding, Caller, Cause, EndedCall, Exchange, IdempotencyKey, Memberships, Outcome,
    RetryAfter, Sample, SloId, Subject,
};

/// A call whose attempts have all failed so far.
pub(crate) struct Call {
    pub(crate) id: u64,
    pub(crate) subject: Subject,
    pub(crate) attempts: u32,
    started: Instant,
    first_failure: Instant,
    pub(crate) last: Failed,
    /// The latest attempts: when each arrived, and its exchange.
    pub(crate) recent: VecDeque<(Instant, u64)>,
    /// An attempt that the upstream accepted.
    pub(crate) landed: Option<Landed>,
    pub(crate) pauseless: u32,
    /// Kept only in a trial. Elsewhere a script that is run again looks like an outer loop.
    pub(crate) pauses: Pauses,
    /// One bit for each kind of finding that it has had.
    raised: u16,
    pub(crate) deadline: Instant,
    /// A model has been asked since this tool's call failed, and so was presumably told.
    pub(crate) is_handed_back: bool,
    /// The process that made it has ended, so nothing that follows is its retry.
    pub(crate) is_over: bool,
    sample: Sample,
    slos: Vec<SloId>,
    memberships: Memberships,
}

#[derive(Clone, Copy)]
pub(crate) struct Landed {
    pub(crate) exchange: u64,
    pub(crate) status: u16,
    pub(crate) key: Option<IdempotencyKey>,
}

impl Landed {
    /// `None` if the upstream did not accept the attempt.
    pub(crate) fn of(exchange: &Exchange, attempt: &Attempt) -> Option<Self> {
        Some(Self {
            exchange: exchange.id,
            status: exchange.upstream_status.filter(|_| exchange.has_landed())?,
            key: attempt.key,
        })
    }
}

/// What `findings.deep` shows of a request to a model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Topic {
    /// A hash of its last user turn.
    pub(crate) question: Option<u64>,
    /// Whether the healthy agent is known not to send that turn.
    pub(crate) is_new_question: bool,
    pub(crate) point: Option<Point>,
    /// A hash of which parameters it has, and of its token limit.
    pub(crate) parameters: Option<u64>,
}

/// What is remembered of a failed attempt.
pub(crate) struct Failed {
    pub(crate) exchange: u64,
    pub(crate) started: Instant,
    pub(crate) ended: Instant,
    pub(crate) port: u16,
    pub(crate) status: Option<u16>,
    pub(crate) sdk_retry: Option<u32>,
    pub(crate) caller: Caller,
    pub(crate) retry_after: Option<RetryAfter>,
    pub(crate) is_permanent: bool,
    /// Whether the client could see that it failed, could hope for better, and could safely ask
    /// again.
    pub(crate) invites_retry: bool,
    pub(crate) was_left: bool,
    pub(crate) asked: Asked,
}

/// As much of a request as it takes to recognise a changed version of it.
pub(crate) struct Asked {
    pub(crate) operation: Operation,
    pub(crate) model: Option<Arc<str>>,
    streaming: bool,
    bytes: u64,
    dialect: DialectName,
    /// See [`history_end`].
    history_end: Option<u64>,
    pub(crate) topic: Topic,
}

impl Asked {
    pub(crate) fn of(exchange: &Exchange, attempt: &Attempt, topic: Topic) -> Self {
        let Exchange {
            operation,
            streaming,
            request_bytes,
            ..
        } = *exchange;
        Self {
            operation,
            model: exchange.model.clone(),
            streaming,
            bytes: request_bytes,
            dialect: attempt.dialect,
            history_end: history_end(attempt),
            topic,
        }
    }
}

impl Failed {
    fn of(exchange: &Exchange, attempt: &Attempt, topic: Topic) -> Self {
        let is_refusal = matches!(exchange.status, Some(408 | 429 | 503 | 529));
        let is_transient = match exchange.outcome {
            Outcome::Error => {
                (is_refusal || exchange.status >= Some(500))
                    && !attempt.is_quota
                    && exchange.cause != Cause::Proxy
            }
            Outcome::Corrupted => exchange.is_visibly_broken(),
            Outcome::Dropped => true,
            Outcome::Cancelled | Outcome::Ok => exchange.cause == Cause::Injected,
        };
        let is_safe = exchange.risk() == Risk::Harmless || attempt.key.is_some() || is_refusal;
        Self {
            exchange: exchange.id,
            started: exchange.started,
            ended: exchange.ended(),
            port: attempt.port,
            status: exchange.status,
            sdk_retry: attempt.sdk_retry,
            caller: attempt.caller,
            retry_after: attempt
                .retry_after
                .filter(|_| exchange.outcome == Outcome::Error),
            // A tool's 402 may ask for the same request again, with a payment in a header. A 413 that
            // will pass says so with Retry-After.
            is_permanent: attempt.is_quota
                || matches!(exchange.status, Some(400 | 401 | 403 | 404))
                || (exchange.status == Some(402) && exchange.operation.is_for_model())
                || (exchange.status == Some(413) && attempt.retry_after.is_none()),
            invites_retry: is_transient
                && is_safe
                && !exchange.is_filtered()
                && exchange.operation != Operation::Mcp,
            was_left: exchange.outcome == Outcome::Cancelled || exchange.streaming,
            asked: Asked::of(exchange, attempt, topic),
        }
    }

    /// Whether `later` is this model call again: with another model, without streaming, or shorter
    /// after a refusal.
    pub(crate) fn is_adapted_by(&self, later: &Asked) -> bool {
        /// What another model's name, or the streaming flags, can add to a request or take from it.
        const SLACK: u64 = 96;
        let asked = &self.asked;
        let may_be_too_long = match self.status {
            Some(400 | 413) => true,
            // The upload took too long. That may pass by itself, so going on to other work is no cure.
            // If the questions differ in each run, a new one shows nothing.
            Some(408) => later.topic.is_new_question && !asked.topic.is_new_question,
            _ => false,
        };
        let is_shortened = may_be_too_long && later.bytes < asked.bytes;
        let is_redirected = later.model != asked.model || later.streaming != asked.streaming;
        // Another provider's format spells the same turns in another way.
        let ends_otherwise = asked.dialect == later.dialect
            && asked
                .history_end
                .zip(later.history_end)
                .is_some_and(|(one, other)| one != other);
        let is_same_question = match (asked.topic.question, later.topic.question) {
            (Some(question), Some(again)) => question == again,
            _ => is_redirected && !ends_otherwise && later.bytes.abs_diff(asked.bytes) <= SLACK,
        };
        asked.operation == later.operation && (is_shortened || is_same_question)
    }
}

impl Call {
    /// `attempts` counts from the first [`Self::add`].
    pub(crate) fn open(id: u64, exchange: &Exchange, attempt: &Attempt) -> Self {
        Self {
            id,
            subject: Subject::of(exchange),
            attempts: 0,
            started: exchange.started,
            first_failure: exchange.ended(),
            last: Failed::of(exchange, attempt, Topic::default()),
            recent: VecDeque::new(),
            landed: None,
            pauseless: 0,
            pauses: Pauses::default(),
            raised: 0,
            deadline: exchange.ended(),
            is_handed_back: false,
            is_over: false,
            sample: Sample {
                cost: None,
                ..Sample::of(exchange)
            },
            slos: attempt.slos.clone(),
            memberships: exchange.memberships.clone(),
        }
    }

    pub(crate) fn add(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        topic: Topic,
        window: Duration,
    ) {
        self.attempts = self.attempts.saturating_add(1);
        self.last = Failed::of(exchange, attempt, topic);
        let told = self.last.retry_after.map(|told| told.until);
        self.deadline = told.unwrap_or(self.last.ended).max(self.last.ended) + window;
        self.landed = self.landed.or(Landed::of(exchange, attempt));
        self.follow_with(exchange);
    }

    /// Makes an exchange the latest word on how the call went.
    pub(crate) fn follow_with(&mut self, exchange: &Exchange) {
        let latest = Sample::of(exchange);
        let waited = exchange.started.saturating_duration_since(self.started);
        self.sample = Sample {
            duration: latest.duration + waited,
            first_token: latest.first_token.map(|wait| wait + waited),
            cost: latest
                .cost
                .into_iter()
                .chain(self.sample.cost)
                .reduce(|a, b| a + b),
            ..latest
        };
    }

    pub(crate) fn counts_for(&self, slo: SloId) -> bool {
        self.slos.contains(&slo)
    }

    /// Whether this is the call's first finding of this kind. A call gets each kind once.
    pub(crate) fn is_first(&mut self, kind: Kind) -> bool {
        let before = self.raised;
        self.raised |= 1 << kind as u16;
        self.raised != before
    }

    /// An attempt that the client left may end after the one that succeeded.
    pub(crate) fn count_as_good(&mut self) {
        self.sample.succeeded = Some(true);
    }

    pub(crate) fn end(self, ending: CallEnding) -> EndedCall {
        let Self {
            id,
            subject,
            attempts,
            started,
            sample,
            slos,
            memberships,
            ..
        } = self;
        let recovery = (ending == CallEnding::Recovered)
            .then(|| sample.at.saturating_duration_since(self.first_failure));
        EndedCall {
            id,
            subject,
            ending,
            attempts,
            started,
            recovery,
            sample,
            slos,
            memberships,
        }
    }
}

impl EndedCall {
    pub(crate) fn at_once(id: u64, exchange: &Exchange, slos: Vec<SloId>) -> Self {
        let subject = Subject::of(exchange);
        let sample = Sample::of(exchange);
        Self {
            id,
            subject,
            ending: CallEnding::Ok,
            attempts: 1,
            started: exchange.started,
            recovery: None,
            sample,
            slos,
            memberships: exchange.memberships.clone(),
        }
    }
}
