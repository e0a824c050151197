//! What one trial is to be, and what came of it.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::Instant;

use super::process::FLOOD;
use crate::observe::{Ending, Finding, Healthy, Severity, Traits, format_duration};
use crate::playbook::Playbook;
use crate::scenario::Measures;
use crate::toxics::ToxicSpec;
use crate::traffic::{Cause, Exchange, Outcome};

#[derive(Clone, Default)]
pub(super) struct Setup {
    /// `TOXIAGENT_TRIAL`. It does not depend on the order in which trials run.
    pub(super) number: u64,
    /// For its log.
    pub(super) name: String,
    pub(super) seed: u64,
    pub(super) toxics: Vec<ToxicSpec>,
    pub(super) playbook: Option<Arc<Playbook>>,
    pub(super) healthy: Option<Arc<Healthy>>,
    /// In place of the lab's.
    pub(super) command: Option<Vec<String>>,
    pub(super) probe: Option<Probe>,
}

/// A trial that is ended as soon as its verdict is known.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub(super) struct Probe {
    /// The fault never lifts, so an agent that goes on trying will not get anywhere.
    pub(super) is_permanent: bool,
    pub(super) healthy_ms: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    Exited(i32),
    Signalled,
    TimedOut(Duration),
    /// A finding has shown that it would not stop, or would not stop waiting.
    Judged,
    Silent(Duration),
    StillTrying(Duration),
    Flooded,
    /// By a scenario.
    Crashed,
    Aborted,
    Interrupted,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(code) => write!(f, "exited {code}"),
            Self::Signalled => f.write_str("died of a signal"),
            Self::TimedOut(after) => {
                write!(f, "was still running after {}", format_duration(after))
            }
            Self::Judged => f.write_str("had to be ended"),
            Self::Silent(span) => {
                write!(
                    f,
                    "neither sent anything nor exited for {}",
                    format_duration(span)
                )
            }
            Self::StillTrying(span) => {
                write!(f, "was still trying after {}", format_duration(span))
            }
            Self::Flooded => write!(f, "printed over {} GiB", FLOOD >> 30),
            Self::Crashed => f.write_str("was crashed"),
            Self::Aborted => f.write_str("was ended with the scenario"),
            Self::Interrupted => f.write_str("was interrupted"),
        }
    }
}

/// One run of the command.
pub(super) struct ProcessOutcome {
    pub(super) end: End,
    pub(super) stdout: String,
    pub(super) stderr: String,
    pub(super) duration: Duration,
    /// What `--verify` said, if it was asked.
    pub(super) verified: Option<bool>,
}

impl ProcessOutcome {
    pub(super) fn succeeded(&self) -> bool {
        self.end == End::Exited(0) && self.verified != Some(false)
    }

    pub(super) fn failure(&self) -> String {
        if self.verified == Some(false) {
            "exited 0, but --verify refused its output".to_owned()
        } else {
            self.end.to_string()
        }
    }

    /// Where a program says why it stopped.
    pub(super) fn last_words(&self) -> String {
        let said = [&self.stderr, &self.stdout]
            .into_iter()
            .find_map(|text| text.lines().map(str::trim).rfind(|line| !line.is_empty()));
        said.map(|line| line[..line.floor_char_boundary(200)].to_owned())
            .unwrap_or_default()
    }
}

pub(super) struct Trial {
    pub(super) setup: Setup,
    pub(super) outcome: ProcessOutcome,
    pub(super) seen: Observations,
    /// Relative to the results' folder.
    pub(super) log: String,
}

/// What the proxies saw.
#[derive(Default)]
pub(super) struct Observations {
    /// In the order of their arrival.
    pub(super) exchanges: Vec<(Arc<Exchange>, Traits)>,
    /// How each call that had a failure ended, and after how many attempts.
    pub(super) calls: HashMap<u64, (Ending, u32)>,
    pub(super) findings: Vec<Finding>,
    pub(super) measures: Measures,
    pub(super) learned: Healthy,
    /// Each model proxy's cassette, line by line.
    pub(super) replies: IndexMap<String, Vec<Value>>,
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
        let (at_ms, duration_ms) = (millis(exchange.started - start), millis(exchange.duration));
        let (proxy, route, tool) = (
            exchange.proxy.to_string(),
            exchange.route.to_string(),
            exchange.tool.clone(),
        );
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
