//! Makes a server match a config: from nothing at the start, and by its differences on a reload.

use std::sync::Arc;

use serde_json::{Value, json};
use tracing::warn;

use super::file::Config;
use crate::net::{Listener, Workers};
use crate::proxy::{Analysis, Environment, Interception, ProxySpec, Refusal, Server, SharedState};
use crate::settings::{self, Within};
use crate::telemetry::{Extras, Telemetry};
use crate::toxics::{Chaos, ToxicSpec};

/// Every address is bound before any proxy accepts, so a failed start has served nobody.
/// `interception` is as in [`Environment`].
pub(crate) async fn start(
    config: &Config,
    seed: u64,
    workers: Arc<Workers>,
    extras: Extras,
    interception: Option<Arc<Interception>>,
) -> Result<Server, String> {
    let mut listeners = Vec::new();
    for spec in &config.proxies {
        listeners.push(if spec.enabled {
            Some(bind(spec).await?)
        } else {
            None
        });
    }
    let analysis = Telemetry::new(&config.journal, &config.base, &config.limits, extras)
        .and_then(|telemetry| Analysis::start(telemetry, config.findings.clone(), &config.limits))
        .map_err(|error| error.to_string())?;
    if let Some(otlp) = &config.otlp {
        analysis
            .export_to(otlp)
            .map_err(|error| format!("otlp: {error}"))?;
    }
    let environment = Environment {
        workers: Some(workers),
        interception,
        ..config.environment()
    };
    let chaos = Chaos {
        enabled: config.chaos.enabled,
        level: config.chaos.level,
        seed,
    };
    let mut server = Server::new(environment, Arc::new(analysis), chaos);
    server.declared = SharedState::declared(chaos.enabled, chaos.level, &config.proxies);
    reload_telemetry(&mut server, &Config::default(), config);
    let prepared = config.proxies.iter().enumerate().map(|(index, spec)| {
        server
            .prepare(spec.clone(), None)
            .within(index)
            .within("proxies")
    });
    let prepared: Vec<_> = prepared
        .collect::<Result<_, _>>()
        .map_err(|invalid| invalid.to_string())?;
    for (proxy, listener) in prepared.into_iter().zip(listeners) {
        server
            .add(proxy, listener)
            .await
            .map_err(|refusal| refusal.to_string())?;
    }
    Ok(server)
}

/// Touches only what differs between the two files, so what the admin API added or changed stays.
/// After an error nothing has been touched.
pub(super) async fn reload(server: &mut Server, old: &Config, new: &Config) -> Result<(), String> {
    if !new.lists_proxies && !old.proxies.is_empty() {
        let reason = "the new config has no `proxies` key, so the file may be half written: to \
                      remove every proxy, write `proxies: []`";
        return Err(reason.to_owned());
    }
    let before = |name: &str| old.proxies.iter().find(|spec| spec.name == name);
    let changed: Vec<_> = new
        .proxies
        .iter()
        .filter(|spec| before(&spec.name) != Some(spec))
        .collect();
    let gone: Vec<_> = old
        .proxies
        .iter()
        .filter(|spec| new.proxies.iter().all(|staying| staying.name != spec.name))
        .collect();
    let leaving = changed
        .iter()
        .chain(&gone)
        .filter_map(|spec| server.proxy(&spec.name).ok())
        .map(|proxy| proxy.spec());
    let ports_freed: Vec<_> = leaving
        .filter(|spec| spec.enabled)
        .map(|spec| port(&spec.listen).to_owned())
        .collect();
    let on_free_ports = changed.iter().filter(|spec| {
        spec.enabled && !ports_freed.iter().any(|freed| freed == port(&spec.listen))
    });
    for spec in on_free_ports {
        bind(spec).await?;
    }

    for spec in gone {
        // The admin API may have removed it already.
        let _ = server.remove(&spec.name).await;
    }
    // All that move let go of their ports first, since two may have swapped.
    let moved = changed
        .iter()
        .filter(|spec| before(&spec.name).is_some_and(|old| old.listen != spec.listen));
    for spec in moved {
        if let Ok(running) = server.proxy(&spec.name).map(|proxy| proxy.spec()) {
            let _ = server
                .update(ProxySpec {
                    enabled: false,
                    ..running
                })
                .await;
        }
    }
    for spec in changed {
        if let Err(error) = reload_proxy(server, before(&spec.name), spec).await {
            warn!(proxy = spec.name, %error, "cannot apply the config to this proxy");
        }
    }
    reload_telemetry(server, old, new);
    reload_chaos(server, old, new);
    server.declared = SharedState::declared(new.chaos.enabled, new.chaos.level, &new.proxies);
    for (key, differs) in [
        ("admin.listen", old.admin.listen != new.admin.listen),
        ("admin.tls", old.admin.tls != new.admin.tls),
        (
            "admin.audit_file",
            old.admin.audit_file != new.admin.audit_file,
        ),
        ("state", old.state != new.state),
        ("otlp", old.otlp != new.otlp),
        ("store_tls", old.store_tls != new.store_tls),
        ("limits", old.limits != new.limits),
        ("journal", old.journal != new.journal),
        ("findings", old.findings != new.findings),
        ("store", old.store != new.store),
    ] {
        if differs {
            warn!(
                key,
                "this part of the config takes effect only after a restart"
            );
        }
    }
    Ok(())
}

async fn reload_proxy(
    server: &mut Server,
    old: Option<&ProxySpec>,
    new: &ProxySpec,
) -> Result<(), Refusal> {
    let Ok(running) = server.proxy(&new.name).map(|proxy| proxy.spec()) else {
        return server
            .add(server.prepare(new.clone(), None)?, None)
            .await
            .map(drop);
    };
    let old_toxics = old.map_or(&[][..], |old| &old.toxics);
    // A changed toxic goes first too if the proxy turns from HTTP to TCP, which its old self may
    // not suit.
    let stays = |toxic: &ToxicSpec| {
        new.toxics.iter().any(|other| {
            other.name == toxic.name && (other == toxic || new.is_tcp() == running.is_tcp())
        })
    };
    for toxic in old_toxics.iter().filter(|toxic| !stays(toxic)) {
        let _ = server.remove_toxic(&new.name, &toxic.name);
    }
    let merged = old
        .and_then(|old| merge(old, new, &running))
        .filter(|merged| server.environment.check(merged).is_ok());
    server.update(merged.unwrap_or_else(|| new.clone())).await?;
    let new_or_changed = new
        .toxics
        .iter()
        .filter(|toxic| !old_toxics.contains(toxic));
    for toxic in new_or_changed {
        let mut toxic = toxic.clone();
        // The admin API's toggle holds until the file changes that very key.
        let is_as_before = |old: &ToxicSpec| old.name == toxic.name && old.enabled == toxic.enabled;
        if old_toxics.iter().any(is_as_before)
            && let Some(running) = server.proxy(&new.name)?.toxic(&toxic.name)
        {
            toxic.enabled = running.spec.enabled;
        }
        server.put_toxic(&new.name, toxic, None)?;
    }
    let order: Vec<_> = new.toxics.iter().map(|toxic| &*toxic.name).collect();
    server.order_toxics(&new.name, &order)
}

/// The running proxy with the keys that the file has changed. The rest stay: the port that 0
/// became, say.
fn merge(old: &ProxySpec, new: &ProxySpec, running: &ProxySpec) -> Option<ProxySpec> {
    let before = json!(old);
    let after = json!(new);
    let mut merged = json!(running);
    let keys = [&before, &after]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|keys| keys.keys());
    for key in keys {
        // One that moves has been switched off to free its port.
        if (before[key] != after[key] && key != "toxics")
            || (key == "enabled" && old.listen != new.listen)
        {
            merged[key] = after[key].clone();
        }
    }
    settings::read(&merged).ok()
}

fn reload_telemetry(server: &mut Server, old: &Config, new: &Config) {
    server
        .analysis
        .telemetry
        .prices
        .store(Arc::new(new.prices.clone()));
    let slos = &server.analysis.telemetry.slos;
    for slo in old.slos.iter().filter(|slo| !new.slos.contains(slo)) {
        slos.remove(&slo.name);
    }
    for slo in new.slos.iter().filter(|slo| !old.slos.contains(slo)) {
        slos.put(slo.clone());
    }
    server.set_automatic_slos(new.slos.is_empty());
}

fn reload_chaos(server: &mut Server, old: &Config, new: &Config) {
    let running = server.chaos();
    let seed = new.seed.filter(|_| new.seed != old.seed);
    let chaos = Chaos {
        enabled: if old.chaos.enabled == new.chaos.enabled {
            running.enabled
        } else {
            new.chaos.enabled
        },
        level: if old.chaos.level == new.chaos.level {
            running.level
        } else {
            new.chaos.level
        },
        seed: seed.unwrap_or(running.seed),
    };
    server.set_chaos(chaos, seed.is_some());
}

async fn bind(spec: &ProxySpec) -> Result<Listener, String> {
    Listener::bind(&spec.listen)
        .await
        .map_err(|error| format!("the proxy `{}` cannot start: {error}", spec.name))
}

fn port(listen: &str) -> &str {
    listen.rsplit(':').next().unwrap_or_default()
}
