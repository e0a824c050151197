//! A small MCP server, for clients with the handshake and without.

use http::{HeaderValue, Method, StatusCode};
use serde_json::{Value, json};

use super::mcp_rules::{self, HANDSHAKE_VERSIONS, Refusal, STATELESS_VERSION, Sessions};
use super::script::Scripted;
use crate::dialect::mcp::{self, INVALID_REQUEST, METHOD_NOT_FOUND};
use crate::dialect::{JSON, Rpc, response};
use crate::json::Node;
use crate::net::body::{self, Response};
use crate::traffic::Request;

const PARSE_ERROR: i32 = -32700;

#[derive(Default)]
pub(super) struct Server {
    sessions: Sessions,
}

impl Server {
    /// `script` is the one of `scripts` that matches the request.
    pub(super) fn answer(
        &self,
        request: &Request,
        scripts: &[Scripted],
        script: Option<&Scripted>,
        serial: u128,
    ) -> Response {
        let bare = |status| response(status, JSON, "").map(body::full);
        let rpc = request.context.rpc().unwrap_or_default();
        let params = match self.admit(request, &rpc) {
            Ok(params) => params,
            Err(Refusal { status, error }) => {
                return response(status, JSON, rpc.failure(&error)).map(body::full);
            }
        };
        match request.head.method {
            Method::POST if rpc.id.is_none() => return bare(StatusCode::ACCEPTED),
            Method::POST => {}
            Method::DELETE => {
                self.sessions.end(&request.head.headers);
                return bare(StatusCode::OK);
            }
            // It has nothing to say unasked, so it offers no stream to listen to.
            _ => return bare(StatusCode::METHOD_NOT_ALLOWED),
        }
        let script = script.filter(|_| rpc.tool.is_some());
        if let Some(error) =
            script.and_then(|script| script.as_error(request.context.dialect(), None, serial))
        {
            return error;
        }
        let (status, answer) = match respond(&rpc, &params, scripts, script) {
            Some(answer) => (StatusCode::OK, answer),
            None => (
                if rpc.is_stateless {
                    StatusCode::NOT_FOUND
                } else {
                    StatusCode::OK
                },
                rpc.error(METHOD_NOT_FOUND, "Method not found"),
            ),
        };
        // Each era's usual form, so that a client meets both.
        let mut reply = if rpc.is_stateless {
            response(status, JSON, answer)
        } else {
            response(status, "text/event-stream", mcp::event(&answer))
        }
        .map(body::full);
        if rpc.method == "initialize" {
            let session = self.sessions.open(serial);
            reply.headers_mut().extend(
                HeaderValue::try_from(session)
                    .map(|id| (http::HeaderName::from_static(mcp::SESSION), id)),
            );
        }
        if let Some(script) = script {
            script.dress(&mut reply);
        }
        reply
    }

    /// Gives the parameters of a request that the specification lets a server answer.
    fn admit(&self, request: &Request, rpc: &Rpc) -> Result<Value, Refusal> {
        let headers = &request.head.headers;
        mcp_rules::check_origin(request)?;
        match request.head.method {
            Method::POST => mcp_rules::check_accept(headers)?,
            Method::DELETE => return self.sessions.check(headers).map(|()| Value::Null),
            _ => return Ok(Value::Null),
        }
        let content = request
            .buffered_content()
            .and_then(|content| content.as_ref().ok());
        let Some(message) = content.and_then(|content| Node::parse(content).ok()) else {
            return Err(Refusal::bad_request(
                PARSE_ERROR,
                "The body is not valid JSON.",
            ));
        };
        if message
            .get("jsonrpc")
            .is_none_or(|version| version.raw() != "\"2.0\"")
        {
            return Err(Refusal::bad_request(
                INVALID_REQUEST,
                "The body is not a JSON-RPC message.",
            ));
        }
        let params = message
            .get("params")
            .map(Node::to_value)
            .unwrap_or_default();
        if mcp_rules::is_stateless(headers, rpc) {
            if rpc.id.is_some() {
                mcp_rules::check_stateless(headers, rpc, &params)?;
            }
        } else if rpc.method != "initialize" {
            self.sessions.check(headers)?;
        }
        Ok(params)
    }
}

/// `None` for a method that it does not have.
fn respond(
    rpc: &Rpc,
    params: &Value,
    scripts: &[Scripted],
    script: Option<&Scripted>,
) -> Option<String> {
    let capabilities = json!({"tools": {"listChanged": false}});
    let mut result = match rpc.method.as_str() {
        "initialize" => {
            let version = HANDSHAKE_VERSIONS
                .iter()
                .find(|known| params["protocolVersion"] == **known);
            let info = json!({"name": "toxiagent-mock", "version": "1"});
            json!({
                "protocolVersion": version.or(HANDSHAKE_VERSIONS.last()),
                "capabilities": capabilities,
                "serverInfo": info,
            })
        }
        "server/discover" => {
            json!({"supportedVersions": [STATELESS_VERSION], "capabilities": capabilities})
        }
        "tools/list" => json!({"tools": tools(scripts)}),
        "tools/call" => {
            let tool = rpc.tool.as_deref().unwrap_or_default();
            let output = script
                .and_then(Scripted::as_tool_output)
                .map_or_else(|| call(tool, &params["arguments"]), Ok);
            return Some(output.map_or_else(
                |error| rpc.tool_error(&error),
                |output| rpc.result(tool_result(output)),
            ));
        }
        "ping" => return Some(rpc.result(json!({}))),
        _ => return None,
    };
    if rpc.is_stateless {
        result["ttlMs"] = 0.into();
        result["cacheScope"] = "private".into();
    }
    Some(rpc.result(result))
}

/// Its own, unless the scripts name tools.
fn tools(scripts: &[Scripted]) -> Vec<Value> {
    let scripted: indexmap::IndexSet<_> = scripts
        .iter()
        .flat_map(|script| script.matcher().tool_names())
        .collect();
    if !scripted.is_empty() {
        return scripted
            .iter()
            .map(|name| json!({"name": name, "inputSchema": {"type": "object"}}))
            .collect();
    }
    let tool = |name: &str, description: &str, argument: &str, is_read: bool| {
        json!({
            "name": name,
            "description": description,
            "inputSchema": {
                "type": "object",
                "properties": {argument: {"type": "integer"}},
                "required": [argument],
            },
            "outputSchema": {"type": "object"},
            "annotations": {"readOnlyHint": is_read, "idempotentHint": is_read},
        })
    };
    vec![
        tool("get_order", "Looks an order up.", "order", true),
        tool("charge", "Charges a card, in cents.", "amount", false),
    ]
}

fn call(tool: &str, arguments: &Value) -> Result<Value, String> {
    let integer = |name: &str| {
        arguments[name]
            .as_i64()
            .ok_or(format!("Error: `{name}` must be an integer."))
    };
    match tool {
        "get_order" => {
            Ok(json!({"order": integer("order")?, "paid": true, "city": "Zürich", "total": 1990}))
        }
        "charge" => Ok(json!({"charge": "ch_1042", "amount": integer("amount")?, "paid": true})),
        _ => Err(format!("Unknown tool: {tool}")),
    }
}

fn tool_result(output: Value) -> Value {
    let text = output
        .as_str()
        .map_or_else(|| output.to_string(), str::to_owned);
    let mut result = json!({"content": [{"type": "text", "text": text}], "isError": false});
    if output.is_object() {
        result["structuredContent"] = output;
    }
    result
}
