//! The admin API of the server that an experiment attaches to.

use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Response, StatusCode};
use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::activity::Activity;
use crate::proxy::{Attach, Attached, LEASE, ProxySpec, Remote};
use crate::traffic::{RouteSpec, remember_secret};
use crate::upstream::JsonClient;

const TIMEOUT: Duration = Duration::from_secs(10);
const RETRY_EVERY: Duration = Duration::from_millis(250);

pub(crate) struct AttachedServer {
    client: JsonClient,
    address: String,
    authorization: Option<String>,
    agent: Option<String>,
    /// Whether verdicts rest on the trial's being alone with the agent, as they do not under `run`.
    pub(super) needs_solitude: bool,
    pub(super) activity: Mutex<Activity>,
}

/// Part of a proxy as the admin API lists it.
#[derive(Deserialize)]
struct Listed {
    enabled: bool,
    upstream: String,
    #[serde(default)]
    hosts: BTreeMap<String, String>,
    #[serde(default)]
    routes: Vec<RouteSpec>,
}

impl AttachedServer {
    pub(crate) fn new(
        address: &str,
        token: Option<String>,
        agent: Option<String>,
        needs_solitude: bool,
    ) -> Result<Self, String> {
        if let Some(token) = &token {
            remember_secret(token);
        }
        let scheme = if address.contains("://") {
            ""
        } else {
            "http://"
        };
        Ok(Self {
            client: JsonClient::new(&format!("{scheme}{address}"))
                .map_err(|_| "write the admin API's `host:port`, or its URL")?,
            address: address.to_owned(),
            authorization: token.map(|token| format!("Bearer {}", token.trim())),
            agent,
            needs_solitude,
            activity: Mutex::new(Activity::new()),
        })
    }

    /// The proxies that are switched on, each with only the keys that say where its requests go.
    pub(crate) async fn proxies(&self) -> Result<Vec<ProxySpec>, String> {
        let version: Value = self.read(self.send(Method::GET, "/version", None).await?)?;
        if version["toxiagent"] != env!("CARGO_PKG_VERSION") {
            return Err(self.other_version());
        }
        let all: BTreeMap<String, Listed> =
            self.read(self.send(Method::GET, "/proxies", None).await?)?;
        let enabled = all.into_iter().filter(|(_, listed)| listed.enabled);
        let specs = enabled.map(|(name, listed)| ProxySpec {
            hosts: listed.hosts,
            routes: listed.routes,
            ..ProxySpec::new(&name, "", &listed.upstream)
        });
        Ok(specs.collect())
    }

    pub(super) async fn send(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Response<Bytes>, String> {
        let authorization = self.authorization.as_deref();
        let headers = Vec::from_iter(authorization.map(|value| ("authorization", value)));
        let sent = self
            .client
            .send(method, path, &headers, body.as_ref(), TIMEOUT)
            .await;
        sent.map_err(|error| {
            format!(
                "cannot reach the admin API at {}: {error}. Is `toxiagent serve` running there?",
                self.address
            )
        })
    }

    pub(super) fn read<T: DeserializeOwned>(&self, reply: Response<Bytes>) -> Result<T, String> {
        let address = &self.address;
        if reply.status().is_success() {
            return serde_json::from_slice(reply.body()).map_err(|_| self.other_version());
        }
        let refusal: Value = serde_json::from_slice(reply.body()).unwrap_or_default();
        Err(match refusal["error"].as_str() {
            _ if reply.status() == StatusCode::UNAUTHORIZED => {
                format!("the admin API at {address} needs its token: set TOXIAGENT_ADMIN_TOKEN")
            }
            Some(reason) => format!("the admin API at {address} refuses: {reason}"),
            None => self.other_version(),
        })
    }

    pub(super) fn other_version(&self) -> String {
        format!(
            "{} is not the admin API of this version of toxiagent, {}",
            self.address,
            env!("CARGO_PKG_VERSION")
        )
    }

    /// Waits out an attachment whose experiment may have been killed.
    pub(super) async fn attach(&self) -> Result<(String, Remote), String> {
        let request = json!(Attach {
            agent: self.agent.clone()
        });
        let deadline = Instant::now() + LEASE + Duration::from_secs(1);
        loop {
            let remote = Remote(Instant::now());
            let reply = self
                .send(Method::POST, "/attachments", Some(request.clone()))
                .await?;
            if reply.status() != StatusCode::CONFLICT || Instant::now() >= deadline {
                let Attached { id } = self.read(reply)?;
                return Ok((format!("/attachments/{id}"), remote));
            }
            sleep(RETRY_EVERY).await;
        }
    }
}
