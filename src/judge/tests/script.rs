//! A short way to write the events of an agent's run.

use std::sync::Arc;
use std::time::Duration;

use http::{Method, Request};
use serde_json::Value;
use tokio::time::Instant;

use crate::dialect::{DialectName, Operation};
use crate::judge::findings::{Kind, Severity};
use crate::judge::spec::FindingsSpec;
use crate::judge::state::Judge;
use crate::traffic::{
    AgentExit, Applied, Attempt, CallEnding, Caller, Cause, Detail, Effect, Event, Exchange,
    Finished, IdempotencyKey, Identity, Outcome, Refusal, RetryAfter,
};

/// A judge, and the time of the latest event that it has had.
pub(super) struct Script {
    pub(super) judge: Judge,
    pub(super) now: Instant,
    /// How each call has ended, after how many attempts, and how many milliseconds it took to
    /// recover.
    pub(super) endings: Vec<(CallEnding, u32, Option<u128>)>,
}

/// One request and its reply, yet to be given a time.
pub(super) struct Step {
    pub(super) exchange: Exchange,
    pub(super) attempt: Attempt,
    retry_after: Option<Duration>,
}

impl Script {
    pub(super) fn new() -> Self {
        Self::with("{}")
    }

    /// `spec` is the config's `findings`, as JSON.
    pub(super) fn with(spec: &str) -> Self {
        Self::of(serde_json::from_str(spec).unwrap(), 1000)
    }

    pub(super) fn of(spec: FindingsSpec, max_calls: usize) -> Self {
        Self {
            judge: Judge::new(spec, max_calls),
            // An instant has no other constructor. Only differences from it matter.
            now: Instant::now() + Duration::from_secs(60),
            endings: Vec::new(),
        }
    }

    /// Has the step end now, and gives its record.
    pub(super) fn send(&mut self, step: Step) -> Exchange {
        let Step {
            mut exchange,
            mut attempt,
            retry_after,
        } = step;
        exchange.started = self.now - exchange.duration;
        attempt.retry_after = retry_after.map(|wait| RetryAfter {
            wait,
            until: self.now + wait,
        });
        let mut finished = Box::new(Finished { exchange, attempt });
        self.judge.attribute(&mut finished);
        self.give(Event::Finished(finished)).unwrap()
    }

    pub(super) fn wait(&mut self, millis: u64) {
        self.now += Duration::from_millis(millis);
        self.give(Event::Tick {
            now: self.now,
            held: Vec::new(),
        });
    }

    pub(super) fn exit(&mut self, succeeded: bool, stdout: &str) {
        self.give(Event::Exited(AgentExit::ByItself {
            succeeded,
            stdout: stdout.to_owned(),
            stderr: String::new(),
        }));
    }

    pub(super) fn give(&mut self, event: Event) -> Option<Exchange> {
        let ruling = self.judge.handle(event);
        for call in ruling.ended_calls {
            let recovery = call.recovery.map(|took| took.as_millis());
            self.endings.push((call.ending, call.attempts, recovery));
        }
        ruling.finished.map(|(finished, _)| finished.exchange)
    }

    /// The kind, the severity and the evidence of each finding.
    pub(super) fn findings(&self) -> Vec<(Kind, Severity, Vec<u64>)> {
        self.judge
            .findings()
            .map(|finding| (finding.kind, finding.severity, finding.evidence.clone()))
            .collect()
    }

    pub(super) fn kinds(&self) -> Vec<Kind> {
        self.judge.findings().map(|finding| finding.kind).collect()
    }
}

/// A request to a model. Steps with the same `identity` are the same request.
pub(super) fn chat(identity: u128, status: u16) -> Step {
    let mut step = tool(identity, status);
    step.exchange.route = "POST /v1/chat/completions".into();
    step.exchange.operation = Operation::Chat;
    step.exchange.model = Some("large".into());
    step.attempt.dialect = DialectName::OpenaiChat;
    step
}

/// A `POST` to a tool. An error is a toxic's, so the upstream has not seen the request.
pub(super) fn tool(identity: u128, status: u16) -> Step {
    let mut exchange = Exchange::begun("proxy".into(), Method::POST, "/orders".into());
    exchange.route = "POST /orders".into();
    exchange.status = Some(status);
    if status < 400 {
        exchange.upstream_status = Some(status);
        exchange.outcome = Outcome::Ok;
        exchange.cause = Cause::None;
    } else {
        exchange.outcome = Outcome::Error;
        exchange.cause = Cause::Injected;
    }
    Step {
        exchange,
        attempt: Attempt {
            identity: Identity(identity),
            head_identity: Identity(!identity),
            ..Attempt::default()
        },
        retry_after: None,
    }
}

/// The step, as one that the toxic named `fault` has acted on.
pub(super) fn faulted(mut step: Step) -> Step {
    step.exchange.toxics.push(Applied {
        name: "fault".into(),
        r#type: "any",
        effect: Effect::Failed(Refusal::Plain),
        detail: Detail::Any(Value::Null),
    });
    step
}

impl Step {
    pub(super) fn taking(mut self, millis: u64) -> Self {
        self.exchange.duration = Duration::from_millis(millis);
        self
    }

    pub(super) fn retry_after(mut self, seconds: u64) -> Self {
        self.retry_after = Some(Duration::from_secs(seconds));
        self
    }

    pub(super) fn sdk_retry(mut self, number: u32) -> Self {
        self.attempt.sdk_retry = Some(number);
        self
    }

    pub(super) fn model(mut self, name: &str) -> Self {
        self.exchange.model = Some(Arc::from(name));
        self
    }

    pub(super) fn key(mut self, key: &str) -> Self {
        self.attempt.key = Some(IdempotencyKey::of(key.as_bytes()));
        self
    }

    pub(super) fn header(mut self, name: &str, value: &str) -> Self {
        let request = Request::builder().header(name, value).body(()).unwrap();
        self.attempt.caller = Caller::of(None, &request.into_parts().0);
        self
    }

    pub(super) fn sending(mut self, body: Value) -> Self {
        self.attempt.bodies.sent = body.to_string().into();
        self
    }

    /// The upstream answered, but the client got nothing.
    pub(super) fn lost(mut self) -> Self {
        self.exchange.status = None;
        self.exchange.outcome = Outcome::Dropped;
        self.exchange.cause = Cause::Injected;
        self
    }
}
