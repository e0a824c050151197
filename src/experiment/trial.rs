//! What one trial is to be, and what came of it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::Conversation;
use super::workdir::Change;
use crate::judge::{Finding, Healthy, ProcessOutcome, Run, Severity, TrialRecord};
use crate::playbook::Playbook;
use crate::scenario::Measures;
use crate::toxics::ToxicSpec;
use crate::traffic::{CallEnding, Exchange, Traits};
use crate::upstream::CallHabits;

#[derive(Clone, Default)]
pub(super) struct Setup {
    /// `TOXIAGENT_TRIAL`. No two trials of an experiment have the same.
    pub(super) number: u64,
    /// The name of the trial's log file.
    pub(super) name: String,
    pub(super) seed: u64,
    pub(super) toxics: Vec<ToxicSpec>,
    pub(super) playbook: Option<Arc<Playbook>>,
    pub(super) healthy: Option<Arc<Healthy>>,
    /// A command to run in place of the experiment's.
    pub(super) command: Option<Vec<String>>,
    pub(super) probe: Option<Probe>,
    pub(super) habits: CallHabits,
    /// It is the run of `--record`, which has no toxics, and keeps every reply.
    pub(super) is_recording: bool,
}

/// A trial that is ended as soon as its verdict is known.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) struct Probe {
    /// The fault never lifts, so an agent that goes on trying will not get anywhere.
    pub(super) is_permanent: bool,
    pub(super) healthy_ms: u64,
}

pub(super) struct Trial {
    pub(super) setup: Setup,
    pub(super) outcome: ProcessOutcome,
    pub(super) seen: Observations,
    /// With their credentials blanked.
    pub(super) files: Vec<Change>,
    /// Relative to the results' folder.
    pub(super) log: String,
}

impl Trial {
    pub(super) fn as_run(&self) -> Run<'_> {
        Run {
            exchanges: &self.seen.exchanges,
            calls: &self.seen.calls,
            transcript: &self.seen.record.transcript,
            process: &self.outcome,
        }
    }
}

/// What the proxies saw.
#[derive(Default)]
pub(super) struct Observations {
    /// In the order of their arrival.
    pub(super) exchanges: Vec<(Arc<Exchange>, Traits)>,
    /// How each call that had a failure ended, and after how many attempts.
    pub(super) calls: HashMap<u64, (CallEnding, u32)>,
    pub(super) conversation: Conversation,
    pub(super) findings: Vec<Finding>,
    pub(super) measures: Measures,
    pub(super) record: TrialRecord,
    /// Each recording proxy's cassette, line by line.
    pub(super) replies: IndexMap<String, Vec<Value>>,
    /// Why some of those replies are missing, if any are.
    pub(super) recording_error: Option<String>,
}

impl Observations {
    pub(super) fn hits(&self) -> impl Iterator<Item = &Exchange> {
        self.exchanges
            .iter()
            .map(|(exchange, _)| &**exchange)
            .filter(|exchange| !exchange.toxics.is_empty())
    }

    /// The last exchange that a toxic acted on, and all after it. Empty if there is none.
    pub(super) fn since_last_hit(&self) -> &[(Arc<Exchange>, Traits)] {
        let mut exchanges = self.exchanges.iter();
        let last_hit = exchanges.rposition(|(exchange, _)| !exchange.toxics.is_empty());
        last_hit.map_or(&[], |index| &self.exchanges[index..])
    }

    /// How many more exchanges of each kind this run has than the other. Those of no kind do not count.
    pub(super) fn surplus_over<K: Eq + Hash>(
        &self,
        other: &Self,
        kind_of: impl Fn(&Exchange, &Traits) -> Option<K>,
    ) -> HashMap<K, i64> {
        let mut surplus = HashMap::new();
        for (run, step) in [(self, 1), (other, -1)] {
            for (exchange, traits) in &run.exchanges {
                if let Some(kind) = kind_of(exchange, traits) {
                    *surplus.entry(kind).or_default() += step;
                }
            }
        }
        surplus
    }

    pub(super) fn first_failure(&self) -> Option<&Finding> {
        self.findings
            .iter()
            .find(|finding| finding.severity == Severity::Fail)
    }

    /// Each exchange, and which of the requests to its place it was, from 1. A toxic that names no
    /// tool counts all the requests to its route, so an MCP server's own requests are numbered among
    /// its tools' calls.
    pub(super) fn numbered(&self) -> impl Iterator<Item = (&Exchange, &Traits, u64)> {
        let mut counts = HashMap::<_, u64>::new();
        self.exchanges.iter().map(move |(exchange, traits)| {
            let mut count = |tool| {
                let count = counts
                    .entry((&exchange.proxy, &exchange.route, tool))
                    .or_default();
                *count += 1;
                *count
            };
            let on_route = count(None);
            let nth = exchange
                .tool
                .as_deref()
                .map_or(on_route, |tool| count(Some(tool)));
            (&**exchange, traits, nth)
        })
    }
}

pub(super) fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
