//! One event for an SLO: an attempt, a call or a task.

use std::time::Duration;

use tokio::time::Instant;

use super::effect::Effect;
use super::exchange::{Cause, Exchange, Outcome};

#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// When its last request ended.
    pub(crate) at: Instant,
    /// `None` for what is the caller's own doing, and so is not counted.
    pub(crate) succeeded: Option<bool>,
    pub(crate) is_corrupted: bool,
    pub(crate) is_stream: bool,
    /// Its duration is the client's choice, and no latency.
    pub(crate) is_listening: bool,
    pub(crate) duration: Duration,
    pub(crate) first_token: Option<Duration>,
    pub(crate) cost: Option<f64>,
}

impl Sample {
    pub(crate) fn of(exchange: &Exchange) -> Self {
        let harmed = exchange.cause == Cause::Injected
            || exchange
                .toxics
                .iter()
                .any(|toxic| !matches!(toxic.effect, Effect::Delayed | Effect::Changed));
        let succeeded = match (exchange.outcome, exchange.status) {
            (Outcome::Ok, _) => Some(true),
            (Outcome::Corrupted | Outcome::Dropped, _)
            | (Outcome::Error, Some(408 | 429 | 500..)) => Some(false),
            (Outcome::Error | Outcome::Cancelled, _) => harmed.then_some(false),
        };
        let Exchange {
            duration,
            first_token,
            cost,
            streaming: is_stream,
            is_listening,
            ..
        } = *exchange;
        Self {
            at: exchange.ended(),
            succeeded,
            is_corrupted: exchange.outcome == Outcome::Corrupted,
            is_stream,
            is_listening,
            duration,
            first_token,
            cost,
        }
    }

    pub(crate) fn of_task(succeeded: bool, cost: Option<f64>) -> Self {
        Self {
            at: Instant::now(),
            succeeded: Some(succeeded),
            is_corrupted: false,
            is_stream: false,
            is_listening: false,
            duration: Duration::ZERO,
            first_token: None,
            cost,
        }
    }
}

/// Names an SLO in an event. An SLO that is made again has a new id, so it never counts older
/// traffic.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(crate) struct SloId(pub(crate) u64);
