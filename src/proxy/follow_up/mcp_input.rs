//! Notices when an MCP server answers a call by asking for more input, so that the call is not
//! taken for a write that has landed.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::{Instant, sleep_until};

use super::payloads;
use crate::dialect::mcp;
use crate::net::body::Response;
use crate::net::buffer_body;
use crate::traffic::RequestContext;

/// A toxic may drop the reply unread, so it first has to wait this long at most for the body.
const READ_AHEAD: Duration = Duration::from_millis(200);

pub(in crate::proxy) async fn watch(reply: Response, context: &Arc<RequestContext>) -> Response {
    // Only the revisions with no handshake have such results.
    let rpc = context.rpc();
    if !rpc.is_some_and(|rpc| rpc.is_stateless && rpc.tool.is_some()) {
        return reply;
    }
    let noted_in = context.clone();
    let mut reply = payloads::watch(reply, context, move |message| {
        if mcp::asks_for_input(message) {
            noted_in.update_upstream_reply(|reply| reply.asks_for_input = true);
        }
    });
    if context.toxics.has_pending() {
        let deadline = Instant::now() + READ_AHEAD;
        let give_up = || sleep_until(deadline).map(|()| None);
        // Whatever the result, the body can still be sent on as it came.
        let _ = Box::pin(buffer_body(reply.body_mut(), context.memory(), give_up)).await;
    }
    reply
}
