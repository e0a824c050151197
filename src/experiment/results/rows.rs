//! What `check`, `explore`, `run` and `learn` found.

use serde::{Deserialize, Serialize};

use crate::experiment::faults::PlannedFault;
use crate::experiment::judged::Judged;
use crate::experiment::trial::Step;
use crate::judge::{Finding, Verdict};
use crate::playbook::{Evidence, Rule, Trouble};
use crate::scenario::{Measures, Report};

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Check {
    pub(crate) fault: String,
    pub(crate) proxy: Option<String>,
    /// Empty for a fault that applies nowhere.
    pub(crate) route: String,
    pub(crate) tool: Option<String>,
    /// The worst of its trials.
    #[serde(flatten)]
    pub(crate) judged: Judged,
    /// `--known-failures` lists it.
    pub(crate) excused: bool,
}

impl Check {
    /// Its route, with the MCP tool.
    pub(crate) fn place(&self) -> String {
        self.tool
            .iter()
            .filter(|tool| **tool != self.route)
            .fold(self.route.clone(), |route, tool| format!("{route} {tool}"))
    }

    pub(crate) fn fails(&self, is_strict: bool) -> bool {
        !self.excused
            && self.judged.verdict
                >= if is_strict {
                    Verdict::Warn
                } else {
                    Verdict::Fail
                }
    }
}

/// The failures that have one cause.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Failure {
    pub(crate) cause: String,
    /// The fewest faults that bring it about.
    pub(crate) faults: Vec<PlannedFault>,
    /// The other schedules that do, each shrunk as far as it goes.
    pub(crate) others: Vec<Vec<PlannedFault>>,
    #[serde(flatten)]
    pub(crate) judged: Judged,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Ran {
    /// How the last run of the command ended.
    pub(crate) message: String,
    pub(crate) crashes: u64,
    #[serde(flatten)]
    pub(crate) measures: Measures,
    pub(crate) findings: Vec<Finding>,
    pub(crate) scenario: Report,
    pub(crate) timeline: Vec<Step>,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct Learned {
    pub(crate) playbook: String,
    pub(crate) rate: f64,
    pub(crate) trials: u64,
    pub(crate) candidates: Vec<Candidate>,
    pub(crate) rules: Vec<Rule>,
    /// The routes whose writes could not be sent again, for want of an idempotency key.
    pub(crate) unsafe_routes: Vec<String>,
}

/// One strategy against one failure.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Candidate {
    pub(crate) failure: Trouble,
    pub(crate) strategy: String,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
    /// The mean of the pauses in a call that met the failure.
    pub(crate) paused_ms: f64,
    /// What it takes to lose no more than is tolerated. `None` if it is ruled out.
    pub(crate) attempts: Option<u32>,
    pub(crate) chosen: bool,
}
