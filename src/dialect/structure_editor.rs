//! Applies a structural edit to a reply, whole or event by event.

use serde_json::Value;

use super::structure::{Progress, StructuralEdit};
use super::traits::ModelDialect;
use crate::codec::Event;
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

    /// `None` if nothing changed.
    pub(crate) fn whole(&mut self, plan: &StructuralEdit, root: Node<'_>) -> Option<String> {
        let before = Some(root.to_value()).filter(Value::is_object)?;
        let after = self
            .dialect
            .apply_structural_edit(before.clone(), plan, &mut self.progress)
            .pop()?;
        (after != before).then(|| after.to_string())
    }

    /// Writes what takes the event's place to `out`, and says whether that differs from it.
    pub(crate) fn event(
        &mut self,
        plan: &StructuralEdit,
        event: Event<'_>,
        out: &mut Vec<u8>,
    ) -> bool {
        self.progress.is_stream = true;
        let before = event
            .data()
            .and_then(|data| Some(Node::parse(&data).ok()?.to_value()))
            .filter(Value::is_object);
        let after = before.clone().map(|payload| {
            self.dialect
                .apply_structural_edit(payload, plan, &mut self.progress)
        });
        let Some((before, after)) = before
            .zip(after)
            .filter(|(before, after)| after != std::slice::from_ref(before))
        else {
            out.extend_from_slice(event.raw);
            return false;
        };
        for payload in after {
            let name = payload["type"]
                .as_str()
                .filter(|_| payload["type"] != before["type"]);
            let renamed = name.map(|name| format!("event: {name}\ndata: \n\n"));
            let raw = renamed.as_ref().map_or(event.raw, String::as_bytes);
            Event { raw, ..event }.write_with(&payload.to_string(), out);
        }
        true
    }
}
