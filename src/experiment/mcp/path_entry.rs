//! The folder that a trial puts first on its command's `PATH`.
//!
//! An MCP client gives its servers `PATH` and little else, so that is how a wrapper finds its trial.

use std::fs::Permissions;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use xxhash_rust::xxh3::xxh3_64;

use crate::settings::shell_word;
use crate::upstream::Provider;

const TRIAL_FILE: &str = "toxiagent-trial.json";
const OWN_NAME: &str = "toxiagent";

/// Only its owner can read the folder, since a config's `env` may hold a credential.
pub(crate) struct PathEntry(TempDir);

/// What a wrapper needs to know of its trial.
#[derive(Deserialize, Serialize)]
pub(crate) struct FoundTrial {
    /// The URL of the trial's proxy with `upstream: stdio`.
    pub(crate) proxy: String,
    /// The trial's variables, which the server gets too.
    variables: Vec<(String, String)>,
    /// Hashes of the providers' keys that the experiment was given.
    keys: Vec<u64>,
    #[serde(skip)]
    pub(crate) folder: PathBuf,
}

impl PathEntry {
    /// The folder gets a wrapper for each of `programs`, and this very program.
    pub(crate) fn new(
        proxy: String,
        variables: &[(String, String)],
        programs: &[String],
    ) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix("toxiagent-")
            .permissions(private)
            .tempdir()?;
        let trial = FoundTrial {
            proxy,
            variables: variables.to_vec(),
            keys: Provider::all().iter().filter_map(key_hash).collect(),
            folder: PathBuf::new(),
        };
        std::fs::write(folder.path().join(TRIAL_FILE), serde_json::to_vec(&trial)?)?;
        let own = folder.path().join(OWN_NAME);
        std::os::unix::fs::symlink(std::env::current_exe()?, &own)?;
        for program in programs {
            let script = format!(
                "#!/bin/sh\nexec {} mcp --in-place -- {} \"$@\"\n",
                shell_word(&own.to_string_lossy()),
                shell_word(program)
            );
            let path = folder.path().join(program);
            std::fs::write(&path, script)?;
            std::fs::set_permissions(&path, Permissions::from_mode(0o700))?;
        }
        Ok(Self(folder))
    }

    pub(crate) fn variable(&self) -> (String, String) {
        (
            "PATH".to_owned(),
            self.0.path().to_string_lossy().into_owned(),
        )
    }
}

impl FoundTrial {
    /// The trial that this process is part of, if there is one.
    pub(crate) fn on_path() -> Option<Self> {
        let mut folders = folders_on_path().filter(|folder| folder.is_absolute());
        folders.find_map(|folder| {
            let text = std::fs::read(folder.join(TRIAL_FILE)).ok()?;
            let trial = serde_json::from_slice(&text).ok()?;
            Some(Self { folder, ..trial })
        })
    }

    /// The variables for the server. One that has its own account with a provider is not pointed at
    /// the trial's live upstream, which would get that account's key.
    pub(crate) fn variables(&self) -> Vec<(String, String)> {
        let mut variables = self.variables.clone();
        for provider in Provider::all() {
            let is_given = |name: &str, value: Option<String>| {
                let mut given = self.variables.iter();
                given.any(|(other, given)| {
                    other == name && value.as_ref().is_none_or(|value| value == given)
                })
            };
            let has_placeholder = provider
                .key_variable
                .is_some_and(|name| is_given(name, None));
            let has_own_key = key_hash(provider).is_some_and(|key| !self.keys.contains(&key));
            let mut urls = provider.url_variables();
            let has_own_url =
                urls.any(|name| std::env::var(name).is_ok_and(|url| !is_given(name, Some(url))));
            if !has_placeholder && (has_own_key || has_own_url) {
                variables.retain(|(name, _)| provider.url_variables().all(|own| own != name));
            }
        }
        variables
    }

    /// `PATH` without the trial's folder, so that a wrapper does not find itself.
    pub(crate) fn original_path(&self) -> std::ffi::OsString {
        let others = folders_on_path().filter(|folder| *folder != self.folder);
        std::env::join_paths(others).unwrap_or_default()
    }
}

/// Refuses what cannot be the name of a wrapper.
pub(crate) fn check_program_name(name: &str) -> Result<String, String> {
    if name.contains('/') {
        return Err(
            "a server that is started by its path cannot be wrapped from outside: write \
             `toxiagent mcp --` before its command in the client's configuration"
                .to_owned(),
        );
    }
    if name.contains(char::is_whitespace) || ["", ".", "..", OWN_NAME, TRIAL_FILE].contains(&name) {
        return Err("give only the name of the server's program, like `npx` or `uvx`".to_owned());
    }
    Ok(name.to_owned())
}

/// The program that a wrapper of this name hides.
pub(crate) fn find_program(name: &str) -> Option<PathBuf> {
    let is_program = |path: &Path| {
        path.metadata()
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let others = folders_on_path().filter(|folder| !folder.join(TRIAL_FILE).exists());
    others
        .map(|folder| folder.join(name))
        .find(|path| is_program(path))
}

fn key_hash(provider: &Provider) -> Option<u64> {
    let key = std::env::var(provider.key_variable?).ok()?;
    Some(xxh3_64(key.as_bytes()))
}

fn folders_on_path() -> impl Iterator<Item = PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).collect::<Vec<_>>().into_iter()
}
