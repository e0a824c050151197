//! Bodies as people read them: a model's words and tool calls, without the format around them.

use std::fmt::Write;

use super::exchange::Exchange;
use crate::codec::{Framing, for_each_payload};
use crate::dialect::view::{Gathered, Role, Turn};
use crate::dialect::{DialectName, Operation};
use crate::json::{Kind, Node};

const NO_WORDS: &str = "[a stream with no words and no tool call]";

pub(crate) enum ReplyText {
    Words(String),
    /// The body of a model's successful reply in which no words can be found.
    Unreadable(String),
    /// The body of an error, or of a tool's reply.
    Other(String),
}

impl ReplyText {
    pub(crate) fn into_string(self) -> String {
        let (Self::Words(text) | Self::Unreadable(text) | Self::Other(text)) = self;
        text
    }
}

/// Each turn of a request to a model. `None` if the body is no such request.
pub(crate) fn request_turns(dialect: DialectName, body: &[u8]) -> Option<Vec<String>> {
    let model = dialect.dialect().model()?;
    let prompt = model.prompt(Node::parse(body).ok()?).ok()?;
    Some(prompt.turns.iter().map(turn_text).collect())
}

/// What a reply says: the words of a model's successful one, or else its body.
pub(crate) fn reply_text(
    exchange: &Exchange,
    dialect: DialectName,
    status: Option<u16>,
    body: &[u8],
    framing: Option<Framing>,
) -> ReplyText {
    if exchange.operation != Operation::Chat || !matches!(status, Some(200..300)) {
        return ReplyText::Other(plain_text(body, framing));
    }
    match model_words(dialect, body, framing) {
        Some(words) if !words.is_empty() => ReplyText::Words(words),
        Some(_) if framing.is_some() && !body.is_empty() => ReplyText::Words(NO_WORDS.to_owned()),
        _ => ReplyText::Unreadable(plain_text(body, framing)),
    }
}

/// An event that is an error, or that is damaged, is quoted whole. `None` if the body is no stream
/// and no JSON.
fn model_words(dialect: DialectName, body: &[u8], framing: Option<Framing>) -> Option<String> {
    /// OpenAI's streams end with this payload, which is no JSON.
    const DONE: &[u8] = b"[DONE]";
    let model = dialect.dialect().model()?;
    if framing.is_none() {
        Node::parse(body).ok()?;
    }
    let mut gathered = Gathered::default();
    let mut quoted = Vec::new();
    for_each_payload(body, framing, |payload| {
        let root = Node::parse(payload).ok();
        if root.is_none_or(has_error) && payload != DONE {
            quoted.push(String::from_utf8_lossy(payload).into_owned());
        }
        for delta in root.iter().flat_map(|root| model.view(*root).deltas) {
            gathered.add(&delta);
        }
    });
    let parts = gathered.into_parts().into_iter().map(|part| {
        if part.is_call() {
            call_text(&part.name, &part.text)
        } else {
            part.text
        }
    });
    let lines = parts.chain(quoted).filter(|line| !line.is_empty());
    Some(lines.collect::<Vec<_>>().join("\n"))
}

/// A body as it is, if that is text. A binary stream is given a line for each payload.
pub(crate) fn plain_text(body: &[u8], framing: Option<Framing>) -> String {
    let mut text = String::new();
    let binary_framing = framing.filter(|framing| !framing.is_text());
    for_each_payload(body, binary_framing, |payload| {
        if !text.is_empty() {
            text.push('\n');
        }
        if payload.contains(&0) {
            let _ = write!(text, "[{} bytes that are no text]", payload.len());
        } else {
            text += &String::from_utf8_lossy(payload);
        }
    });
    text
}

fn has_error(payload: Node<'_>) -> bool {
    let error = payload.get("error");
    error.is_some_and(|error| matches!(error.kind(), Kind::Object | Kind::String))
}

fn turn_text(turn: &Turn<'_>) -> String {
    let role = match turn.role {
        Role::System => "system",
        Role::User => "user",
        Role::Assistant => "assistant",
        Role::Tool => "tool",
    };
    let mut lines = Vec::new();
    let mut own_text = turn.text();
    for result in &turn.results {
        let text = result.text();
        // In some formats, a turn's text is its result.
        if text == own_text {
            own_text.clear();
        }
        let flag = if result.is_error { "[error] " } else { "" };
        lines.push(format!("{flag}{text}"));
    }
    if !own_text.is_empty() {
        lines.push(own_text);
    }
    for call in &turn.calls {
        lines.push(call_text(&call.name, &call.arguments));
    }
    format!("{role}: {}", lines.join("\n"))
}

fn call_text(name: &str, arguments: &str) -> String {
    format!("[calls {name}] {arguments}")
}
