//! Intervals and tests. All are at 95%, and two-sided.

use serde::{Deserialize, Serialize};

pub(super) use crate::scenario::wilson;

/// The whole nines that an interval's lower end vouches for.
pub(super) fn nines(lower: f64) -> u32 {
    (1..10)
        .take_while(|nines| lower >= 1.0 - 0.1_f64.powi(*nines))
        .count() as u32
}

/// Pairs of trials, by which of the two succeeded.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Pairs {
    pub(crate) both: u64,
    pub(crate) only_arm: u64,
    pub(crate) only_baseline: u64,
    pub(crate) neither: u64,
}

impl Pairs {
    pub(super) fn count(self) -> u64 {
        self.both + self.only_arm + self.only_baseline + self.neither
    }

    pub(super) fn difference(self) -> f64 {
        (self.only_arm as f64 - self.only_baseline as f64) / self.count().max(1) as f64
    }

    /// Newcombe's score interval for paired shares, with his correction of the correlation (1998,
    /// method 10).
    pub(super) fn interval(self) -> [f64; 2] {
        let [e, f, g, h] =
            [self.both, self.only_arm, self.only_baseline, self.neither].map(|count| count as f64);
        let n = self.count().max(1) as f64;
        let margins = (e + f) * (g + h) * (e + g) * (f + h);
        let agreement = if e * h > f * g {
            (e * h - f * g - n / 2.0).max(0.0)
        } else {
            e * h - f * g
        };
        let correlation = if margins == 0.0 {
            0.0
        } else {
            agreement / margins.sqrt()
        };
        let reaches = |successes: u64| {
            wilson(successes, self.count()).map(|end| (end - successes as f64 / n).abs())
        };
        let [arm_down, arm_up] = reaches(self.both + self.only_arm);
        let [base_down, base_up] = reaches(self.both + self.only_baseline);
        let joint = |a: f64, b: f64| (a * a - 2.0 * correlation * a * b + b * b).max(0.0).sqrt();
        [
            self.difference() - joint(arm_down, base_up),
            self.difference() + joint(arm_up, base_down),
        ]
    }

    /// McNemar's exact test.
    pub(super) fn p_value(self) -> f64 {
        let n = self.only_arm + self.only_baseline;
        // In logarithms, since 2 to the power of -n soon is 0.
        let terms =
            (0..=self.only_arm.min(self.only_baseline)).scan(n as f64 * 0.5_f64.ln(), |term, k| {
                let this = *term;
                *term += ((n - k) as f64 / (k + 1) as f64).ln();
                Some(this.exp())
            });
        (2.0 * terms.sum::<f64>()).min(1.0)
    }
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Spread {
    pub(crate) mean: f64,
    /// The sample's standard deviation.
    pub(crate) sd: f64,
    /// Between neighbours in a straight line, as in NumPy.
    pub(crate) p50: f64,
    pub(crate) p95: f64,
    pub(crate) p99: f64,
}

impl Spread {
    /// `None` for no values.
    pub(super) fn of(values: impl Iterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<_> = values.collect();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let sd = (values
            .iter()
            .map(|value| (value - mean).powi(2))
            .sum::<f64>()
            / last.max(1) as f64)
            .sqrt();
        let [p50, p95, p99] = [0.5, 0.95, 0.99].map(|share| {
            let rank = share * last as f64;
            values[rank as usize]
                + (values[rank.ceil() as usize] - values[rank as usize]) * rank.fract()
        });
        Some(Self {
            mean,
            sd,
            p50,
            p95,
            p99,
        })
    }
}

#[cfg(test)]
mod tests;
