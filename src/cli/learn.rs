//! `toxiagent learn`.

use std::path::Path;

use clap::{Args, value_parser};

use super::exit::{Exit, Outcome};
use super::experiment_args::{ExperimentArgs, toxic, typed};
use crate::experiment::learn::learn;
use crate::experiment::sweep::choices;
use crate::playbook::Playbook;
use crate::toxics::ToxicSpec;
use crate::units::Rate;

#[derive(Args)]
pub(super) struct Learn {
    /// The chance that each request, including each retry, gets a fault
    #[arg(long, value_name = "RATE", default_value = "0.3", value_parser = typed::<Rate>)]
    rate: Rate,
    /// How many times to run the agent with each retry strategy
    #[arg(
        long,
        value_name = "N",
        default_value_t = 40,
        value_parser = value_parser!(u64).range(1..=100_000)
    )]
    trials: u64,
    /// A toxic to inject, like error:status=503. Repeatable: each fault is picked at random from
    /// these toxics [default: 503, 429, a short timeout and malformed JSON]
    #[arg(long = "toxic", value_name = "SPEC", value_parser = toxic)]
    toxics: Vec<ToxicSpec>,
    #[command(flatten)]
    args: ExperimentArgs,
}

impl Learn {
    pub(super) async fn run(mut self) -> Outcome {
        let file = self
            .args
            .playbook
            .take()
            .ok_or(Exit::usage("name the file to write with --playbook"))?;
        if file.metadata().is_ok_and(|existing| existing.len() > 0) {
            Playbook::load(&file, Path::new("")).map_err(|error| {
                Exit::Usage(format!(
                    "the --playbook file exists and is not a valid playbook, so it will not be \
                     overwritten: {error}"
                ))
            })?;
        }
        if self.rate == Rate::ALWAYS {
            return Err(Exit::usage(
                "--rate must be below 1, or no retry could succeed",
            ));
        }
        let toxics = choices(self.toxics).map_err(Exit::Usage)?;
        let experiment = self.args.experiment_for_many(None).await?;
        self.args.finish(
            &experiment,
            learn(&experiment, &toxics, self.rate.0, self.trials, &file).await,
        )
    }
}
