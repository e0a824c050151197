//! What all the trials of an experiment share, and how many of them run at once.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use indicatif::ProgressBar;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::process::Supervisor;
use super::runner::TrialRunner;
use super::trial::{End, Setup, Trial};
use crate::config::{Config, Provider};
use crate::net::Workers;
use crate::playbook::Playbook;
use crate::traffic::Secrets;

/// For each job, this many trials may be alive, if the others only wait.
const WAITING_PER_JOB: usize = 12;

pub(crate) struct Experiment {
    /// With a proxy for each tool, and one to the mock.
    pub(crate) config: Config,
    pub(crate) provider: Option<&'static Provider>,
    pub(crate) command: Vec<String>,
    pub(crate) verify: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) playbook: Option<Arc<Playbook>>,
    pub(crate) seed: u64,
    pub(crate) jobs: usize,
    pub(crate) out: PathBuf,
    pub(crate) workers: Arc<Workers>,
    pub(crate) interrupted: CancellationToken,
    pub(crate) progress: ProgressBar,
    /// Tells the user something that does not stop the experiment.
    pub(crate) note: fn(&str),
    pub(crate) shared: Shared,
}

pub(crate) struct Shared {
    pub(super) supervisor: Supervisor,
    /// The command inherits these, and may print them.
    pub(crate) secrets: Secrets,
}

impl Default for Shared {
    fn default() -> Self {
        Self {
            supervisor: Supervisor::default(),
            secrets: Secrets::of_environment(),
        }
    }
}

/// Why an experiment has no results.
#[derive(Debug)]
pub(crate) enum Stopped {
    Usage(String),
    /// It could prove nothing. The text has a hint.
    Invalid(String),
    Interrupted,
}

impl Experiment {
    pub(super) fn setup(&self, number: u64, name: String) -> Setup {
        Setup {
            number,
            name,
            seed: self.seed,
            playbook: self.playbook.clone(),
            ..Setup::default()
        }
    }

    /// Runs the trials, and gives what `keep` makes of each, in their order. After Ctrl-C, those that had finished.
    pub(super) async fn run_all<T>(
        &self,
        setups: Vec<Setup>,
        keep: impl Fn(usize, Trial) -> T,
    ) -> Result<Vec<T>, Stopped> {
        self.progress.inc_length(setups.len() as u64);
        let (jobs, keep) = (&Semaphore::new(self.jobs), &keep);
        let running =
            stream::iter(setups.into_iter().enumerate()).map(|(index, setup)| async move {
                let job = jobs.acquire().await.ok();
                if self.interrupted.is_cancelled() {
                    return Ok(None);
                }
                // With one job, the trials have asked for the tools to themselves.
                let (lent, _kept) = if self.jobs > 1 {
                    (job, None)
                } else {
                    (None, job)
                };
                let trial = TrialRunner::open(self, setup, false)
                    .await?
                    .run(lent)
                    .await?;
                self.progress.inc(1);
                Ok((trial.outcome.end != End::Interrupted).then(|| (index, keep(index, trial))))
            });
        let (mut running, mut kept) = (
            running.buffer_unordered(self.jobs * WAITING_PER_JOB),
            Vec::new(),
        );
        let mut stopped = None;
        while let Some(result) = running.next().await {
            match result {
                Ok(finished) => kept.extend(finished),
                // The others are ended in good order first.
                Err(why) => stopped = stopped.or(Some(why)).inspect(|_| self.interrupted.cancel()),
            }
        }
        kept.sort_by_key(|(index, _)| *index);
        stopped.map_or_else(|| Ok(kept.into_iter().map(|(_, kept)| kept).collect()), Err)
    }

    pub(super) async fn run_one(&self, setup: Setup) -> Result<Trial, Stopped> {
        self.run_all(vec![setup], |_, trial| trial)
            .await?
            .pop()
            .ok_or(Stopped::Interrupted)
    }

    /// The command as results may show it.
    pub(super) fn public_command(&self, words: &[String]) -> Vec<String> {
        let is_secret_flag = |word: &str| {
            word.starts_with('-')
                && Secrets::is_secret_name(word.split('=').next().unwrap_or_default())
        };
        let public = words.iter().enumerate().map(|(index, word)| {
            match (
                word.split_once('='),
                index.checked_sub(1).map(|before| &words[before]),
            ) {
                (Some((flag, _)), _) if is_secret_flag(word) => {
                    format!("{flag}={}", Secrets::REDACTED)
                }
                (_, Some(flag))
                    if is_secret_flag(flag)
                        && !flag.contains('=')
                        && word.len() >= 12
                        && !word.starts_with('-') =>
                {
                    Secrets::REDACTED.to_owned()
                }
                _ => self.shared.secrets.blank_copies(word),
            }
        });
        public.collect()
    }
}
