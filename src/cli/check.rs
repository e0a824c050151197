//! `toxiagent check`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::experiment::ExperimentArgs;
use crate::experiment::KnownFailures;
use crate::experiment::check::check;
use crate::experiment::faults::Fault;

#[derive(Args)]
pub(crate) struct Check {
    #[command(flatten)]
    faults: Faults,
    /// Warnings fail too
    #[arg(long)]
    strict: bool,
    /// A file of failures to excuse, one a line: a fault, and perhaps a route
    #[arg(long, value_name = "FILE")]
    known_failures: Option<PathBuf>,
    #[command(flatten)]
    args: ExperimentArgs,
}

#[derive(Args)]
pub(super) struct Faults {
    /// Try only these faults
    #[arg(long, value_name = "FAULT,…", value_delimiter = ',', value_parser = Fault::named)]
    only: Vec<&'static Fault>,
    /// Leave these faults out
    #[arg(long, value_name = "FAULT,…", value_delimiter = ',', value_parser = Fault::named)]
    skip: Vec<&'static Fault>,
}

impl Faults {
    pub(super) fn selected(&self) -> Result<Vec<&'static Fault>, Exit> {
        Some(Fault::select(&self.only, &self.skip))
            .filter(|faults| !faults.is_empty())
            .ok_or(Exit::usage("--skip leaves no fault to try"))
    }

    /// The same, but a quirk only if `--only` names it.
    pub(super) fn selected_without_quirks(&self) -> Result<Vec<&'static Fault>, Exit> {
        let mut faults = self.selected()?;
        faults.retain(|fault| !fault.is_quirk || !self.only.is_empty());
        Ok(faults)
    }
}

impl Check {
    pub(super) async fn run(self) -> Outcome {
        let known = self
            .known_failures
            .as_deref()
            .map(KnownFailures::load)
            .transpose()
            .map_err(Exit::Usage)?
            .unwrap_or_default();
        let faults = self.faults.selected()?;
        let mut experiment = self.args.experiment_for_many(None).await?;
        // A trial keeps its job through short pauses, so one job for each core leaves cores idle.
        // A sweep measures durations and cannot afford more, but a check repeats what is timed.
        if self.args.jobs.is_none() && experiment.jobs > 1 {
            experiment.jobs += 1;
        }
        self.args.finish(
            &experiment,
            check(&experiment, &faults, &known, self.strict).await,
        )
    }
}
