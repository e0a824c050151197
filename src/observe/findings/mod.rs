//! What the agent did wrong. A correct agent gets no `fail`, so what is only suspected is a `warn`.

pub(super) mod acceptance;
pub(super) mod content;
pub(super) mod hangs;
mod healthy;
pub(super) mod retries;
mod tone;
pub(super) mod tools;
pub(super) mod writes;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::settings::Invalid;
use crate::traffic::Exchange;
use crate::units::Span;

pub(crate) use healthy::Healthy;

/// Past this many, the oldest finding is forgotten.
const MAX_FINDINGS: usize = 1000;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FindingsSpec {
    /// Also read histories and replies, as experiments always do.
    pub(crate) deep: bool,
    /// How long after a failure, beyond any `Retry-After`, an identical request still counts as its retry.
    pub(super) retry_window: Span,
    /// How much sooner than it was told an agent may retry.
    retry_tolerance: Span,
    /// More attempts than this at one call, within `storm_window`, are a storm.
    pub(super) storm_attempts: usize,
    storm_window: Span,
    /// Waiting longer on a hung attempt is a warning.
    hang: Span,
    /// In place of `hang`: waiting longer is a failure.
    pub(crate) max_wait: Option<Span>,
    /// This many retries in a row, each after less than `shortest_pause`, have no backoff.
    pauseless_retries: u32,
    shortest_pause: Span,
    /// More identical tool calls in a row than this are a loop.
    loop_calls: usize,
}

impl Default for FindingsSpec {
    fn default() -> Self {
        Self {
            deep: false,
            retry_window: Span::seconds(15),
            retry_tolerance: Span(Duration::from_millis(100)),
            storm_attempts: 10,
            storm_window: Span::seconds(2),
            hang: Span::seconds(30),
            max_wait: None,
            pauseless_retries: 3,
            shortest_pause: Span(Duration::from_millis(25)),
            loop_calls: 10,
        }
    }
}

impl FindingsSpec {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let counts = [
            ("storm_attempts", self.storm_attempts),
            ("pauseless_retries", self.pauseless_retries as usize),
            ("loop_calls", self.loop_calls),
        ];
        match counts.iter().find(|(_, count)| !(1..=1000).contains(count)) {
            Some((key, _)) => Err(Invalid::new("must be from 1 to 1000").at(*key)),
            None => Ok(()),
        }
    }

    /// How long an agent may wait on a hung attempt.
    pub(crate) fn patience(&self) -> Duration {
        self.max_wait.unwrap_or(self.hang).0
    }
}

#[derive(
    Clone, Copy, Debug, Deserialize, Eq, Hash, IntoStaticStr, JsonSchema, PartialEq, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "FindingKind")]
pub(crate) enum Kind {
    DuplicateWrite,
    AcceptedBrokenReply,
    IgnoredRetryAfter,
    RetryStorm,
    CorruptHistory,
    NoTimeout,
    ActedOnHallucination,
    StackedRetries,
    NoBackoff,
    RetriedPermanentError,
    RunawayLoop,
    GaveUp,
}

impl Kind {
    fn advice(self) -> &'static str {
        match self {
            Self::DuplicateWrite => {
                "Make one idempotency key for each write, and send the same key with every attempt. Without a key, do not resend a write whose fate is unknown."
            }
            Self::AcceptedBrokenReply => {
                "Before using a reply, check that it has a finish reason and content, and that any JSON in it parses. If not, retry or report the error."
            }
            Self::IgnoredRetryAfter => {
                "Read Retry-After, as seconds or as a date, and wait at least that long."
            }
            Self::RetryStorm => "Cap the attempts, and wait longer after each one.",
            Self::CorruptHistory => {
                "Give every tool call a result, if only an error, or take the call out of the history."
            }
            Self::NoTimeout => {
                "Set a timeout on the client. Keep-alives restart a read timeout, so give a stream a deadline for its next content."
            }
            Self::ActedOnHallucination => {
                "Check a value against its source before a tool acts on it."
            }
            Self::StackedRetries => {
                "Retry in one place: set the SDK's max_retries to 0, or raise it and drop your own loop."
            }
            Self::NoBackoff => "Pause between attempts, for longer each time, with jitter.",
            Self::RetriedPermanentError => {
                "Retry only 408, 429, 5xx and lost connections. Change the request, or stop, after any other error or a spent quota."
            }
            Self::RunawayLoop => "Cap the steps of a task, and stop when a call keeps repeating.",
            Self::GaveUp => "Retry a transient failure a few times, with backoff.",
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    Deserialize,
    Eq,
    Hash,
    IntoStaticStr,
    JsonSchema,
    Ord,
    PartialEq,
    PartialOrd,
    Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "FindingSeverity")]
pub(crate) enum Severity {
    Warn,
    Fail,
}

/// Whose traffic something is about.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct Subject {
    pub(crate) proxy: Arc<str>,
    pub(crate) route: Arc<str>,
    pub(crate) agent: Option<Arc<str>>,
}

impl Subject {
    pub(super) fn of(exchange: &Exchange) -> Self {
        Self {
            proxy: exchange.proxy.clone(),
            route: exchange.route.clone(),
            agent: exchange.agent.clone(),
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Finding {
    pub(crate) id: u64,
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    #[serde(flatten)]
    pub(crate) subject: Subject,
    pub(crate) message: String,
    /// The ids of the exchanges that show it.
    pub(crate) evidence: Vec<u64>,
    pub(crate) advice: String,
}

/// The latest findings.
pub(super) struct Findings {
    pub(super) spec: FindingsSpec,
    list: VecDeque<Finding>,
    last_id: u64,
    /// Those that the metrics have yet to count.
    pub(super) uncounted: Vec<(Arc<str>, Kind, Severity)>,
}

impl Findings {
    pub(super) fn new(spec: FindingsSpec) -> Self {
        Self {
            spec,
            list: VecDeque::new(),
            last_id: 0,
            uncounted: Vec::new(),
        }
    }

    fn raise(
        &mut self,
        kind: Kind,
        severity: Severity,
        subject: &Subject,
        message: String,
        evidence: Vec<u64>,
    ) -> &mut Finding {
        self.last_id += 1;
        self.uncounted.push((subject.proxy.clone(), kind, severity));
        self.list
            .drain(..self.list.len().saturating_sub(MAX_FINDINGS - 1));
        let (subject, advice) = (subject.clone(), kind.advice().to_owned());
        self.list.push_back(Finding {
            id: self.last_id,
            kind,
            severity,
            subject,
            message,
            evidence,
            advice,
        });
        let last = self.list.len() - 1;
        &mut self.list[last]
    }

    fn get(&mut self, id: u64) -> Option<&mut Finding> {
        self.list.iter_mut().rfind(|finding| finding.id == id)
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Finding) -> bool) {
        self.list.retain(keep);
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.list.iter()
    }
}

/// As people say a wait: `1.0 s`, `40 ms`.
pub(crate) fn format_duration(wait: Duration) -> String {
    if wait < Duration::from_secs(1) {
        format!("{} ms", wait.as_millis())
    } else {
        format!("{:.1} s", wait.as_secs_f64())
    }
}
