//! `/slos`.

use std::sync::Arc;

use axum::extract::{Path, Request, State};
use http::StatusCode;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::caller::Caller;
use super::reply::{self, Answer, Refused, read_json};
use super::state::Api;
use crate::proxy::Refusal;
use crate::settings;
use crate::telemetry::{Slo, SloSpec};
use crate::traffic::Sample;

pub(super) async fn list(State(api): State<Api>, caller: Caller) -> Answer {
    Ok(reply::ok(&caller.view_of(&api.telemetry.slos.views())))
}

pub(super) async fn create(State(api): State<Api>, caller: Caller, request: Request) -> Answer {
    let spec: SloSpec = settings::read(&read_json(request).await?)?;
    spec.check()?;
    if api.telemetry.slos.get(&spec.name).is_some() {
        return Err(Refusal::Exists("slo").into());
    }
    api.audit_change(
        &caller,
        "slo",
        &format!("slos/{}", spec.name),
        Value::Null,
        json!(spec),
    );
    Ok(reply::with_status(
        StatusCode::CREATED,
        &api.telemetry.slos.put(spec).view(),
    ))
}

pub(super) async fn show(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    Ok(reply::ok(&caller.view_of(&slo(&api, &name)?.view())))
}

pub(super) async fn remove(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    let before = json!(slo(&api, &name)?.spec);
    api.telemetry.slos.remove(&name);
    api.audit_change(&caller, "slo", &format!("slos/{name}"), before, Value::Null);
    reply::no_content()
}

pub(super) async fn reset(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
) -> Answer {
    let slo = slo(&api, &name)?;
    api.audit(
        &caller,
        "slo.reset",
        &format!("slos/{name}"),
        json!(slo.view()),
    );
    slo.reset();
    reply::no_content()
}

/// How one of the agent's tasks went.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct TaskEvent {
    /// For the `task` indicator.
    #[serde(alias = "success")]
    good: Option<bool>,
    /// In dollars, for the `cost` indicator.
    cost: Option<f64>,
}

pub(super) async fn count_task(
    State(api): State<Api>,
    caller: Caller,
    Path(name): Path<String>,
    request: Request,
) -> Answer {
    let slo = slo(&api, &name)?;
    caller.require_proxies(&proxies_of(&api, &slo).await)?;
    let body = read_json(request).await?;
    let event: TaskEvent = settings::read(&body)?;
    match (slo.needs_cost(), event.good, event.cost) {
        _ if !slo.counts_tasks() => {
            return Err(Refused::bad_request(
                "this SLO counts traffic: events are for `indicator: task`, or `cost` with `per: \
                 task`",
            ));
        }
        (true, _, Some(0.0..)) | (false, Some(_), _) => {}
        (true, ..) => {
            return Err(Refused::bad_request(
                "bad request body: give the task's `cost`, in dollars",
            ));
        }
        (false, ..) => {
            return Err(Refused::bad_request(
                "bad request body: give `good`, as true or false",
            ));
        }
    }
    api.telemetry.count_task(
        &Sample::of_task(event.good.unwrap_or(true), event.cost),
        Some(&slo),
    );
    reply::no_content()
}

/// A task is on no proxy. So only an SLO that names some, or acts on their traffic, belongs to them.
async fn proxies_of(api: &Api, slo: &Slo) -> Vec<String> {
    let selector = slo.spec.selector();
    let is_tied = slo.has_guard() || selector.only.names_proxy();
    let server = api.server.lock().await;
    let names = server.proxies().map(|proxy| proxy.name.to_string());
    let reached = names.filter(|name| is_tied && selector.reaches_proxy(name));
    match slo.spec.run {
        Some(run) => api.scenarios.proxies_of_run(run),
        None => reached.collect(),
    }
}

fn slo(api: &Api, name: &str) -> Result<Arc<Slo>, Refusal> {
    api.telemetry.slos.get(name).ok_or(Refusal::NotFound("slo"))
}
