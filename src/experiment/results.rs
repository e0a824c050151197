//! `results.json`: all that an experiment found. Every report is made from it.

use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::check::Check;
use super::context::Experiment;
use super::explore::Failure;
use super::learn::Learned;
use super::run::Ran;
use super::sweep::Sweep;
use super::verdict::Judged;
use crate::settings;

const VERSION: u64 = 1;
const MAX_FILE_SIZE: u64 = 1 << 30;

#[derive(Deserialize, Serialize)]
pub(crate) struct Results {
    version: u64,
    toxiagent: String,
    pub(crate) command: Vec<String>,
    pub(crate) seed: u64,
    pub(crate) passed: bool,
    /// It has only the trials that had finished by Ctrl-C.
    pub(crate) interrupted: bool,
    #[serde(flatten)]
    pub(crate) work: Work,
}

#[derive(Deserialize, Serialize, strum::IntoStaticStr)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Work {
    Run(Box<Ran>),
    Check {
        strict: bool,
        checks: Vec<Check>,
    },
    Sweep(Box<Sweep>),
    Learn(Learned),
    Explore {
        depth: usize,
        trials: usize,
        untried: usize,
        failures: Vec<Failure>,
    },
    Replay {
        /// What went wrong when the file was made.
        recorded: String,
        reproduced: bool,
        diverged: Option<String>,
        #[serde(flatten)]
        judged: Judged,
    },
}

impl Results {
    pub(crate) const FILE: &str = "results.json";

    pub(super) fn new(experiment: &Experiment, passed: bool, work: Work) -> Self {
        let interrupted = experiment.interrupted.is_cancelled();
        let (toxiagent, command) = (
            env!("CARGO_PKG_VERSION").to_owned(),
            experiment.public_command(&experiment.command),
        );
        Self {
            version: VERSION,
            toxiagent,
            command,
            seed: experiment.seed,
            passed: passed && !interrupted,
            interrupted,
            work,
        }
    }

    /// `path` is the folder, or the file in it.
    pub(crate) fn load(path: &Path) -> Result<Self, String> {
        let path = if path.is_file() {
            path.to_owned()
        } else {
            path.join(Self::FILE)
        };
        let value = read_json(&path)?;
        settings::check_version(&value, "results file", VERSION)
            .map_err(|invalid| format!("{}: {invalid}", path.display()))?;
        serde_json::from_value(value)
            .map_err(|error| format!("{}: these results are damaged: {error}", path.display()))
    }
}

/// For files that toxiagent wrote, which can be far larger than any that a person does.
pub(super) fn read_json(path: &Path) -> Result<Value, String> {
    let refuse = |why: String| format!("{}: {why}", path.display());
    let length = std::fs::metadata(path)
        .map_err(|error| refuse(format!("cannot be read: {error}")))?
        .len();
    if length > MAX_FILE_SIZE {
        return Err(refuse(format!("is over {} GiB", MAX_FILE_SIZE >> 30)));
    }
    let bytes = std::fs::read(path).map_err(|error| refuse(format!("cannot be read: {error}")))?;
    serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0)
        .map_err(|error| refuse(format!("is damaged, or is not JSON: {error}")))
}

/// A reader finds the old file or the new one, and never half of either.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), String> {
    use std::os::unix::fs::PermissionsExt;
    let write = || {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
