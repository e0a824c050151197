//! The one record that a request leaves. Metrics, SLOs and the journal all derive from it.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};
use strum::IntoStaticStr;
use tokio::time::Instant;

use super::comparison::Changes;
use super::effect::{Applied, Damage, Effect, Skipped};
use super::idempotency::Risk;
use super::membership::Memberships;
use super::trace::TraceParent;
use crate::dialect::{Operation, Tokens};
use crate::net::Side;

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
    /// Behind a forward proxy, the host that it was sent to. For MCP on standard input, the server's
    /// name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) host: Option<Arc<str>>,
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
    /// An MCP server has asked for more input, and has not acted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) input_required: bool,
    /// It listens to a server's notifications, for as long as the client likes.
    #[serde(skip)]
    pub(crate) is_listening: bool,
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
    /// The id of the trace in its `traceparent`.
    #[serde(rename = "trace_id", skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) trace: Option<TraceParent>,
    #[serde(skip)]
    pub(crate) memberships: Memberships,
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
    /// With the bodies, the text of each that a toxic has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) changes: Option<Box<Changes>>,
}

impl Exchange {
    /// The record of a request that has just arrived, with all the rest still to be filled in.
    pub(crate) fn begun(proxy: Arc<str>, method: Method, path: Arc<str>) -> Self {
        Self {
            id: 0,
            time: Timestamp::now(),
            started: Instant::now(),
            proxy,
            host: None,
            route: Arc::default(),
            idempotent: None,
            operation: Operation::default(),
            agent: None,
            model: None,
            tool: None,
            method,
            path,
            streaming: false,
            status: None,
            upstream_status: None,
            input_required: false,
            is_listening: false,
            duration: Duration::ZERO,
            first_token: None,
            tokens: None,
            cost: None,
            request_bytes: 0,
            reply_bytes: 0,
            call: 0,
            attempt: 0,
            by_playbook: false,
            trace: None,
            memberships: Memberships::default(),
            toxics: Vec::new(),
            skipped: Vec::new(),
            outcome: Outcome::Cancelled,
            cause: Cause::Client,
            error: None,
            request_body: None,
            reply_body: None,
            changes: None,
        }
    }

    /// What the toxics did.
    pub(crate) fn effects(&self) -> impl Iterator<Item = Effect> {
        self.toxics.iter().map(|toxic| toxic.effect)
    }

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
        let is_success = |status| (200..300).contains(&status) || status == 303;
        self.upstream_status.is_some_and(is_success) && !self.input_required
    }

    pub(crate) fn risk(&self) -> Risk {
        match Risk::of(self.operation, &self.method, self.idempotent) {
            Risk::MayWrite if self.upstream_status == Some(201) => Risk::Writes,
            risk => risk,
        }
    }

    /// Whether its client could see that it did not get what it asked for.
    pub(crate) fn has_failed(&self) -> bool {
        match self.outcome {
            Outcome::Ok => false,
            Outcome::Corrupted => self.is_visibly_broken() || self.reports_failed_tool(),
            Outcome::Error | Outcome::Dropped | Outcome::Cancelled => true,
        }
    }

    /// Whether a toxic has made a successful reply stand for a failure of the tool.
    pub(crate) fn reports_failed_tool(&self) -> bool {
        self.effects()
            .any(|effect| effect == Effect::Corrupted(Damage::FailedTool))
    }

    /// Whether a toxic has changed a tool call in a model's reply.
    pub(crate) fn has_damaged_call(&self) -> bool {
        self.effects()
            .any(|effect| matches!(effect, Effect::Corrupted(Damage::ToolCall { .. })))
    }

    /// Whether a toxic has made a content filter end the reply.
    pub(crate) fn is_filtered(&self) -> bool {
        self.effects()
            .any(|effect| effect == Effect::Corrupted(Damage::Filtered))
    }

    /// Whether a reply began well and then went wrong in a way that its client could see, as it
    /// cannot see a lie.
    pub(crate) fn is_visibly_broken(&self) -> bool {
        match self.outcome {
            Outcome::Corrupted => {
                self.error.is_some() || self.effects().any(Effect::is_visible_damage)
            }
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
