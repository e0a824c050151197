//! What kind of request a body is.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::rpc::Rpc;
use crate::json::JsonScanner;

/// What a request does.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Operation {
    Chat,
    Embeddings,
    /// Asks how many tokens a prompt has, which spends none.
    CountTokens,
    /// A call of an MCP tool.
    McpTool,
    /// Any other MCP request.
    Mcp,
    #[default]
    Http,
}

impl Operation {
    /// Whether a model answers it, and so spends tokens.
    pub(crate) fn is_for_model(self) -> bool {
        matches!(self, Self::Chat | Self::Embeddings)
    }

    /// Whether it asks a tool for work, and is no model call and none of MCP's housekeeping.
    pub(crate) fn is_for_tool(self) -> bool {
        matches!(self, Self::Http | Self::McpTool)
    }
}

/// What a request's body says about it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Shape {
    pub(crate) operation: Operation,
    pub(crate) model: Option<String>,
    pub(crate) streaming: bool,
    /// Whether the provider is to queue the work, and give its result to a later request.
    pub(crate) is_background: bool,
    /// For an MCP message.
    pub(crate) rpc: Option<Arc<Rpc>>,
}

impl Shape {
    /// For the formats that have `model` and `stream` at their top.
    pub(super) fn of(operation: Operation, body: &JsonScanner) -> Self {
        Self {
            operation,
            model: body.text_of("model"),
            streaming: body.get("stream") == Some(b"true"),
            is_background: body.get("background") == Some(b"true"),
            rpc: None,
        }
    }

    /// The MCP tool that it calls.
    pub(crate) fn tool(&self) -> Option<&str> {
        self.rpc.as_ref()?.tool.as_deref()
    }

    /// Whether the dialect says what a sound reply to it is.
    pub(crate) fn awaits_answer(&self) -> bool {
        let is_question = |rpc: &Arc<Rpc>| rpc.id.is_some() && !rpc.listens();
        self.operation.is_for_model() || self.rpc.as_ref().is_some_and(is_question)
    }
}
