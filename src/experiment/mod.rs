//! Runs trials of a command against fresh proxies, and judges them.

mod attach;
mod baseline;
pub(crate) mod check;
mod context;
mod conversation;
pub(crate) mod demo;
mod environment;
mod evidence;
mod examples;
mod excerpt;
pub(crate) mod explore;
pub(crate) mod faults;
mod files;
mod gaps;
mod judged;
mod known_failures;
pub(crate) mod learn;
pub(crate) mod mcp;
mod obstacles;
mod orphans;
mod plan;
mod process;
pub(crate) mod record;
pub(crate) mod replay;
mod results;
pub(crate) mod run;
mod runner;
mod schedule;
pub(crate) mod statistics;
pub(crate) mod sweep;
mod tapes;
mod timeline;
mod trial;
mod trial_config;
mod trial_log;
mod verify;
mod workdir;

pub(crate) use attach::AttachedServer;
pub(crate) use context::{Experiment, Stopped};
pub(crate) use conversation::Words;
pub(crate) use environment::joined_with_inherited;
pub(crate) use evidence::{Evidence, Output};
pub(crate) use files::{read_json, write_atomically, write_json, write_text};
pub(crate) use gaps::{Unrecorded, advice_on};
pub(crate) use judged::Judged;
pub(crate) use known_failures::{KnownFailures, Scope};
pub(crate) use plan::PlannedFault;
pub(crate) use process::Supervisor;
pub(crate) use results::{
    Cell, Check, Coverage, Design, Example, Failure, Fixed, Learned, Ran, Replayed, Results, Row,
    Sweep, UntestedSteps, Work,
};
pub(crate) use timeline::Step;
pub(crate) use workdir::Workdir;
