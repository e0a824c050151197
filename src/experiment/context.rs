//! What all the trials of an experiment share, and how many of them run at once.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indicatif::ProgressBar;
use tokio_util::sync::CancellationToken;

use super::process::Supervisor;
use super::trial::Setup;
use crate::config::{Config, Provider};
use crate::net::Workers;
use crate::playbook::Playbook;
use crate::traffic::Secrets;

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
