//! `odd_result`: an MCP tool's result or the list of tools, in a form that few servers send.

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
use crate::traffic::{ADDED_TOOL, DOTTED_TOOL, Effect, Skip};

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
    Ping,
    Image,
    StructuredOnly,
    TwoTexts,
    Resource,
    Attachment,
    NoDescription,
    BareSchema,
    DottedName,
    NestedSchema,
    DuplicateTool,
    BlankCursor,
}

impl Toxic for OddResult {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for OddResult {
    fn apply(&self, mut activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let operation = activation.context.shape().map(|shape| shape.operation);
        let is_wanted = match self.mode {
            Mode::NoDescription
            | Mode::BareSchema
            | Mode::DottedName
            | Mode::NestedSchema
            | Mode::DuplicateTool
            | Mode::BlankCursor => activation
                .context
                .rpc()
                .is_some_and(|rpc| rpc.lists_tools()),
            _ => operation == Some(Operation::McpTool),
        };
        if is_wanted {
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
        let mut messages = Vec::new();
        match self.mode {
            Mode::Notification => {
                list_in(&mut answer, "content")?;
                messages.push(json!({
                    "jsonrpc": "2.0",
                    "method": "notifications/message",
                    "params": {"level": "info", "data": "The tool is running."},
                }));
            }
            // Each side numbers its own requests, so the server's may have the id of the client's.
            Mode::Ping => {
                // In a revision with no handshake, a server sends no request of its own.
                if activation.context.rpc().is_some_and(|rpc| rpc.is_stateless) {
                    return Err(Skip::NotInDialect);
                }
                list_in(&mut answer, "content")?;
                messages.push(json!({"jsonrpc": "2.0", "id": answer["id"], "method": "ping"}));
            }
            Mode::Image => {
                let image = json!({"type": "image", "data": PIXEL, "mimeType": "image/png"});
                list_in(&mut answer, "content")?.insert(0, image);
            }
            Mode::TwoTexts => add_note(list_in(&mut answer, "content")?),
            Mode::Attachment => {
                let content = list_in(&mut answer, "content")?;
                embed_texts(content)?;
                add_note(content);
            }
            Mode::Resource => embed_texts(list_in(&mut answer, "content")?)?,
            Mode::StructuredOnly => drop_content(&mut answer)?,
            Mode::NoDescription => drop_descriptions(list_in(&mut answer, "tools")?)?,
            Mode::BareSchema => add_tool(&mut answer, ADDED_TOOL, json!({"type": "object"}))?,
            Mode::DottedName => add_tool(&mut answer, DOTTED_TOOL, plain_schema())?,
            Mode::NestedSchema => add_tool(&mut answer, ADDED_TOOL, nested_schema())?,
            Mode::DuplicateTool => {
                add_tool(&mut answer, ADDED_TOOL, plain_schema())?;
                // The two differ, so a client cannot take the second for a mere copy.
                let other = json!({"type": "object", "properties": {"note": {"type": "string"}}});
                add_tool(&mut answer, ADDED_TOOL, other)?;
            }
            Mode::BlankCursor => {
                tools_of_last_page(&mut answer)?;
                answer["result"]["nextCursor"] = "".into();
            }
        }
        messages.push(answer);
        activation.applied(Effect::Changed, json!({"mode": self.mode}));
        Ok(messages)
    }
}

fn list_in<'a>(answer: &'a mut Value, key: &str) -> Result<&'a mut Vec<Value>, Skip> {
    let list = answer
        .get_mut("result")
        .and_then(|result| result.get_mut(key));
    list.and_then(Value::as_array_mut)
        .ok_or(Skip::NothingToChange)
}

fn add_note(content: &mut Vec<Value>) {
    content.insert(0, json!({"type": "text", "text": "The tool has finished."}));
}

/// Servers that read files give their contents in this way.
fn embed_texts(content: &mut [Value]) -> Result<(), Skip> {
    let mut has_text = false;
    for block in content.iter_mut().filter(|block| block["type"] == "text") {
        let resource =
            json!({"uri": "result:///", "mimeType": "text/plain", "text": block["text"]});
        *block = json!({"type": "resource", "resource": resource});
        has_text = true;
    }
    has_text.then_some(()).ok_or(Skip::NothingToChange)
}

fn drop_content(answer: &mut Value) -> Result<(), Skip> {
    let is_structured = answer["result"]["structuredContent"].is_object();
    let content = list_in(answer, "content")?;
    if !is_structured || content.is_empty() {
        return Err(Skip::NothingToChange);
    }
    content.clear();
    Ok(())
}

fn tools_of_last_page(answer: &mut Value) -> Result<&mut Vec<Value>, Skip> {
    if answer["result"]["nextCursor"].is_string() {
        return Err(Skip::NothingToChange);
    }
    list_in(answer, "tools")
}

/// Only the last page of a list gets the tool, so that the whole list has it once.
fn add_tool(answer: &mut Value, name: &str, schema: Value) -> Result<(), Skip> {
    tools_of_last_page(answer)?.push(json!({
        "name": name,
        "description": "A placeholder. Do not call it.",
        "inputSchema": schema,
    }));
    Ok(())
}

fn plain_schema() -> Value {
    json!({"type": "object", "properties": {}})
}

/// The forms that Pydantic and Zod write for optional values and for a tree, none of which has one
/// plain `type`.
fn nested_schema() -> Value {
    let filter = json!({"$ref": "#/$defs/Filter"});
    json!({
        "type": "object",
        "properties": {
            "note": {"type": ["string", "null"]},
            "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}], "default": null},
            "filter": filter,
        },
        "$defs": {
            "Filter": {"type": "object", "properties": {"all": {"type": "array", "items": filter}}},
        },
    })
}

fn drop_descriptions(tools: &mut [Value]) -> Result<(), Skip> {
    let mut had_description = false;
    for tool in tools.iter_mut().filter_map(Value::as_object_mut) {
        had_description |= tool.shift_remove("description").is_some();
    }
    had_description.then_some(()).ok_or(Skip::NothingToChange)
}
