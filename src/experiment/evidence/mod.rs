//! What a reader needs in order to see a verdict for themselves: what the agent printed and wrote,
//! beside what it does in other runs.

mod cause;
mod healthy;
mod output;
mod quote;

use serde::{Deserialize, Serialize};

use super::trial::Trial;
use crate::judge::Finding;
use crate::settings::is_default;

pub(super) use cause::cause_of;
pub(super) use healthy::HealthyRun;
use output::ChangedFile;
pub(crate) use output::Output;
pub(super) use quote::in_requests as quote_requests;

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Evidence {
    /// The one line that shows most.
    pub(crate) quote: Option<String>,
    pub(crate) output: Option<Output>,
    /// The control trials that the verdict rests on.
    pub(crate) controls: Vec<Output>,
    /// A replay has no healthy run.
    pub(crate) healthy: Option<Output>,
    /// Those that differ from the healthy run's come first.
    pub(crate) files: Vec<ChangedFile>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) files_left_out: usize,
}

impl Evidence {
    /// Fills in all but the controls.
    pub(super) fn add(
        &mut self,
        trial: &Trial,
        worst: Option<&Finding>,
        healthy: Option<&HealthyRun>,
    ) {
        let usual_files = healthy.map(|healthy| &healthy.files[..]);
        self.quote = quote::of(trial, worst, healthy);
        self.output = Some(Output::of("This trial", &trial.outcome, &trial.log));
        self.healthy = healthy.map(|healthy| healthy.output.clone());
        let (files, left_out) =
            output::changed_files(&trial.files, usual_files.unwrap_or_default());
        self.files = files;
        self.files_left_out = left_out;
    }
}
