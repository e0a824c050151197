//! `late_commit`: a write is held until its client gives up, and lands afterwards.
//!
//! A client that reads back to see whether the write landed finds nothing, and sends it again.

use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use crate::dialect::Operation;
use crate::net::{Cut, Failure, body};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Effect, Request, Skip};
use crate::units::Span;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LateCommit {
    /// How long after the client has left the write is sent on.
    delay: Span,
}

impl Default for LateCommit {
    fn default() -> Self {
        Self {
            delay: Span::seconds(10),
        }
    }
}

impl Toxic for LateCommit {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for LateCommit {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            if let Err(reason) = read_write(&mut request).await {
                activation.skip(reason);
                return Flow::Continue(request);
            }
            // This future is dropped when the client leaves, and the guard with it.
            let client_left = CancellationToken::new();
            let _waiting = client_left.clone().drop_guard();
            commit_later(
                &activation,
                request,
                next.clone(),
                client_left,
                self.delay.0,
            );

            activation.applied(Effect::Postponed, json!({"delay": self.delay}));
            activation.set_holding(true);
            activation.released().await;
            Flow::Break(Err(Failure::injected(Cut::Close)))
        })
    }
}

/// Buffers the request's body, unless the request cannot be a write.
async fn read_write(request: &mut Request) -> Result<(), Skip> {
    if request.head.method.is_safe() {
        return Err(Skip::NothingToChange);
    }
    request.content().await?;
    match request.context.shape().map(|shape| shape.operation) {
        Some(Operation::Http | Operation::McpTool) => Ok(()),
        _ => Err(Skip::NothingToChange),
    }
}

/// The write is sent early if the toxic is removed or the proxy stops, so it is never lost.
fn commit_later(
    activation: &Activation,
    request: Request,
    next: Next,
    client_left: CancellationToken,
    delay: Duration,
) {
    let stop = request.connection.stop.clone();
    let released = activation.released();
    let sent = request.context.postpone();
    let committing = async move {
        let _sent = sent;
        client_left.cancelled().await;
        tokio::select! {
            () = tokio::time::sleep(delay) => {}
            () = released => {}
            () = stop.draining.cancelled() => {}
        }
        if let Ok(mut reply) = next.oneshot(request).await {
            // Nobody is left to read the reply, or to be told that it broke off.
            let _ = body::drain(reply.body_mut()).await;
        }
    };
    stop.tasks
        .spawn(stop.closed.run_until_cancelled_owned(committing));
}
