//! `latency`: each chunk leaves a while after it arrived.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::{Invalid, is_default};
use crate::toxics::engine::{Action, Activation, Dice, Front, Shaper, Toxic, Verdict, WireToxic};
use crate::units::{MAX_DURATION, Millis, Rate};

const DEFAULT_SPIKE_FACTOR: f64 = 10.0;

/// Our additions are printed only when set, since some of Toxiproxy's clients can read only
/// integers.
#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Latency {
    /// The mean delay.
    latency: Millis,
    /// The spread: the most either way for `uniform`, the standard deviation for `normal` and
    /// `lognormal`.
    jitter: Millis,
    #[serde(skip_serializing_if = "is_default")]
    distribution: Distribution,
    /// No delay is longer than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Millis>,
    /// The share of delays that are multiplied by `spike_factor`.
    #[serde(skip_serializing_if = "Option::is_none")]
    spike_rate: Option<Rate>,
    /// By default 10.
    #[serde(skip_serializing_if = "Option::is_none")]
    spike_factor: Option<f64>,
    /// Each hit is slower than the last by this factor.
    #[serde(skip_serializing_if = "Option::is_none")]
    growth: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Distribution {
    #[default]
    Uniform,
    Normal,
    Lognormal,
    Exponential,
}

impl Toxic for Latency {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        for (key, factor) in [("spike_factor", self.spike_factor), ("growth", self.growth)] {
            if factor.is_some_and(|factor| factor <= 0.0) {
                return Err(Invalid::new("is a factor, and must be above 0").at(key));
            }
        }
        if self.spike_factor.is_some() && self.spike_rate.is_none() {
            return Err(Invalid::new("needs a `spike_rate`, such as `5%`").at("spike_factor"));
        }
        if self.distribution == Distribution::Exponential && !self.jitter.0.is_zero() {
            return Err(Invalid::new(
                "an exponential distribution takes its spread from `latency`: remove this",
            )
            .at("jitter"));
        }
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for Latency {
    fn acts_on_handshake(&self) -> bool {
        true
    }

    fn shaper(&self, activation: &Activation) -> Box<dyn Shaper> {
        let mut dice = activation.dice(0);
        let next = self.sample(&mut dice, activation.earlier_hits());
        Box::new(Delay {
            attributes: self.clone(),
            dice,
            earlier_hits: activation.earlier_hits(),
            next,
            same_for_all: false,
        })
    }
}

impl Latency {
    fn sample(&self, dice: &mut Dice, earlier_hits: u64) -> Duration {
        let mean = self.latency.0.as_secs_f64();
        let spread = self.jitter.0.as_secs_f64();
        let mut seconds = match self.distribution {
            Distribution::Uniform => mean + spread * (2.0 * dice.unit() - 1.0),
            Distribution::Normal => mean + spread * dice.normal(),
            Distribution::Lognormal => {
                let variance = (1.0 + (spread / mean).powi(2)).ln();
                mean * (variance.sqrt() * dice.normal() - variance / 2.0).exp()
            }
            Distribution::Exponential => -mean * (1.0 - dice.unit()).ln(),
        };
        if self.spike_rate.is_some_and(|rate| dice.chance(rate.0)) {
            seconds *= self.spike_factor.unwrap_or(DEFAULT_SPIKE_FACTOR);
        }
        seconds *= self.growth.unwrap_or(1.0).powf(earlier_hits as f64);
        // `max` comes first because it turns the NaN of a zero mean into 0.
        Duration::from_secs_f64(
            seconds
                .max(0.0)
                .min(self.max.map_or(MAX_DURATION, |max| max.0).as_secs_f64()),
        )
    }
}

struct Delay {
    attributes: Latency,
    dice: Dice,
    earlier_hits: u64,
    next: Duration,
    /// An HTTP message has one delay, so the seed decides it however the body is chunked.
    same_for_all: bool,
}

impl Shaper for Delay {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        let Front::Chunk { arrived, .. } = front else {
            return Verdict::Pass;
        };
        let verdict = Verdict::Pass.at(arrived + self.next, now);
        if verdict == Verdict::Pass && !self.same_for_all {
            self.next = self.attributes.sample(&mut self.dice, self.earlier_hits);
        }
        verdict
    }

    fn head(&mut self, arrived: Instant) -> Instant {
        self.same_for_all = true;
        arrived + self.next
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({"delay_ms": self.next.as_millis() as u64}))
    }

    fn reads_ahead(&self) -> bool {
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn samples(attributes: Value, earlier_hits: u64) -> Vec<f64> {
        let latency: Latency = crate::settings::read(&attributes).unwrap();
        let mut dice = Dice::seeded(1);
        (0..20_000)
            .map(|_| latency.sample(&mut dice, earlier_hits).as_secs_f64() * 1000.0)
            .collect()
    }

    #[test]
    fn each_distribution_has_its_mean_and_deviation() {
        for (distribution, jitter, deviation) in [
            ("uniform", 30, 17.3),
            ("normal", 30, 30.0),
            ("lognormal", 50, 50.0),
            ("exponential", 0, 100.0),
        ] {
            let samples = samples(
                json!({"latency": 100, "jitter": jitter, "distribution": distribution}),
                0,
            );
            let mean = samples.iter().sum::<f64>() / 20_000.0;
            let measured = (samples
                .iter()
                .map(|sample| (sample - mean).powi(2))
                .sum::<f64>()
                / 20_000.0)
                .sqrt();
            assert!(
                (mean - 100.0).abs() < 2.0 && (measured / deviation - 1.0).abs() < 0.04,
                "{distribution}: {mean} {measured}"
            );
        }
    }

    #[test]
    fn spikes_growth_and_the_cap() {
        let spikes = samples(
            json!({"latency": 10, "spike_rate": 0.1, "spike_factor": 5}),
            0,
        )
        .into_iter()
        .filter(|ms| *ms == 50.0)
        .count();
        assert!((1850..2150).contains(&spikes), "{spikes}");
        assert_eq!(samples(json!({"latency": 10, "growth": 2}), 3)[0], 80.0);
        assert_eq!(
            samples(json!({"latency": 10, "growth": 2, "max": "1s"}), 100_000)[0],
            1000.0
        );
        assert_eq!(
            samples(json!({"distribution": "lognormal", "growth": 2}), 100_000)[0],
            0.0
        );
    }
}
