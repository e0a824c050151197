//! Knows how a running server differs from its config. It audits a reload, undoes the differences
//! on request, and keeps them in the state file.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;
use tracing::{error, info, warn};

use super::apply::reload;
use super::file::Config;
use super::snapshot::{Snapshot, Target};
use super::state_file::{Change, SavedToxic, StateFile, fingerprint};
use crate::proxy::Server;
use crate::scenario::Scenarios;
use crate::telemetry::{Actor, Telemetry};
use crate::toxics::{Chaos, Installed, Owner};

/// What the server changes by itself is looked for this often.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// The SLOs' windows and the toxics' counts are saved this often.
const SAVE_EVERY: Duration = Duration::from_secs(2);

pub(crate) struct Keeper {
    server: Arc<Mutex<Server>>,
    scenarios: Arc<Scenarios>,
    telemetry: Arc<Telemetry>,
    /// It changes only while `server` is locked.
    declared: parking_lot::Mutex<Arc<Snapshot>>,
    /// The seed that the server chose, if the config had none.
    random_seed: Option<u64>,
    path: Option<PathBuf>,
    /// Held from before the state is read until it is on the disk, so no older state follows a newer.
    saved: Mutex<Saved>,
}

#[derive(Default)]
struct Saved {
    content: Vec<u8>,
    is_failing: bool,
}

impl Keeper {
    /// `server` has been started from `config`.
    pub(crate) async fn new(
        config: &Config,
        server: Arc<Mutex<Server>>,
        scenarios: Arc<Scenarios>,
    ) -> Self {
        let locked = server.clone().lock_owned().await;
        Self {
            server,
            scenarios,
            telemetry: locked.analysis.telemetry.clone(),
            declared: Arc::new(Snapshot::of_config(config)).into(),
            random_seed: config.seed.is_none().then(|| locked.chaos().seed),
            path: config.state_path(),
            saved: Mutex::default(),
        }
    }

    /// No toxic fires meanwhile, since the state may say that chaos is stopped.
    pub(crate) async fn restore(&self, state: StateFile) {
        let server = &mut *self.server.lock().await;
        let chaos = server.chaos();
        server.set_chaos(
            Chaos {
                enabled: false,
                ..chaos
            },
            false,
        );
        let declared = self.declared.lock().clone();
        let mut wanted = Snapshot::clone(&declared);
        for change in &state.changes {
            if !change.apply(&declared, &mut wanted) {
                let of = change.target().to_string();
                info!(
                    of,
                    "passed over a change in the state file, as the config has been edited since"
                );
            }
        }

        let mut while_off = wanted.clone();
        if let Some(Value::Object(chaos)) = while_off.0.get_mut(&Target::Chaos) {
            chaos.insert("enabled".to_owned(), false.into());
        }
        let failures = self.snapshot(server).converge(&while_off, server).await;
        for slo in self.telemetry.slos.all().iter() {
            if let Some(saved) = state.slos.get(slo.name()) {
                slo.restore(saved);
            }
        }
        for saved in &state.toxics {
            let proxy = server.proxy(&saved.proxy).ok();
            let toxic = proxy.and_then(|proxy| proxy.toxic(&saved.name));
            if let Some(toxic) = toxic.filter(|toxic| schedule_of(toxic) == saved.schedule) {
                toxic.resume(saved.progress);
            }
        }
        for proxy in server.proxies() {
            for (name, owner) in state.owners.get(&*proxy.name).into_iter().flatten() {
                if let Some(toxic) = proxy.toxic(name) {
                    toxic.set_owner(owner.clone());
                }
            }
        }
        // This removes the toxics whose `ttl` has run out meanwhile.
        server.upkeep();
        let enabled = wanted.get(&Target::Chaos)["enabled"] == true;
        server.set_chaos(
            Chaos {
                enabled,
                ..server.chaos()
            },
            false,
        );
        for error in failures {
            warn!(
                error,
                "a change in the state file does not suit this server"
            );
        }
        self.scenarios.restore(state.scenarios);
        server.backlog.restored = state.unshared;
        let after = json!({"changes": state.changes.len(), "chaos": server.chaos()});
        self.telemetry.audit.record(
            &Actor::own("state"),
            "state.restore",
            "state",
            Value::Null,
            after,
        );
    }

    /// See [`reload`].
    pub(crate) async fn reload(&self, old: &Config, new: &Config) -> Result<(), String> {
        let server = &mut *self.server.lock().await;
        let before = self.snapshot(server);
        reload(server, old, new).await?;
        *self.declared.lock() = Arc::new(Snapshot::of_config(new));
        before.audit(&self.snapshot(server), &Actor::own("config"), server);
        self.scenarios.declare(&new.scenarios);
        Ok(())
    }

    /// Brings back what the config says of one proxy, or of everything. It gives the reasons for what
    /// could not be brought back.
    pub(crate) async fn reset_to_config(&self, proxy: Option<&str>, actor: &Actor) -> Vec<String> {
        let server = &mut *self.server.lock().await;
        let mut before = self.snapshot(server);
        let mut wanted = Snapshot::clone(&self.declared.lock());
        let whole = before.clone();
        if proxy.is_some() {
            before.0.retain(|target, _| target.proxy() == proxy);
            wanted.0.retain(|target, _| target.proxy() == proxy);
        }
        let failures = before.converge(&wanted, server).await;
        whole.audit(&self.snapshot(server), actor, server);
        failures
    }

    /// Whether the config has a proxy of this name.
    pub(crate) fn declares_proxy(&self, name: &str) -> bool {
        self.declared
            .lock()
            .0
            .keys()
            .any(|target| target.proxy() == Some(name))
    }

    /// When it succeeds, the disk has every change that was made before the call.
    pub(crate) async fn save(&self) -> io::Result<()> {
        let Some(path) = self.path.clone() else {
            return Ok(());
        };
        let mut saved = self.saved.lock().await;
        let state = self.state(&*self.server.lock().await);
        let earlier = std::mem::take(&mut saved.content);
        let writing = tokio::task::spawn_blocking(move || {
            let content = serde_json::to_vec(&state)?;
            if content != earlier {
                StateFile::write(&path, &content)?;
            }
            io::Result::Ok(content)
        });
        let written = writing.await?.map(|content| saved.content = content);
        if let Err(error) = &written {
            self.telemetry.meters.state_failures.increment(1);
            if !saved.is_failing {
                error!(%error, "cannot write the state file");
            }
        }
        saved.is_failing = written.is_err();
        written
    }

    /// Saves what changes without the admin API. All of that but the counts is in the audit trail.
    pub(crate) async fn follow(self: Arc<Self>) {
        let audit = &self.telemetry.audit;
        while self.path.is_some() {
            let seen = audit.last_change();
            let since = Instant::now();
            // A failure has been logged and counted.
            let _ = self.save().await;
            while audit.last_change() == seen && since.elapsed() < SAVE_EVERY {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        }
    }

    fn snapshot(&self, server: &Server) -> Snapshot {
        let declared = self.declared.lock().clone();
        Snapshot::of_server(server, &declared, self.random_seed)
    }

    fn state(&self, server: &Server) -> StateFile {
        let running = self.snapshot(server);
        let changes = Change::between(&self.declared.lock(), &running);
        let mut state = StateFile::new(changes, self.scenarios.save());
        state.unshared = server.unshared();
        for proxy in server.proxies() {
            for toxic in proxy.toxics().iter().filter(|toxic| !toxic.spec.is_local) {
                let owner = toxic.owner();
                if owner != Owner::Config {
                    let owners = state.owners.entry(proxy.name.to_string()).or_default();
                    owners.insert(toxic.spec.name.clone(), owner);
                }
                state
                    .toxics
                    .extend(toxic.progress().map(|progress| SavedToxic {
                        proxy: proxy.name.to_string(),
                        name: toxic.spec.name.clone(),
                        schedule: schedule_of(toxic),
                        progress,
                    }));
            }
        }
        for slo in self
            .telemetry
            .slos
            .all()
            .iter()
            .filter(|slo| slo.spec.run.is_none())
        {
            state.slos.insert(slo.name().to_owned(), slo.save());
        }
        state
    }
}

fn schedule_of(toxic: &Installed) -> String {
    fingerprint(&(&toxic.spec.when, toxic.spec.ttl))
}
