//! The state file: how a server differs from its config, and what it has measured.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xxhash_rust::xxh3::xxh3_64;

use super::snapshot::{Snapshot, Target};
use crate::proxy::Unshared;
use crate::scenario::SavedScenarios;
use crate::settings;
use crate::telemetry::SavedSlo;
use crate::toxics::{Owner, Progress};

const VERSION: u64 = 1;
const KIND: &str = "state";

#[derive(Deserialize, Serialize)]
pub(crate) struct StateFile {
    version: u64,
    kind: String,
    pub(super) changes: Vec<Change>,
    pub(super) toxics: Vec<SavedToxic>,
    /// By proxy and toxic, for the toxics that are not the config's.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) owners: BTreeMap<String, BTreeMap<String, Owner>>,
    pub(super) slos: BTreeMap<String, SavedSlo>,
    pub(super) scenarios: SavedScenarios,
    #[serde(default, skip_serializing_if = "Unshared::is_empty")]
    pub(super) unshared: Unshared,
}

/// It holds only while the config says the same as it did then, so that an edit of the file wins.
#[derive(Deserialize, Serialize)]
pub(super) struct Change {
    target: Target,
    /// Set if only this key of the target has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    /// A fingerprint of what the config said, which may be a credential.
    declared: String,
    /// `null` for what was removed.
    to: Value,
}

#[derive(Deserialize, Serialize)]
pub(super) struct SavedToxic {
    pub(super) proxy: String,
    pub(super) name: String,
    /// A fingerprint of its `when` and its `ttl`.
    pub(super) schedule: String,
    pub(super) progress: Progress,
}

impl StateFile {
    pub(super) fn new(changes: Vec<Change>, scenarios: SavedScenarios) -> Self {
        Self {
            version: VERSION,
            kind: KIND.to_owned(),
            changes,
            toxics: Vec::new(),
            owners: BTreeMap::new(),
            slos: BTreeMap::new(),
            scenarios,
            unshared: Unshared::new(),
        }
    }

    /// `None` if there is no such file.
    pub(crate) fn load(path: &Path) -> Result<Option<Self>, String> {
        let refuse = |why: String| format!("{}: {why}", path.display());
        let damaged = |error: serde_json::Error| {
            refuse(format!(
                "this state file is damaged ({error}): move it away to start from the config"
            ))
        };
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(refuse(format!("the state file cannot be read: {error}"))),
        };
        let value: Value =
            serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0).map_err(damaged)?;
        settings::check_version(&value, "state file", VERSION)
            .map_err(|invalid| refuse(invalid.to_string()))?;
        if value["kind"] != KIND {
            return Err(refuse("this is not a state file".to_owned()));
        }
        serde_json::from_value(value).map(Some).map_err(damaged)
    }

    /// After a crash or a power cut at any moment, the file is the old one or the new one. Only its
    /// owner may read it, since it has whatever was sent to the admin API.
    pub(super) fn write(path: &Path, content: &[u8]) -> io::Result<()> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // A fixed name leaves at most one file behind, however often the server is killed.
        let draft = path.with_added_extension("new");
        let mut options = OpenOptions::new();
        let mut file = options
            .write(true)
            .create(true)
            .truncate(true)
            .mode(0o600)
            .open(&draft)?;
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        File::open(folder)?.sync_all()
    }
}

impl Change {
    pub(super) fn between(declared: &Snapshot, running: &Snapshot) -> Vec<Self> {
        let mut changes = Vec::new();
        for (target, before, after) in declared.differences(running) {
            let mut add = |key: Option<&String>, before: &Value, after: &Value| {
                changes.push(Self {
                    target: target.clone(),
                    key: key.cloned(),
                    declared: fingerprint(before),
                    to: after.clone(),
                });
            };
            let Some((old, new)) = before.as_object().zip(after.as_object()) else {
                add(None, before, after);
                continue;
            };
            let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
            for key in keys.into_iter().filter(|key| before[key] != after[key]) {
                add(Some(key), &before[key], &after[key]);
            }
        }
        changes
    }

    /// Makes the change in `wanted`, and gives false if `declared` has been edited since.
    pub(super) fn apply(&self, declared: &Snapshot, wanted: &mut Snapshot) -> bool {
        let whole = declared.get(&self.target);
        let before = self.key.as_ref().map_or(whole, |key| &whole[key]);
        if fingerprint(before) != self.declared {
            return false;
        }
        match (&self.key, wanted.0.get_mut(&self.target)) {
            (None, _) => drop(wanted.0.insert(self.target.clone(), self.to.clone())),
            (Some(key), Some(Value::Object(members))) => {
                members.insert(key.clone(), self.to.clone());
            }
            (Some(_), _) => return false,
        }
        true
    }

    pub(super) fn target(&self) -> &Target {
        &self.target
    }
}

pub(super) fn fingerprint(value: &impl Serialize) -> String {
    let mut value = json!(value);
    value.sort_all_objects();
    format!("{:016x}", xxh3_64(value.to_string().as_bytes()))
}
