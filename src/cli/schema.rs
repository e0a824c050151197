//! `toxiagent schema`.

use super::exit::Outcome;
use super::terminal::say;
use crate::config::Config;

pub(super) fn run() -> Outcome {
    say(&format!("{:#}", schemars::schema_for!(Config).to_value()));
    Ok(())
}
