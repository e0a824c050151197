//! The one record that a request leaves. Metrics, SLOs and the journal all derive from it.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use strum::IntoStaticStr;
use tokio::time::Instant;

use super::content::BodyError;
use super::detail::Detail;
use super::idempotency::Risk;
use crate::codec::CodecError;
use crate::dialect::{Operation, Tokens};
use crate::json::JsonError;
use crate::net::{BufferError, Side};

/// It holds no header and no query, since either may carry a credential.
#[derive(Clone, Debug, JsonSchema, Serialize)]
pub(crate) struct Exchange {
    /// Counts up from 1, in the order that exchanges end.
    pub(crate) id: u64,
    /// When the request arrived.
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    #[serde(skip)]
    pub(crate) started: Instant,
    pub(crate) proxy: Arc<str>,
    pub(crate) route: Arc<str>,
    /// What the route, or the MCP tool, declares about repeating its requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) idempotent: Option<bool>,
    pub(crate) operation: Operation,
    pub(crate) agent: Option<Arc<str>>,
    pub(crate) model: Option<Arc<str>>,
    /// The MCP tool that it calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tool: Option<String>,
    #[serde(serialize_with = "method_name")]
    #[schemars(with = "String")]
    pub(crate) method: Method,
    pub(crate) path: Arc<str>,
    pub(crate) streaming: bool,
    /// What the client was sent; `None` if it got no reply.
    pub(crate) status: Option<u16>,
    /// What the upstream answered; `None` if it was not asked, or gave no reply.
    pub(crate) upstream_status: Option<u16>,
    #[serde(rename = "duration_ms", serialize_with = "millis")]
    #[schemars(with = "f64")]
    pub(crate) duration: Duration,
    #[serde(rename = "first_token_ms", serialize_with = "optional_millis")]
    #[schemars(with = "Option<f64>")]
    pub(crate) first_token: Option<Duration>,
    /// For a successful call to a model.
    pub(crate) tokens: Option<Tokens>,
    /// In dollars, if the model has a price.
    pub(crate) cost: Option<f64>,
    pub(crate) request_bytes: u64,
    pub(crate) reply_bytes: u64,
    /// The call that it is an attempt at, and which attempt, from 1.
    pub(crate) call: u64,
    pub(crate) attempt: u32,
    /// A playbook sent it again, and not the agent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) by_playbook: bool,
    pub(crate) toxics: Vec<Applied>,
    pub(crate) skipped: Vec<Skipped>,
    pub(crate) outcome: Outcome,
    pub(crate) cause: Cause,
    /// What went wrong, where no toxic or status says it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) request_body: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) reply_body: Option<String>,
}

impl Exchange {
    pub(crate) fn ended(&self) -> Instant {
        self.started + self.duration
    }

    /// Its proxy, route and MCP tool, as one name.
    pub(crate) fn place(&self) -> String {
        format!(
            "{} {} {}",
            self.proxy,
            self.route,
            self.tool.as_deref().unwrap_or_default()
        )
    }

    /// Whether the upstream accepted it, whatever the client then got.
    pub(crate) fn has_landed(&self) -> bool {
        self.upstream_status
            .is_some_and(|status| (200..300).contains(&status) || status == 303)
    }

    pub(crate) fn risk(&self) -> Risk {
        match Risk::of(self.operation, &self.method, self.idempotent) {
            Risk::MayWrite if self.upstream_status == Some(201) => Risk::Writes,
            risk => risk,
        }
    }

    /// Whether a reply began well and then went wrong in a way that its client could see, as it cannot see a lie.
    pub(crate) fn is_visibly_broken(&self) -> bool {
        let shows =
            |toxic: &Applied| match (toxic.r#type, toxic.detail.text("mode").unwrap_or_default()) {
                ("bad_tool_call", mode) => matches!(
                    mode,
                    "truncated_arguments"
                        | "invalid_json"
                        | "unknown_tool"
                        | "missing_argument"
                        | "same_index"
                ),
                ("bad_completion", mode) => matches!(mode, "empty" | "length" | "no_choices"),
                _ => false,
            };
        match self.outcome {
            Outcome::Corrupted => self.error.is_some() || self.toxics.iter().any(shows),
            Outcome::Dropped => self.status.is_some(),
            Outcome::Cancelled => self.status.is_some() && self.cause == Cause::Injected,
            Outcome::Ok | Outcome::Error => false,
        }
    }
}

#[derive(
    Clone, Copy, Debug, Deserialize, Eq, Hash, IntoStaticStr, JsonSchema, PartialEq, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Outcome {
    Ok,
    Error,
    /// A success status over a damaged, cut or false body.
    Corrupted,
    /// The connection ended before the reply did.
    Dropped,
    /// The client left.
    Cancelled,
}

#[derive(
    Clone, Copy, Debug, Deserialize, Eq, Hash, IntoStaticStr, JsonSchema, PartialEq, Serialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Cause {
    Injected,
    Upstream,
    Proxy,
    Client,
    None,
}

impl From<Side> for Cause {
    fn from(side: Side) -> Self {
        match side {
            Side::Injected => Self::Injected,
            Side::Upstream => Self::Upstream,
            Side::Proxy => Self::Proxy,
            Side::Client => Self::Client,
        }
    }
}

/// A toxic that acted, and what it did.
#[derive(Clone, Debug, JsonSchema, Serialize)]
pub(crate) struct Applied {
    pub(crate) name: Arc<str>,
    pub(crate) r#type: &'static str,
    pub(crate) effect: Effect,
    #[schemars(with = "Value")]
    pub(crate) detail: Detail,
}

#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Effect {
    /// The same content, later or in other pieces.
    Delayed,
    /// Something differs, but the client still gets a true answer.
    Changed,
    Failed,
    Corrupted,
    Dropped,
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

#[derive(Clone, Copy, Debug, IntoStaticStr, JsonSchema, PartialEq, Serialize)]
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
    PathNotFound,
    NothingToChange,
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

fn method_name<S: Serializer>(method: &Method, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(method.as_str())
}

fn millis<S: Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1000.0)
}

fn optional_millis<S: Serializer>(
    duration: &Option<Duration>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match duration {
        Some(duration) => millis(duration, serializer),
        None => serializer.serialize_none(),
    }
}
