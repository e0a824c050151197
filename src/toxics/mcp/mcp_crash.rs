//! `mcp_crash`: an MCP server dies during a call. On standard input its process is killed, and over
//! HTTP the connection closes.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::ServiceExt;

use super::aim::check_aim;
use crate::net::{Cut, Failure, body};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Effect, Request};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpCrash {
    /// Whether the server dies before or after it has acted on the call.
    at: Moment,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "McpCrashMoment")]
enum Moment {
    Before,
    #[default]
    After,
}

impl Toxic for McpCrash {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for McpCrash {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            if let Err(reason) = check_aim(&activation) {
                activation.skip(reason);
                return Flow::Continue(request);
            }
            if let Moment::After = self.at {
                match next.clone().oneshot(request).await {
                    // However the answer ends, the client gets none of it.
                    Ok(mut answer) => drop(body::drain(answer.body_mut()).await),
                    Err(failure) => return Flow::Break(Err(failure)),
                }
            }
            activation.applied(Effect::Dropped, json!({"at": self.at}));
            Flow::Break(Err(Failure::injected(Cut::Close)))
        })
    }
}
