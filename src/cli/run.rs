//! `toxiagent run`.

use clap::Args;

use super::exit::{Exit, Outcome};
use super::experiment_args::{ExperimentArgs, toxic};
use crate::experiment::run::run;
use crate::scenario::Scenario;
use crate::toxics::ToxicSpec;

#[derive(Args)]
pub(super) struct Run {
    /// The scenario to run: the name of a built-in scenario or of a scenario in the config, or a
    /// scenario file
    #[arg(long, value_name = "NAME|FILE")]
    scenario: Option<String>,
    /// A toxic (a fault to inject), like error:status=503,toxicity=0.3. It is added to every proxy
    /// that it applies to. Repeatable
    #[arg(long = "toxic", value_name = "SPEC", value_parser = toxic)]
    toxics: Vec<ToxicSpec>,
    #[command(flatten)]
    args: ExperimentArgs,
}

impl Run {
    pub(super) async fn run(self) -> Outcome {
        let staged = self.args.stage(false).await?;
        let config = &staged.config;
        let scenario = self
            .scenario
            .map(|given| Scenario::find(&given, &config.scenarios))
            .transpose()
            .map_err(Exit::Usage)?;
        let repeats = scenario
            .as_ref()
            .is_some_and(|scenario| !scenario.phases.is_empty());
        // A URL in the agent's code is easily overlooked, so a real host needs consent even once.
        if repeats || self.args.names_real_host() {
            self.args.confirm(&staged)?;
        }
        let experiment = self.args.experiment(staged, None, None).await?;
        self.args
            .finish(&experiment, run(&experiment, scenario, self.toxics).await)
    }
}
