//! `toxiagent explore`.

use clap::{Args, value_parser};

use super::check::Faults;
use super::exit::Outcome;
use super::experiment_args::ExperimentArgs;
use crate::experiment::explore::explore;

#[derive(Args)]
pub(super) struct Explore {
    /// The most faults in one trial
    #[arg(
        long,
        value_name = "N",
        default_value_t = 2,
        value_parser = value_parser!(u8).range(1..=10)
    )]
    depth: u8,
    /// The most trials, shrinking aside. Past it, the seed picks which combinations are tried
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
