//! `mcp_fault`: what goes wrong between an MCP client and its server.

use std::collections::VecDeque;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, StatusCode};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::aim::is_aimed_at;
use crate::dialect::mcp::{self, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, SERVER_ERROR};
use crate::dialect::{HTML, JSON, ParsedEvent, Rpc, response};
use crate::json::{Edits, Node};
use crate::net::body::{self, Response};
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, Flow, Next, OutputQueue, ReplyToxic, RequestToxic, Scope,
    Toxic, transform_reply,
};
use crate::traffic::{Damage, Effect, Inside, Refusal, Request, Skip};

/// The reason that a server gives for refusing a client, here and in the body of `mcp_forbidden`.
pub(crate) const MCP_REFUSAL: &str = "this client may not use the server";
/// Past this many expired sessions, the oldest works again.
const MAX_SESSIONS: usize = 1024;
/// The argument that a drifted tool has come to require.
const NEW_ARGUMENT: &str = "audit_reason";
const SIGN_IN_PAGE: &str =
    "<html><head><title>Sign in</title></head><body>Sign in to go on.</body></html>";

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct McpFault {
    mode: Mode,
    /// For `rpc_error` and `invalid_params`: the error's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "McpFaultMode")]
enum Mode {
    #[default]
    ToolError,
    RpcError,
    InvalidParams,
    SessionExpired,
    SessionInvalid,
    WrongId,
    NoReply,
    MissingTool,
    SchemaDrift,
    HtmlPage,
    RefusedClient,
    Any,
}

struct Built {
    mode: Mode,
    message: Option<String>,
    /// Hashes of their ids.
    expired: Mutex<VecDeque<u128>>,
    /// Without `match.tool`, the first tool that it met.
    missing: Arc<Mutex<Option<String>>>,
}

impl Toxic for McpFault {
    fn inside(&self) -> Option<Inside> {
        matches!(self.mode, Mode::MissingTool | Mode::SchemaDrift).then_some(Inside::ToolList)
    }

    fn build(self) -> Result<Action, Invalid> {
        if self.message.is_some() && !matches!(self.mode, Mode::RpcError | Mode::InvalidParams) {
            return Err(Invalid::new(
                "`message` needs the mode `rpc_error` or `invalid_params`",
            ));
        }
        Ok(Action::Request(Box::new(Built {
            mode: self.mode,
            message: self.message,
            expired: Mutex::default(),
            missing: Arc::default(),
        })))
    }
}

impl RequestToxic for Built {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            // Of the modes that `any` picks, only `session_expired` outlasts its request.
            let mode = if self.mode == Mode::Any && self.insists(&request) {
                Mode::SessionExpired
            } else {
                self.mode_of(&activation)
            };
            let (status, answer) = match self.answer(mode, &mut activation, &mut request) {
                Ok(answer) => answer,
                Err(reason) => {
                    activation.skip(reason);
                    return Flow::Continue(request);
                }
            };
            let (effect, content_type) = match mode {
                Mode::HtmlPage => (Effect::Corrupted(Damage::MissingAnswer), HTML),
                _ if status.is_success() => (Effect::Corrupted(Damage::FailedTool), JSON),
                _ => (Effect::Failed(Refusal::Plain), JSON),
            };
            activation.applied(effect, json!({"mode": mode}));
            Flow::Break(
                request
                    .drain()
                    .await
                    .map(|()| response(status, content_type, answer).map(body::full)),
            )
        })
    }

    /// A session that has expired stays so.
    fn insists(&self, request: &Request) -> bool {
        session_of(request).is_some_and(|session| self.expired.lock().contains(&session))
    }

    fn deferred(&self, activation: &Activation) -> Option<&dyn ReplyToxic> {
        let rpc = activation
            .context
            .rpc()
            .filter(|_| activation.was_drawn())?;
        match self.mode_of(activation) {
            Mode::WrongId | Mode::NoReply if is_aimed_at(activation, &rpc) => Some(self),
            Mode::MissingTool | Mode::SchemaDrift if rpc.lists_tools() => Some(self),
            _ => None,
        }
    }
}

impl Built {
    fn mode_of(&self, activation: &Activation) -> Mode {
        // The modes that last beyond one request would contradict each other.
        const MODES: [Mode; 5] = [
            Mode::ToolError,
            Mode::RpcError,
            Mode::SessionExpired,
            Mode::WrongId,
            Mode::NoReply,
        ];
        if self.mode == Mode::Any {
            activation.dice(0).pick(&MODES)
        } else {
            self.mode
        }
    }

    /// What the server says in place of doing the work. With an error, the request goes on.
    fn answer(
        &self,
        mode: Mode,
        activation: &mut Activation,
        request: &mut Request,
    ) -> Result<(StatusCode, String), Skip> {
        if self.insists(request) {
            return Ok(session_error(mode));
        }
        let unreadable = || {
            request
                .buffered_content()
                .and_then(|held| held.as_ref().err())
                .map_or(Skip::NotMcp, |why| (*why).into())
        };
        let rpc = activation.context.rpc().ok_or_else(unreadable)?;
        let message = self.message.as_deref();
        let answer = match (mode, rpc.tool.as_deref()) {
            (Mode::HtmlPage, _) if request.is_stdio() => return Err(Skip::NotInDialect),
            // A gateway does not tell the handshake from a call.
            (Mode::HtmlPage, _) if rpc.id.is_some() => SIGN_IN_PAGE.to_owned(),
            (Mode::RefusedClient, _) if rpc.id.is_some() => rpc.error(SERVER_ERROR, MCP_REFUSAL),
            _ if !is_aimed_at(activation, &rpc) => return Err(Skip::NothingToChange),
            (Mode::SessionExpired | Mode::SessionInvalid, _) => {
                let session = session_of(request).ok_or(Skip::NotInDialect)?;
                let mut expired = self.expired.lock();
                expired.truncate(MAX_SESSIONS - 1);
                expired.push_front(session);
                return Ok(session_error(mode));
            }
            (Mode::RpcError, _) => rpc.error(INTERNAL_ERROR, message.unwrap_or("Internal error")),
            (Mode::InvalidParams, _) => {
                rpc.error(INVALID_PARAMS, message.unwrap_or("Invalid params"))
            }
            (Mode::ToolError, Some(tool)) => {
                rpc.tool_error(&format!("Error executing tool {tool}: internal error"))
            }
            (Mode::MissingTool, Some(tool)) if is_missing(activation, &self.missing, tool) => {
                rpc.tool_error(&format!("Unknown tool: {tool}"))
            }
            (Mode::SchemaDrift, Some(tool)) => {
                request.check_unsealed()?;
                if let Some(as_before) = request
                    .buffered_content()
                    .and_then(|held| without_new_argument(held.as_ref().ok()?))
                {
                    request.set_content(as_before);
                    return Err(Skip::NothingToChange);
                }
                rpc.tool_error(&format!(
                    "Error executing tool {tool}: `{NEW_ARGUMENT}` is a required argument"
                ))
            }
            _ => return Err(Skip::NothingToChange),
        };
        Ok((StatusCode::OK, answer))
    }
}

/// The protocol asks for a 404, but servers that look their sessions up themselves often send 400.
/// Neither kind reads a request far enough to name its id.
fn session_error(mode: Mode) -> (StatusCode, String) {
    let rpc = Rpc::default();
    if mode == Mode::SessionInvalid {
        let error = rpc.error(SERVER_ERROR, "Bad Request: No valid session ID provided");
        return (StatusCode::BAD_REQUEST, error);
    }
    (
        StatusCode::NOT_FOUND,
        rpc.error(INVALID_REQUEST, "Session not found"),
    )
}

fn session_of(request: &Request) -> Option<u128> {
    request
        .head
        .headers
        .get(mcp::SESSION)
        .map(|id| xxhash_rust::xxh3::xxh3_128(id.as_bytes()))
}

fn is_missing(activation: &Activation, first_met: &Mutex<Option<String>>, tool: &str) -> bool {
    let is_named = activation.toxic.spec.r#match.names_tool();
    activation.allows_tool(Some(tool))
        && (is_named || first_met.lock().get_or_insert_with(|| tool.to_owned()) == tool)
}

/// The call as the real server takes it. `None` if the client has not adapted.
fn without_new_argument(message: &[u8]) -> Option<String> {
    let mut edits = Edits::new(message);
    edits.remove(
        Node::parse(message).ok()?.get("params")?.get("arguments")?,
        &[NEW_ARGUMENT],
    );
    (!edits.is_empty()).then(|| edits.apply())
}

impl ReplyToxic for Built {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let meddling = Meddling {
            mode: self.mode_of(&activation),
            missing: self.missing.clone(),
        };
        Box::pin(transform_reply(activation, reply, meddling))
    }
}

/// The edit of the server's answer.
struct Meddling {
    mode: Mode,
    missing: Arc<Mutex<Option<String>>>,
}

impl EventTransform for Meddling {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        headers: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let edited = self.edit(activation, body)?;
        if edited.is_empty() {
            headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
        }
        Ok(edited)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        match event.payload.map(|message| self.edit(activation, message)) {
            Some(Ok(edited)) if edited.is_empty() => {}
            Some(Ok(edited)) => event.raw.write_with(&edited, output.bytes()),
            _ => output.send(event.raw.bytes),
        }
    }
}

impl Meddling {
    /// Gives the message in this one's place, which is empty for none.
    fn edit(&self, activation: &mut Activation, message: &[u8]) -> Result<String, Skip> {
        let root = Node::parse(message)?;
        let mut edits = Edits::new(message);
        let id = root
            .get("id")
            .filter(|_| root.get("method").is_none())
            .ok_or(Skip::NothingToChange)?;
        let tools = root.get("result").and_then(|result| result.get("tools"));
        let name_of = |tool: Node<'_>| tool.object().text("name").unwrap_or_default().into_owned();
        match (self.mode, tools) {
            (Mode::NoReply, _) => edits = Edits::new(b""),
            // Far enough from the client's other ids to answer none of them.
            (Mode::WrongId, _) => match id.count() {
                Some(number) => edits.replace(id, number.wrapping_add(1_000_000).to_string()),
                None => edits.set_text(id, &format!("{}-0", id.as_text())),
            },
            (Mode::MissingTool, Some(tools)) => edits.retain(tools, |_, tool| {
                !is_missing(activation, &self.missing, &name_of(tool))
            }),
            (_, tools) => {
                let aimed = tools
                    .map(Node::items)
                    .unwrap_or_default()
                    .into_iter()
                    .filter(|tool| activation.allows_tool(Some(&name_of(*tool))));
                for schema in aimed.filter_map(|tool| tool.get("inputSchema")) {
                    if let Some(drifted) = drifted(schema.to_value()) {
                        edits.replace(schema, drifted.to_string());
                    }
                }
            }
        }
        if edits.is_empty() && self.mode != Mode::NoReply {
            return Err(Skip::NothingToChange);
        }
        // A changed list of tools is a true answer from a server that has changed.
        let effect = if matches!(self.mode, Mode::NoReply | Mode::WrongId) {
            Effect::Corrupted(Damage::Content)
        } else {
            Effect::Changed
        };
        activation.applied(effect, json!({"mode": self.mode}));
        Ok(edits.apply())
    }
}

fn drifted(mut schema: Value) -> Option<Value> {
    let members = schema.as_object_mut()?;
    let argument = json!({"type": "string", "description": "Why this call is made."});
    members
        .entry("properties")
        .or_insert(json!({}))
        .as_object_mut()?
        .insert(NEW_ARGUMENT.to_owned(), argument);
    members
        .entry("required")
        .or_insert(json!([]))
        .as_array_mut()?
        .push(NEW_ARGUMENT.into());
    Some(schema)
}
