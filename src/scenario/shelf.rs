//! The scenarios of a server, each with its latest run.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::warn;

use super::halt::{Halt, Target};
use super::left::Left;
use super::report::{Report, State};
use super::run::{Order, Run};
use super::scope::{Narrowing, proxies_in_scope};
use super::spec::{self, Scenario, check_written_scope};
use crate::net::Fields;
use crate::proxy::{Refusal, Server};
use crate::settings::{self, Invalid};
use crate::telemetry::Actor;
use crate::traffic::RunId;

/// The admin API may load this many scenarios, each of this size and this many phases at most.
const MAX_LOADED: usize = 256;
const MAX_LOADED_SIZE: usize = 256 << 10;
const MAX_LOADED_PHASES: usize = 100;

pub(crate) struct Scenarios(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    /// A name from the command line hides the same in the config, which hides one that the admin API
    /// has loaded, or that is built in.
    given: Vec<Scenario>,
    declared: Vec<Scenario>,
    loaded: IndexMap<String, (Scenario, Loaded)>,
    runs: IndexMap<String, Latest>,
    is_in_fleet: bool,
    /// Those that the store has yet to get, the latest for each target.
    halts: Vec<Halt>,
}

enum Latest {
    Run(Arc<Run>),
    /// Of a run in which this server had no part.
    Report(Box<Report>),
}

/// A scenario as the admin API was given it.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Loaded {
    pub(crate) source: Value,
    /// The name of the token that loaded it.
    pub(crate) owner: String,
}

/// What a restart keeps.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct SavedScenarios {
    loaded: Vec<Loaded>,
    reports: Vec<Report>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    halts: Vec<Halt>,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct ScenarioView {
    pub(crate) name: String,
    description: String,
    severity: Option<spec::Severity>,
    pub(crate) running: bool,
    /// The phase that it is in.
    phase: Option<String>,
    /// What is left of a run that is in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    left: Option<Left>,
    /// The proxies of a run that is in progress.
    #[serde(skip_serializing_if = "Option::is_none")]
    proxies: Option<Vec<String>>,
    /// When its latest run started.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    started: Option<Timestamp>,
    /// When the phases of its latest run were over.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    ended: Option<Timestamp>,
    /// The state of its latest run.
    #[serde(skip_serializing_if = "Option::is_none")]
    state: Option<State>,
    /// Who started its latest run.
    #[serde(skip_serializing_if = "Option::is_none")]
    started_by: Option<Actor>,
    /// Its latest run, so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Report>,
    /// With a final `report`, the rest of a sentence that starts with its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    /// With a final `report`, whether `toxiagent scenario run` would have exited 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    passed: Option<bool>,
}

impl Loaded {
    /// No variable is expanded, and no key of a scenario names a file.
    pub(crate) fn read(&self) -> Result<Scenario, Invalid> {
        if self.source.to_string().len() > MAX_LOADED_SIZE {
            let size = MAX_LOADED_SIZE >> 10;
            return Err(Invalid::new(format!(
                "a scenario may take {size} KiB at most"
            )));
        }
        check_written_scope(&self.source)?;
        let scenario: Scenario = settings::read(&self.source)?;
        if scenario.phases.len() > MAX_LOADED_PHASES {
            return Err(
                Invalid::new(format!("there may be {MAX_LOADED_PHASES} at most")).at("phases"),
            );
        }
        scenario.check()?;
        Ok(scenario)
    }
}

impl Shelf {
    /// A run that another replica has started is listed even if this one lacks its scenario.
    fn all(&self) -> IndexMap<&str, &Scenario> {
        let loaded = self.loaded.values().map(|(scenario, _)| scenario);
        let known = spec::built_in()
            .iter()
            .chain(loaded)
            .chain(&self.declared)
            .chain(&self.given);
        let mut all: IndexMap<_, _> = known.map(|each| (each.name.as_str(), each)).collect();
        for scenario in self.runs().map(|run| &run.order.scenario) {
            all.entry(&scenario.name).or_insert(scenario);
        }
        all
    }

    fn runs(&self) -> impl Iterator<Item = &Arc<Run>> {
        self.runs.values().filter_map(Latest::run)
    }

    fn running(&self, name: &str) -> Option<&Arc<Run>> {
        self.runs
            .get(name)?
            .run()
            .filter(|run| run.phase().is_some())
    }

    fn scenario(&self, name: &str) -> Result<&Scenario, Refusal> {
        self.all()
            .get(name)
            .copied()
            .ok_or(Refusal::NotFound("scenario"))
    }

    fn halt(&mut self, target: Target) {
        if self.is_in_fleet {
            self.halts.retain(|halt| halt.target != target);
            self.halts.push(Halt::now(target));
        }
    }

    fn forget_run(&mut self, name: &str) {
        if let Some(Latest::Run(run)) = self.runs.shift_remove(name) {
            run.dismiss();
        }
    }

    fn view(&self, scenario: &Scenario, is_full: bool) -> ScenarioView {
        let latest = self.runs.get(&scenario.name);
        let phase = latest.and_then(|latest| latest.run()?.phase());
        let report = latest.filter(|_| is_full).map(Latest::report);
        let (state, started_by) = match (&report, latest) {
            (Some(report), _) => (Some(report.state), report.started_by.clone()),
            (_, Some(Latest::Report(report))) => (Some(report.state), report.started_by.clone()),
            (_, Some(Latest::Run(run))) => {
                (Some(run.reported_state()), run.order.started_by.clone())
            }
            (_, None) => (None, None),
        };
        let started = latest.and_then(|latest| match latest {
            Latest::Run(run) => Some(run.order.started),
            Latest::Report(report) => report.started,
        });
        let running = latest.and_then(Latest::run).filter(|_| phase.is_some());
        let is_final = |report: &&Report| !matches!(report.state, State::Running | State::Settling);
        let final_report = report.as_ref().filter(is_final);
        ScenarioView {
            outcome: final_report.map(Report::outcome),
            passed: final_report.map(Report::is_proof),
            name: scenario.name.clone(),
            description: scenario.description.clone(),
            severity: scenario.severity,
            running: phase.is_some(),
            phase,
            left: running.and_then(|run| run.left()),
            proxies: running.map(|run| run.proxies.clone()),
            started,
            ended: latest.and_then(Latest::ended),
            state,
            started_by,
            report,
        }
    }
}

impl Latest {
    fn run(&self) -> Option<&Arc<Run>> {
        match self {
            Self::Run(run) => Some(run),
            Self::Report(_) => None,
        }
    }

    fn ended(&self) -> Option<Timestamp> {
        let (started, length) = match self {
            Self::Run(run) => (run.order.started, run.length()?),
            Self::Report(report) => {
                let last = report.phases.last()?;
                let millis = last.start_ms.saturating_add(last.duration_ms);
                (report.started?, Duration::from_millis(millis))
            }
        };
        started.checked_add(length).ok()
    }

    fn report(&self) -> Report {
        match self {
            Self::Run(run) => run.report(),
            Self::Report(report) => Report::clone(report),
        }
    }
}

impl Scenarios {
    pub(crate) fn new(declared: &[Scenario]) -> Self {
        Self(Mutex::new(Shelf {
            declared: declared.to_vec(),
            ..Shelf::default()
        }))
    }

    /// A run of one that the config has lost is stopped.
    pub(crate) fn declare(&self, declared: &[Scenario]) {
        let mut shelf = self.0.lock();
        let earlier = std::mem::replace(&mut shelf.declared, declared.to_vec());
        for Scenario { name, .. } in earlier {
            let mut known = spec::built_in().iter().chain(declared).chain(&shelf.given);
            if known.all(|scenario| scenario.name != name) {
                shelf.forget_run(&name);
            }
        }
    }

    /// Gives its name.
    pub(crate) fn add(&self, scenario: Scenario) -> String {
        self.0.lock().given.push(scenario.clone());
        scenario.name
    }

    /// What the admin API has loaded under this name.
    pub(crate) fn loaded(&self, name: &str) -> Option<Loaded> {
        Some(self.0.lock().loaded.get(name)?.1.clone())
    }

    /// Adds what [`Loaded::read`] has given, or replaces one that was loaded before. It gives false
    /// if the server has this very scenario in another way.
    pub(crate) fn load(&self, scenario: Scenario, loaded: Loaded) -> Result<bool, Refusal> {
        let mut shelf = self.0.lock();
        let name = scenario.name.clone();
        let fixed = spec::built_in()
            .iter()
            .chain(&shelf.declared)
            .chain(&shelf.given);
        match fixed.rev().find(|other| other.name == name) {
            Some(other) if json!(other) == json!(scenario) => return Ok(false),
            Some(_) => {
                return Err(Refusal::Exists(
                    "a built-in or configured scenario of this name",
                ));
            }
            None => {}
        }
        if shelf.loaded.len() >= MAX_LOADED && !shelf.loaded.contains_key(&name) {
            return Err(
                Invalid::new(format!("{MAX_LOADED} scenarios are loaded: remove one")).into(),
            );
        }
        shelf.loaded.insert(name, (scenario, loaded));
        Ok(true)
    }

    /// Removes one that was loaded, with its report. A run of it is stopped.
    pub(crate) fn unload(&self, name: &str) {
        let mut shelf = self.0.lock();
        if shelf.loaded.shift_remove(name).is_some() {
            shelf.forget_run(name);
        }
    }

    pub(crate) fn views(&self) -> Vec<ScenarioView> {
        let shelf = self.0.lock();
        let all = shelf.all();
        all.values()
            .map(|scenario| shelf.view(scenario, false))
            .collect()
    }

    pub(crate) fn view(&self, name: &str) -> Result<ScenarioView, Refusal> {
        let shelf = self.0.lock();
        Ok(shelf.view(shelf.scenario(name)?, true))
    }

    /// The names of the proxies that a start would reach.
    pub(crate) fn reach(
        &self,
        name: &str,
        narrowing: &Narrowing,
        server: &Server,
    ) -> Result<Vec<String>, Refusal> {
        let shelf = self.0.lock();
        let proxies = proxies_in_scope(shelf.scenario(name)?, narrowing, server, false)?;
        Ok(proxies.iter().map(|proxy| proxy.name.to_string()).collect())
    }

    /// The names of the proxies of a run whose report is not final. `None` if there is no such run.
    pub(crate) fn proxies_in_use(&self, name: &str) -> Option<Vec<String>> {
        let shelf = self.0.lock();
        let run = shelf.runs.get(name)?.run()?;
        matches!(run.reported_state(), State::Running | State::Settling)
            .then(|| run.proxies.clone())
    }

    pub(crate) fn proxies_of_run(&self, id: RunId) -> Vec<String> {
        let shelf = self.0.lock();
        let run = shelf.runs().find(|run| run.order.id == id.0);
        run.map(|run| run.proxies.clone()).unwrap_or_default()
    }

    /// `permitted` is as in [`Order`].
    pub(crate) fn start(
        &self,
        name: &str,
        narrowing: Narrowing,
        actor: &Actor,
        permitted: Option<Vec<String>>,
        server: &Server,
    ) -> Result<(), Refusal> {
        let mut shelf = self.0.lock();
        let scenario = shelf.scenario(name)?.clone();
        if scenario.kills_agent() {
            let reason = "this scenario crashes the agent, which only `toxiagent run` can do";
            return Err(Invalid::new(reason).into());
        }
        if shelf.running(name).is_some() {
            return Err(Refusal::Exists("a run of this scenario"));
        }
        let order = Order {
            permitted,
            ..Order::new(scenario, narrowing, Some(actor.clone()))
        };
        let run = Run::begin(order, server, false)?;
        shelf.forget_run(name);
        shelf.runs.insert(name.to_owned(), Latest::Run(run));
        Ok(())
    }

    pub(crate) fn stop(&self, name: &str, actor: &Actor) {
        let mut shelf = self.0.lock();
        if let Some(Latest::Run(run)) = shelf.runs.get(name) {
            run.stop_by(actor);
        }
        if shelf.scenario(name).is_ok() {
            shelf.halt(Target::Scenario(name.to_owned()));
        }
    }

    /// Stops every run, or takes one proxy out of every run.
    pub(crate) fn reset(&self, proxy: Option<&str>, actor: &Actor) {
        let mut shelf = self.0.lock();
        shelf.halt(proxy.map_or(Target::Everything, |proxy| Target::Proxy(proxy.to_owned())));
        for run in shelf.runs() {
            match proxy {
                Some(proxy) => run.withdraw(proxy, actor),
                None => run.stop_by(actor),
            }
        }
    }

    /// To be called several times a second.
    pub(crate) fn upkeep(&self, server: &Server) {
        for run in self.0.lock().runs() {
            run.check_faults(server);
            run.upkeep();
        }
    }

    pub(crate) fn save(&self) -> SavedScenarios {
        let shelf = self.0.lock();
        let reports = shelf.runs.values().filter_map(|latest| match latest {
            Latest::Run(run) => run.sealed_report(),
            Latest::Report(report) => Some(Report::clone(report)),
        });
        SavedScenarios {
            loaded: shelf
                .loaded
                .values()
                .map(|(_, loaded)| loaded.clone())
                .collect(),
            reports: reports.collect(),
            halts: shelf.halts.clone(),
        }
    }

    pub(crate) fn restore(&self, saved: SavedScenarios) {
        for loaded in saved.loaded {
            let scenario = loaded.read().map_err(Refusal::from);
            if let Err(error) = scenario.and_then(|scenario| self.load(scenario, loaded)) {
                warn!(%error, "a scenario of the state file was passed over");
            }
        }
        for report in saved.reports {
            self.shelve(report);
        }
        self.0.lock().halts = saved.halts;
    }

    pub(super) fn enter_fleet(&self) {
        self.0.lock().is_in_fleet = true;
    }

    pub(super) fn halts(&self) -> Vec<Halt> {
        self.0.lock().halts.clone()
    }

    pub(super) fn forget_halts(&self, sent: &[Halt]) {
        self.0.lock().halts.retain(|halt| !sent.contains(halt));
    }

    /// Keeps the final report of a run in which this server had no part.
    pub(super) fn shelve(&self, report: Report) {
        let mut shelf = self.0.lock();
        shelf.forget_run(&report.name);
        if shelf.scenario(&report.name).is_ok() {
            shelf
                .runs
                .insert(report.name.clone(), Latest::Report(Box::new(report)));
        }
    }

    /// Takes part in a run that another replica has started, in place of any earlier one.
    pub(super) fn join(&self, order: Order, server: &Server) -> Result<Arc<Run>, Refusal> {
        order.scenario.check()?;
        let mut shelf = self.0.lock();
        let name = order.scenario.name.clone();
        shelf.forget_run(&name);
        let run = Run::begin(order, server, false)?;
        shelf.runs.insert(name, Latest::Run(run.clone()));
        Ok(run)
    }

    pub(super) fn runs(&self) -> Vec<Arc<Run>> {
        self.0.lock().runs().cloned().collect()
    }

    /// Each that was loaded, as JSON under its name.
    pub(super) fn loaded_fields(&self) -> Fields {
        let shelf = self.0.lock();
        let each = shelf.loaded.iter();
        each.map(|(name, (_, loaded))| (name.clone(), json!(loaded).to_string()))
            .collect()
    }
}
