//! All the settings that can change while a server runs, in a form that can be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

use super::file::Config;
use crate::proxy::{ProxySpec, Refusal, Server};
use crate::settings;
use crate::telemetry::{Actor, SloSpec};
use crate::toxics::{Chaos, Installed, Level, ToxicSpec};

/// They are in the order in which they have to be made.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Target {
    Slo(String),
    /// Without its toxics.
    Proxy(String),
    Toxic(String, String),
    /// The names of a proxy's toxics.
    Order(String),
    Chaos,
}

/// What belongs to a scenario, to an attached experiment or to a proxy's own SLOs is left out.
#[derive(Clone, Default)]
pub(super) struct Snapshot(pub(super) BTreeMap<Target, Value>);

#[derive(Deserialize)]
struct ChaosSettings {
    enabled: bool,
    level: Level,
    /// `None` for one that was chosen at random.
    seed: Option<u64>,
}

impl Snapshot {
    pub(super) fn of_config(config: &Config) -> Self {
        let chaos = json!({"enabled": config.chaos.enabled, "level": config.chaos.level, "seed": config.seed});
        let mut snapshot = Self(BTreeMap::from([(Target::Chaos, chaos)]));
        for proxy in &config.proxies {
            // A running toxic has its defaults filled in.
            let toxics = proxy
                .toxics
                .iter()
                .flat_map(|spec| Installed::new(spec.clone(), None));
            snapshot.add_proxy(
                proxy.clone(),
                toxics.map(|toxic| toxic.spec.clone()).collect(),
            );
        }
        snapshot.add_slos(config.slos.iter());
        snapshot
    }

    /// What the server has made of something that `declared` leaves open counts as no difference:
    /// the port that 0 became, and `random_seed`.
    pub(super) fn of_server(server: &Server, declared: &Self, random_seed: Option<u64>) -> Self {
        let Chaos {
            enabled,
            level,
            seed,
        } = server.chaos();
        let seed = Some(seed).filter(|seed| Some(*seed) != random_seed);
        let chaos = json!({"enabled": enabled, "level": level, "seed": seed});
        let mut snapshot = Self(BTreeMap::from([(Target::Chaos, chaos)]));
        for proxy in server.proxies() {
            let mut spec = proxy.spec();
            let listen = declared.get(&Target::Proxy(spec.name.clone()))["listen"].as_str();
            if let Some(listen) =
                listen.filter(|listen| server.asked_listen(&spec.name) == Some(listen))
            {
                listen.clone_into(&mut spec.listen);
            }
            let mut toxics = proxy.toxic_specs();
            toxics.retain(|toxic| !toxic.is_local);
            snapshot.add_proxy(spec, toxics);
        }
        let slos = server.analysis.telemetry.slos.all();
        snapshot.add_slos(
            slos.iter()
                .filter(|slo| slo.is_declared())
                .map(|slo| &slo.spec),
        );
        snapshot
    }

    pub(super) fn get(&self, target: &Target) -> &Value {
        self.0.get(target).unwrap_or(&Value::Null)
    }

    /// Each target that differs, with its value here and in `other`. `null` stands for none.
    pub(super) fn differences<'a>(
        &'a self,
        other: &'a Self,
    ) -> Vec<(&'a Target, &'a Value, &'a Value)> {
        let targets: BTreeSet<_> = self.0.keys().chain(other.0.keys()).collect();
        let each = targets
            .into_iter()
            .map(|target| (target, self.get(target), other.get(target)));
        each.filter(|(_, own, theirs)| own != theirs).collect()
    }

    /// Audits how `after` differs from this one.
    pub(super) fn audit(&self, after: &Self, actor: &Actor, server: &Server) {
        for (target, before, after) in self.differences(after) {
            let kind = match target {
                Target::Slo(_) => "slo",
                Target::Proxy(_) => "proxy",
                Target::Toxic(..) => "toxic",
                Target::Chaos => "chaos",
                Target::Order(_) => continue,
            };
            let audit = &server.analysis.telemetry.audit;
            audit.record_change(
                actor,
                kind,
                &target.to_string(),
                before.clone(),
                after.clone(),
            );
        }
    }

    /// Takes a server whose snapshot this is to `wanted`. It goes on past what cannot be done, and
    /// gives the reasons.
    pub(super) async fn converge(&self, wanted: &Self, server: &mut Server) -> Vec<String> {
        let mut differences = self.differences(wanted);
        // What goes may hold a port, or may not suit what its proxy becomes.
        differences.sort_by_key(|(_, _, value)| !value.is_null());
        let mut failures = Vec::new();
        for (target, before, value) in differences {
            if let Err(refusal) = target.set(before, value, server).await {
                failures.push(format!("{target}: {refusal}"));
            }
        }
        failures
    }

    fn add_proxy(&mut self, mut spec: ProxySpec, toxics: Vec<ToxicSpec>) {
        let name = spec.name.clone();
        spec.toxics.clear();
        let order = toxics.iter().map(|toxic| toxic.name.as_str()).collect();
        self.0.insert(Target::Order(name.clone()), order);
        for toxic in toxics {
            self.0.insert(
                Target::Toxic(name.clone(), toxic.name.clone()),
                json!(toxic),
            );
        }
        self.0.insert(Target::Proxy(name), json!(spec));
    }

    fn add_slos<'a>(&mut self, slos: impl Iterator<Item = &'a SloSpec>) {
        self.0
            .extend(slos.map(|slo| (Target::Slo(slo.name.clone()), json!(slo))));
    }
}

impl Target {
    /// The proxy that it is, or is part of.
    pub(super) fn proxy(&self) -> Option<&str> {
        match self {
            Self::Proxy(proxy) | Self::Toxic(proxy, _) | Self::Order(proxy) => Some(proxy),
            Self::Slo(_) | Self::Chaos => None,
        }
    }

    async fn set(&self, before: &Value, value: &Value, server: &mut Server) -> Result<(), Refusal> {
        let slos = &server.analysis.telemetry.slos;
        // What is part of a proxy has gone with it, or could not be made without it.
        let is_orphan = self
            .proxy()
            .is_some_and(|proxy| server.proxy(proxy).is_err());
        match (self, value) {
            (Self::Slo(name), Value::Null) => slos.remove(name),
            (Self::Slo(_), _) => {
                let spec: SloSpec = settings::read(value)?;
                spec.check()?;
                slos.put(spec);
            }
            (Self::Proxy(name), Value::Null) => server.remove(name).await?,
            (Self::Proxy(_), _) if is_orphan => add_proxy(settings::read(value)?, server).await?,
            (Self::Proxy(name), _) => {
                let mut spec: ProxySpec = settings::read(value)?;
                if before["listen"] == value["listen"] {
                    spec.listen = server.proxy(name)?.spec().listen;
                }
                server.update(spec).await?;
            }
            _ if is_orphan => {}
            (Self::Toxic(proxy, name), Value::Null) => server.remove_toxic(proxy, name)?,
            (Self::Toxic(proxy, _), _) => {
                server.put_toxic(proxy, settings::read(value)?, None)?;
            }
            (Self::Order(proxy), _) => {
                let names = value.as_array().into_iter().flatten();
                server.order_toxics(proxy, &names.filter_map(Value::as_str).collect::<Vec<_>>())?;
            }
            (Self::Chaos, _) => {
                let ChaosSettings {
                    enabled,
                    level,
                    seed,
                } = settings::read(value)?;
                let running = server.chaos().seed;
                let seed = seed.unwrap_or(running);
                server.set_chaos(
                    Chaos {
                        enabled,
                        level,
                        seed,
                    },
                    seed != running,
                );
            }
        }
        Ok(())
    }
}

/// One whose port is taken is added switched off, so that its settings are not lost.
async fn add_proxy(mut spec: ProxySpec, server: &mut Server) -> Result<(), Refusal> {
    let added = server.add(server.prepare(spec.clone(), None)?, None).await;
    let Err(Refusal::CannotListen(error)) = added else {
        return added.map(drop);
    };
    warn!(
        proxy = spec.name,
        error, "cannot listen, so the proxy is switched off"
    );
    spec.enabled = false;
    server
        .add(server.prepare(spec, None)?, None)
        .await
        .map(drop)
}

/// As in the audit trail.
impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Slo(name) => write!(formatter, "slos/{name}"),
            Self::Proxy(name) => write!(formatter, "proxies/{name}"),
            Self::Toxic(proxy, name) => write!(formatter, "proxies/{proxy}/toxics/{name}"),
            Self::Order(proxy) => write!(formatter, "proxies/{proxy}/toxics"),
            Self::Chaos => formatter.write_str("chaos"),
        }
    }
}
