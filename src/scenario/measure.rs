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
        let recovered = self.recovered + other.recovered;
        let total = |part: Self| part.mttr_ms.unwrap_or(0.0) * part.recovered as f64;
        Self {
            failed: self.failed + other.failed,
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
        self.count_share(0, &Sample::of(exchange));
    }

    pub(crate) fn count_call(&mut self, call: &EndedCall) {
        self.counts.calls += 1;
        self.count_share(1, &call.sample);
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
        self.count_share(2, task);
    }

    fn count_share(&mut self, index: usize, sample: &Sample) {
        let (good, counted) = self.shares[index];
        self.shares[index] = sample.succeeded.map_or((good, counted), |succeeded| {
            (good + u64::from(succeeded), counted + 1)
        });
    }

    pub(crate) fn measures(&self) -> Measures {
        let [attempt_success, call_success, task_success] = self
            .shares
            .map(|(good, counted)| (counted > 0).then(|| good as f64 / counted as f64));
        let mut sorted = self.latencies.clone();
        sorted.sort();
        // By nearest rank, so each is a duration that was really seen.
        let [latency_p50_ms, latency_p95_ms, latency_p99_ms] = [50, 95, 99].map(|percent| {
            sorted
                .get((sorted.len() * percent).div_ceil(100).saturating_sub(1))
                .copied()
                .map(millis)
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

fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}

impl Measure {
    /// Its value, and how many events that rests on. Durations are in milliseconds.
    pub(crate) fn of(self, measures: &Measures) -> Option<(f64, u64)> {
        let (value, events) = match self {
            Self::AttemptSuccess => (measures.attempt_success, measures.attempts),
            Self::CallSuccess => (measures.call_success, measures.calls),
            Self::TaskSuccess => (measures.task_success, measures.tasks),
            Self::LatencyP50 => (measures.latency_p50_ms, measures.calls),
            Self::LatencyP95 => (measures.latency_p95_ms, measures.calls),
            Self::LatencyP99 => (measures.latency_p99_ms, measures.calls),
            Self::Mttr => (measures.recovery.mttr_ms, measures.recovery.recovered),
            Self::Cost => (measures.cost, u64::MAX),
        };
        Some((value?, events))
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

    pub(super) fn holds_for(&self, value: f64) -> bool {
        (self.holds)(&value, &self.limit)
    }
}
