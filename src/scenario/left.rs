//! How much of a run is still to come.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;

use super::spec::Phase;

#[derive(JsonSchema, Serialize)]
#[schemars(rename = "ScenarioLeft")]
pub(super) struct Left {
    /// `null` if the current phase has no `duration`.
    phase_ms: Option<u64>,
    /// `null` if the current phase has no `requests`.
    phase_requests: Option<u64>,
    /// Of all phases. `null` if one of them has no `duration`.
    total_ms: Option<u64>,
}

impl Left {
    /// `elapsed` and `requests` are what the current phase has had so far.
    pub(super) fn new(current: &Phase, later: &[Phase], elapsed: Duration, requests: u64) -> Self {
        let in_phase = current.duration.map(|span| span.0.saturating_sub(elapsed));
        let durations = later.iter().map(|phase| phase.duration.map(|span| span.0));
        let total: Option<Duration> = durations.chain([in_phase]).sum();
        let millis = |span: Duration| span.as_millis() as u64;
        Self {
            phase_ms: in_phase.map(millis),
            phase_requests: current.requests.map(|all| all.saturating_sub(requests)),
            total_ms: total.map(millis),
        }
    }
}
