//! Which exchanges a reader of the journal asks for.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde::Deserialize;

use crate::traffic::{Cause, Exchange, Outcome};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct JournalQuery {
    proxy: Option<String>,
    agent: Option<String>,
    route: Option<String>,
    outcome: Option<Outcome>,
    cause: Option<Cause>,
    /// The name of a toxic that acted.
    toxic: Option<String>,
    /// Whether its outcome is any but `ok`.
    failed: Option<bool>,
    /// Whether some toxic acted.
    injected: Option<bool>,
    text: Option<Text>,
    id: Option<Ids>,
    call: Option<u64>,
    trace_id: Option<TraceId>,
    /// An exchange's id.
    before: Option<u64>,
    since: Option<Since>,
    /// The latest time of arrival.
    until: Option<QueryTime>,
    limit: Option<usize>,
    /// `false` leaves out the bodies.
    bodies: Option<bool>,
}

/// Words to find, in lower case.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Text(String);

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Ids(HashSet<u64>);

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct QueryTime(pub(crate) Timestamp);

#[derive(Deserialize)]
#[serde(try_from = "String")]
enum Since {
    Id(u64),
    Time(Timestamp),
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct TraceId(u128);

impl JournalQuery {
    /// Whether it passes every filter, wherever it stands in the journal.
    pub(crate) fn wants(&self, exchange: &Exchange) -> bool {
        fn allows<T: PartialEq>(wanted: Option<T>, value: T) -> bool {
            wanted.is_none_or(|wanted| wanted == value)
        }
        let has_toxic = |name: &str| exchange.toxics.iter().any(|toxic| *toxic.name == *name);
        let has_id = |ids: &Ids| ids.0.contains(&exchange.id);
        let is_in_time = |until: &QueryTime| exchange.time <= until.0;
        let has_text = |text: &Text| text.is_in(exchange);
        let wanted_trace = self.trace_id.as_ref().map(|id| Some(id.0));
        let agent = exchange.agent.as_deref().unwrap_or_default();
        allows(self.proxy.as_deref(), &exchange.proxy)
            && allows(self.agent.as_deref(), agent)
            && allows(self.route.as_deref(), &exchange.route)
            && allows(self.outcome, exchange.outcome)
            && allows(self.cause, exchange.cause)
            && allows(self.failed, exchange.outcome != Outcome::Ok)
            && allows(self.injected, !exchange.toxics.is_empty())
            && allows(self.call, exchange.call)
            && allows(wanted_trace, exchange.trace.map(|parent| parent.trace_id))
            && self.toxic.as_deref().is_none_or(has_toxic)
            && self.id.as_ref().is_none_or(has_id)
            && self.until.as_ref().is_none_or(is_in_time)
            && self.text.as_ref().is_none_or(has_text)
    }

    pub(super) fn has_text(&self) -> bool {
        self.text.is_some()
    }

    /// Whether a live feed is to start with exchanges from the journal.
    pub(super) fn asks_for_past(&self) -> bool {
        self.since.is_some() || self.limit.is_some()
    }

    /// As much of an exchange as the query asks for.
    pub(crate) fn view_of(&self, exchange: Arc<Exchange>) -> Arc<Exchange> {
        if self.bodies != Some(false) || exchange.request_body.is_none() {
            return exchange;
        }
        Arc::new(Exchange {
            request_body: None,
            reply_body: None,
            changes: None,
            ..Arc::unwrap_or_clone(exchange)
        })
    }

    /// Oldest first. `limit` keeps the newest, or with `since`, the first after it, so that a
    /// reader can page on.
    pub(super) fn select(&self, exchanges: &VecDeque<Arc<Exchange>>) -> Vec<Arc<Exchange>> {
        let is_in_range = |exchange: &Exchange| {
            self.before.is_none_or(|id| exchange.id < id)
                && self.since.as_ref().is_none_or(|since| match since {
                    Since::Id(id) => exchange.id > *id,
                    Since::Time(time) => exchange.time >= *time,
                })
        };
        let wanted = exchanges
            .iter()
            .filter(|exchange| is_in_range(exchange) && self.wants(exchange));
        let limit = self.limit.unwrap_or(usize::MAX);
        if self.since.is_some() {
            return wanted.take(limit).cloned().collect();
        }
        let mut newest: Vec<_> = wanted.rev().take(limit).cloned().collect();
        newest.reverse();
        newest
    }
}

impl Text {
    fn is_in(&self, exchange: &Exchange) -> bool {
        let status = exchange.status.map(|status| status.to_string());
        let fields = [
            Some(&*exchange.path),
            Some(&*exchange.route),
            exchange.host.as_deref(),
            exchange.agent.as_deref(),
            exchange.model.as_deref(),
            exchange.tool.as_deref(),
            exchange.error.as_deref(),
            status.as_deref(),
        ];
        let mut given = fields.into_iter().flatten();
        given.any(|field| field.to_lowercase().contains(&self.0))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self(text.to_lowercase())
    }
}

impl TryFrom<String> for Ids {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let ids: Result<_, _> = text.split(',').map(|id| id.trim().parse()).collect();
        ids.map(Self)
            .map_err(|_| "expected exchanges' ids, with commas between")
    }
}

impl TryFrom<String> for QueryTime {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let time = time_in_query(&text).map(Self);
        time.ok_or("expected a time like 2026-01-31T09:30:00Z")
    }
}

/// A query turns the plus sign of an offset into a space.
fn time_in_query(text: &str) -> Option<Timestamp> {
    text.replace(' ', "+").parse().ok()
}

impl TryFrom<String> for Since {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let id = text.parse().ok().map(Self::Id);
        let since = id.or_else(|| time_in_query(&text).map(Self::Time));
        since.ok_or("expected an exchange's id, or a time like 2026-01-31T09:30:00Z")
    }
}

impl TryFrom<String> for TraceId {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let id = u128::from_str_radix(&text, 16);
        id.map(Self).map_err(|_| "expected 32 hexadecimal digits")
    }
}
