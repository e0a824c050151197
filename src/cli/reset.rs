//! `toxiagent reset`.

use clap::Args;
use http::Method;
use serde_json::Value;

use super::client::{Admin, escaped};
use super::exit::Outcome;
use super::terminal::say;

#[derive(Args)]
pub(super) struct Reset {
    /// Reset only this proxy
    #[arg(long, short, value_name = "NAME")]
    proxy: Option<String>,
    /// Restore the proxies and toxics of the config file
    #[arg(long)]
    to_config: bool,
    #[command(flatten)]
    admin: Admin,
}

impl Reset {
    pub(super) async fn run(self) -> Outcome {
        let mut query = Vec::new();
        if let Some(proxy) = &self.proxy {
            query.push(format!("proxy={}", escaped(proxy)));
        }
        if self.to_config {
            query.push("to=config".to_owned());
        }
        let mut path = "/reset".to_owned();
        if !query.is_empty() {
            self.admin.require_scopes().await?;
            path += &format!("?{}", query.join("&"));
        }
        self.admin.call(Method::POST, &path, Value::Null).await?;
        say(&match (&self.proxy, self.to_config) {
            (None, false) => "Every toxic is removed.".to_owned(),
            (None, true) => "The server is as its config says.".to_owned(),
            (Some(proxy), false) => format!("{proxy}: its toxics are removed."),
            (Some(proxy), true) => format!("{proxy}: it is as the config says."),
        });
        Ok(())
    }
}
