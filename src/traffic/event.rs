//! What the request path tells the judge and telemetry.
//!
//! The judge learns nothing in any other way. Telemetry is also told directly of bytes, of the hits
//! of toxics, and of attempts for the SLOs that decide about the next request.

use std::time::Duration;

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::call::Subject;
use super::exchange::Exchange;
use super::history_end::HistoryEnd;
use super::identity::{Caller, IdempotencyKey, Identity};
use super::originals::Originals;
use super::sample::SloId;
use super::secrets::Redactor;
use crate::codec::Framing;
use crate::dialect::DialectName;

/// Events are in the order that they were emitted. Each carries the times that the judge needs, so
/// the judge reads no clock.
pub(crate) enum Event {
    /// All of a request has come, and its reply has yet to end.
    Uploaded(Identity),
    /// An exchange has ended. Its `id`, `call` and `attempt` are for the judge to fill in.
    Finished(Box<Finished>),
    /// A request that a toxic postponed has been sent on, after its exchange ended.
    Committed(Commit),
    /// Time has passed. `held` has the requests that a toxic has kept waiting for long.
    Tick {
        now: Instant,
        held: Vec<HeldRequest>,
    },
    /// The queue was full, so some of the events that follow this one are missing.
    Gap,
    /// The agent was killed, and will be started on the same task.
    Crashed,
    /// The agent's run is over. What follows is judged as another run.
    Exited(AgentExit),
}

#[derive(Clone)]
pub(crate) struct Finished {
    pub(crate) exchange: Exchange,
    pub(crate) attempt: Attempt,
}

/// What is known of an exchange beyond its record. It may hold credentials, so it is never written
/// anywhere.
#[derive(Clone, Default)]
pub(crate) struct Attempt {
    pub(crate) identity: Identity,
    /// Stands for its target and its declared length. It is also the `identity` of a request whose
    /// body did not all come.
    pub(crate) head_identity: Identity,
    /// Whether an [`Event::Uploaded`] came before it.
    pub(crate) was_uploaded: bool,
    /// Set if it could have appeared in an [`Event::Tick`].
    pub(crate) watch: Option<WatchId>,
    pub(crate) key: Option<IdempotencyKey>,
    pub(crate) caller: Caller,
    pub(crate) history_end: HistoryEnd,
    /// Which of an official SDK's own attempts it is, from 0.
    pub(crate) sdk_retry: Option<u32>,
    pub(crate) retry_after: Option<RetryAfter>,
    /// The reply says that a quota is spent, so that waiting will not help.
    pub(crate) is_quota: bool,
    /// An open circuit refused it, so it says nothing of the upstream.
    pub(crate) was_short_circuited: bool,
    pub(crate) dialect: DialectName,
    /// `None` if the reply is not a stream.
    pub(crate) framing: Option<Framing>,
    pub(crate) lists_tools: bool,
    /// Whether it asks an MCP server for its revisions.
    pub(crate) is_probe: bool,
    pub(crate) has_session: bool,
    /// The client's port, which tells its connections apart.
    pub(crate) port: u16,
    pub(crate) is_from_mock: bool,
    /// Set if a cassette lacked it.
    pub(crate) unrecorded: Option<Unrecorded>,
    pub(crate) transport: Transport,
    /// In a trial: the credential by which the upstream knows the caller.
    pub(crate) credential: Option<Box<[u8]>>,
    /// For a tool's request, or with `findings.deep`: the path with nothing blanked, and the canonical query.
    pub(crate) target: String,
    pub(crate) bodies: Bodies,
    /// The SLOs that have yet to count it, or its call.
    pub(crate) slos: Vec<SloId>,
    /// Knows the credentials in its heads. It is set if its bodies, or the agent's output, are to
    /// be written.
    pub(crate) redactor: Option<Redactor>,
}

impl Attempt {
    /// Whether its body did not all come, so that its identity is only its head's.
    pub(crate) fn is_known_by_head(&self) -> bool {
        self.identity == self.head_identity
    }
}

/// What became of a request that a cassette lacked.
#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
pub(crate) enum Unrecorded {
    AnsweredByMock,
    Guessed,
    Refused,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
pub(crate) enum Transport {
    #[default]
    Http,
    /// It asks for a WebSocket, or for another tunnel.
    Upgrade,
    Stdio,
}

/// The starts of the decoded bodies, as far as the judge and the journal want them.
#[derive(Clone, Default)]
pub(crate) struct Bodies {
    pub(crate) sent: Bytes,
    pub(crate) received: Bytes,
    /// Set if a toxic has acted, and the bodies are to be shown.
    pub(crate) originals: Option<Box<Originals>>,
    /// They were wanted, but were let go to save memory or time. Both are then empty.
    pub(crate) are_shed: bool,
}

impl Bodies {
    pub(crate) fn shed() -> Self {
        Self {
            are_shed: true,
            ..Self::default()
        }
    }
}

/// What a reply said about coming back.
#[derive(Clone, Copy)]
pub(crate) struct RetryAfter {
    pub(crate) wait: Duration,
    pub(crate) until: Instant,
}

/// An extension of an injected reply whose `Retry-After` is a date: the wait before it was rounded
/// up to a whole second. To judge by the date would let the clock's fraction decide the verdict.
#[derive(Clone, Copy)]
pub(crate) struct IntendedWait(pub(crate) Duration);

/// Names a request that is still in progress, and so has no exchange id yet.
#[derive(Clone, Copy, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct WatchId(pub(crate) u64);

/// What the upstream answered to a postponed request.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub(crate) struct Commit {
    pub(crate) watch: WatchId,
    pub(crate) status: Option<u16>,
    /// An older server does not send this to an experiment that attaches to it.
    #[serde(default)]
    pub(crate) input_required: bool,
}

/// A request whose client a toxic is keeping waiting.
pub(crate) struct HeldRequest {
    pub(crate) watch: WatchId,
    pub(crate) subject: Subject,
    pub(crate) since: Instant,
    /// `None` until all of the request has come.
    pub(crate) identity: Option<Identity>,
    /// The timeout that its SDK advertises, in seconds.
    pub(crate) sdk_timeout: Option<f64>,
}

/// How the agent's process ended.
pub(crate) enum AgentExit {
    ByItself {
        succeeded: bool,
        stdout: String,
        stderr: String,
    },
    /// It was ended, or the record starts afresh, so it is not blamed for what it left undone.
    Stopped,
}

/// What an experiment needs to know about an exchange to choose its faults. It takes
/// `findings.deep`.
#[derive(Clone, Default)]
pub(crate) struct Traits {
    pub(crate) identity: Identity,
    pub(crate) is_stream: bool,
    pub(crate) is_json: bool,
    pub(crate) has_tool_calls: bool,
    /// Whether the reply's first call has no arguments.
    pub(crate) has_bare_call: bool,
    /// Whether the request leaves the model no choice but to call a tool.
    pub(crate) forces_call: bool,
    pub(crate) bad_offer: Option<BadOffer>,
    pub(crate) has_tool_results: bool,
    /// Whether the reply calls a tool of which the history has a result already.
    pub(crate) calls_again: bool,
    /// How many of the history's turns are the user's own.
    pub(crate) questions: usize,
    /// A hash of the last of those turns.
    pub(crate) last_question: Option<u64>,
    /// How many of the history's turns are the model's answers in words.
    pub(crate) answers: usize,
    pub(crate) omits: Omissions,
    /// Whether a tool's reply has a list with items.
    pub(crate) has_items: bool,
    /// Whether a model's answer is a JSON object or list.
    pub(crate) has_json_answer: bool,
    /// Whether the request shows that it wants JSON, in a trial.
    pub(crate) asks_for_json: bool,
    /// Whether the answer is an object, and not a list.
    pub(crate) has_object_answer: bool,
    /// The opposite of a model's answer, if that is a decision.
    pub(crate) opposite_answer: Option<OppositeAnswer>,
    /// Whether the request gives a schema for its answer.
    pub(crate) has_answer_schema: bool,
    /// Whether the request's schema takes `{}` for an answer.
    pub(crate) allows_empty_object: bool,
    pub(crate) dialect: Option<DialectName>,
    /// A hash of what stays the same in all requests of one conversation, and its length so far.
    pub(crate) conversation: Option<(u64, usize)>,
    /// A hash of the model, the tools, the system prompt, and whether it streams.
    pub(crate) speaker: Option<u64>,
    /// A hash of the speaker and the first words of its prompt, in a healthy run.
    pub(crate) step: Option<u64>,
    pub(crate) has_session: bool,
    pub(crate) lists_tools: bool,
    /// Whether it asks an MCP server for its prompts or resources.
    pub(crate) lists_extras: bool,
    /// Whether it asks an MCP server for its revisions.
    pub(crate) is_probe: bool,
    /// Whether an official SDK sent it, and so read its reply.
    pub(crate) is_from_sdk: bool,
    pub(crate) has_credential: bool,
    /// The place whose reply gave the agent that credential.
    pub(crate) credential_source: Option<String>,
    /// Whether it is the first request to its place since a model called a tool.
    pub(crate) is_asked_by_model: bool,
    pub(crate) landmarks: Landmarks,
    pub(crate) unrecorded: Option<Unrecorded>,
    pub(crate) transport: Transport,
}

impl Traits {
    /// Whether this request is a later turn of the other's conversation.
    pub(crate) fn continues(&self, earlier: &Self) -> bool {
        let both = self.conversation.zip(earlier.conversation);
        both.is_some_and(|((hash, turns), (other, fewer))| hash == other && turns > fewer)
    }

    /// Whether this request goes on with the other's conversation, and with a new question.
    pub(crate) fn asks_more_than(&self, earlier: &Self) -> bool {
        self.continues(earlier) && self.questions > earlier.questions
    }
}

/// What a provider would refuse in a request's list of tools, with that tool's name.
#[derive(Clone)]
pub(crate) enum BadOffer {
    /// The name has a dot, which this API refuses.
    Dotted(Box<str>),
    Repeated(Box<str>),
}

/// What a request that was answered lacks of an earlier one: of the latest that failed, unless a
/// field says otherwise.
#[derive(Clone, Copy, Default)]
pub(crate) struct Omissions {
    /// It has the same system prompt, but ends at an earlier question or has none.
    pub(crate) question: bool,
    /// It has the same question, but no system prompt.
    pub(crate) instructions: bool,
    /// It has the same question, but no earlier answer.
    pub(crate) answers: bool,
    /// It has the same question, and lacks neither of those.
    pub(crate) nothing: bool,
    pub(crate) history: Option<DroppedHistory>,
    /// It has a turn of a [`DroppedHistory`] with this question again.
    pub(crate) restored_history: Option<u64>,
}

/// What a model says in a control, in place of the decision that it makes in the healthy run.
#[derive(Clone, Debug, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct OppositeAnswer {
    #[serde(rename = "opposite_answer")]
    pub(crate) text: String,
    /// The score that the text gives, or the first of several.
    #[serde(
        rename = "opposite_score",
        default,
        skip_serializing_if = "Option::is_none"
    )]
    pub(crate) score: Option<u8>,
    /// Whether the request plainly offers this answer, so that the agent is bound to know it.
    #[serde(
        rename = "opposite_is_offered",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub(crate) is_offered: bool,
}

/// A request has neither the question nor the earlier answers of the request before it.
#[derive(Clone, Copy)]
pub(crate) struct DroppedHistory {
    /// The hash of that question, as in [`Traits::last_question`].
    pub(crate) question: u64,
    /// Whether it goes on with the conversation, and has the answer to that question in their place.
    pub(crate) is_summarised: bool,
}

/// Events of a stream at which a fault may break it. Each is a number from 1.
#[derive(Clone, Copy, Default)]
pub(crate) struct Landmarks {
    /// Three quarters of the way through the text.
    pub(crate) late_text: Option<u64>,
    /// The last that adds to a thinking block.
    pub(crate) thinking: Option<u64>,
    /// The first that has a call's arguments, if an earlier one has named the call.
    pub(crate) first_arguments: Option<u64>,
}
