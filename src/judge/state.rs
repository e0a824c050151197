//! The judge itself: events in, calls and findings out.

use std::sync::Arc;

use tokio::time::Instant;

use super::annotations::Annotations;
use super::baseline::Healthy;
use super::calls::{Arrival, Calls};
use super::content::Content;
use super::findings::{Finding, Findings, Kind, Severity};
use super::rules::loops::{self, Loops};
use super::rules::{Acceptance, Hangs, PlantedValues, Sender, Writes, history};
use super::spec::FindingsSpec;
use super::tone::question;
use crate::traffic::{
    AgentExit, Attempt, CallEnding, EndedCall, Event, Exchange, Finished, HeldRequest, Identity,
    Traits,
};

pub(crate) struct Judge {
    last_exchange: u64,
    calls: Calls,
    findings: Findings,
    annotations: Annotations,
    hangs: Hangs,
    run: RunMemory,
    /// Set in a trial, where all traffic is one agent's.
    trial: Option<TrialMemory>,
    /// Several copies of the agent run at once.
    is_crowd: bool,
}

/// What the rules remember of one run of the agent.
#[derive(Default)]
struct RunMemory {
    acceptance: Acceptance,
    loops: Loops,
    planted: PlantedValues,
    writes: Writes,
}

struct TrialMemory {
    /// How the agent behaves with no fault, once that is known.
    healthy: Option<Arc<Healthy>>,
    /// What this trial would teach if it were a healthy one.
    learned: Healthy,
}

/// What one event has settled, for telemetry to count.
#[derive(Default)]
pub(crate) struct Ruling {
    /// For [`Event::Finished`]: the exchange, now with its id, its call and its attempt number.
    pub(crate) finished: Option<(Box<Finished>, Traits)>,
    pub(crate) ended_calls: Vec<EndedCall>,
    /// The proxy, the kind and the severity of each new finding.
    pub(crate) findings: Vec<(Arc<str>, Kind, Severity)>,
}

impl Judge {
    /// `max_calls` is how many failed calls may wait for a retry.
    pub(crate) fn new(spec: FindingsSpec, max_calls: usize) -> Self {
        Self {
            last_exchange: 0,
            calls: Calls::new(max_calls),
            findings: Findings::new(spec),
            annotations: Annotations::default(),
            hangs: Hangs::default(),
            run: RunMemory::default(),
            trial: None,
            is_crowd: false,
        }
    }

    /// Says that all traffic is one agent's, and how that agent behaves when healthy, if that is
    /// known.
    pub(crate) fn start_trial(&mut self, healthy: Option<Arc<Healthy>>) {
        self.trial = Some(TrialMemory {
            healthy,
            learned: Healthy::default(),
        });
    }

    /// Says that identical requests may come from different copies of the agent.
    pub(crate) fn expect_crowd(&mut self) {
        self.is_crowd = true;
    }

    pub(crate) fn handle(&mut self, event: Event) -> Ruling {
        let mut ruling = Ruling::default();
        let ended = &mut ruling.ended_calls;
        match event {
            Event::Uploaded(identity) => self.calls.begin(identity),
            Event::Finished(mut finished) => {
                let traits = self.judge_exchange(&mut finished.exchange, &finished.attempt, ended);
                ruling.finished = Some((finished, traits));
            }
            Event::Tick { now, held } => self.tick(now, &held, ended),
            Event::Gap => self.forget_open_questions(),
            Event::Crashed if self.is_crowd => {}
            Event::Crashed => self.run.writes.note_crash(),
            Event::Exited(exit) => self.conclude(&exit, ended),
        }
        ruling.findings = std::mem::take(&mut self.findings.uncounted);
        ruling
    }

    /// Oldest first.
    pub(crate) fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter()
    }

    /// Forgets the findings of one proxy, or of all.
    pub(crate) fn clear_findings(&mut self, proxy: Option<&str>) {
        self.findings
            .retain(|finding| proxy.is_some_and(|proxy| *finding.subject.proxy != *proxy));
    }

    /// What a trial has shown of the agent's ways.
    pub(crate) fn learned(&self) -> Healthy {
        self.trial
            .as_ref()
            .map(|trial| trial.learned.clone())
            .unwrap_or_default()
    }

    fn judge_exchange(
        &mut self,
        exchange: &mut Exchange,
        attempt: &Attempt,
        ended: &mut Vec<EndedCall>,
    ) -> Traits {
        self.last_exchange += 1;
        exchange.id = self.last_exchange;
        if attempt.lists_tools {
            self.annotations.learn(exchange, attempt);
        }
        exchange.idempotent = exchange
            .idempotent
            .or_else(|| self.annotations.is_idempotent(exchange));
        self.hangs.end(exchange, attempt, &mut self.findings);

        let healthy = self
            .trial
            .as_ref()
            .and_then(|trial| trial.healthy.as_deref());
        let content =
            (self.findings.spec.deep && !attempt.bodies.are_shed).then(|| Content::read(attempt));
        let sender = match healthy {
            _ if self.is_crowd => Sender::Unknown,
            Some(healthy) if healthy.repeats(attempt.identity) => Sender::Likely,
            _ => Sender::Certain,
        };
        let question = content
            .as_ref()
            .and_then(|content| question(content, healthy));
        let placement = self.calls.place(
            &Arrival {
                exchange,
                attempt,
                question,
                sender,
            },
            &mut self.findings,
            ended,
        );
        exchange.call = placement.call;
        exchange.attempt = placement.attempt;

        if exchange.operation.is_for_tool() {
            self.run
                .planted
                .judge(exchange, attempt, &mut self.findings);
            self.run.loops.judge(exchange, attempt, &mut self.findings);
        }
        self.run.planted.remember(exchange);
        if self.trial.is_some() {
            self.run
                .writes
                .count(exchange, attempt, healthy, &mut self.findings);
        }
        let Some(content) = content else {
            self.run.acceptance.miss_exchange();
            return Traits::default();
        };
        let traits = Traits {
            identity: attempt.identity,
            is_stream: attempt.framing.is_some(),
            is_json: content.is_json(),
            has_tool_calls: content.has_calls(),
            has_session: attempt.has_session,
            client: attempt.client.clone(),
        };
        self.judge_content(exchange, attempt.identity, content, ended);
        // Nobody can tell whose broken reply this one replaces, so nobody is blamed for one.
        for call in placement.maybe_adapted {
            self.run.acceptance.replace(call);
        }
        traits
    }

    /// The rules that need `findings.deep`. `ended` has the calls that this exchange has ended.
    fn judge_content(
        &mut self,
        exchange: &Exchange,
        identity: Identity,
        content: Content,
        ended: &[EndedCall],
    ) {
        if let Some(trial) = &mut self.trial {
            trial.learned.hear(exchange, identity, &content);
        }
        // A retry has the same history as the attempt before it.
        if exchange.attempt == 1 {
            history::judge(exchange, &content, &mut self.findings);
            loops::judge_history(exchange, &content, &mut self.findings);
        }
        let healthy = self
            .trial
            .as_ref()
            .and_then(|trial| trial.healthy.as_deref());
        self.run.acceptance.judge_exchange(
            exchange,
            identity,
            content,
            healthy,
            &mut self.findings,
        );
        for call in ended {
            if matches!(call.ending, CallEnding::Recovered | CallEnding::Adapted)
                && call.sample.succeeded == Some(true)
            {
                self.run.acceptance.replace(call.id);
            }
        }
    }

    fn tick(&mut self, now: Instant, held: &[HeldRequest], ended: &mut Vec<EndedCall>) {
        for request in held {
            // An agent that has had an answer to a later copy of the request is not waiting for
            // this one.
            let is_superseded = request
                .identity
                .is_some_and(|identity| self.calls.is_superseded(identity, request.since));
            if !is_superseded {
                self.hangs.judge(request, now, &mut self.findings);
            }
        }
        self.calls.expire(now, &mut self.findings, ended);
    }

    /// The retry or the whole reply that would clear the agent may be among the missing events.
    /// So nobody knows how the open calls ended, and they are not counted.
    fn forget_open_questions(&mut self) {
        self.calls.end_all(None, &mut Vec::new());
        self.calls.forget_in_flight();
        self.hangs = Hangs::default();
        self.run = RunMemory::default();
    }

    /// Ends every open call, and judges the run as a whole.
    fn conclude(&mut self, exit: &AgentExit, ended: &mut Vec<EndedCall>) {
        let run = std::mem::take(&mut self.run);
        let healthy = self.trial.as_ref().and_then(|trial| trial.healthy.clone());
        match exit {
            AgentExit::ByItself {
                succeeded,
                stdout,
                stderr,
            } => {
                let stdout = run.acceptance.plain(stdout);
                let output = run.acceptance.plain(stderr) + &stdout;
                if let Some(trial) = &mut self.trial {
                    trial
                        .learned
                        .read_output(&output, &run.acceptance.answers());
                }
                if *succeeded {
                    run.acceptance.judge_output(
                        &output,
                        &stdout,
                        healthy.as_deref(),
                        &mut self.findings,
                    );
                }
                self.calls.end_all(Some(&mut self.findings), ended);
            }
            AgentExit::Stopped => self.calls.end_all(None, ended),
        }
        if let Some(healthy) = &healthy {
            run.writes.compare(healthy, &mut self.findings);
        }
        if let Some(trial) = &mut self.trial {
            trial.learned.set_writes(run.writes.counts());
        }
    }

    /// The size of the largest table of calls.
    #[cfg(test)]
    pub(super) fn calls_size(&self) -> usize {
        self.calls.size()
    }
}
