//! `/server`, `/owners` and `/exports`: what a client needs to know beside the settings.

use std::collections::BTreeMap;

use axum::extract::State;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use super::caller::Caller;
use super::reply::{self, Answer};
use super::state::Api;
use crate::config::{PLACEHOLDER, export_line, url_of, variables};
use crate::proxy::{ProxySpec, Server};
use crate::toxics::Owner;
use crate::traffic::{REDACTED, is_secret_name, redact};

#[derive(JsonSchema, Serialize)]
pub(super) struct ServerView {
    /// By the server's clock.
    #[schemars(with = "String")]
    time: Timestamp,
    #[schemars(with = "String")]
    started: Timestamp,
    caller: CallerView,
    journal: JournalView,
    /// How many requests are in progress.
    in_flight: usize,
    /// `null` if there is no store.
    store_up: Option<bool>,
}

#[derive(JsonSchema, Serialize)]
struct CallerView {
    name: String,
    role: &'static str,
    /// Those whose toxics it may change. `null` if its role is not limited to some.
    proxies: Option<Vec<String>>,
}

#[derive(JsonSchema, Serialize)]
struct JournalView {
    size: usize,
    /// How many bytes of each body are kept. It is 0 without `journal.bodies`.
    body_size: usize,
}

/// How to point a client at one proxy.
#[derive(JsonSchema, Serialize)]
pub(super) struct Exports {
    /// The base URL for a client, or the address of a TCP proxy.
    url: String,
    /// For a POSIX shell.
    lines: Vec<String>,
}

pub(super) type Owners = BTreeMap<String, BTreeMap<String, Owner>>;

pub(super) async fn server(State(api): State<Api>, caller: Caller) -> Answer {
    let journal = &api.telemetry.journal;
    Ok(reply::ok(&ServerView {
        time: Timestamp::now(),
        started: api.started,
        caller: CallerView {
            name: caller.actor.name,
            role: caller.role.into(),
            proxies: caller.proxies.map(|own| own.iter().cloned().collect()),
        },
        journal: JournalView {
            size: journal.size,
            body_size: journal.body_size,
        },
        in_flight: api.analysis.open_requests().len(),
        store_up: api.telemetry.is_store_up(),
    }))
}

pub(super) async fn owners(State(api): State<Api>) -> Answer {
    let mut owners = Owners::new();
    for proxy in api.server.lock().await.proxies() {
        let toxics = proxy.toxics().into_iter();
        let each = toxics.map(|toxic| (toxic.spec.name.clone(), toxic.owner()));
        owners.insert(proxy.name.to_string(), each.collect());
    }
    Ok(reply::ok(&owners))
}

pub(super) async fn exports(State(api): State<Api>) -> Answer {
    let server = api.server.lock().await;
    let mut exports = BTreeMap::new();
    for spec in server.proxies().map(|proxy| proxy.spec()) {
        exports.insert(spec.name.clone(), Exports::of(&server, spec));
    }
    Ok(reply::ok(&exports))
}

impl Exports {
    fn of(server: &Server, spec: ProxySpec) -> Self {
        let root = url_of(&spec);
        let mut variables = variables(server, &[spec], false);
        // A proxy's own `env` may hold a real key.
        for (name, value) in &mut variables {
            let is_secret = is_secret_name(name) && value != PLACEHOLDER && !value.contains(&root);
            *value = if is_secret {
                REDACTED.to_owned()
            } else {
                redact(value)
            };
        }
        let mut values = variables.iter().map(|(_, value)| value);
        let url = values.find(|value| value.starts_with(&root));
        Self {
            url: url.unwrap_or(&root).clone(),
            lines: variables.iter().map(export_line).collect(),
        }
    }
}
