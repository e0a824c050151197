//! What all the requests of one server draw on.

use super::limits::Limits;
use super::pending_writes::PendingWrites;
use super::recent::{BoundEdit, QueuedReply, Recent};
use super::tool_ledger::ToolLedger;
use super::unreached::UnreachedList;
use crate::net::{MemoryBudget, Store};

pub(crate) struct Resources {
    pub(crate) limits: Limits,
    pub(crate) memory: MemoryBudget,
    /// Where replicas count what they have used of a `usage_limit`.
    pub(crate) store: Store,
    /// The takes that are on their way to cassettes.
    pub(crate) takes: PendingWrites,
    pub(crate) tools: ToolLedger,
    pub(crate) unreached: UnreachedList,
    /// By the signature of the thinking block.
    pub(crate) bound_edits: Recent<BoundEdit>,
    /// By the reply's id.
    pub(crate) queued_replies: Recent<QueuedReply>,
    /// The URLs, without their queries, to which MCP servers have told their clients to post.
    pub(crate) endpoints: Recent<()>,
}

impl Resources {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            memory: MemoryBudget::new(limits.body.0, limits.held.0),
            store: Store::default(),
            takes: PendingWrites::default(),
            tools: ToolLedger::default(),
            unreached: UnreachedList::default(),
            bound_edits: Recent::default(),
            queued_replies: Recent::default(),
            endpoints: Recent::default(),
            limits,
        }
    }
}

impl Default for Resources {
    fn default() -> Self {
        Self::new(Limits::default())
    }
}
