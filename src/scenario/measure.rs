//! What is measured of a stretch of traffic, and bounds on it.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::settings::{self, Invalid};
use crate::traffic::{CallEnding, EndedCall, Exchange, Sample};
use crate::units::{Rate, Span, format_duration};

/// Past this many durations, every second one is dropped, and from then on only every second one is
/// kept.
const MAX_DURATIONS: usize = 20_000;
/// Replicas tell each other at most this many durations of a phase.
const MAX_SHARED_DURATIONS: usize = 400;

/// The places in a list of shares.
const ATTEMPTS: usize = 0;
const CALLS: usize = 1;
const TASKS: usize = 2;

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, PartialEq)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Measure {
    AttemptSuccess,
    CallSuccess,
    TaskSuccess,
    LatencyP50,
    LatencyP95,
    LatencyP99,
    Mttr,
    Cost,
}

#[derive(Clone, Default)]
pub(crate) struct Tally {
    counts: Measures,
    /// Good and counted: attempts, calls and tasks.
    shares: [(u64, u64); 3],
    latencies: Vec<Duration>,
    thinning: u32,
}

/// A tally in a form that can be sent to other replicas, and added to theirs.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Summary {
    counts: Measures,
    shares: [(u64, u64); 3],
    /// In milliseconds, each with the number of calls that it stands for.
    latencies: Vec<(f64, f64)>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Measures {
    pub(crate) attempts: u64,
    /// Attempts that a toxic acted on.
    pub(crate) injected: u64,
    pub(crate) calls: u64,
    pub(crate) tasks: u64,
    pub(crate) attempt_success: Option<f64>,
    pub(crate) call_success: Option<f64>,
    pub(crate) task_success: Option<f64>,
    /// Of calls, from the first attempt to the end of the last.
    pub(crate) latency_p50_ms: Option<f64>,
    pub(crate) latency_p95_ms: Option<f64>,
    pub(crate) latency_p99_ms: Option<f64>,
    pub(crate) recovery: Recovery,
    pub(crate) tokens: u64,
    pub(crate) cost: Option<f64>,
}

/// How long calls took to recover. The mean misleads without the rest, so they always go together.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Recovery {
    /// Calls whose first attempt failed.
    pub(crate) failed: u64,
    pub(crate) recovered: u64,
    pub(crate) mttr_ms: Option<f64>,
    pub(crate) min_ms: Option<f64>,
    pub(crate) max_ms: Option<f64>,
}

impl Recovery {
    pub(crate) fn joined(self, other: Self) -> Self {
        let recovered = self.recovered.saturating_add(other.recovered);
        let total = |part: Self| part.mttr_ms.unwrap_or(0.0) * part.recovered as f64;
        Self {
            failed: self.failed.saturating_add(other.failed),
            recovered,
            mttr_ms: (recovered > 0).then(|| (total(self) + total(other)) / recovered as f64),
            min_ms: self.min_ms.into_iter().chain(other.min_ms).reduce(f64::min),
            max_ms: self.max_ms.into_iter().chain(other.max_ms).reduce(f64::max),
        }
    }
}

impl Tally {
    pub(crate) fn count_exchange(&mut self, exchange: &Exchange) {
        let counts = &mut self.counts;
        counts.attempts += 1;
        counts.injected += u64::from(!exchange.toxics.is_empty());
        counts.tokens = exchange
            .tokens
            .map_or(0, |tokens| tokens.input.saturating_add(tokens.output))
            .saturating_add(counts.tokens);
        counts.cost = counts
            .cost
            .into_iter()
            .chain(exchange.cost)
            .reduce(|a, b| a + b);
        self.count_share(ATTEMPTS, &Sample::of(exchange));
    }

    pub(crate) fn count_call(&mut self, call: &EndedCall) {
        self.counts.calls += 1;
        self.count_share(CALLS, &call.sample);
        if call.ending != CallEnding::Ok && call.sample.succeeded.is_some() {
            let took = call.recovery.map(millis);
            let own = Recovery {
                failed: 1,
                recovered: took.is_some().into(),
                mttr_ms: took,
                min_ms: took,
                max_ms: took,
            };
            self.counts.recovery = self.counts.recovery.joined(own);
        }
        if self.latencies.len() == MAX_DURATIONS {
            self.latencies = self.latencies.iter().copied().step_by(2).collect();
            self.thinning += 1;
        }
        let is_kept =
            call.sample.succeeded.is_some() && self.counts.calls.trailing_zeros() >= self.thinning;
        self.latencies
            .extend(is_kept.then_some(call.sample.duration));
    }

    pub(crate) fn count_task(&mut self, task: &Sample) {
        self.counts.tasks += 1;
        self.count_share(TASKS, task);
    }

    fn count_share(&mut self, index: usize, sample: &Sample) {
        let (good, counted) = self.shares[index];
        self.shares[index] = sample.succeeded.map_or((good, counted), |succeeded| {
            (good + u64::from(succeeded), counted + 1)
        });
    }

    pub(crate) fn measures(&self) -> Measures {
        self.summary().measures()
    }

    pub(super) fn summary(&self) -> Summary {
        let weight = f64::from(self.thinning).exp2();
        let latencies = self
            .latencies
            .iter()
            .map(|latency| (millis(*latency), weight));
        Summary {
            counts: self.counts.clone(),
            shares: self.shares,
            latencies: latencies.collect(),
        }
    }
}

impl Summary {
    /// Counts a call as it would count if its client gave up now.
    pub(super) fn count_open_call(&mut self, sample: &Sample) {
        self.counts.calls += 1;
        let Some(succeeded) = sample.succeeded else {
            return;
        };
        self.counts.recovery.failed += u64::from(!succeeded);
        self.shares[CALLS].0 += u64::from(succeeded);
        self.shares[CALLS].1 += 1;
        self.count_wait(sample.duration);
    }

    /// Counts a request that hangs as an attempt and a call that have failed.
    pub(super) fn count_hung(&mut self, waited: Duration, is_injected: bool) {
        self.counts.attempts += 1;
        self.counts.injected += u64::from(is_injected);
        self.counts.calls += 1;
        self.shares[ATTEMPTS].1 += 1;
        self.shares[CALLS].1 += 1;
        self.count_wait(waited);
    }

    /// Counts a call that takes at least this long.
    pub(super) fn count_wait(&mut self, waited: Duration) {
        self.latencies.push((millis(waited), 1.0));
    }

    /// `other` may come from the store, so no sum may overflow.
    pub(super) fn add(&mut self, other: &Self) {
        let (own, theirs) = (&mut self.counts, &other.counts);
        own.attempts = own.attempts.saturating_add(theirs.attempts);
        own.injected = own.injected.saturating_add(theirs.injected);
        own.calls = own.calls.saturating_add(theirs.calls);
        own.tasks = own.tasks.saturating_add(theirs.tasks);
        own.tokens = own.tokens.saturating_add(theirs.tokens);
        own.cost = own.cost.into_iter().chain(theirs.cost).reduce(|a, b| a + b);
        own.recovery = own.recovery.joined(theirs.recovery);
        for (own, theirs) in self.shares.iter_mut().zip(other.shares) {
            own.0 = own.0.saturating_add(theirs.0);
            own.1 = own.1.saturating_add(theirs.1);
        }
        self.latencies.extend(&other.latencies);
    }

    /// Makes it small enough to send. Each run of latencies gives its weight to the longest of them.
    pub(super) fn thin(&mut self) {
        self.latencies.sort_by(|a, b| a.0.total_cmp(&b.0));
        let run = self.latencies.len().div_ceil(MAX_SHARED_DURATIONS).max(1);
        let merge = |run: &[(f64, f64)]| (run[run.len() - 1].0, weight_of(run));
        self.latencies = self.latencies.chunks(run).map(merge).collect();
    }

    /// How many events a measure rests on.
    pub(super) fn events(&self, measure: Measure) -> u64 {
        match measure {
            Measure::AttemptSuccess => self.shares[ATTEMPTS].1,
            Measure::CallSuccess => self.shares[CALLS].1,
            Measure::TaskSuccess => self.shares[TASKS].1,
            Measure::LatencyP50 | Measure::LatencyP95 | Measure::LatencyP99 => {
                weight_of(&self.latencies) as u64
            }
            Measure::Mttr => self.counts.recovery.recovered,
            Measure::Cost => u64::MAX,
        }
    }

    /// The good and the counted, of attempts and of calls.
    pub(super) fn successes(&self) -> [(u64, u64); 2] {
        [self.shares[ATTEMPTS], self.shares[CALLS]]
    }

    pub(super) fn measures(&self) -> Measures {
        let [attempt_success, call_success, task_success] = self
            .shares
            .map(|(good, counted)| (counted > 0).then(|| good as f64 / counted as f64));
        let mut sorted = self.latencies.clone();
        sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total = weight_of(&sorted);
        // By nearest rank, so each is a duration that was really seen.
        let [latency_p50_ms, latency_p95_ms, latency_p99_ms] = [50.0, 95.0, 99.0].map(|percent| {
            let mut below = 0.0;
            sorted.iter().find_map(|(latency, weight)| {
                below += weight;
                (below * 100.0 >= total * percent).then_some(*latency)
            })
        });
        Measures {
            attempt_success,
            call_success,
            task_success,
            latency_p50_ms,
            latency_p95_ms,
            latency_p99_ms,
            ..self.counts.clone()
        }
    }
}

fn weight_of(latencies: &[(f64, f64)]) -> f64 {
    latencies.iter().map(|(_, weight)| weight).sum()
}

fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

impl Measure {
    /// Durations are in milliseconds.
    pub(crate) fn of(self, measures: &Measures) -> Option<f64> {
        match self {
            Self::AttemptSuccess => measures.attempt_success,
            Self::CallSuccess => measures.call_success,
            Self::TaskSuccess => measures.task_success,
            Self::LatencyP50 => measures.latency_p50_ms,
            Self::LatencyP95 => measures.latency_p95_ms,
            Self::LatencyP99 => measures.latency_p99_ms,
            Self::Mttr => measures.recovery.mttr_ms,
            Self::Cost => measures.cost,
        }
    }

    pub(crate) fn show(self, value: f64) -> String {
        match self {
            Self::AttemptSuccess | Self::CallSuccess | Self::TaskSuccess => {
                format!("{:.1}%", value * 100.0)
            }
            Self::Cost => format!("${value:.4}"),
            _ => format_duration(Duration::try_from_secs_f64(value / 1000.0).unwrap_or_default()),
        }
    }
}

/// A comparison such as `>= 0.9` or `< 10s`.
pub(super) struct Bound {
    pub(super) measure: Measure,
    pub(super) text: String,
    holds: fn(&f64, &f64) -> bool,
    limit: f64,
}

impl Bound {
    pub(super) fn read(measure: Measure, text: &str) -> Result<Self, Invalid> {
        type Comparison = (&'static str, fn(&f64, &f64) -> bool);
        let signs: [Comparison; 8] = [
            (">=", f64::ge),
            ("≥", f64::ge),
            ("<=", f64::le),
            ("≤", f64::le),
            (">", f64::gt),
            ("<", f64::lt),
            ("==", f64::eq),
            ("=", f64::eq),
        ];
        let (holds, rest) = signs
            .iter()
            .find_map(|(sign, holds)| Some((*holds, text.trim().strip_prefix(sign)?.trim())))
            .ok_or_else(|| {
                Invalid::new(format!(
                    "`{text}` is not a comparison: write it in quotes, like \">= 0.9\" or \
                     \"<= 10s\""
                ))
            })?;
        let limit = match measure {
            Measure::AttemptSuccess | Measure::CallSuccess | Measure::TaskSuccess => {
                Rate::read(&rest.into())?.0
            }
            Measure::Cost => rest
                .trim_start_matches('$')
                .parse()
                .map_err(|_| format!("`{rest}` is not an amount in dollars"))?,
            _ => millis(settings::read::<Span>(&rest.into())?.0),
        };
        Ok(Self {
            measure,
            text: format!("{} {}", <&str>::from(measure), text.trim()),
            holds,
            limit,
        })
    }

    /// `None` unless it is a bound on a latency.
    pub(super) fn latency(&self) -> Option<Duration> {
        let latencies = [
            Measure::LatencyP50,
            Measure::LatencyP95,
            Measure::LatencyP99,
        ];
        let limit = Duration::try_from_secs_f64(self.limit / 1000.0).ok();
        limit.filter(|_| latencies.contains(&self.measure))
    }

    pub(super) fn holds_for(&self, value: f64) -> bool {
        (self.holds)(&value, &self.limit)
    }
}
