//! `/chaos`.

use axum::extract::{Request, State};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::caller::Caller;
use super::reply::{self, Answer, read_json};
use super::state::Api;
use crate::config::Role;
use crate::settings;
use crate::toxics::{Chaos, Level};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ChaosPatch {
    enabled: Option<bool>,
    level: Option<Level>,
    /// Setting it, even to what it is, restarts all draws and counts.
    seed: Option<u64>,
}

pub(super) async fn show(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.server.lock().await.chaos()))
}

pub(super) async fn update(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    let patch: ChaosPatch = settings::read(&read_json(request).await?)?;
    // Whoever may start some chaos may stop it all.
    let only_stops = patch.enabled == Some(false) && patch.level.is_none() && patch.seed.is_none();
    if !only_stops {
        caller.require(Role::Admin)?;
    }
    let mut server = api.server.lock().await;
    let Chaos {
        enabled,
        level,
        seed,
    } = server.chaos();
    let chaos = Chaos {
        enabled: patch.enabled.unwrap_or(enabled),
        level: patch.level.unwrap_or(level),
        seed: patch.seed.unwrap_or(seed),
    };
    let before = json!(server.chaos());
    server.set_chaos(chaos, patch.seed.is_some());
    // To set the same seed again changes no value, but restarts the draws.
    if before != json!(chaos) || patch.seed.is_some() {
        let audit = &api.telemetry.audit;
        audit.record(&caller.actor, "chaos.change", "chaos", before, json!(chaos));
    }
    Ok(reply::ok(&chaos))
}
