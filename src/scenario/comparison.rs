//! Compares a share of successes with the control group's. Intervals are at 95%, and two-sided.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The normal distribution's quantile at 0.975.
const Z: f64 = 1.959_963_984_540_054;

/// Wilson's score interval for a share.
pub(crate) fn wilson(successes: u64, trials: u64) -> [f64; 2] {
    if trials == 0 {
        return [0.0, 1.0];
    }
    let n = trials as f64;
    let share = successes as f64 / trials as f64;
    let centre = (share + Z * Z / (2.0 * n)) / (1.0 + Z * Z / n);
    let reach = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt() / (1.0 + Z * Z / n);
    [
        if successes == 0 { 0.0 } else { centre - reach },
        if successes == trials {
            1.0
        } else {
            centre + reach
        },
    ]
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Comparison {
    /// `attempt_success` or `call_success`.
    pub(crate) measure: String,
    /// Of the calls that the scenario may break.
    pub(crate) faulted: Estimate,
    pub(crate) control: Estimate,
    /// The first less the second.
    pub(crate) difference: Estimate,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) interval: [f64; 2],
}

impl Comparison {
    /// Each group is its successes and its trials. The difference has Newcombe's interval for
    /// independent groups. `None` if a group is empty.
    pub(super) fn new(measure: &str, faulted: (u64, u64), control: (u64, u64)) -> Option<Self> {
        let faulted = Estimate::of_share(faulted)?;
        let control = Estimate::of_share(control)?;
        let value = faulted.value - control.value;
        let below =
            (faulted.value - faulted.interval[0]).hypot(control.interval[1] - control.value);
        let above =
            (faulted.interval[1] - faulted.value).hypot(control.value - control.interval[0]);
        Some(Self {
            measure: measure.to_owned(),
            faulted,
            control,
            difference: Estimate {
                value,
                interval: [value - below, value + above],
            },
        })
    }
}

impl Estimate {
    fn of_share((successes, trials): (u64, u64)) -> Option<Self> {
        (trials > 0 && successes <= trials).then(|| Self {
            value: successes as f64 / trials as f64,
            interval: wilson(successes, trials),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from the scores' quadratic equations, solved apart from this code.
    #[test]
    fn the_difference_of_56_in_70_and_48_in_80() {
        let difference = Comparison::new("", (56, 70), (48, 80)).unwrap().difference;
        let rounded = difference.interval.map(|end| (end * 1e4).round());
        assert_eq!(rounded, [524.0, 3339.0]);
    }
}
