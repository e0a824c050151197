//! What every experiment does before and after its trials.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use super::conclusion::{conclude, out_folder};
use super::exit::{Exit, Outcome};
use super::experiment_args::ExperimentArgs;
use super::signals::Signals;
use super::staging::Staged;
use super::startup::{seed_or_random, start_workers};
use super::terminal;
use crate::config;
use crate::experiment::record::record;
use crate::experiment::{Experiment, Results, Stopped, Supervisor, Workdir};
use crate::playbook::Playbook;
use crate::proxy::{Interception, ProxySpec};
use crate::settings::shell_word;
use crate::traffic::redact;

/// How long one run of the command may take, in the experiments that run it many times.
pub(super) const TRIAL_TIMEOUT: Duration = Duration::from_secs(300);

impl From<Stopped> for Exit {
    fn from(stopped: Stopped) -> Self {
        match stopped {
            Stopped::Usage(message) => Self::Usage(message),
            Stopped::Invalid(message) => Self::Invalid(message),
            Stopped::Interrupted => Self::Interrupted,
        }
    }
}

impl ExperimentArgs {
    /// For the experiments that bring their own faults, and run many trials.
    /// `candidate` is a second command that they run.
    pub(super) async fn experiment_for_many(
        &self,
        candidate: Option<Vec<String>>,
    ) -> Result<Experiment, Exit> {
        let mut staged = self.stage(true).await?;
        let config = &mut staged.config;
        if let Some(proxy) = config.proxies.iter().find(|proxy| proxy.record.is_some()) {
            return Err(Exit::Usage(format!(
                "the proxy `{}` has `record`, which is for `run` and `serve` only. Remove \
                 `record` and give --record, or record with `run` or `serve` and then use \
                 `cassette://FILE` as the upstream",
                proxy.name
            )));
        }
        if config
            .proxies
            .iter()
            .flat_map(|proxy| &proxy.toxics)
            .any(|toxic| toxic.enabled)
        {
            terminal::complain(
                "note: this command brings its own faults, so the config's toxics are left out",
            );
        }
        for proxy in &mut config.proxies {
            proxy.toxics.clear();
        }
        config.chaos = config::ChaosSpec::default();
        self.confirm(&staged)?;
        self.experiment(staged, Some(TRIAL_TIMEOUT), candidate)
            .await
    }

    /// With `--record`, this makes the recording, of `candidate` too.
    pub(super) async fn experiment(
        &self,
        Staged { config, attached }: Staged,
        default_timeout: Option<Duration>,
        candidate: Option<Vec<String>>,
    ) -> Result<Experiment, Exit> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // A verifier may look at a tool's state, which trials side by side would share.
        let jobs = self.jobs.map_or(
            if self.verify.is_some() || default_timeout.is_none() || attached.is_some() {
                1
            } else {
                cores.max(2)
            },
            usize::from,
        );
        let playbook = self
            .playbook
            .as_ref()
            .map(|file| Playbook::load(file, Path::new("")).map(Arc::new))
            .transpose()
            .map_err(Exit::usage)?;
        // An experiment also cancels its own token when it stops early, which is no signal.
        let interrupted = self.interruption()?.child_token();
        let out = out_folder(self.out.clone())?;
        let workdir = self
            .workdir
            .as_ref()
            .map(|folder| Workdir::open(folder, &out));
        let progress = terminal::progress(
            "{spinner} trial {pos} of {len}  {bar:30}  {elapsed}",
            default_timeout.is_some(),
        );
        if default_timeout.is_some() && progress.is_hidden() {
            tokio::spawn(terminal::log_progress(progress.clone()));
        }
        let automatic_ca = config.environment().automatic_certs();
        let intercepts = config.proxies.iter().any(ProxySpec::is_forward);
        let interception = intercepts.then(|| Interception::temporary(&automatic_ca.ca));
        let mut experiment = Experiment {
            interception: interception.transpose().map_err(Exit::usage)?.map(Arc::new),
            mcp_commands: self.mcp_commands.clone(),
            attached: attached.map(|(server, _)| Arc::new(server)),
            gaps: Default::default(),
            seed: seed_or_random(self.seed.or(config.seed))?,
            config,
            command: self.command.clone(),
            verify: self.verify.clone(),
            timeout: self.timeout.map(|timeout| timeout.0).or(default_timeout),
            playbook,
            jobs,
            out,
            workdir: workdir.transpose().map_err(Exit::Usage)?.map(Arc::new),
            workers: start_workers(cores.min(2))?,
            interrupted,
            progress,
            note: |text| terminal::complain(&format!("note: {text}")),
            supervisor: Supervisor::default(),
            next_number: Default::default(),
            replay_error: Default::default(),
        };
        if let Some(file) = &self.record {
            let recorded = record(&mut experiment, file, candidate).await;
            recorded.inspect_err(|_| experiment.progress.finish_and_clear())?;
        }
        Ok(experiment)
    }

    /// The token that a signal cancels. From the first call on, a signal no longer ends the program.
    fn interruption(&self) -> Result<CancellationToken, Exit> {
        if let Some(interrupted) = self.shared.interrupted.get() {
            return Ok(interrupted.clone());
        }
        let mut signals = Signals::with_hangup()
            .map_err(|error| Exit::Failed(format!("cannot listen for signals: {error}")))?;
        let interrupted = CancellationToken::new();
        let on_signal = interrupted.clone();
        tokio::spawn(async move {
            signals.stop().await;
            on_signal.cancel();
        });
        Ok(self.shared.interrupted.get_or_init(|| interrupted).clone())
    }

    /// The flags that a replay needs beside its file, each quoted for a shell.
    pub(super) fn replay_flags(&self) -> Vec<String> {
        let text_of = |path: &Path| path.to_string_lossy().into_owned();
        let blanked = |text: &Option<String>| text.as_deref().map(|text| redact(text).to_string());
        let given = [
            ("--config", self.config.as_deref().map(text_of)),
            ("--verify", blanked(&self.verify)),
            ("--workdir", self.workdir.as_deref().map(text_of)),
            ("--attach", blanked(&self.attach.attach)),
            ("--agent", blanked(&self.attach.agent)),
        ];
        let mut words = Vec::new();
        for (flag, value) in given {
            if let Some(value) = value {
                words.extend([flag.to_owned(), shell_word(&value)]);
            }
        }
        words
    }

    /// Writes and shows the results, and gives the exit code.
    pub(super) fn finish(
        &self,
        experiment: &Experiment,
        results: Result<Results, Stopped>,
    ) -> Outcome {
        experiment.progress.finish_and_clear();
        let mut results = results?;
        results.replay_flags = self.replay_flags();
        let outcome = conclude(&results, &experiment.out);
        match (experiment.replay_error.lock().take(), outcome) {
            (Some(error), Ok(())) => Err(Exit::Usage(error)),
            (Some(error), Err(Exit::NotPassed)) => Err(Exit::Failed(error)),
            (_, outcome) => outcome,
        }
    }
}
