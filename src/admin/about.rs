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
use crate::settings::shell_word;
use crate::toxics::Owner;
use crate::traffic::{is_secret_variable, redact};
use crate::upstream::Address;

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
    /// Whether `serve` prints a model's variables for it. Of several proxies to one provider, one is.
    preferred: bool,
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
    let specs: Vec<_> = server.proxies().map(|proxy| proxy.spec()).collect();
    let of_all = variables(&server, &specs, false);
    let each = specs
        .iter()
        .map(|spec| (&spec.name, Exports::of(&server, spec, &of_all)));
    Ok(reply::ok(&each.collect::<BTreeMap<_, _>>()))
}

impl Exports {
    /// `of_all` are the variables that `serve` prints.
    fn of(server: &Server, spec: &ProxySpec, of_all: &[(String, String)]) -> Self {
        let root = url_of(spec);
        let leads_here = |value: &String| {
            let path = value.strip_prefix(&root);
            path.is_some_and(|path| path.is_empty() || path.starts_with('/'))
        };
        let is_printed = of_all.iter().any(|(_, value)| leads_here(value));
        let upstream = Address::parse(&spec.upstream).ok();
        // An upstream of which nothing is known may be a tool. Were it offered as a model's API
        // beside the real one, it would be sent that provider's key.
        if let Some(upstream @ Address::Http(url)) = &upstream
            && spec.env.is_empty()
            && spec.provider_at(upstream).is_none()
            && !is_printed
        {
            return Self {
                url: redact(&format!("{root}{}", url.base)),
                lines: Vec::new(),
                preferred: false,
            };
        }
        let own = variables(server, std::slice::from_ref(spec), false);
        let url = own
            .iter()
            .map(|(_, value)| value)
            .find(|value| leads_here(value));
        Self {
            url: redact(url.unwrap_or(&root)),
            lines: own
                .iter()
                .map(|variable| shown_line(variable, &root))
                .collect(),
            preferred: is_printed && spec.is_for_model(),
        }
    }
}

/// A proxy's own `env` may hold a real key. To export its blank would replace the user's own.
fn shown_line(variable @ (name, value): &(String, String), root: &str) -> String {
    let is_key = is_secret_variable(name, value) && value != PLACEHOLDER && !value.contains(root);
    if is_key || redact(value) != *value {
        return format!("# Set {} yourself: it holds a credential", shell_word(name));
    }
    export_line(variable)
}
