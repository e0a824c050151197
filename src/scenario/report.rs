//! What a run of a scenario measured, as the admin API and the results show it.

use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use super::ledger::PhaseShare;
use super::measure::{Bound, Measure, Measures};
use super::scope::Narrowing;
use super::spec::{Scenario, Severity, bounds};
use crate::settings::is_default;
use crate::telemetry::Actor;

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ScenarioState")]
pub(crate) enum State {
    Running,
    /// Its toxics are gone, and its open calls, or the other replicas, have yet to be counted.
    Settling,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub(crate) started: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) started_by: Option<Actor>,
    /// The scope that was given at the start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) scope: Narrowing,
    /// For some of it, the master switch was off, an SLO had stopped chaos, or its toxics or proxies
    /// had been changed by other means. So it proves little.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) chaos_was_off: bool,
    /// The store was down at its end, or a replica had died, so some traffic may be missing.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) partial: bool,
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
    /// It has toxics of its own, and no fault has fired in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) untouched: bool,
    /// The calls that were kept free of faults. The measures above leave them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) control: Option<Measures>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) comparisons: Vec<Comparison>,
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

impl Report {
    /// The report of a run that is in progress, with nothing in it about the run itself.
    pub(super) fn of_phases(scenario: &Scenario, shares: &[PhaseShare]) -> Self {
        let mut start = Duration::ZERO;
        let mut phases = Vec::new();
        for (phase, share) in scenario.phases.iter().zip(shares) {
            let groups = share
                .faulted
                .successes()
                .into_iter()
                .zip(share.control.successes());
            let comparisons = ["attempt_success", "call_success"]
                .into_iter()
                .zip(groups)
                .filter_map(|(name, (faulted, control))| Comparison::new(name, faulted, control));
            let measures = share.faulted.measures();
            let has_toxics = phase.toxics.iter().any(|toxic| toxic.enabled);
            phases.push(PhaseReport {
                name: phase.name.clone(),
                start_ms: start.as_millis() as u64,
                duration_ms: share.duration.as_millis() as u64,
                untouched: has_toxics && measures.injected == 0,
                measures,
                control: scenario.control.map(|_| share.control.measures()),
                comparisons: comparisons.collect(),
            });
            start = start.saturating_add(share.duration);
        }
        let bounds = bounds(&scenario.expect).unwrap_or_default();
        Self {
            name: scenario.name.clone(),
            description: scenario.description.clone(),
            severity: scenario.severity,
            state: State::Running,
            aborted_by: None,
            started: None,
            started_by: None,
            scope: Narrowing::default(),
            chaos_was_off: false,
            partial: false,
            expectations: bounds
                .iter()
                .map(|bound| expectation(bound, &phases))
                .collect(),
            phases,
            budgets: Vec::new(),
        }
    }

    /// Whether it ran to its end, and every expectation held.
    pub(crate) fn holds(&self) -> bool {
        self.state == State::Finished && self.expectations.iter().all(|each| each.holds)
    }

    /// Why it would prove nothing even if it held.
    pub(crate) fn doubt(&self) -> Option<&'static str> {
        if self.chaos_was_off {
            return Some("chaos was switched off, stopped or changed while it ran");
        }
        if self.partial {
            return Some("the store or a replica was lost, so some traffic may be missing");
        }
        if self.phases.iter().all(|phase| phase.measures.injected == 0) {
            return Some("no fault fired on the traffic that it measured");
        }
        let has_untouched_phase = self.phases.iter().any(|phase| phase.untouched);
        has_untouched_phase.then_some("no fault fired in one of its phases that has toxics")
    }

    /// Whether it holds, and nothing casts doubt on that.
    pub(crate) fn is_proof(&self) -> bool {
        self.holds() && self.doubt().is_none()
    }

    /// One sentence on how it ended.
    pub(crate) fn outcome(&self) -> String {
        let broken = self.expectations.iter().find(|each| !each.holds);
        match (&self.aborted_by, broken, self.doubt()) {
            (Some(bound), ..) => format!("was aborted, because {bound}"),
            _ if self.state == State::Stopped => "was stopped".to_owned(),
            (_, Some(broken), _) => format!(
                "has finished, and broke {} ({})",
                broken.expect, broken.seen
            ),
            (.., Some(doubt)) => format!("has finished, but {doubt}"),
            _ => "has finished, and every expectation held".to_owned(),
        }
    }
}

/// No recovery time breaks no bound on it. Any other measure that was never taken has proved
/// nothing.
fn expectation(bound: &Bound, phases: &[PhaseReport]) -> Expectation {
    let values: Vec<_> = phases
        .iter()
        .filter_map(|phase| Some((&phase.name, bound.measure.of(&phase.measures)?)))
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
