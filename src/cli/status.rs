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
    /// Only check that the server is up, as for a container's health check. Needs no token
    #[arg(long, conflicts_with = "json")]
    health: bool,
    /// Print the status as JSON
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
        let mut scenarios = self.admin.get("/scenarios").await?;
        if let Value::Array(all) = &mut scenarios {
            all.retain(|scenario| scenario["running"] == true);
        }
        let metrics = self.admin.text("/metrics").await?;
        let store_up = metrics
            .lines()
            .find_map(|line| line.strip_prefix("toxiagent_store_up "));
        let store = store_up.map(|value| if value == "1" { "up" } else { "down" });
        if self.json {
            let all = json!({"chaos": chaos, "proxies": proxies, "slos": slos, "scenarios": scenarios, "store": store});
            say(&format!("{all:#}"));
            return Ok(());
        }

        let slos = slos.as_array().map_or(&[][..], Vec::as_slice);
        let switch = cell(&chaos["enabled"]);
        let mut heading = vec![format!(
            "chaos {switch}, level {}, seed {}",
            chaos["level"], chaos["seed"]
        )];
        heading.extend(store.map(|state| format!("store {state}")));
        if metrics
            .lines()
            .any(|line| line == "toxiagent_config_reload_ok 0")
        {
            heading.push("the config file was refused, and the last good one is in use".to_owned());
        }
        heading.extend(scenarios.as_array().into_iter().flatten().map(describe_run));
        heading.extend(slos.iter().filter_map(describe_brake));
        let parts = [
            heading.join("\n"),
            proxy_table(&proxies),
            toxic_table(&proxies),
            slo_table(slos),
        ];
        say(&parts.join("\n\n"));
        Ok(())
    }
}

fn describe_run(scenario: &Value) -> String {
    let [name, phase] = ["name", "phase"].map(|key| cell(&scenario[key]));
    let by = cell(&scenario["started_by"]["name"]);
    format!("scenario {name} is running, in the phase {phase}, started by {by}")
}

/// `None` unless the SLO has acted on a spent budget.
fn describe_brake(slo: &Value) -> Option<String> {
    let name = cell(&slo["name"]);
    if slo["chaos_stopped"] == true {
        return Some(format!("the SLO {name} has stopped chaos"));
    }
    let is_open = slo["circuit"]
        .as_str()
        .is_some_and(|state| state != "closed");
    is_open.then(|| format!("the SLO {name} has opened its circuit"))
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
