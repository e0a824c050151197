//! Scenarios: steps running proxies through phases of toxics, and measures each phase.

mod measure;
mod report;
mod run;
mod spec;

use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;

use crate::proxy::{Refusal, Server};
use crate::settings::Invalid;

pub(crate) use measure::{Measures, Recovery, Tally};
pub(crate) use report::{Report, State};
pub(crate) use run::Run;
pub(crate) use spec::Scenario;

/// The scenarios of a server, each with its latest run.
pub(crate) struct Scenarios(Mutex<Shelf>);

#[derive(Default)]
struct Shelf {
    /// A name from the command line hides the same in the config, which hides one that is built in.
    given: Vec<Scenario>,
    declared: Vec<Scenario>,
    runs: IndexMap<String, Arc<Run>>,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct ScenarioView {
    name: String,
    description: String,
    severity: Option<spec::Severity>,
    running: bool,
    /// The phase that it is in.
    phase: Option<String>,
    /// Its latest run, so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    report: Option<Report>,
}

impl Shelf {
    fn all(&self) -> IndexMap<&str, &Scenario> {
        spec::built_in()
            .iter()
            .chain(&self.declared)
            .chain(&self.given)
            .map(|scenario| (scenario.name.as_str(), scenario))
            .collect()
    }

    fn view(&self, scenario: &Scenario, is_full: bool) -> ScenarioView {
        let run = self.runs.get(&scenario.name);
        let phase = run.and_then(|run| run.phase());
        let Scenario {
            name,
            description,
            severity,
            ..
        } = scenario;
        let report = run.filter(|_| is_full).map(|run| run.report());
        ScenarioView {
            name: name.clone(),
            description: description.clone(),
            severity: *severity,
            running: phase.is_some(),
            phase,
            report,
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
        shelf.declared = declared.to_vec();
        let gone: Vec<_> = shelf
            .runs
            .keys()
            .filter(|name| !shelf.all().contains_key(name.as_str()))
            .cloned()
            .collect();
        for run in gone.iter().filter_map(|name| shelf.runs.shift_remove(name)) {
            run.dismiss();
        }
    }

    /// Gives its name.
    pub(crate) fn add(&self, scenario: Scenario) -> String {
        self.0.lock().given.push(scenario.clone());
        scenario.name
    }

    pub(crate) fn views(&self) -> Vec<ScenarioView> {
        let shelf = self.0.lock();
        shelf
            .all()
            .values()
            .map(|scenario| shelf.view(scenario, false))
            .collect()
    }

    pub(crate) fn view(&self, name: &str) -> Result<ScenarioView, Refusal> {
        let shelf = self.0.lock();
        shelf
            .all()
            .get(name)
            .map(|scenario| shelf.view(scenario, true))
            .ok_or(Refusal::NotFound("scenario"))
    }

    pub(crate) fn start(&self, name: &str, server: &Server) -> Result<(), Refusal> {
        let mut shelf = self.0.lock();
        let scenario = (*shelf.all().get(name).ok_or(Refusal::NotFound("scenario"))?).clone();
        if scenario.phases.iter().any(|phase| phase.crash.is_some()) {
            return Err(Invalid::new(
                "this scenario crashes the agent, which only `toxiagent run` can do",
            )
            .into());
        }
        if shelf
            .runs
            .get(name)
            .is_some_and(|run| run.phase().is_some())
        {
            return Err(Refusal::Exists("a run of this scenario"));
        }
        if let Some(earlier) = shelf.runs.shift_remove(name) {
            earlier.dismiss();
        }
        shelf
            .runs
            .insert(name.to_owned(), Run::start(scenario, server)?);
        Ok(())
    }

    pub(crate) fn stop(&self, name: &str) {
        if let Some(run) = self.0.lock().runs.get(name) {
            run.stop();
        }
    }

    pub(crate) fn stop_all(&self) {
        for run in self.0.lock().runs.values() {
            run.stop();
        }
    }

    /// To be called several times a second.
    pub(crate) fn upkeep(&self) {
        for run in self.0.lock().runs.values() {
            run.upkeep();
        }
    }
}
