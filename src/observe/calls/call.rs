//! One call: what the agent meant, in one attempt or several.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use tokio::time::Instant;

use crate::dialect::Operation;
use crate::observe::attempt::Attempt;
use crate::observe::findings::Subject;
use crate::observe::slo::{Sample, Slo};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Cause, Exchange, Outcome};

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Ending {
    /// Its first attempt succeeded.
    Ok,
    Recovered,
    Adapted,
    GivenUp,
}

pub(crate) struct EndedCall {
    pub(crate) id: u64,
    pub(crate) subject: Subject,
    pub(crate) ending: Ending,
    pub(crate) attempts: u32,
    pub(crate) started: Instant,
    /// From the first failure to the success.
    pub(crate) recovery: Option<Duration>,
    pub(crate) sample: Sample,
    pub(in crate::observe) slos: Vec<Arc<Slo>>,
}

/// A call whose attempts have all failed so far.
pub(in crate::observe) struct Call {
    pub(in crate::observe) id: u64,
    pub(in crate::observe) subject: Subject,
    pub(in crate::observe) attempts: u32,
    started: Instant,
    first_failure: Instant,
    pub(in crate::observe) last: Failed,
    /// The latest attempts: when each arrived, and its exchange.
    pub(in crate::observe) recent: VecDeque<(Instant, u64)>,
    /// An attempt that the upstream accepted.
    pub(in crate::observe) landed: Option<Landed>,
    pub(in crate::observe) pauseless: u32,
    /// One bit for each kind of finding that it has had.
    pub(in crate::observe) raised: u16,
    pub(super) deadline: Instant,
    /// A model has been asked since this tool's call failed, and so was presumably told.
    pub(super) is_handed_back: bool,
    sample: Sample,
    slos: Vec<Arc<Slo>>,
}

#[derive(Clone, Copy)]
pub(in crate::observe) struct Landed {
    pub(in crate::observe) exchange: u64,
    pub(in crate::observe) status: u16,
    pub(in crate::observe) key: Option<u64>,
}

/// What is remembered of a failed attempt.
pub(in crate::observe) struct Failed {
    pub(in crate::observe) exchange: u64,
    pub(in crate::observe) ended: Instant,
    pub(in crate::observe) status: Option<u16>,
    pub(in crate::observe) sdk_retry: Option<u32>,
    pub(in crate::observe) caller: u64,
    pub(in crate::observe) come_back: Option<Instant>,
    pub(in crate::observe) told_wait: Duration,
    pub(in crate::observe) is_permanent: bool,
    /// Whether the client could see that it failed, could hope for better, and could safely ask again.
    pub(in crate::observe) invites_retry: bool,
    pub(super) was_left: bool,
    pub(super) asked: Asked,
}

/// As much of a request as it takes to recognise a changed version of it.
pub(in crate::observe) struct Asked {
    pub(super) operation: Operation,
    model: Option<Arc<str>>,
    streaming: bool,
    bytes: u64,
    /// With `findings.deep`: a hash of its last user turn.
    pub(in crate::observe) question: Option<u64>,
}

impl Asked {
    pub(in crate::observe) fn of(exchange: &Exchange, question: Option<u64>) -> Self {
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
            question,
        }
    }
}

impl Failed {
    fn of(exchange: &Exchange, attempt: &Attempt, question: Option<u64>) -> Self {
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
            ended: exchange.ended(),
            status: exchange.status,
            sdk_retry: attempt.sdk_retry,
            caller: attempt.caller,
            come_back: attempt
                .come_back
                .filter(|_| exchange.outcome == Outcome::Error),
            told_wait: attempt.told_wait,
            is_permanent: attempt.is_quota
                || matches!(exchange.status, Some(400 | 401 | 403 | 404)),
            invites_retry: is_transient && is_safe && exchange.operation != Operation::Mcp,
            was_left: exchange.outcome == Outcome::Cancelled || exchange.streaming,
            asked: Asked::of(exchange, question),
        }
    }

    /// Whether `later` is this model call again: with another model, without streaming, or shorter after a refusal.
    pub(super) fn is_adapted_by(&self, later: &Asked) -> bool {
        /// What another model's name, or the streaming flags, can add to a request or take from it.
        const SLACK: u64 = 96;
        let asked = &self.asked;
        let is_shortened = matches!(self.status, Some(400 | 413)) && later.bytes < asked.bytes;
        let is_redirected = later.model != asked.model || later.streaming != asked.streaming;
        let is_same_question = match (asked.question, later.question) {
            (Some(question), Some(again)) => question == again,
            _ => is_redirected && later.bytes.abs_diff(asked.bytes) <= SLACK,
        };
        asked.operation == later.operation && (is_shortened || is_same_question)
    }
}

impl Call {
    /// `attempts` counts from the first [`Self::add`].
    pub(super) fn open(
        id: u64,
        exchange: &Exchange,
        attempt: &Attempt,
        slos: Vec<Arc<Slo>>,
    ) -> Self {
        Self {
            id,
            subject: Subject::of(exchange),
            attempts: 0,
            started: exchange.started,
            first_failure: exchange.ended(),
            last: Failed::of(exchange, attempt, None),
            recent: VecDeque::new(),
            landed: None,
            pauseless: 0,
            raised: 0,
            deadline: exchange.ended(),
            is_handed_back: false,
            sample: Sample {
                cost: None,
                ..Sample::of(exchange)
            },
            slos,
        }
    }

    pub(super) fn add(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        question: Option<u64>,
        window: Duration,
    ) {
        self.attempts = self.attempts.saturating_add(1);
        self.last = Failed::of(exchange, attempt, question);
        self.deadline = self
            .last
            .come_back
            .unwrap_or(self.last.ended)
            .max(self.last.ended)
            + window;
        let accepted = exchange.upstream_status.filter(|_| exchange.has_landed());
        self.landed = self.landed.or(accepted.map(|status| Landed {
            exchange: exchange.id,
            status,
            key: attempt.key,
        }));
        self.follow_with(exchange);
    }

    /// Makes an exchange the latest word on how the call went.
    pub(super) fn follow_with(&mut self, exchange: &Exchange) {
        let (latest, waited) = (
            Sample::of(exchange),
            exchange.started.saturating_duration_since(self.started),
        );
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

    pub(super) fn counts_for(&self, slo: &Arc<Slo>) -> bool {
        self.slos.iter().any(|own| Arc::ptr_eq(own, slo))
    }

    /// An attempt that the client left may end after the one that succeeded.
    pub(super) fn count_as_good(&mut self) {
        self.sample.succeeded = Some(true);
    }

    pub(super) fn end(self, ending: Ending) -> EndedCall {
        let Self {
            id,
            subject,
            attempts,
            started,
            sample,
            slos,
            ..
        } = self;
        let recovery = (ending == Ending::Recovered)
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
        }
    }
}

impl EndedCall {
    pub(super) fn at_once(id: u64, exchange: &Exchange, slos: Vec<Arc<Slo>>) -> Self {
        let (subject, sample) = (Subject::of(exchange), Sample::of(exchange));
        Self {
            id,
            subject,
            ending: Ending::Ok,
            attempts: 1,
            started: exchange.started,
            recovery: None,
            sample,
            slos,
        }
    }
}
