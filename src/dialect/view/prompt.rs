//! A generation request. Its nodes point into the body, so edits to them apply in place.

use std::borrow::Cow;
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use serde_json::Value;

use super::texts::{joined, texts_in};
use super::tokens::estimate_tokens;
use super::tools::{Tool, ToolCall, ToolChoice, ToolResult};
use crate::json::{Edits, Kind, Node};

pub(crate) struct Prompt<'a> {
    pub(in crate::dialect) root: Node<'a>,
    /// The list whose items are the turns, or a lone text that is the only one.
    pub(crate) history: Node<'a>,
    /// Never empty. A system prompt that the format keeps outside its history comes first.
    pub(crate) turns: Vec<Turn<'a>>,
    pub(crate) tools: Vec<Tool<'a>>,
    pub(crate) tool_choice: ToolChoice<'a>,
    pub(crate) output: Output<'a>,
    pub(crate) max_tokens: Option<u64>,
    /// Whether a streamed reply is to report its usage, where that is optional.
    pub(crate) stream_usage: bool,
    /// Whether the provider holds earlier turns, which results here may answer.
    pub(crate) continues: bool,
    /// Whether the model is asked to think, in signed blocks, before it answers.
    pub(crate) wants_thinking: bool,
    /// Whether one reply may call several tools.
    pub(crate) allows_parallel_calls: bool,
    /// Whether it names a prompt that the provider has stored, with that prompt's model and tools.
    pub(crate) is_stored: bool,
    pub(in crate::dialect) rules: Rules,
}

/// What only some providers demand of a request, or allow in one.
#[derive(Default)]
pub(in crate::dialect) struct Rules {
    /// A system turn in the history has to follow a user's turn, and no user's turn may follow it.
    pub(in crate::dialect) system_follows_user: bool,
    /// The history has to have the word "json".
    pub(in crate::dialect) needs_json_word: bool,
    /// A token limit of 0 is a way to fill the provider's cache.
    pub(in crate::dialect) allows_no_output: bool,
}

pub(crate) struct Turn<'a> {
    pub(crate) node: Node<'a>,
    pub(crate) role: Role,
    /// The JSON strings that hold its text.
    pub(crate) texts: Vec<Node<'a>>,
    pub(crate) calls: Vec<ToolCall<'a>>,
    pub(crate) results: Vec<ToolResult<'a>>,
    pub(crate) thoughts: Vec<Thought<'a>>,
}

/// A block of thinking, which a provider takes back only with its own signature.
pub(crate) struct Thought<'a> {
    pub(crate) text: Cow<'a, str>,
    pub(crate) signature: Cow<'a, str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    System,
    User,
    Assistant,
    /// It carries tool results, whatever the format calls its role.
    Tool,
}

pub(crate) enum Output<'a> {
    Prose,
    /// JSON, with its schema if one was given.
    Json(Option<Node<'a>>),
    /// One value of this schema's `enum`, without quotes.
    Choice(Node<'a>),
}

#[derive(Debug, PartialEq)]
pub(crate) enum Unpaired {
    /// The id of a result whose call was not just made.
    Result(String),
    /// The ids of calls with no result.
    Calls(Vec<String>),
}

impl<'a> Prompt<'a> {
    pub(in crate::dialect) fn new(root: Node<'a>, history: Node<'a>, turns: Vec<Turn<'a>>) -> Self {
        Self {
            root,
            history,
            turns,
            tools: Vec::new(),
            tool_choice: ToolChoice::Auto,
            output: Output::Prose,
            max_tokens: None,
            stream_usage: false,
            continues: false,
            wants_thinking: false,
            allows_parallel_calls: !forbids_parallel_calls(root),
            is_stored: false,
            rules: Rules::default(),
        }
    }

    /// Adds a system prompt that is a top-level field, with the given content.
    pub(in crate::dialect) fn with_system(
        mut self,
        field: Option<Node<'a>>,
        content: Option<Node<'a>>,
    ) -> Self {
        // An empty one says nothing, so removing it would be no edit.
        let field = field.filter(|field| !matches!(field.raw(), "[]" | "\"\""));
        let turn = field.map(|field| Turn::new(field, Role::System, content));
        self.turns.splice(..0, turn);
        self
    }

    /// Runs of turns that only make sense together: all that the model says in one go, and the
    /// results that answer it. Where a system turn needs a user's turn before it, it goes with that.
    pub(crate) fn groups(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let belong = |before: &Turn<'_>, turn: &Turn<'_>| match turn.role {
            Role::System => self.rules.system_follows_user && before.role != Role::System,
            Role::Tool => before.role != Role::System,
            role => role == Role::Assistant && before.role == role,
        };
        let lengths = self.turns.chunk_by(belong).map(<[_]>::len);
        lengths
            .map(|length| {
                start += length;
                start - length..start
            })
            .collect()
    }

    /// Removes the turns for which `keep`, given a turn's position, is false. A lone text always
    /// stays.
    pub(crate) fn retain_turns(&self, edits: &mut Edits<'a>, keep: impl Fn(usize) -> bool) {
        let outside = usize::from(!self.history.contains(self.turns[0].node));
        if outside == 1 && !keep(0) {
            edits.retain(self.root, |_, field| !field.contains(self.turns[0].node));
        }
        let is_lone = self.turns[outside].node.contains(self.history);
        if self.history.kind() == Kind::Array && !is_lone {
            edits.retain(self.history, |index, _| keep(index + outside));
        }
    }

    /// Each tool result in order, with the call that it answers if that is in the request.
    pub(crate) fn results(&self) -> Vec<(Option<&ToolCall<'a>>, &ToolResult<'a>)> {
        let mut waiting = Waiting::default();
        let mut answered = Vec::new();
        for turn in &self.turns {
            answered.extend(
                turn.results
                    .iter()
                    .map(|result| (waiting.answer(&result.id), result)),
            );
            waiting.add(&turn.calls);
        }
        answered
    }

    /// The first break of the rule that every tool call is followed by its result, and the turn
    /// that it is in.
    pub(crate) fn unpaired(&self) -> Option<(usize, Unpaired)> {
        self.groups().into_iter().find_map(|group| {
            let mut waiting = Waiting::default();
            for index in group.clone() {
                let stray = self.turns[index]
                    .results
                    .iter()
                    .find(|result| waiting.answer(&result.id).is_none() && !self.continues);
                if let Some(result) = stray {
                    return Some((index, Unpaired::Result(result.id.to_string())));
                }
                waiting.add(&self.turns[index].calls);
            }
            (!waiting.0.is_empty()).then(|| {
                (
                    group.start,
                    Unpaired::Calls(waiting.0.into_keys().map(str::to_owned).collect()),
                )
            })
        })
    }
}

/// Calls with no result yet, by id. Where the id is the tool's name, several may share it.
#[derive(Default)]
struct Waiting<'p, 'a>(BTreeMap<&'p str, VecDeque<&'p ToolCall<'a>>>);

impl<'p, 'a> Waiting<'p, 'a> {
    fn add(&mut self, calls: &'p [ToolCall<'a>]) {
        for call in calls {
            self.0.entry(&call.id).or_default().push_back(call);
        }
    }

    fn answer(&mut self, id: &str) -> Option<&'p ToolCall<'a>> {
        let (&id, _) = if id.is_empty() {
            self.0.first_key_value()
        } else {
            self.0.get_key_value(id)
        }?;
        let calls = self.0.get_mut(id)?;
        let call = calls.pop_front();
        if calls.is_empty() {
            self.0.remove(id);
        }
        call
    }
}

impl<'a> Turn<'a> {
    pub(in crate::dialect) fn new(node: Node<'a>, role: Role, content: Option<Node<'a>>) -> Self {
        Self {
            node,
            role,
            texts: texts_in(content),
            calls: Vec::new(),
            results: Vec::new(),
            thoughts: Vec::new(),
        }
    }

    /// For formats that put results inside a user's turn.
    pub(in crate::dialect) fn add_result(&mut self, result: ToolResult<'a>) {
        self.role = Role::Tool;
        self.results.push(result);
    }

    pub(crate) fn text(&self) -> String {
        joined(&self.texts)
    }

    /// An estimate, which leaves images out.
    pub(crate) fn tokens(&self) -> u64 {
        const FRAMING: u64 = 4;
        let texts = self
            .texts
            .iter()
            .map(|node| estimate_tokens(&node.as_text()));
        let calls = self
            .calls
            .iter()
            .map(|call| estimate_tokens(&call.name) + estimate_tokens(&call.arguments));
        let is_counted = |result: &&ToolResult<'_>| {
            self.texts
                .first()
                .zip(result.content)
                .is_some_and(|(text, content)| content.contains(*text))
        };
        let results = self
            .results
            .iter()
            .filter(|result| !is_counted(result))
            .map(|result| estimate_tokens(&result.text()));
        FRAMING + texts.chain(calls).chain(results).sum::<u64>()
    }
}

impl<'a> Output<'a> {
    /// Bedrock gives a schema as the text of its JSON.
    pub(crate) fn schema(&self) -> Option<Value> {
        let (Self::Json(Some(schema)) | Self::Choice(schema)) = self else {
            return None;
        };
        match schema.text() {
            Some(text) => serde_json::from_str(&text).ok(),
            None => Some(schema.to_value()),
        }
    }

    pub(in crate::dialect) fn read(kind: Option<Cow<'a, str>>, schema: Option<Node<'a>>) -> Self {
        if matches!(kind.as_deref(), Some("json_schema" | "json_object")) {
            Self::Json(schema)
        } else {
            Self::Prose
        }
    }
}

/// OpenAI's formats and Anthropic's each have a switch for it.
fn forbids_parallel_calls(root: Node<'_>) -> bool {
    let body = root.object();
    let allowed = body.get("parallel_tool_calls");
    let disabled = body.object("tool_choice").get("disable_parallel_tool_use");
    allowed.is_some_and(|allowed| !allowed.is_true()) || disabled.is_some_and(Node::is_true)
}
