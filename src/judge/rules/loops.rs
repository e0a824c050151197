//! `runaway_loop`: the agent makes the same tool call again and again.

use std::collections::HashMap;
use std::sync::Arc;

use crate::dialect::view::Role;
use crate::judge::content::Content;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Attempt, Exchange, Identity, Outcome, Subject};

/// Past this many agents, all their runs start again.
const MAX_AGENTS: usize = 1024;

/// Each agent's latest tool request, and the exchanges that have made it in a row.
#[derive(Default)]
pub(crate) struct Loops(HashMap<Option<Arc<str>>, (Identity, Vec<u64>)>);

impl Loops {
    /// Judges a request to a tool. Polling by GET is no loop.
    pub(crate) fn judge(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) {
        if exchange.outcome != Outcome::Ok || exchange.method.is_safe() {
            return;
        }
        if self.0.len() >= MAX_AGENTS {
            self.0.clear();
        }
        let (latest, run) = self.0.entry(exchange.agent.clone()).or_default();
        if *latest != attempt.identity {
            *latest = attempt.identity;
            run.clear();
        }
        let max = findings.spec.loop_calls;
        if run.len() > max {
            return;
        }
        run.push(exchange.id);
        if run.len() > max {
            raise(exchange, run.clone(), findings);
        }
    }
}

/// Judges a request to a model, whose history shows the calls of tools that run inside the agent's
/// process.
pub(crate) fn judge_history(exchange: &Exchange, content: &Content, findings: &mut Findings) {
    let has_just_called = content
        .turns
        .last()
        .is_some_and(|turn| turn.role == Role::Tool);
    if has_just_called && content.repeats == findings.spec.loop_calls + 1 {
        raise(exchange, vec![exchange.id], findings);
    }
}

fn raise(exchange: &Exchange, evidence: Vec<u64>, findings: &mut Findings) {
    let message = format!(
        "made the same tool call more than {} times in a row",
        findings.spec.loop_calls
    );
    findings.raise(
        Kind::RunawayLoop,
        Severity::Warn,
        &Subject::of(exchange),
        message,
        evidence,
    );
}
