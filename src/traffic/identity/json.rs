//! The canonical form of a JSON body, made as it passes and in bounded memory.
//!
//! Every byte is written out as it comes. When a member ends that does not belong to the request's
//! identity, the output is rewound to before it. Nothing is validated: what is not JSON comes out
//! as it went in.
//!
//! Only a `jsonrpc` member shows that a top-level `id` is JSON-RPC's, and that member may come last.
//! So the filter guesses by the dialect, and corrects itself. In MCP it drops the `id`, and adds it
//! at the end if no `jsonrpc` came. Elsewhere it keeps the `id`, and takes it back when one comes.

use std::ops::Range;

use super::key::{IdempotencyKey, is_key_name};
use super::rewind::Rewindable;
use super::sink::Sink;
use crate::json::{Skip, string_stop};

/// A key is looked for this many objects and lists deep, which reaches the arguments of an MCP
/// call.
const MAX_DEPTH: usize = 4;
/// In a prompt that reaches `metadata`. Its lists are the history and the tools, which are not
/// looked into.
const MAX_PROMPT_DEPTH: usize = 2;

pub(super) struct JsonFilter {
    is_prompt: bool,
    /// Whether the top-level `id` is JSON-RPC's. It is in MCP, and in any body once it has had a
    /// `jsonrpc` member.
    is_rpc: bool,
    has_jsonrpc: bool,
    /// The latest `id` that was dropped. It belongs to the identity after all if the body turns out
    /// to have no `jsonrpc`.
    dropped_id: Vec<u8>,
    /// Where the output has a top-level `id` that came before any `jsonrpc`, from its name to the
    /// end of its value.
    early_id: Option<Range<usize>>,
    output: Rewindable,
    /// The lists and objects that the current byte is in, outermost first. One that is skipped is
    /// not among them.
    open: Vec<Container>,
    token: Token,
    key: Option<IdempotencyKey>,
}

/// What the current byte is part of.
enum Token {
    /// White space or punctuation, or the first byte of anything else.
    Between,
    Text {
        is_name: bool,
        is_escaped: bool,
    },
    /// A number or a literal.
    Scalar,
    /// A list or an object that is too deep to be looked into.
    Skipped(Skip),
}

#[derive(Default)]
struct Container {
    is_object: bool,
    expects_name: bool,
    has_kept: bool,
    has_dropped: bool,
    /// The role of the current member.
    role: Role,
    /// Where the output is rewound to if the current member is dropped. A member leaves with the
    /// comma before it, or at the front of its object, with the comma after it.
    member_start: usize,
    /// Where the current name or value starts in the output.
    token_start: usize,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Content,
    IdempotencyKey,
    /// JSON-RPC's `id`, or MCP's `_meta`.
    Volatile,
    /// A top-level `id`, which is JSON-RPC's only if `jsonrpc` follows. Its name starts here.
    EarlyId(usize),
    /// JSON-RPC's `params`, which go too if they had nothing but `_meta`.
    Params,
}

impl JsonFilter {
    pub(super) fn new(is_prompt: bool, is_rpc: bool) -> Self {
        Self {
            is_prompt,
            is_rpc,
            has_jsonrpc: false,
            dropped_id: Vec::new(),
            early_id: None,
            output: Rewindable::default(),
            open: Vec::new(),
            token: Token::Between,
            key: None,
        }
    }

    pub(super) fn push(&mut self, mut input: &[u8], sink: &mut impl Sink) {
        while !input.is_empty() {
            let taken = match self.token {
                Token::Between => self.between(input, sink),
                Token::Text {
                    is_name,
                    is_escaped,
                } => self.text(input, is_name, is_escaped, sink),
                Token::Scalar => self.scalar(input, sink),
                Token::Skipped(_) => self.skipped(input, sink),
            };
            input = &input[taken..];
        }
    }

    pub(super) fn finish(mut self, sink: &mut impl Sink) -> Option<IdempotencyKey> {
        self.output.flush(sink);
        if !self.has_jsonrpc {
            sink.write_unread(&self.dropped_id);
        }
        self.key
    }

    // Each of the next four functions takes some of `input`, and says how many bytes that was.

    fn between(&mut self, input: &[u8], sink: &mut impl Sink) -> usize {
        // Only in an object can a member be dropped, so a list's numbers pass in bulk.
        let is_in_list = self.open.last().is_some_and(|inner| !inner.is_object);
        let is_filler = |byte: &&u8| match byte {
            b'"' | b'{' | b'[' | b'}' | b']' => false,
            b' ' | b'\t' | b'\r' | b'\n' | b'\x0c' | b':' | b',' => true,
            _ => is_in_list,
        };
        let filler = &input[..input.iter().take_while(is_filler).count()];
        if let Some(container) = self.open.last_mut() {
            container.expects_name |= container.is_object && filler.contains(&b',');
        }
        self.output.write(filler, sink);

        let Some(&byte) = input.get(filler.len()) else {
            return filler.len();
        };
        if !matches!(byte, b'}' | b']') {
            self.begin_token(byte);
        }
        self.output.write(&[byte], sink);
        if matches!(byte, b'}' | b']')
            && let Some(closed) = self.open.pop()
        {
            self.end_value(closed.has_dropped && !closed.has_kept);
        }
        filler.len() + 1
    }

    fn text(
        &mut self,
        input: &[u8],
        is_name: bool,
        is_escaped: bool,
        sink: &mut impl Sink,
    ) -> usize {
        let mut at = usize::from(is_escaped);
        while let Some(stop) = input.get(at..).and_then(string_stop) {
            at += stop + 1;
            if input[at - 1] == b'"' {
                self.output.write(&input[..at], sink);
                self.token = Token::Between;
                if is_name {
                    self.end_name();
                } else {
                    self.end_value(false);
                }
                return at;
            }
            // The byte after a backslash cannot end the string.
            at += 1;
        }
        self.output.write(input, sink);
        self.token = Token::Text {
            is_name,
            is_escaped: at > input.len(),
        };
        input.len()
    }

    fn scalar(&mut self, input: &[u8], sink: &mut impl Sink) -> usize {
        let end = input
            .iter()
            .position(|byte| matches!(byte, b',' | b'}' | b']') || byte.is_ascii_whitespace());
        let taken = end.unwrap_or(input.len());
        self.output.write(&input[..taken], sink);
        if end.is_some() {
            self.token = Token::Between;
            self.end_value(false);
        }
        taken
    }

    fn skipped(&mut self, input: &[u8], sink: &mut impl Sink) -> usize {
        let Token::Skipped(skip) = &mut self.token else {
            return 0;
        };
        let end = skip.over(input);
        let inside = &input[..end.map_or(input.len(), |end| end - 1)];
        if self
            .open
            .iter()
            .any(|container| matches!(container.role, Role::IdempotencyKey | Role::Volatile))
        {
            self.output.write(inside, sink);
        } else {
            self.output.write_unread(inside, sink);
        }
        let Some(end) = end else { return input.len() };
        self.output.write(&input[end - 1..end], sink);
        self.token = Token::Between;
        self.end_value(false);
        end
    }

    /// Starts a name or a value, whose first byte is about to be written.
    fn begin_token(&mut self, first: u8) {
        let mut is_name = false;
        if let Some(container) = self.open.last_mut() {
            is_name = std::mem::take(&mut container.expects_name);
            if is_name && !container.has_kept {
                if container.has_dropped {
                    self.output.rewind(container.member_start);
                }
                container.member_start = self.output.position();
            }
            container.token_start = self.output.position();
        }
        let is_object = first == b'{';
        let is_looked_into = if self.is_prompt {
            is_object && self.open.len() < MAX_PROMPT_DEPTH
        } else {
            self.open.len() < MAX_DEPTH
        };
        match first {
            b'"' => {
                self.token = Token::Text {
                    is_name,
                    is_escaped: false,
                }
            }
            b'{' | b'[' if is_looked_into => self.open.push(Container {
                is_object,
                expects_name: is_object,
                ..Container::default()
            }),
            b'{' | b'[' => self.token = Token::Skipped(Skip::opened()),
            _ => self.token = Token::Scalar,
        }
    }

    fn end_name(&mut self) {
        let Some((container, outer)) = self.open.split_last_mut() else {
            return;
        };
        let name = self.output.since(container.token_start).unwrap_or_default();
        let declares_rpc = outer.is_empty() && name == b"\"jsonrpc\"";
        container.role = match (&*outer, name) {
            ([], b"\"id\"") if self.is_rpc => Role::Volatile,
            ([], b"\"id\"") => Role::EarlyId(container.token_start),
            ([], b"\"params\"") if self.is_rpc => Role::Params,
            ([root], b"\"_meta\"") if root.role == Role::Params => Role::Volatile,
            // Some APIs nest their key, as in `"idempotency": {"key": "…"}`.
            ([.., parent], b"\"key\"" | b"\"id\"" | b"\"uuid\"" | b"\"token\"" | b"\"value\"")
                if parent.role == Role::IdempotencyKey =>
            {
                Role::IdempotencyKey
            }
            _ if is_key_name(name) => Role::IdempotencyKey,
            _ => Role::Content,
        };
        if declares_rpc {
            self.is_rpc = true;
            self.has_jsonrpc = true;
            self.drop_early_id();
        }
    }

    /// Takes the `id` out, with the comma after it, unless it is too far back by now.
    ///
    /// The root's positions are stale afterwards. The current member is `jsonrpc`, which is never
    /// dropped, and they are set afresh before they are next used.
    fn drop_early_id(&mut self) {
        let Some(id) = self.early_id.take() else {
            return;
        };
        let to_next_name = self
            .output
            .since(id.end)
            .and_then(|after| memchr::memchr(b'"', after));
        if let Some(distance) = to_next_name {
            self.output.remove(id.start..id.end + distance);
        }
    }

    /// `was_emptied` says that the value is an object, all of whose members were dropped.
    fn end_value(&mut self, was_emptied: bool) {
        let is_top_level = self.open.len() == 1;
        let Some(container) = self.open.last_mut() else {
            return;
        };
        let role = std::mem::take(&mut container.role);
        if let Role::EarlyId(start) = role {
            self.early_id = Some(start..self.output.position());
        }
        if role == Role::Volatile && is_top_level && !self.has_jsonrpc {
            let id = self.output.since(container.token_start);
            self.dropped_id = id.unwrap_or_default().to_vec();
        }
        let mut key = None;
        if role == Role::IdempotencyKey
            && let Some(value) = self.output.since(container.token_start)
            && !matches!(value, b"null" | b"\"\"" | b"true" | b"false" | [b'{', ..])
        {
            key = Some(IdempotencyKey::of(value));
        }
        let is_unwanted =
            key.is_some() || role == Role::Volatile || (role == Role::Params && was_emptied);
        if is_unwanted && self.output.rewind(container.member_start) {
            container.has_dropped = true;
        } else {
            container.has_kept = true;
            container.member_start = self.output.position();
        }
        if let Some(key) = key {
            key.add_to(&mut self.key);
        }
    }
}
