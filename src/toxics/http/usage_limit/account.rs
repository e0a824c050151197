//! The attributes of `usage_limit`, and one caller's spending under them.

use std::collections::VecDeque;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::dialect::Allowance;
use crate::units::Span;

/// Spending is kept in this many steps of the window, and counts until its step has left it.
pub(super) const STEPS: u32 = 1000;

/// Nobody knows when a request in progress will end.
const CONCURRENCY_WAIT: Duration = Duration::from_secs(1);

pub(super) const NAMES: [&str; 3] = ["requests", "tokens", "cost"];

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct UsageLimit {
    #[serde(skip_serializing_if = "Option::is_none")]
    requests: Option<u64>,
    /// Counted when each call ends, so the call that crosses the limit is let through.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<u64>,
    /// In dollars, by the config's `prices`. Counted like `tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cost: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) concurrent: Option<u64>,
    /// The largest history, in estimated tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) context_tokens: Option<u64>,
    /// The rolling window of `requests`, `tokens` and `cost`. Without it they are spent for good.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) per: Option<Span>,
    pub(super) by: By,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "UsageLimitBy")]
pub(super) enum By {
    #[default]
    All,
    Agent,
    ApiKey,
}

/// Requests, tokens and dollars.
pub(super) type Amounts = [f64; 3];

#[derive(Default)]
pub(super) struct Account {
    /// Oldest first, each with when it stops counting.
    pub(super) spent: VecDeque<(Option<Instant>, Amounts)>,
    pub(super) in_progress: u64,
}

/// Which limit is reached, and when it no longer is.
pub(super) struct LimitReached(pub(super) &'static str, pub(super) Option<Duration>);

impl UsageLimit {
    pub(super) fn allowances(&self) -> [Option<f64>; 3] {
        [
            self.requests.map(|max| max as f64),
            self.tokens.map(|max| max as f64),
            self.cost,
        ]
    }
}

impl Account {
    /// Counts one request, and gives what is left of the allowances of requests and tokens.
    pub(super) fn admit(
        &mut self,
        limit: &UsageLimit,
        now: Instant,
    ) -> Result<[Option<Allowance>; 2], LimitReached> {
        self.reached(limit, now).map_or(Ok(()), Err)?;
        let allowances = limit.allowances();
        self.spend([1.0, 0.0, 0.0], limit.per, now);
        let reset = self
            .spent
            .back()
            .and_then(|(expiry, _)| Some((*expiry)? - now));
        Ok([0, 1].map(|kind| {
            allowances[kind].map(|max| Allowance {
                of: NAMES[kind],
                limit: max as u64,
                remaining: (max - self.used(kind)) as u64,
                reset,
            })
        }))
    }

    pub(super) fn reached(&mut self, limit: &UsageLimit, now: Instant) -> Option<LimitReached> {
        self.forget(now);
        let reached = limit
            .allowances()
            .into_iter()
            .enumerate()
            .filter_map(|(kind, max)| {
                max.filter(|max| self.used(kind) >= *max)
                    .map(|max| LimitReached(NAMES[kind], self.wait(kind, max, now)))
            });
        // The longest wait is the true one, and no end of waiting is longer than any.
        reached.max_by_key(|refusal| refusal.1.unwrap_or(Duration::MAX))
    }

    pub(super) fn check_room(&self, limit: &UsageLimit) -> Result<(), LimitReached> {
        if limit.concurrent.is_some_and(|max| self.in_progress >= max) {
            Err(LimitReached("concurrent", Some(CONCURRENCY_WAIT)))
        } else {
            Ok(())
        }
    }

    fn forget(&mut self, now: Instant) {
        while self
            .spent
            .pop_front_if(|(expiry, _)| expiry.is_some_and(|expiry| expiry <= now))
            .is_some()
        {}
    }

    fn used(&self, kind: usize) -> f64 {
        self.spent.iter().map(|(_, amounts)| amounts[kind]).sum()
    }

    /// Until enough has stopped counting for the rest to be under `max`. `None` if that never
    /// comes.
    fn wait(&self, kind: usize, max: f64, now: Instant) -> Option<Duration> {
        let mut used = self.used(kind);
        let (expiry, _) = self.spent.iter().find(|(_, amounts)| {
            used -= amounts[kind];
            used < max
        })?;
        Some((*expiry)? - now)
    }

    pub(super) fn spend(&mut self, amounts: Amounts, per: Option<Span>, now: Instant) {
        self.forget(now);
        let counts_long_enough = |expiry: &Option<Instant>| {
            expiry
                .zip(per)
                .is_none_or(|(expiry, per)| now + per.0 <= expiry)
        };
        match self
            .spent
            .back_mut()
            .filter(|(expiry, _)| counts_long_enough(expiry))
        {
            Some((_, step)) => {
                for (sum, amount) in step.iter_mut().zip(amounts) {
                    *sum += amount;
                }
            }
            None => self
                .spent
                .push_back((per.map(|per| now + per.0 + per.0 / STEPS), amounts)),
        }
    }
}
