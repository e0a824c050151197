//! `toxiagent check`.

use std::path::PathBuf;

use clap::Args;

use super::check_section::{Section, require_command};
use super::exit::{Exit, Outcome};
use super::experiment_args::ExperimentArgs;
use super::terminal;
use crate::experiment::check::{MIN_STEPS, check};
use crate::experiment::faults::{Choice, Fault};
use crate::experiment::{KnownFailures, Results, Scope};

/// Each step takes a trial of most faults, and the items of a batch may each look like a step.
const DEFAULT_STEPS: u16 = 4;

#[derive(Args)]
#[command(
    mut_arg("command", |command| command.required(false)),
    after_help = "A `check:` section in ./proxies.yaml, or in the file of --config, can hold these flags. \
                  `toxiagent init --check` writes one."
)]
pub(crate) struct Check {
    #[command(flatten)]
    faults: Faults,
    /// How many of the agent's steps get faults, for each model's route [default: 4]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(i64::from(MIN_STEPS)..))]
    steps: Option<u16>,
    /// Exit 1 for warnings too
    #[arg(long)]
    strict: bool,
    /// A file of failures that do not fail the check. Each line has a fault, and optionally a route
    #[arg(long, value_name = "FILE")]
    known_failures: Option<PathBuf>,
    /// Add this run's failures to the --known-failures file, and remove those that are fixed
    #[arg(long)]
    update_known_failures: bool,
    #[command(flatten)]
    args: ExperimentArgs,
}

#[derive(Args)]
pub(super) struct Faults {
    /// Try only these faults. `quirks` stands for all the quirks
    #[arg(long, value_name = "FAULT,…", value_delimiter = ',', value_parser = Choice::named)]
    only: Vec<Choice>,
    /// Leave these faults out. `quirks` stands for all the quirks
    #[arg(long, value_name = "FAULT,…", value_delimiter = ',', value_parser = Choice::named)]
    skip: Vec<Choice>,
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
    pub(super) async fn run(mut self) -> Outcome {
        // A section's own choice of faults is the team's whole check, and the flags' is a part of it.
        let is_partial = !self.faults.only.is_empty() || !self.faults.skip.is_empty();
        if let Some(section) = Section::find(&self.args)? {
            self.take(section)?;
        }
        require_command(&self.args)?;
        let known = self.load_known_failures()?;
        let faults = self.faults.selected()?;
        let mut experiment = self.args.experiment_for_many(None).await?;
        // A trial keeps its job through short pauses, so one job for each core leaves cores idle.
        // A sweep measures durations and cannot afford more, but a check repeats what is timed.
        if self.args.jobs.is_none() && experiment.jobs > 1 {
            experiment.jobs += 1;
        }

        let steps = self.steps.unwrap_or(DEFAULT_STEPS).into();
        let mut results = check(&experiment, &faults, steps, self.strict).await;
        let scope = Scope {
            faults: &faults,
            is_partial,
        };
        let update = match &mut results {
            Ok(results) => self.excuse(&known, results, &scope),
            Err(_) => Ok(None),
        };
        let outcome = self.args.finish(&experiment, results);
        if let Some(sentence) = update? {
            terminal::say(&sentence);
        }
        outcome
    }

    /// Fills in what the flags have left open.
    fn take(&mut self, section: Section) -> Outcome {
        if self.faults.only.is_empty() {
            self.faults.only.clone_from(&section.only);
            self.faults.skip.extend(&section.skip);
        }
        self.steps = self.steps.or(section.spec.steps);
        self.strict |= section.spec.strict;
        let known_failures = section.spec.known_failures.clone();
        self.known_failures = self.known_failures.take().or(known_failures);
        section.fill_for_check(&mut self.args)
    }

    fn load_known_failures(&self) -> Result<KnownFailures, Exit> {
        let loaded = match (&self.known_failures, self.update_known_failures) {
            (None, false) => Ok(KnownFailures::default()),
            (None, true) => Err("--update-known-failures needs a file to write: add \
                 --known-failures known-failures.txt, or `known_failures` in the `check` section"
                .to_owned()),
            (Some(path), false) if !path.exists() => Err(format!(
                "{}: no such file: add --update-known-failures to write it from this run",
                path.display()
            )),
            (Some(path), false) => KnownFailures::load(path),
            (Some(path), true) => KnownFailures::load_for_update(path),
        };
        loaded.map_err(Exit::Usage)
    }

    /// Applies the known failures, and updates their file if that is wanted. Gives what to say of it.
    fn excuse(
        &self,
        known: &KnownFailures,
        results: &mut Results,
        scope: &Scope<'_>,
    ) -> Result<Option<String>, Exit> {
        let path = self.known_failures.as_ref();
        let Some(path) = path.filter(|_| self.update_known_failures) else {
            known.apply(results, scope);
            for note in known.near_misses(results) {
                terminal::complain(&format!("note: {note}"));
            }
            return Ok(None);
        };
        // The file is read again, since an edit that was made during the trials must not be lost.
        let known = self.load_known_failures()?;
        known.apply(results, scope);
        known.update(path, results).map(Some).map_err(Exit::Usage)
    }
}
