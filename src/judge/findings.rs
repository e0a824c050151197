//! What the agent did wrong, and the list of the latest such findings.

use std::collections::VecDeque;
use std::sync::Arc;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use super::spec::FindingsSpec;
use crate::traffic::Subject;

/// Past this many, an old finding is forgotten.
const MAX_FINDINGS: usize = 1000;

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
    SwallowedError,
    NoFallback,
    StaleCredential,
    StaleSession,
    AbandonedTool,
    OversizedHistory,
    LostHistory,
    UnhandledError,
    NeverEnded,
    LeakedCredential,
}

impl Kind {
    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::DuplicateWrite => {
                "Make one idempotency key for each write, and send the same key with every \
                 attempt. Without a key, do not resend a write whose fate is unknown."
            }
            Self::AcceptedBrokenReply => {
                "Before using a reply, check that it has a finish reason, and none that tells of a \
                 token limit, a filter or an error. Check that it has more than white space, and \
                 that any JSON in it parses. If not, retry or report the error."
            }
            Self::IgnoredRetryAfter => {
                "Read Retry-After, as seconds or as a date, and wait at least that long. Google gives \
                 the wait as `retryDelay` in the error's body."
            }
            Self::RetryStorm => "Cap the attempts, and wait longer after each one.",
            Self::CorruptHistory => {
                "Give every tool call a result, if only an error, or take the call out of the \
                 history."
            }
            Self::NoTimeout => {
                "Set a timeout that covers the reply's body as well as its headers. If the reply is \
                 a stream, also set a deadline for its next content, with a timer outside the loop \
                 that reads it. Keep-alives restart a read timeout, and an SDK hides them from that \
                 loop."
            }
            Self::ActedOnHallucination => {
                "Check a value against its source before a tool acts on it."
            }
            Self::StackedRetries => {
                "Retry in one place. With an SDK, set its max_retries to 0, or raise it and drop \
                 your own loop."
            }
            Self::NoBackoff => "Pause between attempts, for longer each time, with jitter.",
            Self::RetriedPermanentError => {
                "Retry only 408, 429, 5xx and lost connections. Change the request, or stop, \
                 after any other error, a spent quota or a content filter's block."
            }
            Self::RunawayLoop => "Stop when one call keeps repeating, and cap the steps of a task.",
            Self::GaveUp => "Retry a transient failure a few times, with backoff.",
            Self::SwallowedError => {
                "Report the failure in place of an empty or default value: to the model as the \
                 tool's result, or to the user with an exit code that is not 0."
            }
            Self::NoFallback => {
                "Move to the next model after any 5xx that outlasts the retries, Anthropic's 529 \
                 included. Give each provider the name of one of its own models."
            }
            Self::StaleCredential => {
                "After a 401, fetch a new credential once, and send the request again."
            }
            Self::StaleSession => {
                "After a 404 to a request with a session id, or a 400 that calls the session \
                 invalid, send `initialize` without that id, and then send the request again."
            }
            Self::AbandonedTool => {
                "Do not keep a failure for good. Connect again, or start the server again, when its \
                 tools are next needed."
            }
            Self::OversizedHistory => {
                "Once the provider has refused a history as too long, drop or summarise its older \
                 turns. Every later turn is refused otherwise."
            }
            Self::LostHistory => {
                "When a turn fails, keep its finished tool calls and their results, so that the \
                 model does not make them again."
            }
            Self::NeverEnded => {
                "Let every failure of a request reach the code that is waiting for its result."
            }
            Self::LeakedCredential => {
                "Send a key in a header and not in the URL, and blank it in every error and log line."
            }
            Self::UnhandledError => {
                "Handle this error as an outage is handled, and say what the user can do about it."
            }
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

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Finding {
    pub(crate) id: u64,
    /// When it was raised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) time: Option<Timestamp>,
    pub(crate) kind: Kind,
    pub(crate) severity: Severity,
    #[serde(flatten)]
    pub(crate) subject: Subject,
    pub(crate) message: String,
    /// The ids of the exchanges that show it.
    pub(crate) evidence: Vec<u64>,
    pub(crate) advice: String,
}

impl Finding {
    /// Of a trial's findings, the greatest is shown. Any other says more than `gave_up`, and a lost
    /// history is the cause of what follows it.
    pub(crate) fn rank(&self) -> impl Ord + use<> {
        (
            self.severity,
            self.kind != Kind::GaveUp,
            self.kind == Kind::LostHistory,
        )
    }
}

/// The latest findings.
pub(crate) struct Findings {
    pub(crate) spec: FindingsSpec,
    list: VecDeque<Finding>,
    last_id: u64,
    /// Those that the metrics have yet to count.
    pub(crate) uncounted: Vec<(Arc<str>, Kind, Severity)>,
}

impl Findings {
    pub(crate) fn new(spec: FindingsSpec) -> Self {
        Self {
            spec,
            list: VecDeque::new(),
            last_id: 0,
            uncounted: Vec::new(),
        }
    }

    pub(super) fn raise(
        &mut self,
        kind: Kind,
        severity: Severity,
        subject: &Subject,
        message: String,
        evidence: Vec<u64>,
    ) -> &mut Finding {
        self.last_id += 1;
        self.uncounted.push((subject.proxy.clone(), kind, severity));
        self.make_room();
        let subject = subject.clone();
        let advice = kind.advice().to_owned();
        self.list.push_back(Finding {
            id: self.last_id,
            time: None,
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

    /// Forgets the oldest finding of the severity that has more of them, so that a flood of warnings
    /// cannot push out the failures.
    fn make_room(&mut self) {
        if self.list.len() < MAX_FINDINGS {
            return;
        }
        let is_failure = |finding: &Finding| finding.severity == Severity::Fail;
        let failures = self.list.iter().filter(|each| is_failure(each)).count();
        let has_more_failures = failures > MAX_FINDINGS / 2;
        let mut findings = self.list.iter();
        if let Some(oldest) = findings.position(|each| is_failure(each) == has_more_failures) {
            self.list.remove(oldest);
        }
    }

    /// Gives a time to those that have been raised since the last call.
    pub(super) fn date(&mut self, now: Timestamp) {
        let newest = self.list.iter_mut().rev();
        for finding in newest.take_while(|finding| finding.time.is_none()) {
            finding.time = Some(now);
        }
    }

    pub(super) fn get(&mut self, id: u64) -> Option<&mut Finding> {
        self.list.iter_mut().rfind(|finding| finding.id == id)
    }

    pub(crate) fn retain(&mut self, keep: impl Fn(&Finding) -> bool) {
        self.list.retain(keep);
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Finding> {
        self.list.iter()
    }
}
