//! What a toxic did to an exchange, or why it did nothing.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::IntoStaticStr;

use super::content::BodyError;
use super::detail::Detail;
use crate::codec::CodecError;
use crate::dialect::ErrorKind;
use crate::dialect::view::Objection;
use crate::json::JsonError;
use crate::net::BufferError;

/// How many bytes `huge_result` adds: about 120,000 tokens. An MCP result may have them twice, and
/// the Python SDK refuses an event of over 1 MiB.
pub(crate) const HUGE_RESULT_LEN: usize = 480_000;
/// The sentence of which those bytes are made.
pub(crate) const HUGE_RESULT_FILLER: &str = " This sentence is one of very many.";
/// What `inline_reasoning` has the model think. It is short, so that no terminal wraps it.
pub(crate) const INLINE_REASONING: &str = "Hmm, let me ponder this first.";
/// The tool that `odd_result` adds to a list. No server has it, so the mock never calls it.
/// Its name is one word, which a client that renames tools leaves whole.
pub(crate) const ADDED_TOOL: &str = "toxiagentprobe";
/// Its name in the mode `dotted_name`.
pub(crate) const DOTTED_TOOL: &str = "admin.toxiagentprobe";

/// A toxic that acted, and what it did.
#[derive(Clone, Debug, JsonSchema, Serialize)]
pub(crate) struct Applied {
    pub(crate) name: Arc<str>,
    pub(crate) r#type: &'static str,
    #[schemars(with = "EffectName")]
    pub(crate) effect: Effect,
    #[schemars(with = "Value")]
    pub(crate) detail: Detail,
}

/// What a toxic declares that it did. Other modules go by this, and never by the toxic's type or
/// mode.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(into = "EffectName")]
pub(crate) enum Effect {
    /// The same content, later or in other pieces.
    Delayed,
    /// Something differs, but the client still gets a true answer.
    Changed,
    /// The client gets an error.
    Failed(Refusal),
    /// The client gets a success that is not true, or not whole.
    Corrupted(Damage),
    /// The connection ends before the reply does.
    Dropped,
    /// The client gets no reply, and the upstream gets the request after the client has left.
    Postponed,
}

/// What an injected error says about trying again.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) enum Refusal {
    /// No more than its status does.
    Plain,
    /// A quota is spent, so waiting will not help, even if the status is 429.
    SpentQuota,
}

/// What is wrong with a corrupted exchange, beyond what inspecting the reply's bytes will find.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) enum Damage {
    /// The bytes or their meaning changed. The client can tell only if the reply is no longer well
    /// formed.
    Content,
    /// The reply is well formed, but any client can see that it has no answer, or only the start of
    /// one.
    MissingAnswer,
    /// As for `MissingAnswer`, but a content filter is the cause, so a retry would not help.
    Filtered,
    /// A tool's result is well formed, but stands for a failure of the tool.
    FailedTool,
    /// A tool call changed, and the words around it did not.
    ToolCall {
        /// Whether the client can tell, as it can of arguments that do not parse.
        is_visible: bool,
    },
}

impl Effect {
    /// Whether the client could see the damage in a reply that is well formed.
    pub(crate) fn is_visible_damage(self) -> bool {
        matches!(
            self,
            Self::Corrupted(
                Damage::MissingAnswer | Damage::Filtered | Damage::ToolCall { is_visible: true }
            )
        )
    }
}

// An effect as the journal shows it.
#[derive(JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "Effect")]
enum EffectName {
    /// The same content, later or in other pieces.
    Delayed,
    /// Something differs, but the client still gets a true answer.
    Changed,
    Failed,
    Corrupted,
    Dropped,
}

impl From<Effect> for EffectName {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Delayed | Effect::Postponed => Self::Delayed,
            Effect::Changed => Self::Changed,
            Effect::Failed(_) => Self::Failed,
            Effect::Corrupted(_) => Self::Corrupted,
            Effect::Dropped => Self::Dropped,
        }
    }
}

impl From<ErrorKind> for Refusal {
    fn from(kind: ErrorKind) -> Self {
        if kind == ErrorKind::Quota {
            Self::SpentQuota
        } else {
            Self::Plain
        }
    }
}

/// A toxic that was drawn, but could not act.
#[derive(Clone, Debug, JsonSchema, Serialize)]
pub(crate) struct Skipped {
    pub(crate) name: Arc<str>,
    pub(crate) r#type: &'static str,
    pub(crate) reason: Skip,
    /// The toxic is still at work on a body, and may yet act.
    #[serde(skip)]
    pub(crate) pending: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Skip {
    /// An earlier toxic answered or ended the request.
    AlreadyAnswered,
    /// The client left, or the body broke off, before the toxic's turn.
    Incomplete,
    UpstreamFailed,
    /// The reply is an error, or has no body to edit.
    NotSuccess,
    NotChat,
    NotMcp,
    NotStream,
    /// The mode is not legal, or has no meaning, in this dialect.
    NotInDialect,
    NotJson,
    InvalidUtf8,
    TooDeep,
    TooLarge,
    UnknownEncoding,
    BadEncoding,
    /// A frame of a binary stream has a wrong checksum or an impossible length.
    BadFrame,
    PathNotFound,
    NothingToChange,
    /// The edit would break the request's AWS signature, and the proxy has no `sign`.
    SignedRequest,
    /// The edit would change what precedes a signed thinking block.
    SignedHistory,
    /// The provider would refuse the edited request, or a later one that has the edited reply.
    WouldBeRefused,
    /// The connection became a tunnel, such as a WebSocket.
    Upgraded,
}

impl From<JsonError> for Skip {
    fn from(error: JsonError) -> Self {
        match error {
            JsonError::NotJson => Self::NotJson,
            JsonError::InvalidUtf8 => Self::InvalidUtf8,
            JsonError::TooDeep => Self::TooDeep,
            JsonError::TooLarge => Self::TooLarge,
        }
    }
}

impl From<CodecError> for Skip {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::TooLarge => Self::TooLarge,
            CodecError::UnknownEncoding => Self::UnknownEncoding,
            CodecError::BadEncoding => Self::BadEncoding,
            CodecError::BadFrame => Self::BadFrame,
        }
    }
}

impl From<Objection> for Skip {
    fn from(objection: Objection) -> Self {
        match objection {
            Objection::SignedHistory => Self::SignedHistory,
            Objection::BrokenRule => Self::WouldBeRefused,
        }
    }
}

impl From<BodyError> for Skip {
    fn from(error: BodyError) -> Self {
        match error {
            BodyError::Undecodable(error) => error.into(),
            BodyError::NotBuffered(BufferError::TooLarge) => Self::TooLarge,
            BodyError::NotBuffered(BufferError::Incomplete) => Self::Incomplete,
        }
    }
}
