//! Service level objectives: the indicator, the error budget, burn rates, alerts and status.

mod guard;
mod objective;
mod set;
mod spec;
mod window;

pub(crate) use guard::Admission;
pub(super) use guard::Circuit;
pub(crate) use objective::{SavedSlo, Slo, SloView, Status};
pub(crate) use set::{Coverage, Slos};
pub(crate) use spec::SloSpec;
