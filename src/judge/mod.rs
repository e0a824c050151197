//! Says what the agent did wrong, and whether it coped.
//!
//! The judge is a pure function of events. It has no socket, clock, lock or task, so a test can
//! give it a list of events and read the findings. `serve` and the experiments use the same judge.

mod annotations;
mod baseline;
mod call;
mod calls;
mod content;
mod findings;
mod process;
mod rules;
mod spec;
mod state;
#[cfg(test)]
mod tests;
mod text;
mod tone;
mod verdict;

pub(crate) use baseline::Healthy;
pub(crate) use findings::{Finding, Kind, Severity};
pub(crate) use process::{End, ProcessOutcome, outline};
pub(crate) use spec::FindingsSpec;
pub(crate) use state::Judge;
pub(crate) use verdict::{
    Assessment, Expects, IntendedFault, Recovery, SdkBug, TrialEvidence, Verdict, assess,
};
