//! `/findings`, `/journal`, `/events`, `/audit`, `/history` and `/requests`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::response::IntoResponse;
use futures_util::{StreamExt, stream};
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;

use super::caller::Caller;
use super::reply::{self, Answer, OfProxy, Refused, read_query};
use super::state::Api;
use crate::judge::{Finding, Kind, Severity};
use crate::proxy::OpenRequest;
use crate::telemetry::{Actor, Audit, JournalQuery, Point, QueryTime};
use crate::traffic::Subject;

/// A quiet feed sends a comment this often, so that nothing in between takes it for dead.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct FindingsQuery {
    proxy: Option<String>,
    agent: Option<String>,
    route: Option<String>,
    severity: Option<Severity>,
    kind: Option<Kind>,
    /// A finding's id.
    before: Option<u64>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct AuditQuery {
    /// An entry's id, as is `before`.
    since: Option<u64>,
    before: Option<u64>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct HistoryQuery {
    since: Option<QueryTime>,
}

#[derive(Deserialize)]
struct RequestsQuery {
    proxy: Option<String>,
    /// It keeps the oldest, which have waited longest.
    limit: Option<usize>,
}

#[derive(JsonSchema, Serialize)]
pub(super) struct History {
    /// Oldest first. The last is still in progress.
    points: Vec<Arc<Point>>,
    /// The changes of the audit trail in that time.
    marks: Vec<Mark>,
}

#[derive(JsonSchema, Serialize)]
struct Mark {
    id: u64,
    #[schemars(with = "String")]
    time: Timestamp,
    caller: Actor,
    action: String,
    target: String,
    /// The name of a scenario's new phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<String>,
    /// At a scenario's end, how long before that its phases were over.
    #[serde(skip_serializing_if = "Option::is_none")]
    settling_ms: Option<u64>,
    /// Set if a toxic, a proxy or all chaos was switched on or off.
    #[serde(skip_serializing_if = "Option::is_none")]
    enabled: Option<bool>,
}

/// A request in progress.
#[derive(JsonSchema, Serialize)]
pub(super) struct RequestView {
    /// When it arrived.
    #[schemars(with = "String")]
    time: Timestamp,
    duration_ms: u64,
    #[serde(flatten)]
    subject: Subject,
    method: String,
    path: Arc<str>,
    /// Those that have acted on it, or are about to.
    toxics: Vec<Arc<str>>,
    /// How long a toxic has been making its client wait, if one is.
    held_ms: Option<u64>,
}

pub(super) async fn findings(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let query: FindingsQuery = read_query(query)?;
    let is_wanted = |finding: &Finding| {
        let Subject { route, agent, .. } = &finding.subject;
        let agent = agent.as_deref().unwrap_or_default();
        query.agent.as_deref().is_none_or(|wanted| wanted == agent)
            && query
                .route
                .as_deref()
                .is_none_or(|wanted| *wanted == **route)
            && query
                .severity
                .is_none_or(|severity| severity == finding.severity)
            && query.kind.is_none_or(|kind| kind == finding.kind)
            && query.before.is_none_or(|id| finding.id < id)
    };
    let mut found = api.analysis.list_findings(query.proxy.clone()).await;
    found.retain(is_wanted);
    Ok(reply::ok(&newest(&found, query.limit)))
}

pub(super) async fn clear_findings(
    State(api): State<Api>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Answer {
    let proxy = allow_clearing(&api, &caller, "findings", query)?;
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

pub(super) async fn clear_journal(
    State(api): State<Api>,
    caller: Caller,
    RawQuery(query): RawQuery,
) -> Answer {
    let proxy = allow_clearing(&api, &caller, "journal", query)?;
    api.telemetry.journal.clear(proxy.as_deref());
    reply::no_content()
}

/// Each exchange as it ends. With `since` or `limit`, the journal's come first.
pub(super) async fn events(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let query: JournalQuery = read_query(query)?;
    let (earlier, feed) = api.telemetry.journal.follow(&query);
    let describe =
        |exchange, query: &JournalQuery| format!("data: {}\n\n", json!(query.view_of(exchange)));
    let query = Arc::new(query);
    let of_earlier = query.clone();
    let earlier = earlier
        .into_iter()
        .map(move |exchange| describe(exchange, &of_earlier));
    let opening = std::iter::once(": exchanges\n\n".to_owned()).chain(earlier);
    let live = stream::unfold((feed, query), move |(mut feed, query)| async move {
        let event = loop {
            break match tokio::time::timeout(KEEP_ALIVE, feed.recv()).await {
                Ok(Ok(exchange)) if !query.wants(&exchange) => continue,
                Ok(Ok(exchange)) => describe(exchange, &query),
                Ok(Err(RecvError::Lagged(count))) => {
                    format!("event: missed\ndata: {}\n\n", json!({"missed": count}))
                }
                Ok(Err(RecvError::Closed)) => return None,
                Err(_) => ": waiting\n\n".to_owned(),
            };
        };
        Some((event, (feed, query)))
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

/// `limit` keeps the newest, or with `since` the first after it, as in the journal.
pub(super) async fn audit(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let AuditQuery {
        since,
        before,
        limit,
    } = read_query(query)?;
    let mut entries = api.telemetry.audit.entries();
    entries.retain(|entry| {
        since.is_none_or(|id| entry.id > id) && before.is_none_or(|id| entry.id < id)
    });
    if since.is_some() {
        entries.truncate(limit.unwrap_or(usize::MAX));
    }
    Ok(reply::ok(&newest(&entries, limit)))
}

pub(super) async fn history(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let HistoryQuery { since } = read_query(query)?;
    let since = since.map(|time| time.0);
    let mut points = api.telemetry.history();
    points.retain(|point| Some(point.time) >= since);
    let start = since.or(points.first().map(|point| point.time));
    let entries = api.telemetry.audit.entries();
    let changes = entries
        .iter()
        .filter(|entry| entry.action != Audit::REFUSED && Some(entry.time) >= start);
    let marks = changes.map(|entry| Mark {
        id: entry.id,
        time: entry.time,
        caller: entry.caller.clone(),
        action: entry.action.clone(),
        target: entry.target.clone(),
        phase: entry.after["phase"].as_str().map(str::to_owned),
        settling_ms: entry.after["settling_ms"].as_u64(),
        enabled: entry.switched_to(),
    });
    let marks = marks.collect();
    Ok(reply::ok(&History { points, marks }))
}

pub(super) async fn requests(State(api): State<Api>, RawQuery(query): RawQuery) -> Answer {
    let RequestsQuery { proxy, limit } = read_query(query)?;
    let mut open = api.analysis.open_requests();
    open.retain(|request| {
        proxy
            .as_deref()
            .is_none_or(|name| *request.subject.proxy == *name)
    });
    open.truncate(limit.unwrap_or(usize::MAX));
    Ok(reply::ok(&Vec::from_iter(
        open.into_iter().map(RequestView::of),
    )))
}

impl RequestView {
    fn of(request: OpenRequest) -> Self {
        let toxics = &request.context.toxics;
        Self {
            time: request.time,
            duration_ms: request.started.elapsed().as_millis() as u64,
            subject: request.subject,
            method: request.method.to_string(),
            path: request.path,
            toxics: toxics.active_names(),
            held_ms: toxics
                .held_since()
                .map(|since| since.elapsed().as_millis() as u64),
        }
    }
}

fn newest<T>(list: &[T], limit: Option<usize>) -> &[T] {
    &list[list.len().saturating_sub(limit.unwrap_or(usize::MAX))..]
}

/// Checks and audits a call that clears these records. It gives the one proxy that is meant, if any.
fn allow_clearing(
    api: &Api,
    caller: &Caller,
    records: &str,
    query: Option<String>,
) -> Result<Option<String>, Refused> {
    let OfProxy { proxy } = read_query(query)?;
    caller.require_proxy(proxy.as_deref())?;
    let target = match &proxy {
        Some(proxy) => format!("{records}/{proxy}"),
        None => records.to_owned(),
    };
    api.audit(caller, &format!("{records}.clear"), &target, Value::Null);
    Ok(proxy)
}
