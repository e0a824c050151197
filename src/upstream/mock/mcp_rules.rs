//! The requests that MCP's specification tells a server to refuse, and the mock's sessions.

use std::collections::VecDeque;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{ACCEPT, ORIGIN};
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::dialect::Rpc;
use crate::dialect::mcp::{INVALID_PARAMS, INVALID_REQUEST, SESSION};
use crate::net::is_loopback;
use crate::traffic::Request;

/// The newest is last.
pub(super) const HANDSHAKE_VERSIONS: [&str; 4] =
    ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];
pub(super) const STATELESS_VERSION: &str = "2026-07-28";

const VERSION_HEADER: &str = "mcp-protocol-version";
const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const HEADER_MISMATCH: i32 = -32020;
const UNSUPPORTED_VERSION: i32 = -32022;
/// A session that has ended is known as such until this many more have.
const MAX_ENDED_SESSIONS: usize = 4096;

pub(super) struct Refusal {
    pub(super) status: StatusCode,
    /// A JSON-RPC error object.
    pub(super) error: Value,
}

#[derive(Default)]
pub(super) struct Sessions(Mutex<SessionTable>);

/// A session's id ends in its number, so the open ones need no list.
#[derive(Default)]
struct SessionTable {
    opened: u64,
    ended: VecDeque<u64>,
}

impl Refusal {
    fn new(status: StatusCode, code: i32, message: &str) -> Self {
        Self {
            status,
            error: json!({"code": code, "message": message}),
        }
    }

    pub(super) fn bad_request(code: i32, message: &str) -> Self {
        Self::new(StatusCode::BAD_REQUEST, code, message)
    }
}

impl Sessions {
    pub(super) fn open(&self, serial: u128) -> String {
        let mut table = self.0.lock();
        table.opened += 1;
        format!("{:016x}{:016x}", serial as u64, table.opened)
    }

    pub(super) fn end(&self, headers: &HeaderMap) {
        let mut table = self.0.lock();
        table
            .ended
            .extend(text(headers, SESSION).and_then(number_of));
        if table.ended.len() > MAX_ENDED_SESSIONS {
            table.ended.pop_front();
        }
    }

    /// A request with neither a session nor a version has made no handshake, and is let in. So is
    /// one with a made-up session, for as long as no client has made a handshake.
    pub(super) fn check(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let version = text(headers, VERSION_HEADER);
        if version.is_some_and(|version| !HANDSHAKE_VERSIONS.contains(&version)) {
            return Err(Refusal::bad_request(
                INVALID_REQUEST,
                "Unsupported protocol version",
            ));
        }
        let Some(id) = text(headers, SESSION) else {
            return match version {
                Some(_) => Err(Refusal::bad_request(INVALID_REQUEST, "Missing session ID")),
                None => Ok(()),
            };
        };
        let table = self.0.lock();
        let is_open =
            |number| (1..=table.opened).contains(&number) && !table.ended.contains(&number);
        if number_of(id).map_or(table.opened == 0, is_open) {
            return Ok(());
        }
        Err(Refusal::new(
            StatusCode::NOT_FOUND,
            INVALID_REQUEST,
            "Session not found",
        ))
    }
}

fn number_of(session: &str) -> Option<u64> {
    let number = session.get(16..).filter(|number| number.len() == 16)?;
    u64::from_str_radix(number, 16).ok()
}

/// A page of another site must not reach a local server through the user's browser.
pub(super) fn check_origin(request: &Request) -> Result<(), Refusal> {
    let Some(origin) = text(&request.head.headers, ORIGIN.as_str()) else {
        return Ok(());
    };
    let is_own = |origin: Uri| {
        origin.host().is_some_and(is_loopback)
            || origin.authority().map(|own| own.as_str()) == request.host()
    };
    if origin.parse().is_ok_and(is_own) {
        return Ok(());
    }
    Err(Refusal::new(
        StatusCode::FORBIDDEN,
        INVALID_REQUEST,
        "Invalid Origin header",
    ))
}

/// A client has to take both forms of reply. One that names no type takes any.
pub(super) fn check_accept(headers: &HeaderMap) -> Result<(), Refusal> {
    let lists = headers
        .get_all(ACCEPT)
        .iter()
        .filter_map(|list| list.to_str().ok());
    let accepted = lists.collect::<Vec<_>>().join(",").to_ascii_lowercase();
    let takes = |forms: [&str; 3]| forms.iter().any(|form| accepted.contains(form));
    let takes_both = takes(["application/json", "application/*", "*/*"])
        && takes(["text/event-stream", "text/*", "*/*"]);
    if accepted.is_empty() || takes_both {
        return Ok(());
    }
    let message = "The client must accept both application/json and text/event-stream";
    Err(Refusal::new(
        StatusCode::NOT_ACCEPTABLE,
        INVALID_REQUEST,
        message,
    ))
}

/// Whether a message is of the revision with no handshake, by its body or by its headers.
pub(super) fn is_stateless(headers: &HeaderMap, rpc: &Rpc) -> bool {
    rpc.is_stateless || text(headers, VERSION_HEADER) == Some(STATELESS_VERSION)
}

/// With no handshake, each request describes its client, and its headers repeat parts of its body.
pub(super) fn check_stateless(
    headers: &HeaderMap,
    rpc: &Rpc,
    params: &Value,
) -> Result<(), Refusal> {
    let meta = &params["_meta"];
    if let Some(key) = [VERSION_KEY, CAPABILITIES_KEY]
        .iter()
        .find(|key| meta[**key].is_null())
    {
        return Err(Refusal::bad_request(
            INVALID_PARAMS,
            &format!("params._meta lacks {key}"),
        ));
    }
    let name = match rpc.method.as_str() {
        "tools/call" | "prompts/get" => params["name"].as_str(),
        "resources/read" => params["uri"].as_str(),
        _ => None,
    };
    let mirrored = [
        (VERSION_HEADER, meta[VERSION_KEY].as_str()),
        ("mcp-method", Some(rpc.method.as_str())),
        ("mcp-name", name),
    ];
    for (header, value) in mirrored {
        if value.is_some() && text(headers, header).map(decoded).as_deref() != value {
            let message = format!("The {header} header does not match the request's body");
            return Err(Refusal::bad_request(HEADER_MISMATCH, &message));
        }
    }
    if meta[VERSION_KEY] == STATELESS_VERSION {
        return Ok(());
    }
    let mut refusal = Refusal::bad_request(UNSUPPORTED_VERSION, "Unsupported protocol version");
    refusal.error["data"] =
        json!({"supported": [STATELESS_VERSION], "requested": meta[VERSION_KEY]});
    Err(refusal)
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// A value that no header can carry comes as `=?base64?...?=`.
fn decoded(value: &str) -> String {
    let encoded = value
        .strip_prefix("=?base64?")
        .and_then(|rest| rest.strip_suffix("?="));
    match encoded.and_then(|encoded| STANDARD.decode(encoded).ok()) {
        Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        None => value.to_owned(),
    }
}
