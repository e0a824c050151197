//! `/reset`.

use axum::extract::{RawQuery, State};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, Refused, read_query};
use super::state::Api;
use crate::config::Role;
use crate::proxy::Server;
use crate::telemetry::Audit;
use crate::traffic::{AgentExit, Event};

#[derive(Deserialize)]
struct Query {
    proxy: Option<String>,
    to: Option<Goal>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Goal {
    Config,
}

pub(super) async fn reset(
    State(api): State<Api>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Answer {
    let Query { proxy, to } = read_query(query)?;
    let proxy = proxy.as_deref();
    if to.is_some() {
        caller.require(Role::Admin)?;
    }
    caller.require_proxy(proxy)?;
    let target = proxy.map_or(Audit::SERVER.to_owned(), |proxy| format!("proxies/{proxy}"));

    let mut server = api.server.lock().await;
    // The config may have a proxy that the API has removed.
    if let Some(name) = proxy.filter(|name| to.is_none() || !api.keeper.declares_proxy(name)) {
        server.proxy(name)?;
    }
    let action = if to.is_some() {
        "reset_to_config"
    } else {
        "reset"
    };
    api.audit(&caller, action, &target, what_is_on(&server, proxy));
    api.scenarios.reset(proxy, &caller.actor);
    api.removed.clear(proxy);
    let mut failures = Vec::new();
    if to.is_some() {
        drop(server);
        failures = api.keeper.reset_to_config(proxy, &caller.actor).await;
    } else {
        server.clear_toxics(proxy).await;
        // Only an admin can switch a proxy off, so nobody else may undo that.
        if caller.role == Role::Admin {
            server.switch_on(proxy).await?;
        }
        drop(server);
    }
    rearm(&api, proxy).await;
    if !failures.is_empty() {
        let reason = format!("all else was reset, but not {}", failures.join("; "));
        return Err(Refused::new(StatusCode::INTERNAL_SERVER_ERROR, reason));
    }
    reply::no_content()
}

/// By proxy, whether it listens and the names of its toxics.
fn what_is_on(server: &Server, only: Option<&str>) -> Value {
    let mut proxies = Map::new();
    for proxy in server
        .proxies()
        .filter(|proxy| only.is_none_or(|name| *proxy.name == *name))
    {
        let toxics: Value = proxy
            .toxic_specs()
            .into_iter()
            .map(|toxic| toxic.name)
            .collect();
        proxies.insert(
            proxy.name.to_string(),
            json!({"enabled": proxy.spec().enabled, "toxics": toxics}),
        );
    }
    proxies.into()
}

/// Closes circuits and lets chaos go on. An SLO that also guards another proxy is not one proxy's.
async fn rearm(api: &Api, only: Option<&str>) {
    if only.is_none() {
        api.analysis.emit(Event::Exited(AgentExit::Stopped));
    }
    // The calls that this gives up must be counted first, or they could open a circuit again.
    api.analysis.caught_up().await;
    let server = api.server.lock().await;
    let others = || {
        server
            .proxies()
            .filter(|proxy| only.is_some_and(|name| *proxy.name != *name))
    };
    for slo in api.telemetry.slos.all().iter() {
        let selector = slo.spec.selector();
        let is_own = only.is_none_or(|name| selector.reaches_proxy(name));
        if is_own && !others().any(|proxy| selector.reaches_proxy(&proxy.name)) {
            slo.rearm();
        }
    }
}
