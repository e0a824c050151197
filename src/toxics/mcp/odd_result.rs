//! `odd_result`: an MCP tool's result, in a form that is legal but that few servers send.

use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::{Operation, ParsedEvent, mcp};
use crate::json::Node;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::{Effect, Skip};

/// A PNG of one transparent pixel.
const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII=";

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OddResult {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OddResultMode")]
enum Mode {
    #[default]
    Notification,
    Image,
    StructuredOnly,
}

impl Toxic for OddResult {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for OddResult {
    fn apply(&self, mut activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let operation = activation.context.shape().map(|shape| shape.operation);
        if operation == Some(Operation::McpTool) {
            return Box::pin(transform_reply(activation, reply, *self));
        }
        activation.skip(Skip::NotMcp);
        Box::pin(async { reply })
    }
}

impl EventTransform for OddResult {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        headers: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let messages = self.edit(activation, Node::parse(body)?)?;
        if let [only] = &messages[..] {
            return Ok(only.to_string());
        }
        // Only a stream has room for a second message.
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        let events = messages
            .iter()
            .map(|message| mcp::event(&message.to_string()));
        Ok(events.collect())
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let messages = event.root().map(|root| self.edit(activation, root));
        let Some(Ok([added @ .., answer])) = messages.as_ref().map(Result::as_deref) else {
            return output.send(event.raw.bytes);
        };
        // The answer keeps its event's id, which an added message must not have too.
        for message in added {
            output.send(mcp::event(&message.to_string()).as_bytes());
        }
        event.raw.write_with(answer.to_string(), output.bytes());
    }
}

impl OddResult {
    /// Gives the messages that take the place of one. The last of them is the answer.
    fn edit(self, activation: &mut Activation, root: Node<'_>) -> Result<Vec<Value>, Skip> {
        let mut answer = root.to_value();
        let is_structured = answer["result"]["structuredContent"].is_object();
        let content = answer.pointer_mut("/result/content");
        let content = content
            .and_then(Value::as_array_mut)
            .ok_or(Skip::NothingToChange)?;
        let mut messages = Vec::new();
        match self.mode {
            Mode::Notification => messages.push(json!({
                "jsonrpc": "2.0",
                "method": "notifications/message",
                "params": {"level": "info", "data": "The tool is running."},
            })),
            Mode::Image => {
                let image = json!({"type": "image", "data": PIXEL, "mimeType": "image/png"});
                content.insert(0, image);
            }
            Mode::StructuredOnly if is_structured && !content.is_empty() => content.clear(),
            Mode::StructuredOnly => return Err(Skip::NothingToChange),
        }
        messages.push(answer);
        activation.applied(Effect::Changed, json!({"mode": self.mode}));
        Ok(messages)
    }
}
