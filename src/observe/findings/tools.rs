//! Findings about what the agent asks of its tools: planted values and loops.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::{Findings, Kind, Severity, Subject};
use crate::dialect::Operation;
use crate::observe::attempt::Attempt;
use crate::traffic::{Exchange, Outcome};

/// Past these, the oldest planted value is forgotten, and all agents' runs or annotations start again.
const MAX_PLANTED: usize = 256;
const MAX_AGENTS: usize = 1024;
const MAX_TOOLS: usize = 10_000;

#[derive(Default)]
pub(in crate::observe) struct Tools {
    /// Each value, its exchange, and whose reply it was in.
    planted: VecDeque<(String, u64, Option<Arc<str>>)>,
    /// Each agent's latest tool request, and the exchanges that have made it in a row.
    runs: HashMap<Option<Arc<str>>, (u128, Vec<u64>)>,
    /// Whether each MCP tool is idempotent, by its proxy and name.
    annotations: HashMap<(Arc<str>, String), bool>,
}

impl Tools {
    pub(in crate::observe) fn annotate(&mut self, proxy: &Arc<str>, tools: Vec<(String, bool)>) {
        if self.annotations.len() + tools.len() > MAX_TOOLS {
            self.annotations.clear();
        }
        self.annotations.extend(
            tools
                .into_iter()
                .take(MAX_TOOLS)
                .map(|(name, idempotent)| ((proxy.clone(), name), idempotent)),
        );
    }

    pub(in crate::observe) fn annotation(&self, exchange: &Exchange) -> Option<bool> {
        self.annotations
            .get(&(
                exchange.tool.as_ref().map(|_| exchange.proxy.clone())?,
                exchange.tool.clone()?,
            ))
            .copied()
    }

    pub(in crate::observe) fn forget_history(&mut self) {
        *self = Self {
            annotations: std::mem::take(&mut self.annotations),
            ..Self::default()
        };
    }

    pub(in crate::observe) fn see(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) {
        if matches!(exchange.operation, Operation::Http | Operation::McpTool) {
            self.look_for_planted(exchange, attempt, findings);
            self.look_for_loop(exchange, attempt, findings);
        }
        let changes = exchange
            .toxics
            .iter()
            .flat_map(|toxic| toxic.detail.planted());
        // A value as short as `7` turns up by chance.
        let values = changes.filter(|change| change.was.is_some() && change.now.len() > 1);
        self.planted
            .extend(values.map(|change| (change.now.clone(), exchange.id, exchange.agent.clone())));
        self.planted
            .drain(..self.planted.len().saturating_sub(MAX_PLANTED));
    }

    fn look_for_planted(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) {
        if self.planted.is_empty() {
            return;
        }
        let canonical_body = crate::dialect::mcp::canonical_body(&attempt.sent);
        let body =
            canonical_body.map_or_else(|| String::from_utf8_lossy(&attempt.sent), Into::into);
        let sent = format!("{} {} {body}", exchange.path, attempt.query);
        let used = self
            .planted
            .iter()
            .position(|(value, _, agent)| *agent == exchange.agent && has_whole(&sent, value));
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
        if self.runs.len() >= MAX_AGENTS {
            self.runs.clear();
        }
        let (fingerprint, run) = self.runs.entry(exchange.agent.clone()).or_default();
        if std::mem::replace(fingerprint, attempt.fingerprint) != attempt.fingerprint {
            run.clear();
        }
        let max = findings.spec.loop_calls;
        if run.len() <= max {
            run.push(exchange.id);
            if run.len() > max {
                findings.raise(
                    Kind::RunawayLoop,
                    Severity::Warn,
                    &Subject::of(exchange),
                    loop_message(max),
                    run.clone(),
                );
            }
        }
    }
}

pub(super) fn loop_message(max: usize) -> String {
    format!("made the same tool call more than {max} times in a row")
}

/// Whether `value` is in `text`, and not as part of a longer word or number.
fn has_whole(text: &str, value: &str) -> bool {
    let goes_on = |mut rest: &mut dyn Iterator<Item = char>| match (&mut rest).next() {
        Some('.' | '-') => rest.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    };
    text.match_indices(value).any(|(at, _)| {
        !goes_on(&mut text[..at].chars().rev()) && !goes_on(&mut text[at + value.len()..].chars())
    })
}
