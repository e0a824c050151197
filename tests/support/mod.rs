//! The binary under test, and the clients and upstreams around it.
#![expect(
    deprecated,
    reason = "rustls would have its provider named, and this build has only one"
)]

mod client;
mod forward;
mod server;
mod stub;
mod way;

use std::time::Duration;

pub(crate) use client::*;
pub(crate) use forward::*;
pub(crate) use serde_json::{Value, json};
pub(crate) use server::*;
pub(crate) use stub::*;
pub(crate) use tokio::io::{AsyncReadExt, AsyncWriteExt};
pub(crate) use tokio::net::{TcpListener, TcpStream};
pub(crate) use way::*;

/// Far more than anything here needs. It turns a hang into a failure, and measures nothing.
const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future)
        .await
        .expect("timed out")
}

/// Whether `future` is still waiting a moment later.
pub(crate) async fn hangs(future: impl Future) -> bool {
    tokio::time::timeout(Duration::from_millis(200), future)
        .await
        .is_err()
}

pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    assert!(
        tokio::time::timeout(PATIENCE, waiting).await.is_ok(),
        "never happened: {what}"
    );
}

#[track_caller]
pub(crate) fn assert_contains(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "`{part}` is not in: {text}");
}

/// The values of some keys, with spaces between.
pub(crate) fn fields(object: &Value, keys: &str) -> String {
    let text = |key| {
        object[key]
            .as_str()
            .map_or_else(|| object[key].to_string(), str::to_owned)
    };
    keys.split(' ').map(text).collect::<Vec<_>>().join(" ")
}
