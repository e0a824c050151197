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
    Candidate, Check, Coverage, Failure, Faulted, Fixed, HEALTHY, Learned, Ran, Replayed,
    UNREACHED, UNUSED_TOOL, UntestedSteps,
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
    /// The npm package started it, so the command that replays a failure needs `npx`.
    #[serde(default, skip_serializing_if = "settings::is_default")]
    pub(crate) through_npm: bool,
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
        /// The known failures that no longer fail.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        fixed: Vec<Fixed>,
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
    /// Every failure of a results folder, replayed.
    Replays {
        replays: Vec<Replayed>,
    },
}

impl Results {
    pub(crate) const FILE: &str = "results.json";

    pub(super) fn new(experiment: &Experiment, passed: bool, work: Work) -> Self {
        let interrupted = experiment.interrupted.is_cancelled();
        Self {
            passed: passed && !interrupted,
            interrupted,
            unreached: experiment.gaps.unreached(),
            unrecorded: experiment.gaps.unrecorded(),
            ..Self::of_command(&experiment.command, experiment.seed, work)
        }
    }

    /// Results that have not passed, and have no gaps.
    pub(super) fn of_command(command: &[String], seed: u64, work: Work) -> Self {
        Self {
            version: VERSION,
            toxiagent: env!("CARGO_PKG_VERSION").to_owned(),
            command: command.iter().map(|word| redact_argument(word)).collect(),
            replay_flags: Vec::new(),
            through_npm: std::env::var_os("TOXIAGENT_THROUGH_NPM").is_some(),
            seed,
            passed: false,
            interrupted: false,
            unreached: Vec::new(),
            unrecorded: Unrecorded::default(),
            work,
        }
    }

    /// For a scenario that ran on a server, whose seed this is.
    pub(crate) fn of_scenario(report: Report, seed: u64, interrupted: bool) -> Self {
        let command = vec![report.name.clone()];
        let passed = report.is_proof() && !interrupted;
        let scenario = Box::new(report);
        Self {
            command,
            passed,
            interrupted,
            ..Self::of_command(&[], seed, Work::Scenario { scenario })
        }
    }

    /// Decides by its rows whether a check has passed, which changes when a row is excused.
    pub(super) fn settle_check(&mut self) {
        if let Work::Check { strict, checks, .. } = &self.work {
            let is_settled = |check: &Check| !check.fails(*strict) && !check.is_inconclusive();
            self.passed = !self.interrupted && checks.iter().all(is_settled);
        }
    }

    /// Whether it did not pass only because something went untested.
    pub(crate) fn is_inconclusive(&self) -> bool {
        match &self.work {
            Work::Check { strict, checks, .. } => {
                checks.iter().any(Check::is_inconclusive)
                    && !checks.iter().any(|check| check.fails(*strict))
            }
            Work::Replays { replays } => {
                let has = |reproduced| {
                    let mut deciding = replays.iter().filter(|replayed| !replayed.excused);
                    deciding.any(|replayed| replayed.reproduced == reproduced)
                };
                has(None) && !has(Some(true))
            }
            _ => false,
        }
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
