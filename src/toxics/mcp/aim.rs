//! Which MCP messages a toxic acts on.

use crate::dialect::{Operation, Rpc};
use crate::toxics::engine::Activation;
use crate::traffic::Skip;

/// A fault in the opening only makes a client try an older protocol, so housekeeping is spared
/// unless it is asked for.
pub(super) fn is_aimed_at(activation: &Activation, rpc: &Rpc) -> bool {
    rpc.id.is_some() && (rpc.asks_for_work() || activation.toxic.spec.r#match.names(Operation::Mcp))
}

/// The same for the activation's own request, with the reason for sparing it.
pub(super) fn check_aim(activation: &Activation) -> Result<(), Skip> {
    let rpc = activation.context.rpc().ok_or(Skip::NotMcp)?;
    if is_aimed_at(activation, &rpc) {
        Ok(())
    } else {
        Err(Skip::NothingToChange)
    }
}
