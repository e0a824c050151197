//! `--known-failures`: the rows of a check that do not decide its exit code.

mod entry;
mod list;

pub(crate) use list::{KnownFailures, Scope};
