//! `mcp_noise`: an MCP server on standard input prints a line that is not JSON before its answer.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::aim::check_aim;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Effect, Request, Skip};

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpNoise {
    /// What the server prints.
    line: String,
}

/// An extension of a reply: a line for the client to read before it.
#[derive(Clone)]
pub(crate) struct Noise(pub(crate) Bytes);

impl Default for McpNoise {
    fn default() -> Self {
        Self {
            line: "INFO Processing request".to_owned(),
        }
    }
}

impl Toxic for McpNoise {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for McpNoise {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let fit = match check_aim(&activation) {
                Ok(()) if !request.is_stdio() => Err(Skip::NotInDialect),
                aim => aim,
            };
            if let Err(reason) = fit {
                activation.skip(reason);
                return Flow::Continue(request);
            }
            let noise = Noise(self.line.clone().into());
            let add_noise = move |mut reply: Response| {
                activation.applied(Effect::Changed, json!({"bytes": noise.0.len()}));
                reply.extensions_mut().insert(noise);
                reply
            };
            Flow::ContinueWith(request, Box::new(add_noise))
        })
    }
}
