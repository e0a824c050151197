//! The JSON-RPC messages of MCP.

use serde_json::{Value, json};

use crate::json::Node;

/// Names are kept in the journal, and the protocol allows a tool none longer.
const MAX_NAME_LEN: usize = 128;

/// One JSON-RPC message from a client.
#[derive(Debug, Default)]
pub(crate) struct Rpc {
    /// Empty for the client's answer to a request of the server's.
    pub(crate) method: String,
    /// As JSON. `None` unless the message awaits an answer.
    pub(crate) id: Option<String>,
    /// The tool that it calls.
    pub(crate) tool: Option<String>,
    /// Whether it is of a revision with no handshake.
    pub(crate) is_stateless: bool,
    /// MCP's clients send their trace context in the message, and not in a header.
    pub(crate) traceparent: Option<String>,
}

impl Rpc {
    pub(crate) fn read(message: Node<'_>) -> Self {
        let message = message.object();
        let short = |name: &str| name[..name.floor_char_boundary(MAX_NAME_LEN)].to_owned();
        let method = short(&message.text("method").unwrap_or_default());
        let params = message.object("params");
        Self {
            id: message
                .get("id")
                .filter(|_| !method.is_empty())
                .map(|id| id.raw().to_owned()),
            tool: params
                .text("name")
                .filter(|_| method == "tools/call")
                .map(|name| short(&name)),
            is_stateless: params
                .object("_meta")
                .get("io.modelcontextprotocol/protocolVersion")
                .is_some(),
            traceparent: params
                .object("_meta")
                .text("traceparent")
                .map(|value| short(&value)),
            method,
        }
    }

    pub(crate) fn lists_tools(&self) -> bool {
        self.method == "tools/list"
    }

    /// Whether it lists prompts or resources, which a server need not have.
    pub(crate) fn lists_extras(&self) -> bool {
        self.method.ends_with("/list") && !self.lists_tools()
    }

    /// Whether it asks which revisions the server has. A client that gets no answer may go on with
    /// the handshake of an earlier one.
    pub(crate) fn is_probe(&self) -> bool {
        self.method == "server/discover"
    }

    /// Whether it opens a stream of notifications, which has no answer to wait for.
    pub(crate) fn listens(&self) -> bool {
        self.method == "subscriptions/listen"
    }

    /// Whether it asks for work, and is not the protocol's own housekeeping.
    pub(crate) fn asks_for_work(&self) -> bool {
        matches!(
            self.method.as_str(),
            "tools/call" | "resources/read" | "prompts/get"
        )
    }

    /// The whole message that answers this one. `result` is an object.
    pub(crate) fn result(&self, mut result: Value) -> String {
        if self.is_stateless {
            result["resultType"] = "complete".into();
        }
        envelope(self.id.as_deref(), "result", &result)
    }

    pub(crate) fn tool_error(&self, text: &str) -> String {
        self.result(json!({"content": [{"type": "text", "text": text}], "isError": true}))
    }

    pub(crate) fn error(&self, code: i32, message: &str) -> String {
        self.failure(&json!({"code": code, "message": message}))
    }

    /// The whole message that answers this one with an error object.
    pub(crate) fn failure(&self, error: &Value) -> String {
        envelope(self.id.as_deref(), "error", error)
    }
}

pub(super) fn envelope(id: Option<&str>, key: &str, value: &Value) -> String {
    format!(
        r#"{{"jsonrpc":"2.0","id":{},"{key}":{value}}}"#,
        id.unwrap_or("null")
    )
}
