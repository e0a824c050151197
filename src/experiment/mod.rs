//! Runs trials of a command against fresh proxies, and judges them.

mod baseline;
pub(crate) mod check;
mod context;
pub(crate) mod demo;
mod environment;
pub(crate) mod explore;
pub(crate) mod faults;
mod files;
mod judged;
pub(crate) mod learn;
mod process;
pub(crate) mod replay;
mod results;
pub(crate) mod run;
mod runner;
mod schedule;
pub(crate) mod statistics;
pub(crate) mod sweep;
mod trial;
mod trial_log;
mod verify;

pub(crate) use context::{Experiment, Stopped};
pub(crate) use files::{write_json, write_text};
pub(crate) use judged::Judged;
pub(crate) use process::Supervisor;
pub(crate) use results::{Cell, Check, Design, Failure, Learned, Ran, Results, Row, Sweep, Work};
pub(crate) use trial::Step;
