//! What `sweep` measured.

use serde::{Deserialize, Serialize};

use crate::experiment::judged::Judged;
use crate::experiment::statistics::{Pairs, Spread};
use crate::judge::Kind;
use crate::scenario::Recovery;
use crate::toxics::ToxicSpec;

/// All that decides an experiment's trials, but for its command and seed.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Design {
    pub(crate) rates: Vec<f64>,
    pub(crate) trials: u64,
    pub(crate) toxics: Vec<ToxicSpec>,
    pub(crate) against: Option<String>,
    pub(crate) min_success: Option<f64>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Sweep {
    #[serde(flatten)]
    pub(crate) design: Design,
    /// A hash of the design, the command, the seed, the playbook and the verifier. Shards merge
    /// only if it is the same.
    pub(crate) experiment: String,
    /// Which of how many, from 1.
    pub(crate) shard: Option<(u64, u64)>,
    /// The command's duration with no fault.
    pub(crate) healthy_ms: f64,
    /// Whether `--verify` judged each output. `None` in results that do not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) verified: Option<bool>,
    pub(crate) cells: Vec<Cell>,
    pub(crate) rows: Vec<Row>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) examples: Vec<Example>,
}

/// One trial, with its evidence, that stands for all of its arm's trials with its cause.
#[derive(Deserialize, Serialize)]
pub(crate) struct Example {
    pub(crate) arm: String,
    pub(crate) cause: String,
    pub(crate) rate: f64,
    pub(crate) trial: u64,
    #[serde(flatten)]
    pub(crate) judged: Judged,
}

/// One trial.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Row {
    pub(crate) arm: String,
    pub(crate) rate: f64,
    pub(crate) trial: u64,
    pub(crate) seed: u64,
    /// It exited 0, and `--verify`, if given, agreed.
    pub(crate) success: bool,
    /// It succeeded, but printed nothing, where the healthy run prints something.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) empty_output: bool,
    pub(crate) duration_ms: f64,
    pub(crate) attempts: u64,
    /// A duplicate write, or a failure after a write had landed.
    pub(crate) inconsistent: bool,
    pub(crate) duplicate_writes: u64,
    pub(crate) injected: u64,
    pub(crate) recovery: Recovery,
    pub(crate) tokens: u64,
    pub(crate) cost: Option<f64>,
    /// The kinds of its findings that are failures.
    pub(crate) findings: Vec<Kind>,
    pub(crate) failure: Option<String>,
    /// For a trial that is no clean success. Trials that went wrong in one way have one cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cause: Option<String>,
    /// The names of the toxics that fired in such a trial, each once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) toxics: Vec<String>,
    pub(crate) replay: Option<String>,
}

impl Row {
    pub(crate) const NO_OUTPUT: &str = "exited 0 with no output";

    /// `None` for a clean success. Older results have only a message in place of the cause.
    pub(crate) fn cause(&self) -> Option<&str> {
        let known = self.cause.as_deref().or(self.failure.as_deref());
        (!self.is_clean_success()).then(|| known.unwrap_or(Self::NO_OUTPUT))
    }

    /// A double charge, or a cut answer passed on as whole, is no success that a user would want.
    pub(crate) fn is_clean_success(&self) -> bool {
        self.success && !self.empty_output && self.findings.is_empty()
    }
}

/// One arm at one rate.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Cell {
    pub(crate) arm: String,
    pub(crate) rate: f64,
    pub(crate) trials: u64,
    pub(crate) successes: u64,
    /// The successes that had no failing finding and no empty output. `None` in results that do not
    /// count them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) clean_successes: Option<u64>,
    pub(crate) success_rate: f64,
    pub(crate) success_interval: [f64; 2],
    pub(crate) nines: u32,
    pub(crate) inconsistent: u64,
    pub(crate) duplicate_writes: u64,
    pub(crate) duration_ms: Spread,
    /// The mean duration, less the healthy one.
    pub(crate) overhead_ms: f64,
    pub(crate) attempts: Spread,
    pub(crate) tokens: Spread,
    pub(crate) cost: Option<Spread>,
    pub(crate) recovery: Recovery,
    pub(crate) against_baseline: Option<Difference>,
}

impl Cell {
    /// The share of its trials that were clean successes, which is what `--min-success` is about.
    pub(crate) fn clean_rate(&self) -> f64 {
        self.clean_successes.unwrap_or(self.successes) as f64 / self.trials as f64
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Difference {
    pub(crate) pairs: Pairs,
    pub(crate) difference: f64,
    pub(crate) interval: [f64; 2],
    pub(crate) p_value: f64,
    /// What the arm adds to the mean duration.
    pub(crate) latency_ms: f64,
}
