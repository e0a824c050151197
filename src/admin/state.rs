//! What every handler of the admin API can reach.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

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
    /// Ends the replies that would otherwise never end.
    pub(super) stopping: CancellationToken,
}
