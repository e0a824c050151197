//! The connection to the Redis that replicas share. Nothing waits long for it, and nothing waits
//! while it is down.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use parking_lot::Mutex;
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, Client, ClientTlsConfig, Cmd, FromRedisValue, Pipeline, RedisResult,
    TlsCertificates, cmd,
};
use schemars::JsonSchema;
use serde::Deserialize;
use tracing::warn;

const PATIENCE: Duration = Duration::from_millis(500);
/// What is shared outlives a rolling restart, but does not come back to surprise a fleet that is
/// started another day.
const KEPT_SECONDS: u64 = 600;
/// Usage limits need scripts that write, which an ACL, a full store or a read-only one may refuse.
const PROBE: &str = "redis.call('HINCRBYFLOAT', KEYS[1], 'probe', 0) \
                     return redis.call('PEXPIRE', KEYS[1], 60000)";

/// The fields of a hash, and their values.
pub(crate) type Fields = BTreeMap<String, String>;

/// With no `store` in the config it is never connected.
#[derive(Clone, Default)]
pub(crate) struct Store(Arc<Link>);

#[derive(Default)]
struct Link {
    connection: ArcSwapOption<MultiplexedConnection>,
    /// Whether every command has worked since the last probe began.
    is_working: AtomicBool,
    /// Each kind of refusal is logged once, until the store works again.
    refusals: Mutex<BTreeSet<String>>,
}

/// How to trust a `rediss://` store, and how to identify to it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct StoreTls {
    /// A PEM file of certificates to trust, in place of the system's.
    ca: Option<PathBuf>,
    /// A client certificate, for mutual TLS.
    cert: Option<PathBuf>,
    key: Option<PathBuf>,
}

/// A hash of which every replica keeps a copy. The last change to reach the store wins.
pub(crate) struct SharedMap {
    key: &'static str,
    /// What this replica and the store last had in common.
    agreed: Fields,
}

impl Store {
    /// The message never quotes the URL, which may have a password in it. Paths are relative to
    /// `base`.
    pub(crate) fn client(url: &str, tls: Option<&StoreTls>, base: &Path) -> Result<Client, String> {
        let has_tls = url.starts_with("rediss://");
        // A `#` in a password would silently end the URL.
        let is_plausible = (has_tls || url.starts_with("redis://")) && !url.contains('#');
        let client = is_plausible.then(|| Client::open(url).ok()).flatten();
        let client = client.ok_or(
            "write it as redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE], or with rediss:// for \
             TLS. Percent-encode the password: `/` is %2F, `@` is %40, `#` is %23, `?` is %3F and \
             `%` is %25",
        )?;
        match tls {
            None => Ok(client),
            Some(_) if !has_tls => Err("`store_tls` needs a rediss:// URL".to_owned()),
            Some(tls) => Client::build_with_tls(url, tls.read(base)?)
                .map_err(|error| format!("`store_tls` cannot be used: {error}")),
        }
    }

    pub(crate) async fn connect(&self, client: &Client) -> Result<(), String> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE * 4))
            .set_response_timeout(Some(PATIENCE));
        let made = client
            .get_multiplexed_async_connection_with_config(&config)
            .await;
        let mut connection = made.map_err(|error| error.to_string())?;
        // Only a command shows that a password is wanted.
        cmd("PING")
            .exec_async(&mut connection)
            .await
            .map_err(|error| error.to_string())?;
        self.0.connection.store(Some(Arc::new(connection)));
        Ok(())
    }

    pub(crate) fn is_connected(&self) -> bool {
        self.0.connection.load().is_some()
    }

    /// Whether it does all that is asked of it.
    pub(crate) fn is_up(&self) -> bool {
        self.0.is_working.load(Relaxed)
    }

    /// To be called after a round of commands that have all worked.
    pub(crate) async fn probe(&self) -> Option<()> {
        self.ask::<()>(cmd("EVAL").arg(PROBE).arg(1).arg("toxiagent:probe"))
            .await?;
        self.0.refusals.lock().clear();
        self.0.is_working.store(true, Relaxed);
        Some(())
    }

    /// Keeps a key for as long as some replica goes on asking for that.
    pub(crate) async fn keep(&self, key: &str) -> Option<()> {
        self.ask(cmd("EXPIRE").arg(key).arg(KEPT_SECONDS)).await
    }

    /// `None` if it is down, goes down now, or refuses the command.
    pub(crate) async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let mut connection = MultiplexedConnection::clone(&*self.0.connection.load_full()?);
        self.take(command.query_async(&mut connection).await)
    }

    /// The same for several commands, whose answers are of no use.
    pub(crate) async fn ask_all(&self, commands: &Pipeline) -> Option<()> {
        let mut connection = MultiplexedConnection::clone(&*self.0.connection.load_full()?);
        self.take(commands.exec_async(&mut connection).await)
    }

    fn take<T>(&self, answer: RedisResult<T>) -> Option<T> {
        let error = match answer {
            Ok(answer) => return Some(answer),
            Err(error) => error,
        };
        self.0.is_working.store(false, Relaxed);
        // A store that refuses one command may still take the others. One that has become
        // read-only is dialled again, since its name may now lead to the new primary.
        match error.code().filter(|code| *code != "READONLY") {
            Some(code) if self.0.refusals.lock().insert(code.to_owned()) => {
                warn!(%error, "the store refused a command: going on with local state for that");
            }
            None if self.0.connection.swap(None).is_some() => {
                warn!(%error, "lost the store: going on with local state");
            }
            _ => {}
        }
        None
    }
}

impl StoreTls {
    fn read(&self, base: &Path) -> Result<TlsCertificates, String> {
        let read = |file: &PathBuf| {
            std::fs::read(base.join(file))
                .map_err(|error| format!("`store_tls`: cannot read {}: {error}", file.display()))
        };
        let client_tls = match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => Some(ClientTlsConfig {
                client_cert: read(cert)?,
                client_key: read(key)?,
            }),
            (None, None) => None,
            _ => return Err("`store_tls` needs both `cert` and `key`, or neither".to_owned()),
        };
        if let Some(ca) = &self.ca {
            super::tls::certificates(&base.join(ca))?;
        }
        Ok(TlsCertificates {
            client_tls,
            root_cert: self.ca.as_ref().map(read).transpose()?,
        })
    }
}

impl SharedMap {
    /// Stands for a field that was removed, so that a store which has lost its data removes nothing.
    const REMOVED: &str = "";

    pub(crate) fn new(key: &'static str) -> Self {
        Self {
            key,
            agreed: Fields::new(),
        }
    }

    /// Sends what has changed in `own`, and gives the fields that have changed elsewhere, with `None`
    /// for one that was removed. It gives a change again each time, until the caller has taken it on.
    pub(crate) async fn exchange(
        &mut self,
        store: &Store,
        own: &Fields,
    ) -> Option<Vec<(String, Option<String>)>> {
        let stored: Fields = store.ask(cmd("HGETALL").arg(self.key)).await?;
        let mut changes = Vec::new();
        let fields = own.keys().chain(stored.keys());
        for field in fields.collect::<BTreeSet<_>>() {
            let value = own.get(field).map_or(Self::REMOVED, String::as_str);
            let agreed = self.agreed.get(field).map_or(Self::REMOVED, String::as_str);
            match stored.get(field) {
                Some(stored) if stored == value => {}
                Some(stored) if agreed == value => {
                    let change = Some(stored.clone()).filter(|value| value != Self::REMOVED);
                    changes.push((field.clone(), change));
                    continue;
                }
                _ => {
                    store
                        .ask::<()>(cmd("HSET").arg(self.key).arg(field).arg(value))
                        .await?;
                }
            }
            self.agreed.insert(field.clone(), value.to_owned());
        }
        store.keep(self.key).await?;
        Some(changes)
    }

    /// Says that a change has been taken on, so that to undo it here counts as a change of its own.
    pub(crate) fn take_on(&mut self, field: &str, value: Option<String>) {
        self.agreed
            .insert(field.to_owned(), value.unwrap_or_default());
    }
}
