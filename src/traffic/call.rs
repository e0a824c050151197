//! A call: what the agent meant, in one attempt or several. The judge finds calls, and telemetry
//! counts them.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;
use tokio::time::Instant;

use super::exchange::Exchange;
use super::membership::Memberships;
use super::sample::{Sample, SloId};

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum CallEnding {
    /// Its first attempt succeeded.
    Ok,
    Recovered,
    Adapted,
    GivenUp,
}

pub(crate) struct EndedCall {
    pub(crate) id: u64,
    pub(crate) subject: Subject,
    pub(crate) ending: CallEnding,
    pub(crate) attempts: u32,
    pub(crate) started: Instant,
    /// From the first failure to the success.
    pub(crate) recovery: Option<Duration>,
    pub(crate) sample: Sample,
    /// The SLOs whose traffic the call belongs to.
    pub(crate) slos: Vec<SloId>,
    /// Those of its first attempt.
    pub(crate) memberships: Memberships,
}

/// Whose traffic something is about.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct Subject {
    pub(crate) proxy: Arc<str>,
    pub(crate) route: Arc<str>,
    pub(crate) agent: Option<Arc<str>>,
}

impl Subject {
    pub(crate) fn of(exchange: &Exchange) -> Self {
        Self {
            proxy: exchange.proxy.clone(),
            route: exchange.route.clone(),
            agent: exchange.agent.clone(),
        }
    }
}
