//! One event for an SLO: an attempt, a call or a task, and how each indicator sees it.

use std::time::Duration;

use tokio::time::Instant;

use super::spec::{Indicator, Threshold};
use crate::traffic::{Cause, Effect, Exchange, Outcome};

#[derive(Clone, Copy)]
pub(crate) struct Sample {
    /// When its last request ended.
    pub(crate) at: Instant,
    /// `None` for what is the caller's own doing, and so is not counted.
    pub(crate) succeeded: Option<bool>,
    pub(crate) is_corrupted: bool,
    pub(crate) is_stream: bool,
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
            ..
        } = *exchange;
        Self {
            at: exchange.ended(),
            succeeded,
            is_corrupted: exchange.outcome == Outcome::Corrupted,
            is_stream,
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
            duration: Duration::ZERO,
            first_token: None,
            cost,
        }
    }

    /// `None` if the indicator has nothing to say of it. A quick failure is neither fast nor slow.
    pub(super) fn is_good(
        &self,
        indicator: Indicator,
        threshold: Option<Threshold>,
    ) -> Option<bool> {
        let is_slow =
            |wait: Duration| matches!(threshold, Some(Threshold::Time(max)) if wait > max.0);
        let gave_nothing_in_time = is_slow(self.duration).then_some(false);
        match indicator {
            Indicator::Success | Indicator::Task => self.succeeded,
            Indicator::Integrity if self.is_corrupted => Some(false),
            Indicator::Integrity => self.succeeded.filter(|succeeded| *succeeded),
            Indicator::Latency => {
                gave_nothing_in_time.or(self.succeeded.filter(|succeeded| *succeeded))
            }
            Indicator::FirstToken => self
                .first_token
                .map(|wait| !is_slow(wait))
                .or(gave_nothing_in_time.filter(|_| self.is_stream)),
            Indicator::Cost => self
                .cost
                .map(|cost| matches!(threshold, Some(Threshold::Dollars(max)) if cost <= max)),
        }
    }
}
