//! Which of a replica's changes the store has yet to get, so that a restart does not lose them.

use std::collections::BTreeMap;

use serde_json::json;

use super::shared_state::SharedState;
use crate::net::Fields;

/// By field, what the store had when the change was made: empty for nothing, and `None` if the store
/// had never been reached. A change is sent after a restart only if no other has come since.
pub(crate) type Unshared = BTreeMap<String, Option<String>>;

#[derive(Default)]
pub(crate) struct Backlog {
    /// What the state file has given.
    pub(crate) restored: Unshared,
    /// The server's state when it last had nothing to send. `None` without a store.
    pub(super) own: Option<SharedState>,
    /// What the store had then.
    pub(super) stored: Option<Fields>,
}

impl Backlog {
    pub(super) fn unshared(&self, current: &SharedState) -> Unshared {
        let mut unshared = self.restored.clone();
        let Some(own) = &self.own else {
            return unshared;
        };
        for field in own.differences(current) {
            // A new proxy with no toxics has no order that the others need.
            if !own.0.contains_key(field) && current.get(field) == &json!([]) {
                continue;
            }
            let stored = self.stored.as_ref();
            let stored = stored.map(|stored| stored.get(field).cloned().unwrap_or_default());
            unshared.insert(field.clone(), stored);
        }
        unshared
    }

    /// The restored fields that no other replica has changed meanwhile.
    pub(super) fn still_due<'a>(&'a self, stored: &'a Fields) -> impl Iterator<Item = &'a String> {
        let due = self.restored.iter().filter(|(field, then)| {
            let both = then.as_ref().zip(stored.get(*field));
            both.is_none_or(|(then, now)| then == now)
        });
        due.map(|(field, _)| field)
    }
}
