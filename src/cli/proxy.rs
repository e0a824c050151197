//! `toxiagent proxy`.

use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Value, json};

use super::client::{Admin, escaped, toxics_of};
use super::exit::Outcome;
use super::terminal::{cell, say, table};
use crate::upstream::Address;

#[derive(Args)]
pub(super) struct Proxy {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    admin: Admin,
}

#[derive(Subcommand)]
enum Action {
    /// Show the proxies
    List,
    /// Add a proxy
    Add {
        /// A name for the new proxy
        name: String,
        /// Where the proxy sends traffic: a URL, `mock` for the built-in mock model, or host:port
        /// for raw TCP
        #[arg(long, short, value_name = "URL")]
        upstream: String,
        /// The address that the proxy listens on. Port 0 picks a free port
        #[arg(long, short, value_name = "ADDR", default_value = "127.0.0.1:0")]
        listen: String,
    },
    /// Enable a proxy
    On {
        /// The proxy's name, as `toxiagent proxy list` shows it
        name: String,
    },
    /// Disable a proxy: its connections are closed, and new connections are refused
    Off {
        /// The proxy's name, as `toxiagent proxy list` shows it
        name: String,
    },
    /// Remove a proxy
    Remove {
        /// The proxy's name, as `toxiagent proxy list` shows it
        name: String,
    },
}

impl Proxy {
    pub(super) async fn run(self) -> Outcome {
        let path = |name| format!("/proxies/{}", escaped(name));
        let shown = match &self.action {
            Action::List => self.admin.proxies().await?,
            Action::Add {
                name,
                upstream,
                listen,
            } => {
                vec![
                    self.admin
                        .call(
                            Method::POST,
                            "/proxies",
                            json!({"name": name, "upstream": upstream, "listen": listen}),
                        )
                        .await?,
                ]
            }
            Action::On { name } => vec![
                self.admin
                    .call(Method::PATCH, &path(name), json!({"enabled": true}))
                    .await?,
            ],
            Action::Off { name } => vec![
                self.admin
                    .call(Method::PATCH, &path(name), json!({"enabled": false}))
                    .await?,
            ],
            Action::Remove { name } => {
                self.admin
                    .call(Method::DELETE, &path(name), Value::Null)
                    .await?;
                say(&format!("removed {name}"));
                return Ok(());
            }
        };
        say(&proxy_table(&shown));
        Ok(())
    }
}

pub(super) fn proxy_table(proxies: &[Value]) -> String {
    let row = |proxy: &Value| {
        let upstream = Address::parse(&cell(&proxy["upstream"]))
            .map(|address| address.to_string())
            .unwrap_or_default();
        [
            cell(&proxy["name"]),
            cell(&proxy["listen"]),
            upstream,
            cell(&proxy["enabled"]),
            toxics_of(proxy).len().to_string(),
        ]
    };
    if proxies.is_empty() {
        "No proxies.".to_owned()
    } else {
        table(
            ["PROXY", "LISTEN", "UPSTREAM", "STATE", "TOXICS"],
            proxies.iter().map(row),
        )
    }
}
