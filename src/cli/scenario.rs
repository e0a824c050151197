//! `toxiagent scenario`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand};
use http::Method;
use serde_json::{Map, Value, json};

use super::client::{Admin, escaped, name_of};
use super::conclusion::{conclude, out_folder};
use super::exit::{Exit, Outcome};
use super::signals::Signals;
use super::terminal::{cell, complain, say, table};
use crate::experiment::Results;
use crate::scenario::{self, Report, State};
use crate::settings::{set_dotted, typed};

const POLL: Duration = Duration::from_millis(250);
/// Within a phase, a line of progress is written this often.
const PROGRESS_MS: u64 = 5000;
/// A server that does not answer this many polls in a row is given up.
const MAX_MISSED: u32 = 40;

#[derive(Args)]
pub(super) struct Scenario {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    admin: Admin,
}

#[derive(Subcommand)]
enum Action {
    /// Run a scenario to its end, and write its report. Exits 1 if an expectation fails or the
    /// scenario aborts, and 3 if the run proves nothing, as when no fault fired
    Run {
        /// A scenario file to load into the server, or a name from `toxiagent scenario list`
        #[arg(value_name = "FILE|NAME")]
        given: String,
        #[command(flatten)]
        scope: Scope,
        /// The folder for the report [default: .toxiagent/runs/<time>]
        #[arg(long, short, value_name = "DIR")]
        out: Option<PathBuf>,
    },
    /// List the scenarios, with the state of each scenario's latest run
    List,
    /// Start a scenario, without waiting for it to end
    Start {
        /// The scenario's name, as `toxiagent scenario list` shows it
        name: String,
        #[command(flatten)]
        scope: Scope,
    },
    /// Stop a scenario, and remove its toxics
    Stop {
        /// The scenario's name, as `toxiagent scenario list` shows it
        name: String,
    },
}

#[derive(Args)]
struct Scope {
    /// Limit the scenario's faults and measurements to this proxy
    #[arg(long, short, value_name = "NAME")]
    proxy: Option<String>,
    /// Limit the scenario's faults and measurements to matching requests, like agent=red.
    /// Repeatable
    #[arg(long = "match", value_name = "KEY=VALUE")]
    matches: Vec<String>,
}

impl Scenario {
    pub(super) async fn run(self) -> Outcome {
        let admin = &self.admin;
        match self.action {
            Action::Run { given, scope, out } => return run(admin, given, &scope, out).await,
            Action::List => say(&list(&admin.get("/scenarios").await?)),
            Action::Start { name, scope } => {
                start(admin, &name, &scope).await?;
                say(&format!("{name}: started"))
            }
            Action::Stop { name } => {
                let was_running = admin.get(&path_of(&name, "")).await?["running"] == true;
                admin
                    .call(Method::POST, &path_of(&name, "/stop"), Value::Null)
                    .await?;
                let what = if was_running {
                    "stopped"
                } else {
                    "was not running"
                };
                say(&format!("{name}: {what}"))
            }
        };
        Ok(())
    }
}

impl Scope {
    /// `null` if it narrows nothing.
    fn body(&self) -> Result<Value, Exit> {
        if self.proxy.is_none() && self.matches.is_empty() {
            return Ok(Value::Null);
        }
        let mut matcher = Map::new();
        for pair in &self.matches {
            let (key, value) = pair
                .split_once('=')
                .ok_or_else(|| Exit::usage("--match: write KEY=VALUE"))?;
            set_dotted(&mut matcher, key, 2, typed(value))
                .map_err(|error| Exit::Usage(format!("--match: {error}")))?;
        }
        Ok(json!({"proxy": self.proxy, "match": matcher}))
    }
}

async fn run(admin: &Admin, given: String, scope: &Scope, out: Option<PathBuf>) -> Outcome {
    let mut name = given.clone();
    let file = Path::new(&given);
    if file.is_file() || given.contains('/') || file.extension().is_some_and(is_of_scenario) {
        // Variables are expanded here, since the server expands none.
        let scenario = scenario::Scenario::load(file).map_err(Exit::Usage)?;
        admin
            .call(Method::POST, "/scenarios", json!(scenario))
            .await?;
        name = scenario.name;
    }
    let out = out_folder(out)?;
    let seed = admin.get("/chaos").await?["seed"]
        .as_u64()
        .unwrap_or_default();
    let mut signals = Signals::with_hangup()
        .map_err(|error| Exit::Failed(format!("cannot listen for signals: {error}")))?;
    let first = start(admin, &name, scope).await?;

    let mut is_interrupted = false;
    let report = tokio::select! {
        report = follow(admin, &first) => report?,
        () = signals.stop() => {
            is_interrupted = true;
            admin.call(Method::POST, &path_of(&name, "/stop"), Value::Null).await?;
            follow(admin, &first).await?
        }
    };
    let doubt = report.doubt().filter(|_| report.holds());
    let results = Results::of_scenario(report, seed, is_interrupted);
    match (conclude(&results, &out), doubt) {
        (Err(Exit::NotPassed), Some(doubt)) => Err(Exit::Invalid(format!(
            "the scenario proves nothing: {doubt}"
        ))),
        (outcome, _) => outcome,
    }
}

fn is_of_scenario(extension: &std::ffi::OsStr) -> bool {
    ["yaml", "yml", "json"]
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// Gives its report so far.
async fn start(admin: &Admin, name: &str, scope: &Scope) -> Result<Report, Exit> {
    let body = scope.body()?;
    if !body.is_null() {
        admin.require_scopes().await?;
    }
    report_in(
        admin
            .call(Method::POST, &path_of(name, "/start"), body)
            .await?,
    )
}

/// Shows a run's progress, and gives its final report.
async fn follow(admin: &Admin, first: &Report) -> Result<Report, Exit> {
    let mut shown = None;
    let mut missed = 0;
    loop {
        // Behind a load balancer, another replica may answer, which has yet to hear of this run.
        let polled = admin
            .get(&path_of(&first.name, ""))
            .await
            .and_then(report_in);
        let report = match polled {
            Ok(report) if report.started == first.started => report,
            _ if missed < MAX_MISSED => {
                missed += 1;
                tokio::time::sleep(POLL).await;
                continue;
            }
            Ok(_) => {
                return Err(Exit::Failed(
                    "the server has lost this run of the scenario: the server was restarted, \
                     or the scenario was started again"
                        .to_owned(),
                ));
            }
            Err(error) => return Err(error),
        };
        missed = 0;
        if !matches!(report.state, State::Running | State::Settling) {
            return Ok(report);
        }
        let in_phase = report.phases.last().map_or(0, |phase| phase.duration_ms);
        let moment = Some((report.state, report.phases.len(), in_phase / PROGRESS_MS));
        if std::mem::replace(&mut shown, moment) != moment {
            complain(&progress(&report));
        }
        tokio::time::sleep(POLL).await;
    }
}

fn progress(report: &Report) -> String {
    let Some(phase) = report
        .phases
        .last()
        .filter(|_| report.state == State::Running)
    else {
        return "settling: waiting for the calls that are still open".to_owned();
    };
    let measures = &phase.measures;
    let success = measures
        .call_success
        .map(|share| format!(", {:.0}% of calls ok", share * 100.0));
    format!(
        "{}, {} s: {} attempts, {} injected{}",
        phase.name,
        phase.duration_ms / 1000,
        measures.attempts,
        measures.injected,
        success.unwrap_or_default()
    )
}

fn report_in(mut view: Value) -> Result<Report, Exit> {
    serde_json::from_value(view["report"].take())
        .map_err(|_| Exit::Failed("the server has no report of this run".to_owned()))
}

fn list(scenarios: &Value) -> String {
    let row = |scenario: &Value| {
        [
            name_of(scenario).to_owned(),
            cell(&scenario["state"]),
            cell(&scenario["phase"]),
            cell(&scenario["started_by"]["name"]),
            cell(&scenario["description"]),
        ]
    };
    let rows = scenarios.as_array().into_iter().flatten().map(row);
    table(
        ["SCENARIO", "STATE", "PHASE", "STARTED BY", "DESCRIPTION"],
        rows,
    )
}

fn path_of(name: &str, action: &str) -> String {
    format!("/scenarios/{}{action}", escaped(name))
}
