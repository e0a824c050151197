//! `toxiagent replay`.

use std::path::PathBuf;

use clap::Args;

use super::exit::{Exit, Outcome};
use super::experiment::{ExperimentArgs, TRIAL_TIMEOUT};
use crate::experiment::replay;

#[derive(Args)]
pub(super) struct Replay {
    /// A replay file from `check`, `sweep` or `explore`
    file: PathBuf,
    #[command(flatten)]
    args: ExperimentArgs,
}

impl Replay {
    pub(super) async fn run(mut self) -> Outcome {
        let replay = replay::Replay::load(&self.file).map_err(Exit::Usage)?;
        let args = &mut self.args;
        match (
            replay.needs_verify && args.verify.is_none(),
            replay.needs_playbook && args.playbook.is_none(),
        ) {
            (true, _) => {
                return Err(Exit::usage(
                    "this failure was found by --verify, which a replay file does not hold: give \
                     it again",
                ));
            }
            (_, true) => {
                return Err(Exit::usage(
                    "this failure came under a playbook with credentials, which a replay file \
                     does not hold: give it with --playbook",
                ));
            }
            _ => {}
        }
        if replay.needs_workdir && args.workdir.is_none() {
            return Err(Exit::usage(
                "this failure was found with --workdir, which a replay file does not hold: give it \
                 again",
            ));
        }
        match (replay.needs_attach, &args.attach.attach) {
            (true, None) => {
                return Err(Exit::usage(
                    "this failure was found with --attach, which a replay file does not hold: give it again",
                ));
            }
            (false, Some(_)) => {
                return Err(Exit::usage(
                    "this failure was found without --attach, on proxies of its own: leave the flag out",
                ));
            }
            _ => {}
        }
        if args.record.is_some() {
            return Err(Exit::usage(
                "a replay file has its own replies: leave --record out",
            ));
        }
        args.mcp_commands
            .extend(replay.mcp_commands.iter().cloned());
        let scripts_model =
            args.upstream.is_some() || args.reply.is_some() || args.call_tools.is_some();
        if scripts_model || args.seed.is_some_and(|seed| seed != replay.seed) {
            super::terminal::complain(
                "note: the seed and the model's replies come from the replay file",
            );
        }
        args.seed = Some(replay.seed);
        let mut staged = args.stage(true).await?;
        for proxy in &mut staged.config.proxies {
            proxy.toxics.clear();
        }
        let _tapes = replay.restore(&mut staged.config).map_err(Exit::Usage)?;
        args.confirm(&staged)?;
        let experiment = args.experiment(staged, Some(TRIAL_TIMEOUT), None).await?;
        args.finish(&experiment, replay.run(&experiment).await)
    }
}
