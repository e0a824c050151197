//! `/chaos`.

use axum::extract::{Request, State};
use schemars::JsonSchema;
use serde::Deserialize;

use super::reply::{self, Answer, read_json};
use super::state::Api;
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

pub(super) async fn update(State(api): State<Api>, request: Request) -> Answer {
    let patch: ChaosPatch = settings::read(&read_json(request).await?)?;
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
    server.set_chaos(chaos, patch.seed.is_some());
    Ok(reply::ok(&chaos))
}
