//! `--attach`: trials on the proxies of a server that is already running.
//!
//! A trial still has a server of its own, whose proxies do not listen. Their toxics are copied to the
//! running server, and that server's events are copied back, so the judge is the same as ever.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::{Method, Response, StatusCode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use crate::proxy::{
    Analysis, Attach, Attached, LEASE, Poll, Polled, Proxy, ProxySpec, Remote, Server, Tapped,
};
use crate::traffic::{RouteSpec, remember_secret};
use crate::units::{Span, format_duration};
use crate::upstream::JsonClient;

const POLL_EVERY: Duration = Duration::from_millis(25);
const TIMEOUT: Duration = Duration::from_secs(10);
/// The agent is quiet once it has had no request open for this long: after a success, after a
/// failure, and after a failure that came when the command had already ended.
const QUIET: Duration = Duration::from_millis(300);
const QUIET_AFTER_FAILURE: Duration = Duration::from_millis(1500);
const QUIET_IN_BACKGROUND: Duration = Duration::from_secs(6);
/// How long the agent may take to fall quiet when no toxic is in its way.
const MAX_SETTLING: Duration = Duration::from_secs(30);

/// The admin API of the running server.
pub(crate) struct AttachedServer {
    client: JsonClient,
    address: String,
    authorization: Option<String>,
    agent: Option<String>,
    /// Whether verdicts rest on the trial's being alone with the agent, as they do not under `run`.
    needs_solitude: bool,
    /// Whether the agent was quiet when the last trial ended.
    is_quiet: AtomicBool,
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
            is_quiet: AtomicBool::new(!needs_solitude),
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

    async fn send(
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

    fn read<T: DeserializeOwned>(&self, reply: Response<Bytes>) -> Result<T, String> {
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

    fn other_version(&self) -> String {
        format!(
            "{} is not the admin API of this version of toxiagent, {}",
            self.address,
            env!("CARGO_PKG_VERSION")
        )
    }

    /// Waits out an attachment whose experiment may have been killed.
    async fn attach(&self) -> Result<(String, Remote), String> {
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
            sleep(QUIET).await;
        }
    }
}

/// One trial's hold on the running server. If this is dropped unfinished, the hold expires.
pub(super) struct Attachment {
    link: Arc<Link>,
    _polling: AbortOnDropHandle<()>,
}

struct Link {
    server: Arc<AttachedServer>,
    path: String,
    remote: Remote,
    analysis: Arc<Analysis>,
    proxies: Vec<Arc<Proxy>>,
    seed: u64,
    interrupted: CancellationToken,
    has_fired: AtomicBool,
    /// It is held through a poll, so that events keep their order.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Only between these two moments does the server have the toxics, and is traffic the trial's.
    began: Option<Instant>,
    ended: Option<Instant>,
    open_requests: usize,
    /// When a request last arrived or ended, and whether it had failed.
    last_traffic: Option<(Instant, bool)>,
    /// Why the trial can have no verdict.
    error: Option<String>,
    is_released: bool,
}

impl Attachment {
    /// Returns once the agent is quiet, and the running server has the toxics of `local`.
    pub(super) async fn open(
        server: Arc<AttachedServer>,
        local: &Server,
        interrupted: CancellationToken,
    ) -> Result<Self, String> {
        let (path, remote) = server.attach().await?;
        let link = Arc::new(Link {
            server,
            path,
            remote,
            analysis: local.analysis.clone(),
            proxies: local.proxies().cloned().collect(),
            seed: local.chaos().seed,
            interrupted,
            has_fired: AtomicBool::default(),
            state: Mutex::default(),
        });
        let polled = link.clone();
        let polling = tokio::spawn(async move {
            loop {
                sleep(POLL_EVERY).await;
                polled.poll().await;
            }
        });
        let attachment = Self {
            link,
            _polling: AbortOnDropHandle::new(polling),
        };
        if !attachment.link.server.is_quiet.load(Relaxed) {
            attachment.require_quiet().await;
        }
        attachment.link.state.lock().await.began = Some(Instant::now());
        if attachment.catch_up().await.is_err() {
            attachment.release().await?;
        }
        Ok(attachment)
    }

    pub(super) fn has_fired(&self) -> bool {
        self.link.has_fired.load(Relaxed)
    }

    /// Gives the running server the toxics as they are now, and the judge all events so far.
    pub(super) async fn catch_up(&self) -> Result<(), String> {
        self.link.poll().await;
        self.link
            .state
            .lock()
            .await
            .error
            .clone()
            .map_or(Ok(()), Err)
    }

    /// The agent may work on after the command has ended, and that is still part of the trial.
    pub(super) async fn wait_for_agent(&self) {
        let patience = self.link.analysis.findings.patience();
        // A command may only have queued the work.
        let has_begun = self.link.state.lock().await.last_traffic.is_some();
        let minimum = if has_begun {
            QUIET
        } else {
            QUIET_AFTER_FAILURE
        };
        self.settle(minimum, patience + QUIET_IN_BACKGROUND).await;
    }

    /// Ends the trial: removes its toxics, waits until the agent is quiet, and lets go of the server.
    pub(super) async fn release(&self) -> Result<(), String> {
        let link = &self.link;
        if link
            .state
            .lock()
            .await
            .ended
            .replace(Instant::now())
            .is_none()
        {
            link.poll().await;
            if link.server.needs_solitude {
                self.require_quiet().await;
            }
            link.state.lock().await.is_released = true;
            // If this is lost, the attachment expires.
            let _ = link.server.send(Method::DELETE, &link.path, None).await;
        }
        link.state.lock().await.error.clone().map_or(Ok(()), Err)
    }

    async fn require_quiet(&self) {
        let link = &self.link;
        let is_first = !link.server.is_quiet.swap(true, Relaxed);
        let minimum = if is_first { QUIET } else { Duration::ZERO };
        if !self.settle(minimum, MAX_SETTLING).await {
            link.state.lock().await.error.get_or_insert(format!(
                "the server's traffic has not paused in {}, so a trial's requests cannot be told \
                 from the rest. Give the agent a name in its x-agent-id header, and add --agent NAME",
                format_duration(MAX_SETTLING)
            ));
        }
    }

    /// Waits at least `minimum`. It gives false if the agent is still busy after `limit`.
    async fn settle(&self, minimum: Duration, limit: Duration) -> bool {
        let start = Instant::now();
        while start.elapsed() < limit {
            let has_failed = self.catch_up().await.is_err();
            let state = self.link.state.lock().await;
            let has_paused = state.last_traffic.is_none_or(|(at, is_failure)| {
                let pause = match (is_failure, at > start + POLL_EVERY) {
                    (true, true) => QUIET_IN_BACKGROUND,
                    (true, false) => QUIET_AFTER_FAILURE,
                    (false, _) => QUIET,
                };
                at.elapsed() >= pause
            });
            let is_quiet = state.open_requests == 0 && has_paused && start.elapsed() >= minimum;
            if is_quiet || has_failed || self.link.interrupted.is_cancelled() {
                return true;
            }
            drop(state);
            sleep(POLL_EVERY).await;
        }
        false
    }
}

impl Link {
    async fn poll(&self) {
        let mut state = self.state.lock().await;
        if state.is_released || state.error.is_some() {
            return;
        }
        if let Err(error) = self.exchange(&mut state).await {
            state.error = Some(error);
        }
    }

    async fn exchange(&self, state: &mut State) -> Result<(), String> {
        let is_running = state.began.is_some() && state.ended.is_none();
        let mut poll = Poll {
            toxics: Default::default(),
            patience: Span(self.analysis.findings.patience()),
        };
        for proxy in self.proxies.iter().filter(|_| is_running) {
            let mut toxics = proxy.toxic_specs();
            for toxic in &mut toxics {
                toxic.seed.get_or_insert(self.seed);
            }
            if !toxics.is_empty() {
                poll.toxics.insert(proxy.name.to_string(), toxics);
            }
        }
        let server = &self.server;
        let reply = server
            .send(Method::POST, &self.path, Some(json!(poll)))
            .await?;
        let polled: Polled = server.read(reply)?;
        state.open_requests = polled.open_requests;
        self.has_fired.fetch_or(polled.has_fired, Relaxed);

        for event in polled.events {
            let event = self
                .remote
                .decode(event)
                .ok_or_else(|| server.other_version())?;
            let is_of_trial = match &event {
                Tapped::Arrived => {
                    state.last_traffic = Some((Instant::now(), false));
                    is_running
                }
                // A request that a toxic has held ends only when the toxic goes.
                Tapped::Finished(finished) => {
                    let exchange = &finished.exchange;
                    state.last_traffic = Some((exchange.ended(), exchange.has_failed()));
                    state.began.is_some() && state.ended.is_none_or(|end| exchange.started < end)
                }
                Tapped::Committed { .. } | Tapped::Gap => state.began.is_some(),
                Tapped::Uploaded(_) | Tapped::StreamBegan(_) | Tapped::Tick { .. } => is_running,
            };
            if is_of_trial {
                self.analysis.replay(event);
            }
        }
        match polled
            .foreign_toxic
            .filter(|_| is_running && server.needs_solitude)
        {
            Some(toxic) => Err(format!(
                "the server's own toxic {toxic} has hit the agent, so a verdict would not hold: \
                 switch it off first"
            )),
            None => Ok(()),
        }
    }
}
