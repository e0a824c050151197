//! `toxiagent reset`.

use clap::Args;
use http::Method;
use serde_json::Value;

use super::client::Admin;
use super::exit::Outcome;
use super::terminal::say;

#[derive(Args)]
pub(super) struct Reset {
    #[command(flatten)]
    admin: Admin,
}

impl Reset {
    pub(super) async fn run(self) -> Outcome {
        self.admin.call(Method::POST, "/reset", Value::Null).await?;
        say("Every toxic is removed, and every proxy is on.");
        Ok(())
    }
}
