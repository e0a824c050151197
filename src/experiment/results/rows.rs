//! What `check`, `explore`, `replay`, `run` and `learn` found.

use serde::{Deserialize, Serialize};

use crate::experiment::evidence::Output;
use crate::experiment::judged::Judged;
use crate::experiment::plan::PlannedFault;
use crate::experiment::timeline::Step;
use crate::judge::{Finding, Verdict};
use crate::playbook::{Evidence, Rule, Trouble};
use crate::scenario::{Measures, Report};

/// These rows of a check are no faults: what the agent does wrong with no fault, a declared tool
/// that got no traffic, and a host or a server whose traffic could not be read.
pub(crate) const HEALTHY: &str = "healthy";
pub(crate) const UNUSED_TOOL: &str = "unused_tool";
pub(crate) const UNREACHED: &str = "unreached";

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

    pub(crate) fn is_inconclusive(&self) -> bool {
        !self.excused && self.judged.verdict == Verdict::Inconclusive
    }

    /// Whether it fails the check, unless it is excused.
    pub(crate) fn is_failure(&self, is_strict: bool) -> bool {
        let least = if is_strict {
            Verdict::Warn
        } else {
            Verdict::Fail
        };
        self.judged.verdict >= least
    }

    pub(crate) fn fails(&self, is_strict: bool) -> bool {
        !self.excused && self.is_failure(is_strict)
    }
}

/// An entry of `--known-failures` that no row of the check needs any more.
#[derive(Debug, Deserialize, Serialize)]
pub(crate) struct Fixed {
    /// Its line in the file as that was before the check, from 1.
    pub(crate) line: usize,
    pub(crate) fault: String,
    /// With the MCP tool. It is empty for an entry that names only a fault.
    pub(crate) route: String,
    /// The worst of the rows that it names. `None` if the check has no such row.
    pub(crate) verdict: Option<Verdict>,
}

/// One failure of a results folder, and how its replay ended.
#[derive(Deserialize, Serialize)]
pub(crate) struct Replayed {
    /// The fault and its route, or the trial.
    pub(crate) name: String,
    /// What went wrong in the folder's results.
    pub(crate) recorded: String,
    /// `None` if the replay could not tell.
    pub(crate) reproduced: Option<bool>,
    /// It was a known failure, so it does not decide the exit code.
    pub(crate) excused: bool,
    #[serde(flatten)]
    pub(crate) judged: Judged,
}

impl Replayed {
    pub(crate) fn is_fixed(&self) -> bool {
        self.reproduced == Some(false)
    }
}

/// What a check has tested, and what it has not.
#[derive(Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Coverage {
    pub(crate) faulted: Vec<Faulted>,
    /// The tools that the model called, and those that it was offered and left.
    pub(crate) called_tools: Vec<String>,
    pub(crate) uncalled_tools: Vec<String>,
    /// The called tools that sent nothing through a proxy, and so met no fault.
    pub(crate) in_process_tools: Vec<String>,
    /// The upstreams that were declared or had traffic, but met no fault.
    pub(crate) untested_hosts: Vec<String>,
    /// Left out if empty, so that a stored file that lacks it is rewritten unchanged.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) untested_steps: Vec<UntestedSteps>,
}

impl Coverage {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// A route, or an MCP tool, and the faults that fired on it.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Faulted {
    pub(crate) proxy: String,
    pub(crate) route: String,
    pub(crate) tool: Option<String>,
    pub(crate) faults: Vec<String>,
}

/// The requests to one route that may come from steps of their own, and have missed some faults.
#[derive(Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct UntestedSteps {
    pub(crate) proxy: String,
    pub(crate) route: String,
    /// Each step's first request, by its number among those to the route.
    pub(crate) requests: Vec<u64>,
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
    /// The line of evidence for the first failing finding, if requests show that by themselves.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) quote: Option<String>,
    /// Of the first run that failed, or else of the latest that has a log.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) output: Option<Output>,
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
