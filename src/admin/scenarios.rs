//! `/scenarios`.

use axum::extract::{Path, State};

use super::reply::{self, Answer};
use super::state::Api;

pub(super) async fn list(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.scenarios.views()))
}

pub(super) async fn show(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    Ok(reply::ok(&api.scenarios.view(&name)?))
}

pub(super) async fn start(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    api.scenarios.start(&name, &*api.server.lock().await)?;
    Ok(reply::ok(&api.scenarios.view(&name)?))
}

pub(super) async fn stop(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    api.scenarios.stop(&name);
    Ok(reply::ok(&api.scenarios.view(&name)?))
}
