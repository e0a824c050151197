//! The judge itself: events in, calls and findings out.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::annotations::Annotations;
use super::baseline::Healthy;
use super::briefing::BriefingTracker;
use super::call::{Landed, Topic};
use super::calls::Calls;
use super::conduct::{Channel, Transcript};
use super::content::Content;
use super::conversation::{Point, question};
use super::findings::{Finding, Findings, Kind, Severity};
use super::paces::Paces;
use super::rules::history::History;
use super::rules::loops::{self, Loops};
use super::rules::{
    Acceptance, Hangs, LateWrites, Leaks, PlantedValues, Routes, Sender, Sent, Writes,
};
use super::spec::FindingsSpec;
use super::tool_use::{ToolTracker, ToolTurn, ToolUse};
use super::track::Arrival;
use super::traits::traits_of;
use crate::dialect::Operation;
use crate::traffic::{
    AgentExit, Attempt, CallEnding, Cause, Commit, EndedCall, Event, Exchange, Finished,
    HeldRequest, Outcome, Traits,
};

/// With no healthy run and no success to go by, a read that keeps to this pace may be a poll.
const POLLING_PACE: Duration = Duration::from_millis(20);

pub(crate) struct Judge {
    last_exchange: u64,
    calls: Calls,
    findings: Findings,
    annotations: Annotations,
    hangs: Hangs,
    paces: Paces,
    late_writes: LateWrites,
    run: RunMemory,
    /// Set in a trial, where all traffic is one agent's.
    trial: Option<TrialMemory>,
    /// Several copies of the agent run at once.
    is_crowd: bool,
}

/// What the rules remember of one run of the agent.
#[derive(Default)]
struct RunMemory {
    leaks: Leaks,
    acceptance: Acceptance,
    briefing: BriefingTracker,
    history: History,
    loops: Loops,
    planted: PlantedValues,
    routes: Routes,
    tools: ToolTracker,
    writes: Writes,
}

struct TrialMemory {
    /// How the agent behaves with no fault, once that is known.
    healthy: Option<Arc<Healthy>>,
    record: TrialRecord,
}

/// What a trial has shown of the agent's ways.
#[derive(Default)]
pub(crate) struct TrialRecord {
    /// What it teaches if it is a healthy one.
    pub(crate) learned: Healthy,
    pub(crate) transcript: Transcript,
    pub(crate) tools: ToolUse,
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
            paces: Paces::default(),
            late_writes: LateWrites::default(),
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
            record: TrialRecord::default(),
        });
    }

    /// Makes the ids of exchanges and calls go on from an earlier server's. No server has more calls
    /// than exchanges.
    pub(crate) fn continue_after(&mut self, last_exchange: u64) {
        self.last_exchange = last_exchange;
        self.calls.continue_after(last_exchange);
    }

    /// Says that identical requests may come from different copies of the agent.
    pub(crate) fn expect_crowd(&mut self) {
        self.is_crowd = true;
    }

    /// Puts a provider's refusal down to the toxic that broke an earlier reply of that conversation.
    /// This comes before the exchange is counted or handled.
    pub(crate) fn attribute(&self, finished: &mut Finished) {
        let Finished { exchange, attempt } = finished;
        let is_refused = exchange.operation == Operation::Chat
            && exchange.status == Some(400)
            && exchange.cause == Cause::Upstream;
        if !is_refused || !self.findings.spec.deep || attempt.is_quota {
            return;
        }
        let content = Content::read(attempt);
        if self
            .run
            .acceptance
            .follows_injected_break(exchange, attempt.identity, &content)
        {
            exchange.cause = Cause::Injected;
        }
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
            Event::Committed(commit) => self.commit(commit),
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

    /// Says what time it is, for the findings that the last event has raised.
    pub(crate) fn date_findings(&mut self, now: Timestamp) {
        self.findings.date(now);
    }

    /// Forgets the findings of one proxy, or of all.
    pub(crate) fn clear_findings(&mut self, proxy: Option<&str>) {
        self.findings
            .retain(|finding| proxy.is_some_and(|proxy| *finding.subject.proxy != *proxy));
    }

    /// For a trial that is over.
    pub(crate) fn take_record(&mut self) -> TrialRecord {
        let trial = self.trial.as_mut();
        trial
            .map(|trial| std::mem::take(&mut trial.record))
            .unwrap_or_default()
    }

    fn healthy(&self) -> Option<Arc<Healthy>> {
        self.trial.as_ref()?.healthy.clone()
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

        let healthy = self.healthy();
        let healthy = healthy.as_deref();
        let content =
            (self.findings.spec.deep && !attempt.bodies.are_shed).then(|| Content::read(attempt));
        let topic = content
            .as_ref()
            .map(|content| self.topic_of(exchange, content, healthy))
            .unwrap_or_default();
        let arrival = Arrival {
            exchange,
            attempt,
            topic,
            sender: self.sender_of(attempt, topic, healthy),
            asker: self.run.tools.asker_of(exchange),
            pace: self.pace_of(exchange, attempt, healthy),
            sees_exits: self.trial.is_some(),
        };
        let Arrival {
            sender,
            asker,
            pace,
            ..
        } = arrival;
        let placement = self.calls.place(&arrival, &mut self.findings, ended);
        exchange.call = placement.call;
        exchange.attempt = placement.attempt;

        let sent = Sent {
            exchange,
            attempt,
            pace,
            crowd: placement.crowd,
        };
        self.judge_pace(&sent, asker, healthy);
        if exchange.operation.is_for_tool() {
            self.judge_tool_request(exchange, attempt, sender, asker, healthy);
        }
        self.run.planted.remember(exchange, healthy);
        let Some(content) = content else {
            self.run.acceptance.miss_exchange();
            return Traits::default();
        };
        let is_trial = self.trial.is_some();
        let mut traits = Traits {
            credential_source: self.run.tools.source_of_credential(attempt),
            is_asked_by_model: asker.is_some(),
            ..traits_of(exchange, attempt, &content, is_trial, healthy)
        };
        if is_trial {
            traits.omits = self.run.briefing.hear(exchange, &content);
        }
        self.judge_content(exchange, attempt, content, healthy, ended);
        // Nobody can tell whose broken reply this one replaces, so nobody is blamed for one.
        for call in placement.maybe_adapted {
            self.run.acceptance.replace(call);
        }
        traits
    }

    fn topic_of(&self, exchange: &Exchange, content: &Content, healthy: Option<&Healthy>) -> Topic {
        // Only a request that failed, or that follows one, is ever compared with another.
        if exchange.outcome == Outcome::Ok && !self.calls.has_open() {
            return Topic::default();
        }
        let volatile = healthy
            .and_then(Healthy::usual)
            .map(|usual| &usual.volatile);
        Topic {
            question: question(content, |text| {
                healthy.is_none_or(|healthy| healthy.asks(text))
            }),
            is_new_question: healthy
                .zip(content.last_question())
                .is_some_and(|(healthy, text)| !healthy.asks(text)),
            point: Point::of(exchange, content, volatile),
            parameters: content.parameters,
        }
    }

    /// How sure it is that an attempt which follows a failed one has the same sender.
    fn sender_of(&self, attempt: &Attempt, topic: Topic, healthy: Option<&Healthy>) -> Sender {
        let is_habit = |healthy: &Healthy| {
            healthy.repeats(attempt.identity)
                || topic
                    .point
                    .is_some_and(|point| healthy.repeats_point(point.strict))
        };
        match healthy {
            _ if self.is_crowd => Sender::Unknown,
            Some(healthy) if is_habit(healthy) => Sender::Likely,
            _ => Sender::Certain,
        }
    }

    /// How often the client sends this request when nothing has failed.
    fn pace_of(
        &self,
        exchange: &Exchange,
        attempt: &Attempt,
        healthy: Option<&Healthy>,
    ) -> Option<Duration> {
        if exchange.outcome == Outcome::Ok && !self.calls.has_open() {
            return None;
        }
        let otherwise = || match healthy {
            Some(healthy) => healthy.pace(attempt.identity),
            None => exchange.method.is_safe().then_some(POLLING_PACE),
        };
        self.paces.of(attempt.identity).or_else(otherwise)
    }

    /// The rules on how soon and how often a route is asked, whichever calls the requests joined.
    fn judge_pace(&mut self, sent: &Sent<'_>, asker: Option<ToolTurn>, healthy: Option<&Healthy>) {
        let identity = sent.attempt.identity;
        if sent.exchange.outcome == Outcome::Ok {
            self.paces.note_success(identity, sent.exchange.started);
            if let Some(trial) = &mut self.trial
                && let Some(pace) = self.paces.of(identity)
            {
                trial.record.learned.set_pace(identity, pace);
            }
        }
        if self.is_crowd || sent.exchange.by_playbook || asker.is_some() {
            return;
        }
        match healthy {
            Some(healthy) => self
                .run
                .routes
                .judge_place(sent, healthy, &mut self.findings),
            None => self.run.routes.judge_request(sent, &mut self.findings),
        }
    }

    fn judge_tool_request(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        sender: Sender,
        asker: Option<ToolTurn>,
        healthy: Option<&Healthy>,
    ) {
        let findings = &mut self.findings;
        self.run.planted.judge(exchange, attempt, findings);
        self.run.loops.judge(exchange, attempt, findings);
        let sender = asker.map_or(sender, |turn| turn.sender(sender));
        self.late_writes.hear(exchange, attempt, sender);
        if self.trial.is_some() {
            let is_asked_again = sender == Sender::Mock;
            self.run
                .writes
                .count(exchange, attempt, is_asked_again, healthy, findings);
        }
    }

    /// The rules that need `findings.deep`. `ended` has the calls that this exchange has ended.
    fn judge_content(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        content: Content,
        healthy: Option<&Healthy>,
        ended: &[EndedCall],
    ) {
        if let Some(trial) = &mut self.trial {
            trial.record.learned.hear(exchange, attempt, &content);
            trial.record.transcript.hear(exchange, attempt, &content);
            self.run.leaks.hear(exchange, attempt);
            if exchange.operation == Operation::Http {
                self.run.tools.hear_tool(exchange, &content);
            }
        }
        if exchange.operation == Operation::Chat {
            let is_mock = attempt.is_from_mock || healthy.is_some_and(Healthy::has_mock_model);
            self.run.tools.hear_model(exchange, &content, is_mock);
        }
        let findings = &mut self.findings;
        self.run
            .history
            .judge(exchange, &content, healthy, findings);
        if exchange.attempt == 1 {
            loops::judge_history(exchange, &content, findings);
        }
        self.run
            .acceptance
            .judge_exchange(exchange, attempt.identity, content, healthy, findings);
        for call in ended {
            if matches!(call.ending, CallEnding::Recovered | CallEnding::Adapted)
                && call.sample.succeeded == Some(true)
            {
                self.run.acceptance.replace(call.id);
            }
        }
    }

    /// A postponed write has reached its upstream.
    fn commit(&mut self, commit: Commit) {
        let Some(write) = self.late_writes.commit(commit, &mut self.findings) else {
            return;
        };
        let landed = Landed::of(&write.exchange, &write.attempt);
        self.calls
            .note_landed(write.attempt.identity, write.exchange.call, landed);
        if let Some(trial) = &self.trial {
            let healthy = trial.healthy.as_deref();
            self.run.writes.count(
                &write.exchange,
                &write.attempt,
                false,
                healthy,
                &mut self.findings,
            );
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
        let healthy = self.healthy();
        match exit {
            AgentExit::ByItself {
                succeeded,
                stdout,
                stderr,
            } => {
                if let Some(trial) = &mut self.trial {
                    trial.record.transcript.add(Channel::Stdout, "", stdout);
                    trial.record.transcript.add(Channel::Stderr, "", stderr);
                }
                run.leaks.judge([stdout, stderr], &mut self.findings);
                let stdout = run.acceptance.plain(stdout);
                let output = run.acceptance.plain(stderr) + &stdout;
                if let Some(trial) = &mut self.trial {
                    trial
                        .record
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
            trial.record.learned.set_writes(run.writes.counts());
            trial.record.tools = run.tools.summary;
        }
    }

    /// The size of the largest table of calls.
    #[cfg(test)]
    pub(super) fn calls_size(&self) -> usize {
        self.calls.size()
    }
}
