//! What every handler of the admin API can reach.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::caller::Caller;
use super::removed::RemovedToxics;
use crate::config::Keeper;
use crate::proxy::{Analysis, Server};
use crate::scenario::Scenarios;
use crate::telemetry::Telemetry;
use crate::traffic::Resources;

#[derive(Clone)]
pub(super) struct Api {
    /// Held only while settings change, never while traffic is waited for.
    pub(super) server: Arc<Mutex<Server>>,
    pub(super) analysis: Arc<Analysis>,
    pub(super) resources: Arc<Resources>,
    pub(super) telemetry: Arc<Telemetry>,
    pub(super) scenarios: Arc<Scenarios>,
    pub(super) keeper: Arc<Keeper>,
    pub(super) removed: Arc<RemovedToxics>,
    pub(super) started: Timestamp,
    /// Ends the replies that would otherwise never end.
    pub(super) stopping: CancellationToken,
}

impl Api {
    /// Audits that a thing of this `kind` was added, changed or removed. `null` stands for none.
    pub(super) fn audit_change(
        &self,
        caller: &Caller,
        kind: &str,
        target: &str,
        before: Value,
        after: Value,
    ) {
        self.telemetry
            .audit
            .record_change(&caller.actor, kind, target, before, after);
    }

    /// Audits an action that replaces no setting. `before` is what it has done away with.
    pub(super) fn audit(&self, caller: &Caller, action: &str, target: &str, before: Value) {
        self.telemetry
            .audit
            .record(&caller.actor, action, target, before, Value::Null);
    }
}
