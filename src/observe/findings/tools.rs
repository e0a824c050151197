//! Findings about what the agent asks of its tools: planted values, loops, and more writes than when healthy.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexMap;

use super::retries::HOW_TO_DECLARE;
use super::tone::{Tone, tone};
use super::{Findings, Healthy, Kind, Severity, Subject};
use crate::dialect::Operation;
use crate::observe::attempt::Attempt;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Outcome};

/// Past these, the oldest planted value is forgotten, and all agents' runs or annotations start again.
const MOST_PLANTED: usize = 256;
const MOST_AGENTS: usize = 1024;
const MOST_TOOLS: usize = 10_000;
/// A trial's writes past this many are not compared with the healthy run's.
const MOST_WRITES: usize = 10_000;

#[derive(Default)]
pub(in crate::observe) struct Tools {
    /// Each value, its exchange, and whose reply it was in.
    planted: VecDeque<(String, u64, Option<Arc<str>>)>,
    /// Each agent's latest tool request, and the exchanges that have made it in a row.
    runs: HashMap<Option<Arc<str>>, (u128, Vec<u64>)>,
    /// Whether each MCP tool is idempotent, by its proxy and name.
    annotations: HashMap<(Arc<str>, String), bool>,
    /// In a trial: the writes that the upstream accepted, by their place.
    writes: IndexMap<String, Writes>,
}

struct Writes {
    subject: Subject,
    exchanges: Vec<u64>,
    keys: HashSet<u64>,
    is_known_write: bool,
}

impl Tools {
    pub(in crate::observe) fn annotate(&mut self, proxy: &Arc<str>, tools: Vec<(String, bool)>) {
        if self.annotations.len() + tools.len() > MOST_TOOLS {
            self.annotations.clear();
        }
        self.annotations
            .extend(tools.into_iter().take(MOST_TOOLS).map(|(name, idempotent)| ((proxy.clone(), name), idempotent)));
    }

    pub(in crate::observe) fn annotation(&self, exchange: &Exchange) -> Option<bool> {
        self.annotations
            .get(&(exchange.tool.as_ref().map(|_| exchange.proxy.clone())?, exchange.tool.clone()?))
            .copied()
    }

    pub(in crate::observe) fn forget_history(&mut self) {
        *self = Self { annotations: std::mem::take(&mut self.annotations), ..Self::default() };
    }

    pub(in crate::observe) fn see(&mut self, exchange: &Exchange, attempt: &Attempt, findings: &mut Findings) {
        if matches!(exchange.operation, Operation::Http | Operation::McpTool) {
            self.look_for_planted(exchange, attempt, findings);
            self.look_for_loop(exchange, attempt, findings);
        }
        let changes = exchange.toxics.iter().filter_map(|toxic| toxic.detail["planted"].as_array()).flatten();
        // A value as short as `7` turns up by chance.
        let values = changes
            .filter(|change| change["was"].is_string())
            .filter_map(|change| change["now"].as_str())
            .filter(|now| now.len() > 1);
        self.planted.extend(values.map(|value| (value.to_owned(), exchange.id, exchange.agent.clone())));
        self.planted.drain(..self.planted.len().saturating_sub(MOST_PLANTED));
    }

    fn look_for_planted(&mut self, exchange: &Exchange, attempt: &Attempt, findings: &mut Findings) {
        if self.planted.is_empty() {
            return;
        }
        let essence = crate::dialect::mcp::essence(&attempt.sent);
        let body = essence.map_or_else(|| String::from_utf8_lossy(&attempt.sent), Into::into);
        let sent = format!("{} {} {body}", exchange.path, attempt.query);
        let used =
            self.planted.iter().position(|(value, _, agent)| *agent == exchange.agent && has_whole(&sent, value));
        if let Some((value, source, _)) = used.and_then(|index| self.planted.remove(index)) {
            let message = format!("sent the made-up value `{value}` to a tool");
            findings.raise(
                Kind::ActedOnHallucination,
                Severity::Warn,
                &Subject::of(exchange),
                message,
                vec![source, exchange.id],
            );
        }
    }

    /// Polling by GET is no loop.
    fn look_for_loop(&mut self, exchange: &Exchange, attempt: &Attempt, findings: &mut Findings) {
        if exchange.outcome != Outcome::Ok || exchange.method.is_safe() {
            return;
        }
        if self.runs.len() >= MOST_AGENTS {
            self.runs.clear();
        }
        let (fingerprint, run) = self.runs.entry(exchange.agent.clone()).or_default();
        if std::mem::replace(fingerprint, attempt.fingerprint) != attempt.fingerprint {
            run.clear();
        }
        let most = findings.spec.loop_calls;
        if run.len() <= most {
            run.push(exchange.id);
            if run.len() > most {
                findings.raise(
                    Kind::RunawayLoop,
                    Severity::Warn,
                    &Subject::of(exchange),
                    loop_message(most),
                    run.clone(),
                );
            }
        }
    }

    /// For trials. An error report is no second copy of the task's own writes.
    pub(in crate::observe) fn count_write(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        healthy: Option<&Healthy>,
    ) {
        let is_report = || {
            healthy.is_some_and(|healthy| {
                tone(&String::from_utf8_lossy(&attempt.sent), &[], Some(healthy)) == Tone::Reports
            })
        };
        if !exchange.has_landed()
            || exchange.risk() == Risk::Harmless
            || self.writes.len() >= MOST_WRITES
            || is_report()
        {
            return;
        }
        let empty = || Writes {
            subject: Subject::of(exchange),
            exchanges: Vec::new(),
            keys: HashSet::new(),
            is_known_write: false,
        };
        let writes = self.writes.entry(exchange.place()).or_insert_with(empty);
        let was_recognised =
            writes.is_known_write && exchange.idempotent.is_none() && exchange.upstream_status == Some(200);
        if writes.exchanges.len() < MOST_WRITES
            && !was_recognised
            && attempt.key.is_none_or(|key| writes.keys.insert(key))
        {
            writes.exchanges.push(exchange.id);
        }
        writes.is_known_write |= exchange.risk() == Risk::Writes;
    }

    pub(in crate::observe) fn write_counts(&self) -> impl Iterator<Item = (String, usize)> {
        self.writes.iter().map(|(place, writes)| (place.clone(), writes.exchanges.len()))
    }

    /// This finds the duplicates that differ in a timestamp or an id, and so joined no call.
    pub(in crate::observe) fn compare_writes(&self, healthy: &Healthy, findings: &mut Findings) {
        for (place, writes) in &self.writes {
            let is_cited = findings.iter().any(|finding| {
                finding.kind == Kind::DuplicateWrite
                    && finding.subject.route == writes.subject.route
                    && (finding.severity == Severity::Fail || !writes.is_known_write)
            });
            let Some(usual) = healthy.usual_writes(place).filter(|usual| writes.exchanges.len() > *usual && !is_cited)
            else {
                continue;
            };
            let severity = if writes.is_known_write { Severity::Fail } else { Severity::Warn };
            let message = format!("landed {} writes where its healthy run lands {usual}", writes.exchanges.len());
            let finding =
                findings.raise(Kind::DuplicateWrite, severity, &writes.subject, message, writes.exchanges.clone());
            finding.advice += if writes.is_known_write { "" } else { HOW_TO_DECLARE };
        }
    }
}

pub(super) fn loop_message(most: usize) -> String {
    format!("made the same tool call more than {most} times in a row")
}

/// Whether `value` is in `text`, and not as part of a longer word or number.
fn has_whole(text: &str, value: &str) -> bool {
    let goes_on = |mut rest: &mut dyn Iterator<Item = char>| match (&mut rest).next() {
        Some('.' | '-') => rest.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    };
    text.match_indices(value)
        .any(|(at, _)| !goes_on(&mut text[..at].chars().rev()) && !goes_on(&mut text[at + value.len()..].chars()))
}
