//! Keeps this server's toxics and master switch the same as those of the others on its store.
//!
//! The store has only what has changed since the replicas started, as one hash. A field names a toxic or a key of
//! `chaos`, and its value is JSON, or `null` for a toxic that was removed. The last change to reach the store wins.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use redis::{Client, cmd};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tracing::{info, warn};

use super::Server;
use crate::net::Store;
use crate::settings;

const KEY: &str = "toxiagent:settings";
const EVERY: Duration = Duration::from_millis(200);
/// Changes outlive a rolling restart, but do not come back to surprise a fleet that is started another day.
const KEPT_SECONDS: u64 = 600;
const GONE: &str = "null";

type Fields = BTreeMap<String, String>;

pub(crate) struct Replica {
    client: Client,
    store: Store,
    server: Arc<Mutex<Server>>,
    /// This server's state when it was last compared.
    own: Fields,
    /// What the store was last known to have.
    shared: Fields,
    /// Changes made here that have yet to reach it.
    unsent: Fields,
    /// What did not suit this server. It is tried again, since its proxy may yet be added.
    refused: Fields,
    last_error: Option<String>,
}

impl Replica {
    pub(crate) async fn new(url: &str, server: Arc<Mutex<Server>>) -> Result<Self, String> {
        let (own, store) = {
            let server = server.lock().await;
            let store = server.environment.limits.store.clone();
            server.observer.watch_store(store.clone());
            (describe(&server), store)
        };
        let (shared, unsent, refused) = Default::default();
        Ok(Self { client: Store::client(url)?, store, server, own, shared, unsent, refused, last_error: None })
    }

    pub(crate) async fn follow(mut self) {
        loop {
            tokio::time::sleep(EVERY).await;
            self.exchange().await;
        }
    }

    /// Sends what has changed here, and takes on what has changed elsewhere.
    pub(crate) async fn exchange(&mut self) -> Option<()> {
        if !self.store.is_up() {
            self.connect().await?;
        }
        for (field, value) in self.unsent.clone() {
            self.store.ask::<()>(cmd("HSET").arg(KEY).arg(&field).arg(&value)).await?;
            self.unsent.remove(&field);
            self.shared.insert(field, value);
        }
        let stored: Fields = self.store.ask(cmd("HGETALL").arg(KEY)).await?;
        // A store that has been restarted may have forgotten everything.
        for (field, value) in self.shared.iter().filter(|(field, _)| !stored.contains_key(*field)) {
            self.store.ask::<()>(cmd("HSETNX").arg(KEY).arg(field).arg(value)).await?;
        }
        self.store.ask::<()>(cmd("EXPIRE").arg(KEY).arg(KEPT_SECONDS)).await?;

        let mut server = self.server.lock().await;
        let current = describe(&server);
        for field in self.own.keys().chain(current.keys()).filter(|field| self.own.get(*field) != current.get(*field)) {
            self.unsent.insert(field.clone(), current.get(field).map_or(GONE, String::as_str).to_owned());
        }
        self.own = current;
        for (field, value) in stored {
            if self.unsent.contains_key(&field) || self.shared.get(&field) == Some(&value) {
                continue;
            }
            if let Err(error) = apply(&mut server, &field, &value) {
                if self.refused.insert(field.clone(), value.clone()) != Some(value) {
                    warn!(field, error, "a change from the store does not suit this server");
                }
                continue;
            }
            self.refused.remove(&field);
            self.own = describe(&server);
            self.shared.insert(field, value);
        }
        Some(())
    }

    async fn connect(&mut self) -> Option<()> {
        let failure = self.store.connect(&self.client).await.err();
        match &failure {
            None => info!("connected to the store"),
            Some(error) if failure != self.last_error => warn!(error, "cannot reach the store: using local state"),
            Some(_) => {}
        }
        self.last_error = failure;
        self.last_error.is_none().then_some(())
    }
}

/// The seed is left out: replicas that drew alike would fail in step.
fn describe(server: &Server) -> Fields {
    let chaos = [("enabled", json!(server.chaos().enabled)), ("level", json!(server.chaos().level))];
    let toxics = server.proxies().flat_map(|proxy| {
        let toxics = proxy.settings().toxics.into_iter().filter(|toxic| !toxic.spec.is_local);
        toxics.map(|toxic| (json!([proxy.name, toxic.name]), json!(toxic.spec)))
    });
    let fields = chaos.into_iter().map(|(key, value)| (json!(key), value)).chain(toxics);
    fields.map(|(field, value)| (field.to_string(), value.to_string())).collect()
}

fn apply(server: &mut Server, field: &str, value: &str) -> Result<(), String> {
    let parse = |text| serde_json::from_str::<Value>(text).map_err(|error| error.to_string());
    let (field, value, mut chaos) = (parse(field)?, parse(value)?, server.chaos());
    match (field.as_str(), field[0].as_str().zip(field[1].as_str())) {
        (Some("enabled"), _) => chaos.enabled = settings::read(&value).map_err(|error| error.to_string())?,
        (Some("level"), _) => chaos.level = value.try_into()?,
        // It may never have been here.
        (_, Some((proxy, toxic))) if value.is_null() => drop(server.remove_toxic(proxy, toxic)),
        (_, Some((proxy, _))) => {
            let spec = settings::read(&value).map_err(|error| error.to_string())?;
            server.put_toxic(proxy, spec, None).map_err(|refusal| refusal.to_string())?;
        }
        _ => return Err("it names nothing that this version knows".to_owned()),
    }
    server.set_chaos(chaos, false);
    Ok(())
}
