//! What one trial is to be, and what came of it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use crate::judge::{Finding, Healthy, ProcessOutcome, Run, Severity, TrialRecord};
use crate::playbook::Playbook;
use crate::scenario::Measures;
use crate::toxics::ToxicSpec;
use crate::traffic::{CallEnding, Cause, Exchange, Outcome, Traits};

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
    /// Whether the mock calls all the tools in one reply.
    pub(super) calls_in_parallel: bool,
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

    pub(super) fn first_failure(&self) -> Option<&Finding> {
        self.findings
            .iter()
            .find(|finding| finding.severity == Severity::Fail)
    }

    /// Each exchange, and which of the requests to its place it was, from 1.
    pub(super) fn numbered(&self) -> impl Iterator<Item = (&Exchange, &Traits, u64)> {
        let mut counts = HashMap::<_, u64>::new();
        self.exchanges.iter().map(move |(exchange, traits)| {
            let count = counts.entry(exchange.place()).or_default();
            *count += 1;
            (&**exchange, traits, *count)
        })
    }

    /// All of a short trial. Of a long one, the start, and what its findings cite.
    pub(super) fn timeline(&self) -> Vec<Step> {
        const SHOWN: usize = 100;
        let Some(start) = self.exchanges.first().map(|(first, _)| first.started) else {
            return Vec::new();
        };
        let is_cited = |id| {
            self.findings
                .iter()
                .take(SHOWN)
                .any(|finding| finding.evidence.iter().take(20).any(|cited| *cited == id))
        };
        let shown = self
            .exchanges
            .iter()
            .enumerate()
            .filter(|(index, (exchange, _))| *index < SHOWN || is_cited(exchange.id));
        shown
            .map(|(_, (exchange, _))| Step::of(exchange, start))
            .collect()
    }
}

/// An exchange, as results keep it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Step {
    pub(crate) id: u64,
    pub(crate) at_ms: f64,
    pub(crate) duration_ms: f64,
    pub(crate) proxy: String,
    pub(crate) route: String,
    pub(crate) tool: Option<String>,
    pub(crate) status: Option<u16>,
    pub(crate) upstream_status: Option<u16>,
    pub(crate) outcome: Outcome,
    pub(crate) cause: Cause,
    pub(crate) call: u64,
    pub(crate) attempt: u32,
    pub(crate) toxics: Vec<String>,
}

impl Step {
    fn of(exchange: &Exchange, start: Instant) -> Self {
        let Exchange {
            id,
            status,
            upstream_status,
            outcome,
            cause,
            call,
            attempt,
            ..
        } = *exchange;
        let at_ms = millis(exchange.started - start);
        let duration_ms = millis(exchange.duration);
        let proxy = exchange.proxy.to_string();
        let route = exchange.route.to_string();
        let tool = exchange.tool.clone();
        let toxics = exchange
            .toxics
            .iter()
            .map(|toxic| toxic.name.to_string())
            .collect();
        Self {
            id,
            at_ms,
            duration_ms,
            proxy,
            route,
            tool,
            status,
            upstream_status,
            outcome,
            cause,
            call,
            attempt,
            toxics,
        }
    }
}

pub(super) fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1000.0
}
