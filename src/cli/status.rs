//! `toxiagent status`.

use clap::Args;
use serde_json::{Value, json};

use super::client::Admin;
use super::exit::Outcome;
use super::proxy::proxy_table;
use super::terminal::{cell, say, table};
use super::toxic::toxic_table;

#[derive(Args)]
pub(super) struct Status {
    /// Only ask whether the server is up, which needs no token: for a container's health check
    #[arg(long, conflicts_with = "json")]
    health: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    admin: Admin,
}

impl Status {
    pub(super) async fn run(self) -> Outcome {
        if self.health {
            say(&cell(&self.admin.get("/healthz").await?["status"]));
            return Ok(());
        }
        let chaos = self.admin.get("/chaos").await?;
        let proxies = self.admin.proxies().await?;
        let slos = self.admin.get("/slos").await?;
        if self.json {
            say(&format!(
                "{:#}",
                json!({"chaos": chaos, "proxies": proxies, "slos": slos})
            ));
            return Ok(());
        }
        let heading = format!(
            "chaos {}, level {}, seed {}",
            cell(&chaos["enabled"]),
            chaos["level"],
            chaos["seed"]
        );
        say(&[
            heading,
            proxy_table(&proxies),
            toxic_table(&proxies),
            slo_table(slos.as_array().map_or(&[], Vec::as_slice)),
        ]
        .join("\n\n"));
        Ok(())
    }
}

fn slo_table(slos: &[Value]) -> String {
    let percent = |share: &Value| {
        format!(
            "{}%",
            (share.as_f64().unwrap_or_default() * 1e5).round() / 1e3
        )
    };
    let row = |slo: &Value| {
        let [name, status, window, good, bad] =
            ["name", "status", "window", "good", "bad"].map(|key| cell(&slo[key]));
        [
            name,
            status,
            percent(&slo["objective"]),
            window,
            good,
            bad,
            percent(&slo["budget_remaining"]),
        ]
    };
    if slos.is_empty() {
        "No SLOs.".to_owned()
    } else {
        table(
            [
                "SLO",
                "STATUS",
                "OBJECTIVE",
                "WINDOW",
                "GOOD",
                "BAD",
                "BUDGET LEFT",
            ],
            slos.iter().map(row),
        )
    }
}
