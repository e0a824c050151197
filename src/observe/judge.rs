//! Follows what the agent does: its calls, and the findings against it.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;

use super::attempt::Attempt;
use super::calls::{Arrival, Calls, EndedCall, Ending};
use super::findings::acceptance::Acceptance;
use super::findings::content::Content;
use super::findings::hangs::{Hangs, Watched};
use super::findings::retries::Sender;
use super::findings::tools::Tools;
use super::findings::writes::Writes;
use super::findings::{Finding, Findings, FindingsSpec, Healthy, Kind, Severity};
use super::slo::Slo;
use crate::traffic::{Exchange, RequestContext};

pub(crate) struct Judge {
    pub(super) spec: FindingsSpec,
    state: Mutex<State>,
}

struct State {
    calls: Calls,
    findings: Findings,
    hangs: Hangs,
    tools: Tools,
    writes: Writes,
    acceptance: Acceptance,
    healthy: Option<Arc<Healthy>>,
    /// Several copies of the agent run at once.
    is_crowd: bool,
}

/// All that is known about an exchange beyond its record.
pub(super) struct Evidence<'a> {
    pub(super) attempt: &'a Attempt,
    pub(super) context: &'a Arc<RequestContext>,
    /// With `findings.deep`.
    pub(super) content: Option<Content>,
    /// Of the MCP tools that it lists.
    pub(super) annotations: Vec<(String, bool)>,
    pub(super) slos: Vec<Arc<Slo>>,
}

/// What there is to count.
#[derive(Default)]
pub(super) struct News {
    pub(super) calls: Vec<EndedCall>,
    pub(super) findings: Vec<(Arc<str>, Kind, Severity)>,
}

/// How the agent's process ended.
pub(crate) enum Exit<'a> {
    /// `output` is its standard output and its standard error.
    ByItself {
        succeeded: bool,
        output: [&'a str; 2],
    },
    /// It was ended, or the record starts afresh, so it is not blamed for what it left undone.
    Stopped,
}

impl Judge {
    pub(super) fn new(spec: FindingsSpec, max_calls: usize) -> Self {
        let state = State {
            calls: Calls::new(max_calls),
            findings: Findings::new(spec.clone()),
            hangs: Hangs::default(),
            tools: Tools::default(),
            writes: Writes::default(),
            acceptance: Acceptance::default(),
            healthy: None,
            is_crowd: false,
        };
        Self {
            spec,
            state: Mutex::new(state),
        }
    }

    /// Says that all traffic is one agent's, and how that behaves when healthy, if that is known.
    pub(crate) fn start_trial(&self, healthy: Option<Arc<Healthy>>) {
        let mut state = self.state.lock();
        (state.healthy, state.acceptance.learned) = (healthy, Some(Healthy::default()));
    }

    /// Says that identical requests may come from different copies of the agent.
    pub(crate) fn expect_crowd(&self) {
        self.state.lock().is_crowd = true;
    }

    /// Says that the agent was killed, and will be started on the same task.
    pub(crate) fn note_crash(&self) {
        let mut state = self.state.lock();
        if !state.is_crowd {
            state.writes.note_crash();
        }
    }

    /// What a trial has shown of the agent's ways.
    pub(crate) fn learned(&self) -> Healthy {
        self.state
            .lock()
            .acceptance
            .learned
            .clone()
            .unwrap_or_default()
    }

    /// Oldest first.
    pub(crate) fn findings(&self, proxy: Option<&str>) -> Vec<Finding> {
        let state = self.state.lock();
        state
            .findings
            .iter()
            .filter(|finding| proxy.is_none_or(|proxy| *finding.subject.proxy == *proxy))
            .cloned()
            .collect()
    }

    pub(crate) fn has_finding(&self, is_wanted: impl Fn(Kind, Severity) -> bool) -> bool {
        self.state
            .lock()
            .findings
            .iter()
            .any(|finding| is_wanted(finding.kind, finding.severity))
    }

    pub(crate) fn clear_findings(&self, proxy: Option<&str>) {
        self.state
            .lock()
            .findings
            .retain(|finding| proxy.is_some_and(|proxy| *finding.subject.proxy != *proxy));
    }

    pub(super) fn begin(&self, fingerprint: u128) {
        self.state.lock().calls.begin(fingerprint);
    }

    pub(super) fn watch(&self, watched: Watched) {
        self.state.lock().hangs.watch(watched);
    }

    /// Gives the exchange, which has its id, its call and attempt number.
    pub(super) fn see(&self, exchange: &mut Exchange, evidence: Evidence<'_>) -> News {
        let Evidence {
            attempt,
            context,
            content,
            annotations,
            slos,
        } = evidence;
        let State {
            calls,
            findings,
            hangs,
            tools,
            writes,
            acceptance,
            healthy,
            is_crowd,
        } = &mut *self.state.lock();
        let (healthy, mut ended) = (healthy.as_deref(), Vec::new());
        tools.annotate(&exchange.proxy, annotations);
        exchange.idempotent = exchange.idempotent.or_else(|| tools.annotation(exchange));
        hangs.end(context, exchange.id, findings);
        let question = content
            .as_ref()
            .and_then(|content| content.question(healthy));
        let sender = match healthy {
            _ if *is_crowd => Sender::Unknown,
            Some(healthy) if healthy.repeats(attempt.fingerprint) => Sender::Likely,
            _ => Sender::Certain,
        };
        calls.place(
            Arrival {
                exchange,
                attempt,
                question,
                sender,
                slos,
            },
            findings,
            &mut ended,
        );
        tools.see(exchange, attempt, findings);
        if acceptance.learned.is_some() {
            writes.count(exchange, attempt, healthy, findings);
        }
        if let Some(content) = content {
            acceptance.hear(exchange, attempt.fingerprint, content, healthy, findings);
            let is_answered = |call: &&EndedCall| {
                matches!(call.ending, Ending::Recovered | Ending::Adapted)
                    && call.sample.succeeded == Some(true)
            };
            ended
                .iter()
                .filter(is_answered)
                .for_each(|call| acceptance.replace(call.id));
        }
        News {
            calls: ended,
            findings: std::mem::take(&mut findings.uncounted),
        }
    }

    pub(super) fn sweep(&self, now: Instant) -> News {
        let (
            State {
                calls,
                findings,
                hangs,
                ..
            },
            mut ended,
        ) = (&mut *self.state.lock(), Vec::new());
        hangs.sweep(
            now,
            |fingerprint, since| calls.is_superseded(fingerprint, since),
            findings,
        );
        calls.expire(now, findings, &mut ended);
        News {
            calls: ended,
            findings: std::mem::take(&mut findings.uncounted),
        }
    }

    /// Ends every open call. What follows is judged as another run.
    pub(super) fn conclude(&self, exit: &Exit<'_>) -> News {
        let (
            State {
                calls,
                findings,
                tools,
                writes,
                acceptance,
                healthy,
                ..
            },
            mut ended,
        ) = (&mut *self.state.lock(), Vec::new());
        match *exit {
            Exit::ByItself { succeeded, output } => {
                acceptance.read_output(output, succeeded, healthy.as_deref(), findings);
                calls.end_all(Some(findings), &mut ended);
            }
            Exit::Stopped => calls.end_all(None, &mut ended),
        }
        healthy
            .iter()
            .for_each(|healthy| writes.compare(healthy, findings));
        acceptance
            .learned
            .iter_mut()
            .for_each(|learned| learned.set_writes(writes.counts()));
        *writes = Writes::default();
        tools.forget_history();
        acceptance.forget_history();
        News {
            calls: ended,
            findings: std::mem::take(&mut findings.uncounted),
        }
    }
}

#[cfg(test)]
mod tests;
