//! What a trial knows about the agent's tools, and so lets the mock model know.
//!
//! A real model reads a tool's result to see whether the call failed. The mock cannot read, and
//! guessing from the words would make a verdict depend on the agent's language.

use std::collections::HashSet;

use parking_lot::Mutex;

/// Past this many names in a set, no more are remembered.
const MAX_TOOLS: usize = 10_000;

/// It is `None` outside trials, where many agents may share the mock.
#[derive(Default)]
pub(crate) struct ToolLedger(Mutex<Option<Entries>>);

#[derive(Default)]
struct Entries {
    /// The tools that the mock's latest reply called. A request to a tool's API is taken for theirs.
    running: Vec<String>,
    failed: HashSet<String>,
    /// The tools that an MCP server has annotated as destructive.
    destructive: HashSet<String>,
}

impl ToolLedger {
    /// Starts keeping the ledger, which says that all traffic is one agent's.
    pub(crate) fn open(&self) {
        *self.0.lock() = Some(Entries::default());
    }

    pub(crate) fn is_open(&self) -> bool {
        self.0.lock().is_some()
    }

    /// Notes the tools that a reply of the mock calls.
    pub(crate) fn note_calls(&self, tools: Vec<String>) {
        if let Some(entries) = &mut *self.0.lock() {
            for tool in &tools {
                entries.failed.remove(tool);
            }
            entries.running = tools;
        }
    }

    /// Notes how a request to a tool's API ended. A later success makes up for an earlier failure.
    pub(crate) fn note_outcome(&self, has_failed: bool) {
        let mut ledger = self.0.lock();
        // Of several tools that run at once, nobody can tell whose request this was.
        if let Some(entries) = &mut *ledger
            && let [tool] = &entries.running[..]
        {
            if !has_failed {
                entries.failed.remove(tool);
            } else if entries.failed.len() < MAX_TOOLS {
                entries.failed.insert(tool.clone());
            }
        }
    }

    pub(crate) fn has_failed(&self, tool: &str) -> bool {
        let ledger = self.0.lock();
        ledger
            .as_ref()
            .is_some_and(|entries| entries.failed.contains(tool))
    }

    pub(crate) fn note_destructive(&self, tools: impl Iterator<Item = String>) {
        if let Some(entries) = &mut *self.0.lock() {
            let room = MAX_TOOLS.saturating_sub(entries.destructive.len());
            entries
                .destructive
                .extend(tools.take(room).map(|tool| plain_name(&tool)));
        }
    }

    /// Clients often put the server's name before a tool's, as in `mcp__files__purge`.
    pub(crate) fn is_destructive(&self, offered: &str) -> bool {
        let ledger = self.0.lock();
        let Some(entries) = &*ledger else {
            return false;
        };
        let offered = plain_name(offered);
        let separators = offered.match_indices('_');
        let mut starts = separators.map(|(at, _)| at + 1).chain([0]);
        starts.any(|start| entries.destructive.contains(&offered[start..]))
    }
}

/// Providers refuse some characters that MCP allows, so a client may offer `db.purge` as `db_purge`.
fn plain_name(tool: &str) -> String {
    tool.replace(|c: char| !c.is_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::ToolLedger;

    #[test]
    fn a_destructive_tool_is_known_under_the_names_that_clients_give_it() {
        let ledger = ToolLedger::default();
        ledger.open();
        ledger.note_destructive(["db.purge".to_owned()].into_iter());
        for offered in ["db.purge", "db_purge", "db-purge", "mcp__shop__db_purge"] {
            assert!(ledger.is_destructive(offered), "{offered}");
        }
        assert!(!ledger.is_destructive("olddb_purge"));
    }
}
