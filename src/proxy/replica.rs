//! Keeps this server's toxics, master switch and stopped chaos the same as those of the others on its
//! store.
//!
//! The store has only what has changed since the replicas started, as one hash. A field names a key
//! of `chaos`, a toxic, or the order of a proxy's toxics. The last change to reach the store wins.

use std::sync::Arc;

use redis::{Client, cmd};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tracing::{info, warn};

use super::backlog::Backlog;
use super::server::Server;
use super::shared_state::SharedState;
use crate::net::{Fields, SharedMap, Store};
use crate::settings;
use crate::telemetry::{Actor, Slo, Telemetry};
use crate::toxics::{Installed, Owner};

const KEY: &str = "toxiagent:settings";
/// The SLOs that have stopped chaos, by name. It is a hash of its own, which older replicas never read.
const STOPS_KEY: &str = "toxiagent:stops";

/// A field's value in the store.
#[derive(Default, Deserialize, Serialize)]
struct Change {
    /// `null` for a toxic that was removed.
    to: Value,
    /// What the config said of it then.
    declared: Value,
    /// An older replica does not say.
    #[serde(default)]
    by: Option<Actor>,
    /// Of a toxic. An older replica does not say.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    owner: Option<Owner>,
}

pub(crate) struct Replica {
    client: Client,
    store: Store,
    server: Arc<Mutex<Server>>,
    /// This server's state when it was last compared.
    own: SharedState,
    /// What the store was last known to have.
    shared: Fields,
    /// Changes made here that have yet to reach it.
    unsent: Fields,
    /// What did not suit this server. It is tried again, since its proxy may yet be added.
    refused: Fields,
    stops: SharedMap,
    /// The SLOs as they were when their stops were last exchanged.
    slos: Arc<Vec<Arc<Slo>>>,
    telemetry: Arc<Telemetry>,
    has_joined: bool,
    last_error: Option<String>,
}

impl Replica {
    pub(crate) async fn new(client: Client, server: Arc<Mutex<Server>>) -> Self {
        let mut locked = server.clone().lock_owned().await;
        let own = locked.shared_state();
        locked.backlog.own = Some(own.clone());
        let store = locked.environment.resources.store.clone();
        let telemetry = locked.analysis.telemetry.clone();
        telemetry.watch_store(store.clone());
        Self {
            client,
            store,
            server,
            own,
            shared: Fields::new(),
            unsent: Fields::new(),
            refused: Fields::new(),
            stops: SharedMap::new(STOPS_KEY),
            slos: Arc::default(),
            telemetry,
            has_joined: false,
            last_error: None,
        }
    }

    /// Sends what has changed here, and takes on what has changed elsewhere.
    pub(crate) async fn exchange(&mut self) -> Option<()> {
        if !self.store.is_connected() {
            self.connect().await?;
        }
        self.exchange_stops().await?;
        self.exchange_settings().await
    }

    async fn exchange_stops(&mut self) -> Option<()> {
        let slos = self.telemetry.slos.all();
        // Only a reset lets the fleet's chaos go on. An SLO that is edited or removed here does not,
        // unless it has ended with its scenario.
        for earlier in std::mem::replace(&mut self.slos, slos.clone()).iter() {
            let is_gone = slos.iter().all(|slo| !Arc::ptr_eq(slo, earlier));
            if is_gone && earlier.spec.run.is_none() {
                self.stops.take_on(earlier.name(), None);
            }
        }
        let stopped = slos
            .iter()
            .filter(|slo| slo.has_stopped_chaos() == Some(true));
        let own = stopped
            .map(|slo| (slo.name().to_owned(), "stopped".to_owned()))
            .collect();
        for (name, change) in self.stops.exchange(&self.store, &own).await? {
            let is_stopped = change.is_some();
            let slo = slos.iter().find(|slo| slo.name() == name);
            if let Some(slo) = slo.filter(|slo| slo.has_stopped_chaos() == Some(!is_stopped)) {
                slo.take_on_stop(is_stopped);
                self.stops.take_on(&name, change);
                let action = if is_stopped {
                    "slo.stop_chaos"
                } else {
                    "slo.resume_chaos"
                };
                let (actor, target) = (Actor::elsewhere(None), format!("slos/{name}"));
                self.telemetry
                    .audit
                    .record(&actor, action, &target, Value::Null, Value::Null);
            }
        }
        Some(())
    }

    async fn exchange_settings(&mut self) -> Option<()> {
        // Changes are noted first, so that they reach the store in this round.
        let server = self.server.clone();
        self.note_own_changes(&*server.lock().await);
        if !self.unsent.is_empty() {
            self.store
                .ask::<()>(cmd("HSET").arg(KEY).arg(&self.unsent))
                .await?;
            self.shared.append(&mut self.unsent);
        }
        let stored: Fields = self.store.ask(cmd("HGETALL").arg(KEY)).await?;
        // A store that has been restarted may have forgotten everything.
        let unstored = self
            .shared
            .iter()
            .filter(|(field, _)| !stored.contains_key(*field));
        for (field, value) in unstored {
            self.store
                .ask::<()>(cmd("HSETNX").arg(KEY).arg(field).arg(value))
                .await?;
        }
        self.store.keep(KEY).await?;

        let server = &mut *server.lock().await;
        self.note_own_changes(server);
        if !self.has_joined {
            for field in server.backlog.still_due(&stored) {
                self.note_change(field, self.own.get(field).clone(), server);
            }
        }
        if self.take_on(stored, server) {
            self.order_toxics(server);
            self.own = server.shared_state();
        }
        if self.unsent.is_empty() {
            server.backlog = Backlog {
                own: Some(self.own.clone()),
                stored: Some(self.shared.clone()),
                ..Backlog::default()
            };
        }
        self.has_joined = true;
        Some(())
    }

    fn note_own_changes(&mut self, server: &Server) {
        let current = server.shared_state();
        let earlier = std::mem::take(&mut self.own);
        for field in earlier.differences(&current) {
            // A new proxy with no toxics has no order to speak of, and must not undo that of the
            // others.
            if earlier.0.contains_key(field) || current.get(field) != &json!([]) {
                self.note_change(field, current.get(field).clone(), server);
            }
        }
        self.own = current;
    }

    fn note_change(&mut self, field: &str, to: Value, server: &Server) {
        let key = parse(field);
        // Proxies are each replica's own, so one that is deleted here keeps its toxics elsewhere.
        if key[0]
            .as_str()
            .is_some_and(|proxy| server.proxy(proxy).is_err())
        {
            self.shared.remove(field);
            return;
        }
        let change = Change {
            to,
            declared: server.declared.get(field).clone(),
            by: target_of(&key).and_then(|target| self.telemetry.audit.last_actor(&target)),
            owner: toxic_at(server, &key).map(|toxic| toxic.owner()),
        };
        self.unsent
            .insert(field.to_owned(), json!(change).to_string());
    }

    /// Whether anything was new.
    fn take_on(&mut self, stored: Fields, server: &mut Server) -> bool {
        let mut has_changed = false;
        for (field, value) in stored {
            if self.unsent.contains_key(&field) || self.shared.get(&field) == Some(&value) {
                continue;
            }
            let applied = serde_json::from_str(&value)
                .map_err(|error| error.to_string())
                .and_then(|change: Change| {
                    if self.has_joined || change.declared == *server.declared.get(&field) {
                        apply(server, &parse(&field), &change)?;
                        self.audit(&field, change);
                        return Ok(());
                    }
                    info!(
                        field,
                        "passed over a change in the store, as the config has been edited since it \
                         was made"
                    );
                    Ok(())
                });
            if let Err(error) = applied {
                if self.refused.insert(field.clone(), value.clone()) != Some(value) {
                    warn!(
                        field,
                        error, "a change from the store does not suit this server"
                    );
                }
                continue;
            }
            self.refused.remove(&field);
            self.shared.insert(field, value);
            has_changed = true;
        }
        has_changed
    }

    fn audit(&self, field: &str, change: Change) {
        let key = parse(field);
        let Some(target) = target_of(&key) else {
            return;
        };
        let before = self.own.get(field).clone();
        let (kind, before, after) = match key.as_str() {
            Some(key) => ("chaos", json!({key: before}), json!({key: change.to})),
            None => ("toxic", before, change.to),
        };
        let actor = Actor::elsewhere(change.by);
        self.telemetry
            .audit
            .record_change(&actor, kind, &target, before, after);
    }

    /// Toxics act in their order, so it has to be the same everywhere, even for two that were added
    /// at once.
    fn order_toxics(&self, server: &Server) {
        for proxy in server.proxies() {
            let field = json!([proxy.name]).to_string();
            let Some(value) = self.unsent.get(&field).or(self.shared.get(&field)) else {
                continue;
            };
            let change = serde_json::from_str::<Change>(value).unwrap_or_default();
            let declared = server.declared.get(&field);
            let edited = Some(declared).filter(|declared| **declared != change.declared);
            let order: Vec<_> = edited
                .into_iter()
                .chain([&change.to])
                .filter_map(Value::as_array)
                .flatten()
                .collect();
            proxy.change(|settings| {
                settings.toxics.sort_by_cached_key(|toxic| {
                    let place = order
                        .iter()
                        .position(|name| **name == *toxic.name)
                        .unwrap_or(order.len());
                    (
                        toxic.spec.is_local,
                        (!toxic.spec.is_local).then(|| (place, toxic.name.clone())),
                    )
                });
            });
        }
    }

    async fn connect(&mut self) -> Option<()> {
        let failure = self.store.connect(&self.client).await.err();
        match &failure {
            None => info!("connected to the store"),
            Some(error) if failure != self.last_error => {
                warn!(error, "cannot reach the store: using local state");
            }
            Some(_) => {}
        }
        self.last_error = failure;
        self.last_error.is_none().then_some(())
    }
}

fn parse(field: &str) -> Value {
    serde_json::from_str(field).unwrap_or_default()
}

/// What the audit trail calls the thing that a field is about. `None` for an order of toxics.
fn target_of(field: &Value) -> Option<String> {
    if field.is_string() {
        return Some("chaos".to_owned());
    }
    Some(format!(
        "proxies/{}/toxics/{}",
        field[0].as_str()?,
        field[1].as_str()?
    ))
}

fn toxic_at(server: &Server, field: &Value) -> Option<Arc<Installed>> {
    let proxy = server.proxy(field[0].as_str()?).ok()?;
    proxy.toxic(field[1].as_str()?)
}

fn apply(server: &mut Server, field: &Value, change: &Change) -> Result<(), String> {
    let value = change.to.clone();
    let mut chaos = server.chaos();
    match (field.as_str(), field[0].as_str(), field[1].as_str()) {
        (Some("enabled"), ..) => {
            chaos.enabled = settings::read(&value).map_err(|error| error.to_string())?;
        }
        (Some("level"), ..) => chaos.level = value.try_into()?,
        // An order is applied once all its toxics have been.
        (_, Some(_), None) => {}
        // It may never have been here.
        (_, Some(proxy), Some(toxic)) if value.is_null() => drop(server.remove_toxic(proxy, toxic)),
        (_, Some(proxy), Some(_)) => {
            let spec = settings::read(&value).map_err(|error| error.to_string())?;
            let earlier = toxic_at(server, field).map(|toxic| toxic.owner());
            let toxic = server
                .put_toxic(proxy, spec, None)
                .map_err(|refusal| refusal.to_string())?;
            toxic.set_owner(change.owner.clone().or(earlier).unwrap_or(Owner::Replica));
        }
        _ => {
            return Err(
                "the change is to a setting that this version of toxiagent does not know"
                    .to_owned(),
            );
        }
    }
    server.set_chaos(chaos, false);
    Ok(())
}
