//! Scenarios: steps running proxies through phases of toxics, and measures each phase.

mod budgets;
mod comparison;
mod faults;
mod fleet;
mod halt;
mod ledger;
mod left;
mod measure;
mod part;
mod report;
mod run;
mod scope;
mod shelf;
mod spec;

pub(crate) use comparison::{Estimate, wilson};
pub(crate) use fleet::Fleet;
pub(crate) use measure::{Measures, Recovery, Tally};
pub(crate) use report::{Report, State};
pub(crate) use run::Run;
pub(crate) use scope::Narrowing;
pub(crate) use shelf::{Loaded, SavedScenarios, ScenarioView, Scenarios};
pub(crate) use spec::{Scenario, check_written_scope};
