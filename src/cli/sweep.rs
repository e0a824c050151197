//! `toxiagent sweep`.

use clap::{Args, value_parser};

use super::exit::{Exit, Outcome};
use super::experiment_args::{ExperimentArgs, toxic, typed};
use crate::experiment::Design;
use crate::experiment::sweep::{choices, sweep};
use crate::toxics::ToxicSpec;
use crate::units::Rate;

#[derive(Args)]
pub(super) struct Sweep {
    /// The fault rates to measure. A rate is the chance that each request, including each retry,
    /// gets a fault
    #[arg(
        long,
        value_name = "RATE,…",
        value_delimiter = ',',
        default_value = "0.1,0.3,0.5",
        value_parser = typed::<Rate>
    )]
    rates: Vec<Rate>,
    /// How many times to run the agent at each fault rate. --against and --playbook each add as
    /// many runs again
    #[arg(
        long,
        value_name = "N",
        default_value_t = 100,
        value_parser = value_parser!(u64).range(1..=100_000)
    )]
    trials: u64,
    /// A toxic to inject, like error:status=503. Repeatable: each fault is picked at random from
    /// these toxics [default: 503, 429, a short timeout and malformed JSON]
    #[arg(long = "toxic", value_name = "SPEC", value_parser = toxic)]
    toxics: Vec<ToxicSpec>,
    /// The shell command of a second agent to compare with. Both agents run with the same seeds
    #[arg(long, value_name = "COMMAND")]
    against: Option<String>,
    /// Exit 1 if the share of clean successes is below RATE at any fault rate. A clean success has
    /// no failing finding, such as a duplicate write, and prints something if the run without
    /// faults does. With --playbook or --against, the limit applies to their trials and not to the
    /// baseline's
    #[arg(long, value_name = "RATE", value_parser = typed::<Rate>)]
    min_success: Option<Rate>,
    /// Run only one shard of the trials: 2/8 is the second of eight. Give every shard the same
    /// --seed, and merge the results with `toxiagent report`
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u64, u64)>,
    #[command(flatten)]
    args: ExperimentArgs,
}

fn shard(text: &str) -> Result<(u64, u64), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(index, count)| index.trim().parse().ok().zip(count.trim().parse().ok()));
    numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or("write the shard's number (from 1) and the number of shards, like 2/8")
}

impl Sweep {
    pub(super) async fn run(self) -> Outcome {
        let rates: Vec<_> = self.rates.iter().map(|rate| rate.0).collect();
        if (1..rates.len()).any(|index| rates[..index].contains(&rates[index])) {
            return Err(Exit::usage("--rates has a rate twice"));
        }
        let toxics = choices(self.toxics).map_err(Exit::Usage)?;
        if self.shard.is_some() && self.args.seed.or(self.args.file_config()?.seed).is_none() {
            return Err(Exit::usage(
                "--shard needs --seed, so that every shard is part of the same experiment",
            ));
        }
        let design = Design {
            rates,
            trials: self.trials,
            toxics,
            against: self.against,
            min_success: self.min_success.map(|rate| rate.0),
        };
        let experiment = self.args.experiment_for_many(design.candidate()).await?;
        self.args
            .finish(&experiment, sweep(&experiment, design, self.shard).await)
    }
}
