//! The set of running proxies, and every change that can be made to it.
//!
//! A change is checked before any of it is made, so a refused one leaves all as it was.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::analysis::Analysis;
use super::attachments::{Attach, AttachRefusal, Attachments, Harvest, Poll};
use super::backlog::{Backlog, Unshared};
use super::plan::{Environment, Plan, check_fit, install_toxics};
use super::running::{Proxy, Settings};
use super::shared_state::SharedState;
use super::spec::ProxySpec;
use crate::net::{Listener, Stop};
use crate::settings::Invalid;
use crate::toxics::{Chaos, Installed, ToxicSpec, forget_usage};

pub(crate) struct Server {
    pub(crate) environment: Environment,
    pub(crate) analysis: Arc<Analysis>,
    /// What its config says of all that replicas share.
    pub(crate) declared: SharedState,
    pub(crate) backlog: Backlog,
    chaos: Chaos,
    /// Whether each HTTP proxy gets SLOs of its own.
    automatic_slos: bool,
    proxies: BTreeMap<String, Entry>,
    attachments: Attachments,
}

struct Entry {
    proxy: Arc<Proxy>,
    /// `None` while it is switched off.
    listening: Option<Stop>,
    /// Its address as it was asked for, which may have a host's name or port 0.
    asked_listen: String,
}

/// The texts are Toxiproxy's, whose clients match on them.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("{0} not found")]
    NotFound(&'static str),
    #[error("{0} already exists")]
    Exists(&'static str),
    #[error(transparent)]
    Invalid(#[from] Invalid),
    #[error("{0}")]
    CannotListen(String),
}

/// A checked proxy that is not running yet.
pub(crate) struct Prepared(Settings);

impl Server {
    pub(crate) fn new(environment: Environment, analysis: Arc<Analysis>, chaos: Chaos) -> Self {
        Self {
            environment,
            analysis,
            declared: SharedState::default(),
            backlog: Backlog::default(),
            chaos,
            automatic_slos: false,
            proxies: BTreeMap::new(),
            attachments: Attachments::default(),
        }
    }

    /// The changes that the store has yet to get.
    pub(crate) fn unshared(&self) -> Unshared {
        self.backlog.unshared(&self.shared_state())
    }

    pub(super) fn shared_state(&self) -> SharedState {
        let mut state = SharedState::of_chaos(self.chaos.enabled, self.chaos.level);
        for proxy in self.proxies() {
            let toxics = &proxy.current.load().settings.toxics;
            let specs = toxics.iter().map(|toxic| &toxic.spec);
            state.add_toxics(&proxy.name, specs.filter(|spec| !spec.is_local));
        }
        state
    }

    /// In the order of their names.
    pub(crate) fn proxies(&self) -> impl Iterator<Item = &Arc<Proxy>> {
        self.proxies.values().map(|entry| &entry.proxy)
    }

    pub(crate) fn proxy(&self, name: &str) -> Result<&Arc<Proxy>, Refusal> {
        self.proxies
            .get(name)
            .map(|entry| &entry.proxy)
            .ok_or(Refusal::NotFound("proxy"))
    }

    /// A proxy's address as it was asked for, which may have a host's name or port 0.
    pub(crate) fn asked_listen(&self, name: &str) -> Option<&str> {
        Some(&self.proxies.get(name)?.asked_listen)
    }

    /// `ignored` is as for [`Installed::new`].
    pub(crate) fn prepare(
        &self,
        mut spec: ProxySpec,
        ignored: Option<&mut Vec<Invalid>>,
    ) -> Result<Prepared, Invalid> {
        spec.name_toxics();
        let toxics = install_toxics(&spec, ignored)?;
        let plan = self.environment.plan(&spec)?;
        spec.toxics.clear();
        Ok(Prepared(Settings {
            spec,
            plan,
            toxics,
            chaos: self.chaos,
        }))
    }

    /// `listener` is for a caller that has bound the proxy's address already.
    pub(crate) async fn add(
        &mut self,
        Prepared(mut settings): Prepared,
        listener: Option<Listener>,
    ) -> Result<Arc<Proxy>, Refusal> {
        if self.proxies.contains_key(&settings.spec.name) {
            return Err(Refusal::Exists("proxy"));
        }
        let asked_listen = settings.spec.listen.clone();
        let listener = match listener {
            None if settings.spec.enabled => Some(bind(&settings.spec.listen).await?),
            bound => bound,
        };
        if let Some(listener) = &listener {
            settings.spec.listen = listener.address.to_string();
        }
        let proxy = Proxy::new(
            settings,
            self.environment.resources.clone(),
            self.analysis.clone(),
        );
        let listening = listener.map(|listener| self.accept(listener, &proxy));
        self.proxies.insert(
            proxy.name.to_string(),
            Entry {
                proxy: proxy.clone(),
                listening,
                asked_listen,
            },
        );
        self.set_automatic_slos(self.automatic_slos);
        Ok(proxy)
    }

    /// Whether `spec` has another address or upstream than the proxy, as Toxiproxy decides it.
    pub(crate) async fn differs(proxy: &Proxy, spec: &ProxySpec) -> bool {
        let current = proxy.spec();
        current.upstream != spec.upstream
            || current.hosts != spec.hosts
            || moves(&current.listen, &spec.listen).await
    }

    /// Changes a proxy but not its toxics. Its connections close if it moves, is repointed, or goes
    /// off.
    pub(crate) async fn update(&mut self, mut spec: ProxySpec) -> Result<(), Refusal> {
        let proxy = self.proxy(&spec.name)?.clone();
        let current = proxy.settings();
        spec.toxics.clear();
        let moving = moves(&current.spec.listen, &spec.listen).await;
        let mut asked_listen = spec.listen.clone();
        if !moving {
            asked_listen = self.asked_listen(&spec.name).unwrap_or_default().to_owned();
            spec.listen.clone_from(&current.spec.listen);
        }
        if spec == current.spec {
            return Ok(());
        }
        for toxic in &current.toxics {
            let needs_http = |_| {
                Invalid::new(format!(
                    "the toxic `{}` needs HTTP: remove that toxic before changing the upstream \
                     to raw TCP",
                    toxic.name
                ))
                .at("upstream")
            };
            check_fit(toxic, &spec).map_err(needs_http)?;
        }
        let plan = self.environment.plan(&spec)?;
        let restarts = moving
            || spec.upstream != current.spec.upstream
            || spec.tls != current.spec.tls
            // A tunnel that is open would outlive the rule that let it through.
            || spec.hosts != current.spec.hosts
            || spec.enabled != current.spec.enabled;
        if !restarts {
            proxy.change(|settings| (settings.spec, settings.plan) = (spec, plan));
            return Ok(());
        }

        // A new address is bound first where it can be, so that a failure costs no connection.
        let same_port = spec.listen.rsplit(':').next() == current.spec.listen.rsplit(':').next();
        let mut listener = if spec.enabled && !same_port {
            Some(bind(&spec.listen).await?)
        } else {
            None
        };
        self.stop_listening(&spec.name).await;
        if spec.enabled && listener.is_none() {
            listener = Some(
                bind(&spec.listen)
                    .await
                    .inspect_err(|_| proxy.change(|settings| settings.spec.enabled = false))?,
            );
        }
        if let Some(listener) = &listener {
            spec.listen = listener.address.to_string();
        }
        proxy.change(|settings| (settings.spec, settings.plan) = (spec, plan));
        let listening = listener.map(|listener| self.accept(listener, &proxy));
        let entry = Entry {
            proxy,
            listening,
            asked_listen,
        };
        self.proxies.insert(entry.proxy.name.to_string(), entry);
        self.set_automatic_slos(self.automatic_slos);
        Ok(())
    }

    pub(crate) async fn remove(&mut self, name: &str) -> Result<(), Refusal> {
        self.stop_listening(name).await;
        self.proxies
            .remove(name)
            .ok_or(Refusal::NotFound("proxy"))?;
        self.set_automatic_slos(self.automatic_slos);
        Ok(())
    }

    /// See [`Proxy::put_toxic`].
    pub(crate) fn put_toxic(
        &self,
        proxy: &str,
        spec: ToxicSpec,
        ignored: Option<&mut Vec<Invalid>>,
    ) -> Result<Arc<Installed>, Refusal> {
        Ok(self.proxy(proxy)?.put_toxic(spec, ignored)?)
    }

    pub(crate) fn remove_toxic(&self, proxy: &str, name: &str) -> Result<(), Refusal> {
        let proxy = self.proxy(proxy)?;
        proxy.toxic(name).ok_or(Refusal::NotFound("toxic"))?;
        proxy.remove_toxic(name);
        Ok(())
    }

    /// For toxics that a user removes: a usage limit that is added again starts from nothing, as it
    /// does with no store.
    pub(crate) async fn forget_usage(&self, proxy: &Proxy, is_removed: impl Fn(&str) -> bool) {
        let settings = proxy.settings();
        let removed = settings
            .toxics
            .iter()
            .filter(|toxic| toxic.uses_store() && is_removed(&toxic.name));
        for toxic in removed {
            forget_usage(&self.environment.resources.store, &proxy.name, &toxic.name).await;
        }
    }

    /// Puts the toxics that `order` names in that order, ahead of any others.
    pub(crate) fn order_toxics(&self, proxy: &str, order: &[&str]) -> Result<(), Refusal> {
        let position = |toxic: &Arc<Installed>| {
            order
                .iter()
                .position(|name| **name == *toxic.name)
                .unwrap_or(order.len())
        };
        self.proxy(proxy)?
            .change(|settings| settings.toxics.sort_by_cached_key(position));
        Ok(())
    }

    fn proxies_meant(&self, only: Option<&str>) -> impl Iterator<Item = &Arc<Proxy>> {
        self.proxies()
            .filter(move |proxy| only.is_none_or(|name| *proxy.name == *name))
    }

    /// Removes the toxics of one proxy, or of all.
    pub(crate) async fn clear_toxics(&self, only: Option<&str>) {
        for proxy in self.proxies_meant(only) {
            self.forget_usage(proxy, |_| true).await;
            proxy.change(|settings| settings.toxics.clear());
        }
    }

    /// Makes one proxy listen again, or all.
    pub(crate) async fn switch_on(&mut self, only: Option<&str>) -> Result<(), Refusal> {
        let specs = self.proxies_meant(only).map(|proxy| proxy.spec());
        let off: Vec<_> = specs.filter(|spec| !spec.enabled).collect();
        for spec in off {
            self.update(ProxySpec {
                enabled: true,
                ..spec
            })
            .await?;
        }
        Ok(())
    }

    pub(crate) fn chaos(&self) -> Chaos {
        self.chaos
    }

    /// Releases all that the toxics hold, if anything changes. `restart` also restarts their draws
    /// and counts.
    pub(crate) fn set_chaos(&mut self, chaos: Chaos, restart: bool) {
        if std::mem::replace(&mut self.chaos, chaos) == chaos && !restart {
            return;
        }
        for proxy in self.proxies() {
            proxy.change(|settings| {
                settings.chaos = chaos;
                for toxic in &mut settings.toxics {
                    *toxic = Arc::new(toxic.renewed(restart));
                }
            });
        }
    }

    pub(crate) fn set_automatic_slos(&mut self, wanted: bool) {
        self.automatic_slos = wanted;
        let is_http = |proxy: &&Arc<Proxy>| {
            wanted && matches!(proxy.current.load().settings.plan, Plan::Http(_))
        };
        self.analysis.telemetry.slos.keep_automatic(
            &self
                .proxies()
                .filter(is_http)
                .map(|proxy| proxy.name.to_string())
                .collect::<Vec<_>>(),
        );
    }

    /// Lets an experiment in another process run a trial here, and gives the attachment's id.
    pub(crate) fn attach(&self, request: Attach) -> Result<u64, AttachRefusal> {
        self.attachments.open(request, self.chaos, &self.analysis)
    }

    /// See [`Attachments::poll`].
    pub(crate) fn poll_attachment(&self, id: u64, poll: Poll) -> Result<Harvest, AttachRefusal> {
        let proxies: Vec<_> = self.proxies().cloned().collect();
        self.attachments.poll(id, poll, &proxies, &self.analysis)
    }

    pub(crate) fn detach(&self, id: u64) -> Result<(), AttachRefusal> {
        self.attachments.close(id, &self.analysis)
    }

    /// To be called several times a second.
    pub(crate) fn upkeep(&self) {
        self.analysis.tick();
        let telemetry = &self.analysis.telemetry;
        for notice in telemetry.slos.announce(&telemetry.audit) {
            self.analysis.webhooks.send(notice);
        }
        self.attachments.expire(&self.analysis);
        for proxy in self.proxies() {
            proxy.remove_expired_toxics();
            proxy.pairing.sweep();
            if let Plan::Http(plan) = &proxy.current.load().settings.plan {
                plan.upstreams.sweep();
            }
        }
    }

    /// Stops listening everywhere. The future ends when requests in progress have, or after
    /// `limits.drain_timeout`.
    pub(crate) fn drain(&mut self) -> impl Future<Output = ()> + use<> {
        let stops: Vec<_> = self
            .proxies
            .values_mut()
            .filter_map(|entry| entry.listening.take())
            .collect();
        let grace = self.environment.resources.limits.drain_timeout.0;
        async move {
            drop(
                futures_util::future::join_all(stops.iter().map(|stop| stop.shut_down(grace)))
                    .await,
            );
        }
    }

    fn accept(&self, listener: Listener, proxy: &Arc<Proxy>) -> Stop {
        let proxy = proxy.clone();
        listener.accept(
            self.environment.workers.clone(),
            proxy.resources.limits.net(),
            move |socket| proxy.clone().serve(socket),
        )
    }

    async fn stop_listening(&mut self, name: &str) {
        if let Some(stop) = self
            .proxies
            .get_mut(name)
            .and_then(|entry| entry.listening.take())
        {
            stop.shut_down(Duration::ZERO).await;
        }
    }
}

impl Prepared {
    pub(crate) fn spec(&self) -> &ProxySpec {
        &self.0.spec
    }
}

async fn bind(listen: &str) -> Result<Listener, Refusal> {
    Listener::bind(listen).await.map_err(Refusal::CannotListen)
}

async fn moves(current: &str, wanted: &str) -> bool {
    current != wanted
        && !Listener::resolve(wanted)
            .await
            .is_ok_and(|address| address.to_string() == current)
}
