//! The neutral view: prompts and replies as toxics and the mock see them, whoever the provider is.

use std::borrow::Cow;

use super::json::Node;

/// A generation request. Its nodes point into the body, so edits to them apply in place.
pub(crate) struct Prompt<'a> {
    /// The list whose items are `turns`, one for one.
    pub(crate) history: Node<'a>,
    pub(crate) turns: Vec<Turn<'a>>,
    pub(crate) tools: Vec<Tool<'a>>,
    pub(crate) tool_choice: ToolChoice<'a>,
    pub(crate) output: Output<'a>,
    pub(crate) max_tokens: Option<u64>,
    /// Whether a streamed reply is to report its usage.
    pub(crate) stream_usage: bool,
}

pub(crate) struct Turn<'a> {
    pub(crate) role: Role,
    /// The JSON strings that hold its text.
    pub(crate) texts: Vec<Node<'a>>,
    pub(crate) calls: Vec<ToolCall<'a>>,
    /// The ids of the calls whose results it carries.
    pub(crate) answers: Vec<Cow<'a, str>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolCall<'a> {
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: Cow<'a, str>,
    /// JSON, unless the call is damaged.
    pub(crate) arguments: Cow<'a, str>,
}

pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) schema: Option<Node<'a>>,
}

pub(crate) enum ToolChoice<'a> {
    Auto,
    None,
    Required,
    Named(Cow<'a, str>),
}

pub(crate) enum Output<'a> {
    Prose,
    /// JSON, with its schema if one was given.
    Json(Option<Node<'a>>),
}

impl Turn<'_> {
    pub(crate) fn text(&self) -> String {
        self.texts.iter().filter_map(|node| node.text()).collect::<Vec<_>>().join("\n")
    }

    /// An estimate. An image counts for a flat amount, not for the length of its base64.
    pub(crate) fn tokens(&self) -> u64 {
        const FRAMING: u64 = 4;
        let texts = self.texts.iter().map(|node| estimate_tokens(&node.text().unwrap_or_default()));
        let calls = self.calls.iter().map(|call| estimate_tokens(&call.name) + estimate_tokens(&call.arguments));
        FRAMING + texts.chain(calls).sum::<u64>()
    }
}

impl Prompt<'_> {
    /// The first break of the rule that every tool call is followed by its result, and the turn it is in.
    pub(crate) fn unpaired(&self) -> Option<(usize, Unpaired)> {
        let mut waiting = std::collections::BTreeSet::new();
        let mut caller = 0;
        for (index, turn) in self.turns.iter().enumerate() {
            if turn.answers.is_empty() && !waiting.is_empty() {
                break;
            }
            if !turn.answers.iter().all(|id| waiting.remove(id.as_ref())) {
                return Some((index, Unpaired::Result));
            }
            if !turn.calls.is_empty() {
                caller = index;
                waiting.extend(turn.calls.iter().map(|call| call.id.as_ref()));
            }
        }
        (!waiting.is_empty()).then(|| (caller, Unpaired::Calls(waiting.into_iter().map(str::to_owned).collect())))
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Unpaired {
    /// A result for a call that was not just made.
    Result,
    /// The ids of calls with no result.
    Calls(Vec<String>),
}

/// Bytes per token in [`estimate_tokens`]: the usual rule of thumb for English.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}

/// What a whole reply, or one event of a stream, says.
#[derive(Default)]
pub(crate) struct Said<'a> {
    pub(crate) pieces: Vec<Piece<'a>>,
    /// The choices that end here.
    pub(crate) finished: Vec<u64>,
    /// The field without which a client has no answer.
    pub(crate) essential: Option<Node<'a>>,
}

/// Text or tool arguments: all of it in a whole reply, the next fragment in an event.
pub(crate) struct Piece<'a> {
    pub(crate) channel: Channel,
    /// A JSON string.
    pub(crate) node: Node<'a>,
    /// The tool's name, on the first piece of a call.
    pub(crate) tool: Option<Cow<'a, str>>,
}

/// Pieces with the same channel join into one text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Channel {
    pub(crate) choice: u64,
    /// Which tool call's arguments; `None` for the text.
    pub(crate) call: Option<u64>,
}

impl Said<'_> {
    pub(crate) fn has_content(&self) -> bool {
        self.pieces.iter().any(|piece| piece.node.raw() != "\"\"")
    }
}

/// A reply to be written in some dialect.
pub(crate) struct Completion<'a> {
    /// Ids derive from this.
    pub(crate) serial: u128,
    pub(crate) model: &'a str,
    pub(crate) text: Option<String>,
    pub(crate) calls: Vec<ToolCall<'a>>,
    /// Whether the token limit cut it short.
    pub(crate) cut_short: bool,
    pub(crate) input_tokens: u64,
    pub(crate) output_tokens: u64,
    pub(crate) stream_usage: bool,
}

/// One event of a written stream, and how many tokens a model would have generated for it.
pub(crate) struct Written {
    pub(crate) bytes: String,
    pub(crate) tokens: u64,
}

/// Cuts text into fragments of about one token, as a model streams it.
pub(crate) fn fragments(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (fragment, following) = rest.split_at(rest.ceil_char_boundary(BYTES_PER_TOKEN));
        rest = following;
        Some(fragment).filter(|fragment| !fragment.is_empty())
    })
}
