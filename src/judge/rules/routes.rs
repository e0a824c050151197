//! `retry_storm` and `ignored_retry_after` among requests that joined no call, because their bodies
//! differ or because they overlap.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use tokio::time::Instant;
use xxhash_rust::xxh3::xxh3_128;

use crate::judge::baseline::Healthy;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::judge::paces::is_polling;
use crate::traffic::{Attempt, Caller, Exchange, Outcome, RetryAfter, Subject};
use crate::units::format_duration;

/// Past this many routes or requests that are failing, all are forgotten.
const MAX_BURSTS: usize = 1024;
/// A burst keeps this many of its latest failures.
const MAX_FAILURES: usize = 4096;
/// A finding cites this many of them.
const MAX_CITED: usize = 20;

/// The failures since the last success: at each place if the healthy run is known, and otherwise of
/// each request.
#[derive(Default)]
pub(crate) struct Routes {
    bursts: HashMap<u128, Burst>,
    /// How many requests each place has had.
    counts: HashMap<u128, usize>,
}

#[derive(Default)]
struct Burst {
    /// When each started, and its exchange.
    failures: VecDeque<(Instant, u64)>,
    is_blamed: bool,
    told_to_wait: Option<Told>,
}

struct Told {
    retry_after: RetryAfter,
    exchange: u64,
    at: Instant,
    model: Option<Arc<str>>,
    caller: Caller,
}

/// A request that the agent itself decided to send.
pub(crate) struct Sent<'a> {
    pub(crate) exchange: &'a Exchange,
    pub(crate) attempt: &'a Attempt,
    /// How often the client sends it while it succeeds.
    pub(crate) pace: Option<Duration>,
    /// If identical requests have overlapped, how many callers may be behind them.
    pub(crate) crowd: Option<usize>,
}

impl Routes {
    /// For a trial whose healthy run is known.
    pub(crate) fn judge_place(
        &mut self,
        sent: &Sent<'_>,
        healthy: &Healthy,
        findings: &mut Findings,
    ) {
        let Sent {
            exchange, attempt, ..
        } = *sent;
        let place = exchange.place();
        let Some(usual) = healthy.usual_requests(&place) else {
            return;
        };
        let key = xxh3_128(place.as_bytes());
        let count = self.counts.entry(key).or_default();
        *count += 1;
        // Until then, it may be the next of the agent's usual requests.
        if *count > usual
            && exchange.attempt == 1
            && let Some(burst) = self.bursts.get_mut(&key)
        {
            burst.judge_wait(sent, findings);
        }
        let severity = if healthy.repeats(attempt.identity) {
            Severity::Warn
        } else {
            Severity::Fail
        };
        let max = findings.spec.storm_attempts.saturating_mul(usual);
        self.count(key, sent, max, severity, findings);
    }

    /// With no healthy run, many users may be behind one request, so a storm is only suspected.
    pub(crate) fn judge_request(&mut self, sent: &Sent<'_>, findings: &mut Findings) {
        if sent.crowd.is_some() || !self.bursts.is_empty() {
            // Nobody can tell which attempt is whose, so the callers' average has to be high.
            let max = sent.crowd.map_or(usize::MAX, |callers| {
                findings.spec.storm_attempts * callers.max(4) / 2
            });
            self.count(sent.attempt.identity.0, sent, max, Severity::Warn, findings);
        }
    }

    fn count(
        &mut self,
        key: u128,
        sent: &Sent<'_>,
        max: usize,
        severity: Severity,
        findings: &mut Findings,
    ) {
        let exchange = sent.exchange;
        // A reply with a bad tool call is no refusal, and the request after it is the next turn.
        if !exchange.has_failed() || exchange.has_damaged_call() {
            self.bursts.remove(&key);
            return;
        }
        if self.bursts.len() >= MAX_BURSTS {
            self.bursts.clear();
        }
        let burst = self.bursts.entry(key).or_default();
        burst.add(sent, findings.spec.storm_window.0);
        if burst.failures.len() > max.min(MAX_FAILURES - 1) && !burst.is_blamed {
            burst.judge_storm(sent, severity, findings);
        }
    }
}

impl Burst {
    fn add(&mut self, sent: &Sent<'_>, window: Duration) {
        let Sent {
            exchange, attempt, ..
        } = *sent;
        self.failures.push_back((exchange.started, exchange.id));
        while let Some((oldest, _)) = self.failures.front()
            && (*oldest + window < exchange.started || self.failures.len() > MAX_FAILURES)
        {
            self.failures.pop_front();
        }
        self.told_to_wait = attempt.retry_after.map(|retry_after| Told {
            retry_after,
            exchange: exchange.id,
            at: exchange.ended(),
            model: exchange.model.clone(),
            caller: attempt.caller,
        });
    }

    fn judge_storm(&mut self, sent: &Sent<'_>, severity: Severity, findings: &mut Findings) {
        let Some(&(first_start, first_id)) = self.failures.front() else {
            return;
        };
        let subject = Subject::of(sent.exchange);
        let count = self.failures.len();
        let span = sent.exchange.started.saturating_duration_since(first_start);
        let is_known = findings.iter().rev().take(MAX_CITED).any(|finding| {
            finding.kind == Kind::RetryStorm
                && finding.subject == subject
                && finding.severity >= severity
        });
        if is_known || is_polling(sent.pace, count, span) {
            return;
        }
        self.is_blamed = true;
        let failure = match sent.exchange.outcome {
            Outcome::Error => "refused them all",
            _ => "gave no usable reply",
        };
        let message = format!(
            "sent {count} requests within {} to a route that {failure}",
            format_duration(span)
        );
        let latest = self
            .failures
            .iter()
            .skip(count.saturating_sub(MAX_CITED).max(1));
        let evidence = [first_id].into_iter().chain(latest.map(|(_, id)| *id));
        findings.raise(
            Kind::RetryStorm,
            severity,
            &subject,
            message,
            evidence.collect(),
        );
    }

    fn judge_wait(&mut self, sent: &Sent<'_>, findings: &mut Findings) {
        let Sent {
            exchange, attempt, ..
        } = *sent;
        let Some(told) = self.told_to_wait.take() else {
            return;
        };
        let is_early = exchange.started + findings.spec.retry_tolerance.0 < told.retry_after.until;
        // Another model, or another credential, has a limit of its own.
        let is_same_limit = told.model == exchange.model && told.caller == attempt.caller;
        if exchange.started < told.at || !is_early || !is_same_limit || sent.crowd.is_some() {
            return;
        }
        let message = format!(
            "sent a changed request after {} when told to wait {}",
            format_duration(exchange.started - told.at),
            format_duration(told.retry_after.wait)
        );
        // A tool's route may also be where the agent reports the failure.
        let sdk_reads_it = attempt
            .dialect
            .dialect()
            .sdk_without_retry_after()
            .is_none();
        let severity = if exchange.operation.is_for_model() && sdk_reads_it {
            Severity::Fail
        } else {
            Severity::Warn
        };
        let evidence = vec![told.exchange, exchange.id];
        findings.raise(
            Kind::IgnoredRetryAfter,
            severity,
            &Subject::of(exchange),
            message,
            evidence,
        );
    }
}
