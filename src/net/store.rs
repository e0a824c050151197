//! The connection to the Redis that replicas share. Nothing waits long for it, and nothing waits
//! while it is down.

use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwapOption;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, FromRedisValue};
use tracing::warn;

const PATIENCE: Duration = Duration::from_millis(500);

/// With no `store` in the config it is never connected.
#[derive(Clone, Default)]
pub(crate) struct Store(Arc<ArcSwapOption<MultiplexedConnection>>);

impl Store {
    /// The message never quotes the URL, which may have a password in it.
    pub(crate) fn client(url: &str) -> Result<Client, String> {
        if url.starts_with("rediss://") {
            return Err(
                "TLS to the store is not supported: use redis:// on a network that you trust"
                    .to_owned(),
            );
        }
        let client = url
            .starts_with("redis://")
            .then(|| Client::open(url).ok())
            .flatten();
        client.ok_or_else(|| {
            "write it as redis://[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]".to_owned()
        })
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
        redis::cmd("PING")
            .exec_async(&mut connection)
            .await
            .map_err(|error| error.to_string())?;
        self.0.store(Some(Arc::new(connection)));
        Ok(())
    }

    pub(crate) fn is_up(&self) -> bool {
        self.0.load().is_some()
    }

    /// `None` if it is down, or goes down now.
    pub(crate) async fn ask<T: FromRedisValue>(&self, command: &Cmd) -> Option<T> {
        let mut connection = MultiplexedConnection::clone(&*self.0.load_full()?);
        let answer = command.query_async(&mut connection).await;
        answer
            .inspect_err(|error| {
                if self.0.swap(None).is_some() {
                    warn!(%error, "lost the store: going on with local state");
                }
            })
            .ok()
    }
}
