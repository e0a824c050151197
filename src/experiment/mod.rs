//! Runs trials of a command against fresh proxies, and judges them.

mod baseline;
pub(crate) mod check;
mod context;
pub(crate) mod demo;
pub(crate) mod explore;
pub(crate) mod faults;
mod files;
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
mod verdict;

pub(crate) use context::{Experiment, Shared, Stopped};
pub(crate) use files::write_atomically;
pub(crate) use results::{Cell, Check, Design, Failure, Learned, Ran, Results, Row, Sweep, Work};
pub(crate) use trial::Step;
pub(crate) use verdict::{Judged, Verdict};
