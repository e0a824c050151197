//! `tool_error`: a tool says that it could not do what it was asked, and does not do it.

use futures_util::future::BoxFuture;
use http::StatusCode;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::error::refuse;
use crate::dialect::{ApiError, ErrorKind, JSON, Operation, response};
use crate::net::body;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Damage, Effect, Request, Skip};

pub(crate) const TOOL_ERROR_MESSAGE: &str = "The operation could not be completed.";

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToolError {
    /// If it is empty, an MCP result has no content.
    message: String,
    /// Whether an MCP result has `isError`. Without it, only the message says that the tool failed.
    flagged: bool,
}

impl Default for ToolError {
    fn default() -> Self {
        Self {
            message: TOOL_ERROR_MESSAGE.to_owned(),
            flagged: true,
        }
    }
}

impl Toxic for ToolError {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for ToolError {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            // A tool's path may look like a model's until its body has come.
            if request.context.shape().is_none() {
                let _ = request.content().await;
            }
            let operation = request.context.shape().map(|shape| shape.operation);
            match (operation, request.context.rpc()) {
                (Some(Operation::McpTool), Some(rpc)) => {
                    let content = match self.message.as_str() {
                        "" => json!([]),
                        text => json!([{"type": "text", "text": text}]),
                    };
                    let answer = rpc.result(json!({"content": content, "isError": self.flagged}));
                    let effect = Effect::Corrupted(Damage::FailedTool);
                    activation.applied(effect, json!({"flagged": self.flagged}));
                    let reply = response(StatusCode::OK, JSON, answer).map(body::full);
                    Flow::Break(request.drain().await.map(|()| reply))
                }
                (Some(Operation::Http), _) if self.flagged => {
                    // No client retries this status by itself, so the agent has to deal with it.
                    let error = ApiError {
                        kind: ErrorKind::BadRequest,
                        status: Some(StatusCode::UNPROCESSABLE_ENTITY),
                        message: Some(&self.message),
                        ..ApiError::default()
                    };
                    refuse(activation, request, error).await
                }
                _ => {
                    activation.skip(Skip::NotInDialect);
                    Flow::Continue(request)
                }
            }
        })
    }
}
