//! `toxiagent replay`.

use std::path::{Path, PathBuf};

use clap::Args;
use tempfile::TempDir;

use super::check_section::{Section, require_command};
use super::conclusion::{conclude, out_folder};
use super::exit::{Exit, Outcome};
use super::experiment::TRIAL_TIMEOUT;
use super::experiment_args::ExperimentArgs;
use super::terminal::complain;
use crate::experiment::replay::{Recorded, Replay as ReplayFile, Tally, warnings_left_out};
use crate::experiment::{Experiment, Results};

#[derive(Args)]
#[command(mut_arg("command", |command| command.required(false)))]
pub(super) struct Replay {
    /// A replay file, or the results folder of a `check`, `sweep` or `explore` to replay all its
    /// failures
    #[arg(value_name = "FILE|DIR")]
    path: PathBuf,
    #[command(flatten)]
    args: ExperimentArgs,
}

impl Replay {
    pub(super) async fn run(mut self) -> Outcome {
        let has_model_flags = {
            let args = &self.args;
            args.upstream.is_some() || args.reply.is_some() || args.call_tools.is_some()
        };
        if has_model_flags || self.args.seed.is_some() {
            complain("note: the seed and the model's replies come from the replay file");
        }
        if self.args.record.is_some() {
            return Err(Exit::usage(
                "a replay file has its own replies: leave --record out",
            ));
        }
        if let Some(section) = Section::find(&self.args)? {
            section.fill_for_replay(&mut self.args)?;
        }
        require_command(&self.args)?;

        if self.path.is_dir() {
            return self.run_folder(&self.path).await;
        }
        if self.path.ends_with(Results::FILE) {
            let folder = self.path.with_file_name(".");
            return self.run_folder(&folder).await;
        }
        let replay = ReplayFile::load(&self.path).map_err(Exit::Usage)?;
        let (experiment, _tapes) = prepare(&replay, self.args.clone()).await?;
        let results = replay.run(&experiment, "replay").await;
        self.args.finish(&experiment, results)
    }

    /// The failures take turns, since a verdict on timing needs a quiet machine.
    async fn run_folder(&self, folder: &Path) -> Outcome {
        let stored = Results::load(folder).map_err(Exit::Usage)?;
        let failures = Recorded::all(&stored, folder).map_err(Exit::Usage)?;
        let out = out_folder(self.args.out.clone())?;
        if out.canonicalize().ok() == folder.canonicalize().ok() {
            return Err(Exit::usage(
                "--out is the folder that is replayed, whose results would be lost: name another",
            ));
        }

        if stored.interrupted {
            complain("note: that experiment was interrupted, so it may have missed failures");
        }
        let warnings = warnings_left_out(&stored);
        if warnings > 0 {
            complain(&format!(
                "note: the folder's warnings ({warnings}) are not replayed, since its check had no \
                 --strict: replay a warning's own file, or run `check --only` with its fault"
            ));
        }
        let mut tally = Tally::new(&self.args.command, stored.seed);
        for (number, failure) in (1..).zip(&failures) {
            if self.is_interrupted() {
                break;
            }
            let count = failures.len();
            complain(&format!("replaying {number} of {count}: {}", failure.name));
            let mut args = self.args.clone();
            args.out = Some(out.clone());
            match replay_one(failure, number, args).await {
                Ok(results) => tally.add(failure, results),
                Err(Exit::Invalid(cause)) => tally.add_untested(failure, &cause),
                Err(Exit::Interrupted) => break,
                Err(other) => return Err(other),
            }
        }
        conclude(&tally.finish(self.is_interrupted()), &out)
    }

    fn is_interrupted(&self) -> bool {
        let interrupted = self.args.shared.interrupted.get();
        interrupted.is_some_and(|token| token.is_cancelled())
    }
}

/// [`Exit::Invalid`] says why this one failure cannot be judged.
async fn replay_one(
    failure: &Recorded,
    number: usize,
    args: ExperimentArgs,
) -> Result<Results, Exit> {
    let Some(file) = &failure.file else {
        return Err(Exit::Invalid(
            "it has no replay file, so only the experiment itself can show whether it is fixed"
                .to_owned(),
        ));
    };
    let replay = ReplayFile::load(file).map_err(Exit::Invalid)?;
    let replay_flags = args.replay_flags();
    let (experiment, _tapes) = prepare(&replay, args).await?;
    let ended = replay.run(&experiment, &format!("replay-{number}")).await;
    experiment.progress.finish_and_clear();
    let mut results = ended?;
    results.replay_flags = replay_flags;
    Ok(results)
}

/// The folder holds the cassettes, and has to outlive the experiment.
async fn prepare(
    replay: &ReplayFile,
    mut args: ExperimentArgs,
) -> Result<(Experiment, TempDir), Exit> {
    check_flags(replay, &args)?;
    args.mcp_commands.extend_from_slice(&replay.mcp_commands);
    args.seed = Some(replay.seed);
    let mut staged = args.stage(true).await?;
    for proxy in &mut staged.config.proxies {
        proxy.toxics.clear();
    }
    let tapes = replay.restore(&mut staged.config).map_err(Exit::Usage)?;
    args.confirm(&staged)?;
    let experiment = args.experiment(staged, Some(TRIAL_TIMEOUT), None).await?;
    Ok((experiment, tapes))
}

/// A replay file may have come from anyone, so it holds no command, path or credential.
fn check_flags(replay: &ReplayFile, args: &ExperimentArgs) -> Outcome {
    let is_attached = args.attach.attach.is_some();
    let lacks = [
        ("--verify", replay.needs_verify && args.verify.is_none()),
        (
            "--playbook",
            replay.needs_playbook && args.playbook.is_none(),
        ),
        ("--workdir", replay.needs_workdir && args.workdir.is_none()),
        ("--attach", replay.needs_attach && !is_attached),
    ];
    if let Some((flag, _)) = lacks.into_iter().find(|(_, is_lacking)| *is_lacking) {
        return Err(Exit::Usage(format!(
            "this failure was found with {flag}, which a replay file does not hold: give it again"
        )));
    }
    if is_attached && !replay.needs_attach {
        return Err(Exit::usage(
            "this failure was found without --attach, on proxies of its own: leave the flag out",
        ));
    }
    Ok(())
}
