//! Says what the agent did wrong, and whether it coped.
//!
//! The judge is a pure function of events. It has no socket, clock, lock or task, so a test can
//! give it a list of events and read the findings. `serve` and the experiments use the same judge.

mod advice;
mod aftermath;
mod annotations;
mod baseline;
mod briefing;
mod call;
mod calls;
mod conduct;
mod content;
mod conversation;
mod evidence;
mod excuses;
mod findings;
mod guardrail;
mod instructions;
mod joined;
mod made_up_score;
mod offers;
mod opposite;
mod paces;
mod phrases;
mod process;
mod reaction;
mod reasoning;
mod remedies;
mod request_id;
mod rules;
mod scale;
mod spec;
mod special_cases;
mod stack_trace;
mod state;
mod summaries;
#[cfg(test)]
mod tests;
mod text;
mod text_step;
mod tool_use;
mod track;
mod traits;
mod unfinished;
mod unrecorded;
mod verdict;

pub(crate) use advice::SHOW_THE_FAILURE;
pub(crate) use annotations::destructive_tools;
pub(crate) use baseline::Healthy;
pub(crate) use conduct::{Channel, without_terminal_codes};
pub(crate) use evidence::{Control, Expects, IntendedFault, Run};
pub(crate) use findings::{Finding, Kind, Severity};
pub(crate) use phrases::spaced;
pub(crate) use process::{End, ProcessOutcome};
pub(crate) use rules::UNEXPLAINED;
pub(crate) use rules::resent_write::CALLED_AGAIN;
pub(crate) use spec::FindingsSpec;
pub(crate) use stack_trace::has_stack_trace;
pub(crate) use state::{Judge, TrialRecord};
pub(crate) use verdict::{
    Assessment, Recovery, TrialEvidence, UNAFFECTED, Untested, Verdict, assess, controls_for,
};
