//! The Model Context Protocol over Streamable HTTP, with the handshake and without.

use bytes::Bytes;
use http::header::ACCEPT;
use http::{HeaderMap, Response, Uri};
use memchr::memmem;
use serde_json::json;

use super::error::{ApiError, ErrorKind, JSON, response};
use super::plain::plain_wording;
use super::rpc::envelope;
use super::scan::{REPLY_KEYS, Signal};
use super::shape::{Operation, Shape};
use super::traits::{Dialect, ReplyDialect};
use super::view::{Channel, ContentDelta, ReplyView};
use crate::codec::Framing;
use crate::json::{Edits, JsonScanner, Keys, Kind, Node, Validity};

pub(crate) const SESSION: &str = "mcp-session-id";
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const SERVER_ERROR: i32 = -32000;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL_ERROR: i32 = -32603;

pub(super) struct Mcp;

/// Whether a request has a header that only MCP's clients send.
pub(super) fn has_own_header(headers: &HeaderMap) -> bool {
    headers.keys().any(|name| {
        matches!(
            name.as_str(),
            SESSION | "mcp-protocol-version" | "mcp-method"
        )
    })
}

/// `initialize` has none of those, but every POST has to accept both forms of reply.
pub(super) fn accepts_both_forms(headers: &HeaderMap) -> bool {
    let accepts = |form: &str| {
        headers
            .get_all(ACCEPT)
            .iter()
            .any(|list| memmem::find(list.as_bytes(), form.as_bytes()).is_some())
    };
    accepts("text/event-stream") && accepts(JSON)
}

/// Whether a message is an error, or a result that is marked as one.
pub(crate) fn is_failure(message: Node<'_>) -> bool {
    let message = message.object();
    let flag = message.object("result").get("isError");
    message.get("error").is_some() || flag.is_some_and(|flag| flag.raw() == "true")
}

/// A reply, whole or in events, as the answer to the request with this id. A client takes no other.
pub(crate) fn readdressed(reply: &[u8], framing: Option<Framing>, id: &str) -> Vec<u8> {
    let with_id = |message: &[u8]| {
        let fields = Node::parse(message).ok()?.object();
        let mut edits = Edits::new(message);
        edits.replace(
            fields
                .get("id")
                .filter(|_| fields.get("method").is_none())?,
            id,
        );
        Some(edits.apply().into_bytes())
    };
    match framing {
        Some(framing) => framing.edit_payloads(reply, with_id),
        None => with_id(reply).unwrap_or_else(|| reply.to_vec()),
    }
}

impl Dialect for Mcp {
    fn shape(&self, _: &Uri, body: &JsonScanner) -> Option<Shape> {
        body.get("jsonrpc").map(|_| Shape {
            operation: Operation::Mcp,
            ..Shape::default()
        })
    }

    /// A tool's own error, and an error that the request earned, are true answers.
    fn flaw(&self, body: &JsonScanner, _: bool) -> Option<&'static str> {
        match body.validity() {
            Validity::TooDeep => None,
            Validity::Empty => Some("the body is empty"),
            Validity::Cut | Validity::Broken => Some("the body is not valid JSON"),
            Validity::Whole if is_internal_error(body) => Some("the body is an internal error"),
            Validity::Whole => (!is_answer(body)).then_some("the reply has no result"),
        }
    }

    fn error(&self, error: &ApiError<'_>) -> Response<Bytes> {
        let (status, message) = plain_wording(error);
        let code = match error.kind {
            ErrorKind::BadRequest | ErrorKind::NotFound | ErrorKind::ContextOverflow => {
                INVALID_REQUEST
            }
            _ if status.is_server_error() => INTERNAL_ERROR,
            // The first of the codes that JSON-RPC leaves to servers.
            _ => SERVER_ERROR,
        };
        response(
            status,
            JSON,
            envelope(
                error.rpc_id,
                "error",
                &json!({"code": code, "message": message}),
            ),
        )
    }

    fn replies(&self) -> Option<&dyn ReplyDialect> {
        Some(self)
    }
}

impl ReplyDialect for Mcp {
    /// A tool's result is often there twice, as text and as structured content, and a client may
    /// read either.
    fn view<'a>(&self, body: Node<'a>) -> ReplyView<'a> {
        let mut view = ReplyView {
            essential: body.get("result"),
            ..ReplyView::default()
        };
        view.answers = view.essential.is_some();
        let result = view.essential.map(Node::object).unwrap_or_default();
        let in_prompts = result
            .items("messages")
            .into_iter()
            .filter_map(|message| message.get("content"));
        let blocks = result
            .items("content")
            .into_iter()
            .chain(result.items("contents"))
            .chain(in_prompts);
        let structured = result.get("structuredContent");
        let mut twins = structured.map(possible_twins).unwrap_or_default();
        for (index, text) in (0..).zip(blocks.filter_map(|block| block.get("text"))) {
            let twin = twins
                .iter()
                .position(|twin| says_the_same(text, *twin))
                .map(|found| twins.remove(found));
            view.deltas.extend(
                ContentDelta::of(Channel::text(index), text, None)
                    .map(|delta| delta.with_twin(twin)),
            );
        }
        if !view.deltas.iter().any(ContentDelta::has_twin) {
            view.deltas.extend(
                structured.and_then(|node| ContentDelta::of(Channel::call(0, 0), node, None)),
            );
        }
        view
    }

    fn signal(&self, data: &[u8]) -> Signal {
        let message = JsonScanner::of(data, REPLY_KEYS);
        match message.validity() {
            Validity::Cut | Validity::Broken => Signal::Damaged,
            _ if is_internal_error(&message) => Signal::Error,
            _ if is_answer(&message) => Signal::Terminal,
            // Progress, a request of the server's, or the empty event that only sets an id to
            // resume from.
            _ => Signal::Other,
        }
    }

    fn is_resumable(&self) -> bool {
        true
    }

    fn error_event(&self, error: &ApiError<'_>) -> Vec<u8> {
        event(&String::from_utf8_lossy(self.error(error).body())).into_bytes()
    }
}

/// A message as the official servers frame it.
pub(crate) fn event(message: &str) -> String {
    format!("event: message\r\ndata: {message}\r\n\r\n")
}

/// Whether a message is a result that asks the client for more, so that the server has yet to act.
pub(crate) fn asks_for_input(message: Node<'_>) -> bool {
    let kind = message.object().object("result").text("resultType");
    kind.is_some_and(|kind| kind == "input_required")
}

fn is_answer(message: &JsonScanner) -> bool {
    message.get("result").or(message.get("error")).is_some()
}

fn is_internal_error(message: &JsonScanner) -> bool {
    message.get("error").is_some_and(|error| {
        JsonScanner::of(error, &const { Keys::new(&["code"]) }).get("code") == Some(b"-32603")
    })
}

/// Servers wrap a result that is no object in one, and give each item of a list a text of its own.
fn possible_twins(structured: Node<'_>) -> Vec<Node<'_>> {
    /// Each text is compared with each of these.
    const MAX_COUNT: usize = 256;
    let wrapped = structured
        .children()
        .into_iter()
        .flat_map(|child| std::iter::once(child).chain(child.items()));
    std::iter::once(structured)
        .chain(wrapped)
        .take(MAX_COUNT)
        .collect()
}

fn says_the_same(text: Node<'_>, twin: Node<'_>) -> bool {
    let words = text.as_text();
    match twin.kind() {
        Kind::String => twin.as_text() == words,
        kind => Node::parse(words.as_bytes())
            .is_ok_and(|node| node.kind() == kind && node.to_value() == twin.to_value()),
    }
}
