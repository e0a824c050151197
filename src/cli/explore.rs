//! `toxiagent explore`.

use clap::{Args, value_parser};

use super::check::Faults;
use super::exit::Outcome;
use super::experiment_args::ExperimentArgs;
use crate::experiment::explore::explore;

#[derive(Args)]
pub(super) struct Explore {
    /// The maximum number of faults to combine in one trial (one run of the agent)
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2,
        value_parser = value_parser!(u8).range(1..=10)
    )]
    depth: u8,
    /// The maximum number of trials, not counting those that reduce a failure to its fewest faults.
    /// If there are more combinations than this, the seed picks which are tried
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2000,
        value_parser = value_parser!(u32).range(1..=100_000)
    )]
    trials: u32,
    #[command(flatten)]
    faults: Faults,
    #[command(flatten)]
    args: ExperimentArgs,
}

impl Explore {
    pub(super) async fn run(self) -> Outcome {
        let faults = self.faults.selected_without_quirks()?;
        let experiment = self.args.experiment_for_many(None).await?;
        self.args.finish(
            &experiment,
            explore(
                &experiment,
                &faults,
                self.depth.into(),
                self.trials as usize,
            )
            .await,
        )
    }
}
