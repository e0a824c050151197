//! `results.json`: all that an experiment found. Every report is made from it.

mod rows;
mod sweep;

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::context::Experiment;
use super::files::read_json;
use super::gaps::Unrecorded;
use super::judged::Judged;
use crate::scenario::Report;
use crate::settings;
use crate::traffic::{Unreached, redact_argument};

pub(crate) use rows::{
    Candidate, Check, Coverage, Failure, Faulted, HEALTHY, Learned, Ran, UNREACHED, UNUSED_TOOL,
};
pub(crate) use sweep::{Cell, Design, Difference, Example, Row, Sweep};

const VERSION: u64 = 1;

#[derive(Deserialize, Serialize)]
pub(crate) struct Results {
    version: u64,
    toxiagent: String,
    pub(crate) command: Vec<String>,
    /// The flags that a replay needs beside its file, each quoted for a shell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) replay_flags: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) passed: bool,
    /// It has only the trials that had finished by Ctrl-C.
    pub(crate) interrupted: bool,
    /// The hosts and MCP servers whose traffic met no fault.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unreached: Vec<Unreached>,
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub(crate) unrecorded: Unrecorded,
    #[serde(flatten)]
    pub(crate) work: Work,
}

#[derive(Deserialize, Serialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Work {
    Run(Box<Ran>),
    /// A scenario that ran on a server.
    Scenario {
        scenario: Box<Report>,
    },
    Check {
        strict: bool,
        checks: Vec<Check>,
        #[serde(default, skip_serializing_if = "Coverage::is_empty")]
        coverage: Coverage,
    },
    Sweep(Box<Sweep>),
    Learn(Learned),
    Explore {
        depth: usize,
        trials: usize,
        untried: usize,
        failures: Vec<Failure>,
    },
    Replay {
        /// What went wrong when the file was made.
        recorded: String,
        reproduced: bool,
        diverged: Option<String>,
        #[serde(flatten)]
        judged: Box<Judged>,
    },
}

impl Results {
    pub(crate) const FILE: &str = "results.json";

    pub(super) fn new(experiment: &Experiment, passed: bool, work: Work) -> Self {
        let interrupted = experiment.interrupted.is_cancelled();
        let toxiagent = env!("CARGO_PKG_VERSION").to_owned();
        let command = experiment
            .command
            .iter()
            .map(|word| redact_argument(word))
            .collect();
        Self {
            version: VERSION,
            toxiagent,
            command,
            replay_flags: Vec::new(),
            seed: experiment.seed,
            passed: passed && !interrupted,
            interrupted,
            unreached: experiment.gaps.unreached(),
            unrecorded: experiment.gaps.unrecorded(),
            work,
        }
    }

    /// For a scenario that ran on a server, whose seed this is.
    pub(crate) fn of_scenario(report: Report, seed: u64, interrupted: bool) -> Self {
        Self {
            version: VERSION,
            toxiagent: env!("CARGO_PKG_VERSION").to_owned(),
            command: vec![report.name.clone()],
            replay_flags: Vec::new(),
            seed,
            passed: report.is_proof() && !interrupted,
            interrupted,
            unreached: Vec::new(),
            unrecorded: Unrecorded::default(),
            work: Work::Scenario {
                scenario: Box::new(report),
            },
        }
    }

    /// Whether it did not pass only because something went untested.
    pub(crate) fn is_inconclusive(&self) -> bool {
        let Work::Check { strict, checks, .. } = &self.work else {
            return false;
        };
        checks.iter().any(Check::is_inconclusive)
            && !checks.iter().any(|check| check.fails(*strict))
    }

    /// `path` is the folder, or the file in it.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let path = if path.is_file() {
            path.to_owned()
        } else {
            path.join(Self::FILE)
        };
        let value = read_json(&path)?;
        settings::check_version(&value, "results file", VERSION)
            .map_err(|invalid| format!("{}: {invalid}", path.display()))?;
        serde_json::from_value(value)
            .map_err(|error| format!("{}: these results are damaged: {error}", path.display()))
    }
}
