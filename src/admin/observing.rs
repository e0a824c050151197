//! `/slos`, `/findings`, `/journal`, `/events` and `/metrics`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, RawQuery, Request, State};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use http::StatusCode;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::reply::{self, Answer, Refused, read_json};
use super::state::Api;
use crate::proxy::Refusal;
use crate::settings;
use crate::telemetry::{JournalQuery, Slo, SloSpec};
use crate::traffic::Sample;

/// A quiet feed sends a comment this often, so that nothing in between takes it for dead.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

pub(super) async fn list_slos(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.telemetry.slos.views()))
}

pub(super) async fn create_slo(State(api): State<Api>, request: Request) -> Answer {
    let spec: SloSpec = settings::read(&read_json(request).await?)?;
    spec.check()?;
    if api.telemetry.slos.get(&spec.name).is_some() {
        return Err(Refusal::Exists("slo").into());
    }
    Ok(reply::with_status(
        StatusCode::CREATED,
        &api.telemetry.slos.put(spec).view(),
    ))
}

pub(super) async fn show_slo(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    Ok(reply::ok(&slo(&api, &name)?.view()))
}

pub(super) async fn remove_slo(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    slo(&api, &name)?;
    api.telemetry.slos.remove(&name);
    reply::no_content()
}

pub(super) async fn reset_slo(State(api): State<Api>, Path(name): Path<String>) -> Answer {
    slo(&api, &name)?.reset();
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
    Path(name): Path<String>,
    request: Request,
) -> Answer {
    let slo = slo(&api, &name)?;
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

pub(super) async fn findings(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let OfProxy { proxy } = read_query(query)?;
    Ok(reply::ok(&api.analysis.list_findings(proxy).await))
}

pub(super) async fn clear_findings(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let OfProxy { proxy } = read_query(query)?;
    api.analysis
        .ask(move |judge| judge.clear_findings(proxy.as_deref()))
        .await;
    reply::no_content()
}

pub(super) async fn journal(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    Ok(reply::ok(
        &api.telemetry
            .journal
            .read(&read_query::<JournalQuery>(query)?),
    ))
}

pub(super) async fn clear_journal(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    api.telemetry
        .journal
        .clear(read_query::<OfProxy>(query)?.proxy.as_deref());
    reply::no_content()
}

/// Each exchange as it ends. With `since` or `limit`, the journal's come first.
pub(super) async fn events(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let query: JournalQuery = read_query(query)?;
    let (earlier, feed) = api.telemetry.journal.follow(&query);
    let describe = |exchange: &_| format!("data: {}\n\n", json!(exchange));
    let opening = std::iter::once(": exchanges\n\n".to_owned()).chain(
        earlier
            .into_iter()
            .map(move |exchange| describe(&*exchange)),
    );
    let live = stream::unfold((feed, query.proxy), move |(mut feed, proxy)| async move {
        let event = loop {
            break match tokio::time::timeout(KEEP_ALIVE, feed.recv()).await {
                Ok(Ok(exchange))
                    if proxy
                        .as_deref()
                        .is_some_and(|proxy| *exchange.proxy != *proxy) =>
                {
                    continue;
                }
                Ok(Ok(exchange)) => describe(&*exchange),
                Ok(Err(RecvError::Lagged(count))) => {
                    format!("event: missed\ndata: {}\n\n", json!({"missed": count}))
                }
                Ok(Err(RecvError::Closed)) => return None,
                Err(_) => ": waiting\n\n".to_owned(),
            };
        };
        Some((event, (feed, proxy)))
    });
    let events = stream::iter(opening)
        .chain(live)
        .take_until(api.stopping.cancelled_owned())
        .map(Ok::<_, Infallible>);
    Ok((
        [
            (CONTENT_TYPE, "text/event-stream"),
            (CACHE_CONTROL, "no-cache"),
        ],
        Body::from_stream(events),
    )
        .into_response())
}

pub(super) async fn metrics(State(api): State<Api>) -> impl IntoResponse {
    (
        [(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")],
        api.telemetry.render_metrics(),
    )
}

pub(super) async fn injection_rates(State(api): State<Api>) -> Answer {
    Ok(reply::ok(&api.telemetry.meters.injection_rates()))
}

#[derive(Deserialize)]
struct OfProxy {
    proxy: Option<String>,
}

fn slo(api: &Api, name: &str) -> Result<Arc<Slo>, Refusal> {
    api.telemetry.slos.get(name).ok_or(Refusal::NotFound("slo"))
}

fn read_query<T: DeserializeOwned>(query: Option<String>) -> Result<T, Refused> {
    let query = query.unwrap_or_default();
    let pairs: Value = form_urlencoded::parse(query.as_bytes())
        .map(|(key, value)| (key, settings::typed(&value)))
        .collect();
    settings::read(&pairs).map_err(|invalid| Refused::bad_request(format!("bad query: {invalid}")))
}
