//! Who changed what, and when: kept in memory, logged, and appended to a file if there is one.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tracing::info;

use super::line_file::{LineFile, tail};
use crate::traffic::{REDACTED, Redactor, redact, remember_secrets_in_url};

/// Changes and refusals each have this much room, so that refusals cannot push changes out.
const MAX_ENTRIES: usize = 4096;
/// A larger value is replaced by its size, and a longer target is cut.
const MAX_VALUE_SIZE: usize = 8 << 10;
const MAX_TARGET_LEN: usize = 1024;
/// This much of the file's end is read back at the start.
const RECALLED_SIZE: u64 = 4 << 20;

/// Who made a change.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub(crate) struct Actor {
    /// The token's name, `anonymous`, or the part of the server that acted by itself.
    pub(crate) name: String,
    /// Where the call came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) address: Option<String>,
    /// The change was made on another replica.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) through_store: bool,
}

#[derive(Deserialize, JsonSchema, Serialize)]
pub(crate) struct AuditEntry {
    pub(crate) id: u64,
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    pub(crate) caller: Actor,
    /// Such as `toxic.add` or `scenario.abort`.
    pub(crate) action: String,
    /// What it was done to, as a path like `proxies/openai/toxics/storm`.
    pub(crate) target: String,
    before: Value,
    pub(crate) after: Value,
}

impl AuditEntry {
    /// The new value of `enabled`, if this change has switched something that was there before.
    pub(crate) fn switched_to(&self) -> Option<bool> {
        let before = self.before["enabled"].as_bool()?;
        self.after["enabled"]
            .as_bool()
            .filter(|after| *after != before)
    }
}

#[derive(Default)]
pub(crate) struct Audit {
    recent: Mutex<Recent>,
    file: OnceLock<LineFile<AuditEntry>>,
}

#[derive(Default)]
struct Recent {
    last_id: u64,
    changes: VecDeque<Arc<AuditEntry>>,
    refusals: VecDeque<Arc<AuditEntry>>,
}

impl Actor {
    /// A part of the server that acts by itself.
    pub(crate) fn own(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            address: None,
            through_store: false,
        }
    }

    /// Whoever acted on another replica. An older replica does not say who.
    pub(crate) fn elsewhere(actor: Option<Self>) -> Self {
        Self {
            through_store: true,
            ..actor.unwrap_or_else(|| Self::own("store"))
        }
    }
}

impl Audit {
    /// The action of a call that lacked a token or a right.
    pub(crate) const REFUSED: &str = "refused";
    /// The target of a change to everything.
    pub(crate) const SERVER: &str = "server";

    /// Reads back the file's last entries, and appends all later ones to it.
    pub(crate) fn keep_in(&self, path: PathBuf) -> io::Result<()> {
        let file = LineFile::open(path, "audit")?;
        let mut recent = self.recent.lock();
        // The first line may be the end of one, and the last may be torn.
        for line in tail(&file.path, RECALLED_SIZE).split(|byte| *byte == b'\n') {
            if let Ok(entry) = serde_json::from_slice(line) {
                recent.add(Arc::new(entry));
            }
        }
        self.file.get_or_init(|| file);
        Ok(())
    }

    /// `before` and `after` may have credentials in them. `null` stands for nothing.
    pub(crate) fn record(
        &self,
        caller: &Actor,
        action: &str,
        target: &str,
        before: Value,
        after: Value,
    ) {
        let mut entry = AuditEntry {
            id: 0,
            time: Timestamp::now(),
            caller: caller.clone(),
            action: action.to_owned(),
            target: redact(&target[..target.floor_char_boundary(MAX_TARGET_LEN)]),
            before: presentable(before),
            after: presentable(after),
        };
        info!(
            caller = caller.name,
            address = caller.address,
            action,
            target = entry.target,
            before = %entry.before,
            after = %entry.after,
            "audit"
        );
        let mut recent = self.recent.lock();
        entry.id = recent.last_id.saturating_add(1);
        let entry = Arc::new(entry);
        if let Some(file) = self.file.get() {
            file.append(entry.clone());
        }
        recent.add(entry);
    }

    /// Records that a thing of this `kind`, such as `toxic`, was added, changed or removed.
    pub(crate) fn record_change(
        &self,
        caller: &Actor,
        kind: &str,
        target: &str,
        before: Value,
        after: Value,
    ) {
        let verb = match (&before, &after) {
            _ if before == after => return,
            (Value::Null, _) => "add",
            (_, Value::Null) => "remove",
            _ => "change",
        };
        self.record(caller, &format!("{kind}.{verb}"), target, before, after);
    }

    /// Oldest first.
    pub(crate) fn entries(&self) -> Vec<Arc<AuditEntry>> {
        let recent = self.recent.lock();
        let mut all: Vec<_> = recent
            .changes
            .iter()
            .chain(&recent.refusals)
            .cloned()
            .collect();
        all.sort_by_key(|entry| entry.id);
        all
    }

    /// The id of the latest change.
    pub(crate) fn last_change(&self) -> u64 {
        self.recent
            .lock()
            .changes
            .back()
            .map_or(0, |entry| entry.id)
    }

    /// Who last changed `target`, or something that it is part of.
    pub(crate) fn last_actor(&self, target: &str) -> Option<Actor> {
        let covers = |entry: &&Arc<AuditEntry>| {
            let rest = target.strip_prefix(&entry.target);
            entry.target == Self::SERVER
                || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let recent = self.recent.lock();
        let entry = recent.changes.iter().rfind(covers)?;
        Some(entry.caller.clone())
    }

    pub(super) fn file(&self) -> Option<&LineFile<AuditEntry>> {
        self.file.get()
    }
}

impl Recent {
    fn add(&mut self, entry: Arc<AuditEntry>) {
        self.last_id = self.last_id.max(entry.id);
        let list = if entry.action == Audit::REFUSED {
            &mut self.refusals
        } else {
            &mut self.changes
        };
        if list.len() == MAX_ENTRIES {
            list.pop_front();
        }
        list.push_back(entry);
    }
}

fn presentable(mut value: Value) -> Value {
    let size = value.to_string().len();
    if size > MAX_VALUE_SIZE {
        return json!(format!("{size} bytes, which are not kept"));
    }
    blank_secrets(&mut value);
    value
}

/// Blanks the credentials in settings. All of a webhook's address may be one.
pub(crate) fn blank_secrets(settings: &mut Value) {
    fn find_addresses(value: &mut Value) {
        match value {
            Value::String(text) if text.contains("://") => remember_secrets_in_url(text),
            Value::Array(items) => {
                for item in items {
                    find_addresses(item);
                }
            }
            Value::Object(members) => {
                for (key, member) in members {
                    if key.eq_ignore_ascii_case("webhook") && !member.is_null() {
                        *member = json!(REDACTED);
                    }
                    find_addresses(member);
                }
            }
            _ => {}
        }
    }
    find_addresses(settings);
    Redactor::default().json(settings);
}
