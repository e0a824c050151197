//! What a run of a scenario measured, as the admin API and the results show it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::measure::{Bound, Measure, Measures};
use super::spec::Severity;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScenarioState")]
pub(crate) enum State {
    Running,
    Finished,
    Aborted,
    Stopped,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[schemars(rename = "ScenarioReport")]
pub(crate) struct Report {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) severity: Option<Severity>,
    pub(crate) state: State,
    pub(crate) aborted_by: Option<String>,
    pub(crate) phases: Vec<PhaseReport>,
    pub(crate) expectations: Vec<Expectation>,
    pub(crate) budgets: Vec<Reading>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct PhaseReport {
    pub(crate) name: String,
    pub(crate) start_ms: u64,
    pub(crate) duration_ms: u64,
    #[serde(flatten)]
    pub(crate) measures: Measures,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Expectation {
    pub(crate) expect: String,
    pub(crate) holds: bool,
    /// Its value in each phase that breaks it, or else in every phase.
    pub(crate) seen: String,
}

/// What was left of each SLO's budget.
#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub(crate) struct Reading {
    pub(crate) at_ms: u64,
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub(crate) remaining: IndexMap<String, f64>,
}

/// No recovery time breaks no bound on it. Any other measure that was never taken has proved
/// nothing.
pub(super) fn expectation(bound: &Bound, phases: &[PhaseReport]) -> Expectation {
    let values: Vec<_> = phases
        .iter()
        .filter_map(|phase| Some((&phase.name, bound.measure.of(&phase.measures)?.0)))
        .collect();
    let is_broken = values.iter().any(|(_, value)| !bound.holds_for(*value));
    let shown = values
        .iter()
        .filter(|(_, value)| bound.holds_for(*value) != is_broken);
    let seen: Vec<_> = shown
        .map(|(phase, value)| format!("{} in {phase}", bound.measure.show(*value)))
        .collect();
    let holds = !is_broken && (!values.is_empty() || bound.measure == Measure::Mttr);
    Expectation {
        expect: bound.text.clone(),
        holds,
        seen: if seen.is_empty() {
            "not measured".to_owned()
        } else {
            seen.join(", ")
        },
    }
}
