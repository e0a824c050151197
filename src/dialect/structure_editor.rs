//! Applies a structural edit to a reply, whole or event by event.

use serde_json::Value;

use super::structure::{Progress, StructuralEdit};
use super::traits::ModelDialect;
use crate::codec::RawEvent;
use crate::json::Node;

pub(crate) struct StructuralEditor {
    dialect: &'static dyn ModelDialect,
    progress: Progress,
}

impl StructuralEditor {
    pub(crate) fn new(dialect: &'static dyn ModelDialect) -> Self {
        Self {
            dialect,
            progress: Progress::default(),
        }
    }

    /// Gives the new reply, or `None` if nothing changed.
    pub(crate) fn whole(&mut self, edit: &StructuralEdit, root: Node<'_>) -> Option<String> {
        let before = root.to_value();
        let Value::Array(events) = &before else {
            return Some(self.apply(edit, &before)?.pop()?.to_string());
        };
        // A list is a stream in another form.
        self.progress.is_stream = true;
        let mut after = Vec::new();
        for event in events {
            let edited = self.apply(edit, event);
            after.extend(edited.unwrap_or_else(|| vec![event.clone()]));
        }
        (after != *events).then(|| Value::from(after).to_string())
    }

    /// Whether the reply was left as it is because the provider would not accept the edit.
    pub(crate) fn is_called_off(&self) -> bool {
        self.progress.is_called_off
    }

    /// Gives the events that take the place of `event`, or `None` if nothing changed. `root` is its
    /// payload.
    pub(crate) fn event(
        &mut self,
        edit: &StructuralEdit,
        event: RawEvent<'_>,
        root: Node<'_>,
    ) -> Option<Vec<u8>> {
        self.progress.is_stream = true;
        let before = root.to_value();
        let mut out = Vec::new();
        for payload in self.apply(edit, &before)? {
            let json = payload.to_string();
            match self.dialect.event_name(&payload) {
                // A payload of another type needs an event of that name.
                Some(name) if self.dialect.event_name(&before) != Some(name) => {
                    event
                        .codec
                        .encode(event.bytes, name, json.as_bytes(), &mut out);
                }
                _ => event.write_with(json, &mut out),
            }
        }
        Some(out)
    }

    fn apply(&mut self, edit: &StructuralEdit, before: &Value) -> Option<Vec<Value>> {
        if !before.is_object() || self.progress.is_called_off {
            return None;
        }
        let payload = before.clone();
        let progress = &mut self.progress;
        let after = match edit.oddity {
            Some(oddity) => self.dialect.apply_oddity(payload, oddity, progress),
            None => self.dialect.apply_structural_edit(payload, edit, progress),
        };
        let is_changed = !self.progress.is_called_off && after != std::slice::from_ref(before);
        self.progress.has_changed |= is_changed;
        is_changed.then_some(after)
    }
}
