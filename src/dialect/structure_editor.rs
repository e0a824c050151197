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
        let after = self.apply(edit, &before)?.pop()?;
        Some(after.to_string())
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
            match payload["type"].as_str() {
                // A payload of another type needs an event of that name.
                Some(name) if before["type"] != name => {
                    event
                        .codec
                        .encode(name, payload.to_string().as_bytes(), &mut out);
                }
                _ => event.write_with(payload.to_string(), &mut out),
            }
        }
        Some(out)
    }

    fn apply(&mut self, edit: &StructuralEdit, before: &Value) -> Option<Vec<Value>> {
        if !before.is_object() {
            return None;
        }
        let after = self
            .dialect
            .apply_structural_edit(before.clone(), edit, &mut self.progress);
        (after != std::slice::from_ref(before)).then_some(after)
    }
}
