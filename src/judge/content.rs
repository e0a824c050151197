//! What a request and its reply said, read once for the findings that need it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::codec::{Framing, for_each_payload};
use crate::dialect::view::{
    self, ContentDelta, Gathered, Output, Prompt, Role, ToolChoice, ToolKind, Unpaired,
};
use crate::dialect::{DialectName, ModelDialect, Operation, Rpc, mcp};
use crate::json::{Kind, Node};
use crate::traffic::{Attempt, Bodies, Exchange, Landmarks};

#[derive(Default)]
pub(crate) struct Content {
    /// The request's body.
    pub(crate) sent: String,
    pub(crate) turns: Vec<Turn>,
    pub(crate) offered_tools: Vec<String>,
    /// A hash of which parameters a model's request has, and of its token limit.
    pub(crate) parameters: Option<u64>,
    /// Whether the request leaves the model no choice but to call a tool.
    pub(crate) forces_call: bool,
    /// The texts of the results that are marked as errors.
    pub(crate) error_results: Vec<String>,
    /// The calls and results that lack each other, if the provider refuses such a history.
    pub(crate) unpaired: Option<Unpaired>,
    /// Whether the arguments of a call in the history start as an object, and do not parse.
    pub(crate) has_garbled_call: bool,
    /// Whether a call in the history has an empty name.
    pub(crate) has_nameless_call: bool,
    /// Whether the request sets JSON as the format of its answer, with a schema or without.
    pub(super) has_json_format: bool,
    /// Whether the request gives a schema for its answer.
    pub(crate) has_answer_schema: bool,
    /// Whether that schema requires no field.
    pub(crate) allows_empty_object: bool,
    /// Whether a result in the history has an empty id, in a format that pairs results by their ids.
    pub(crate) lacks_call_id: bool,
    /// How many times in a row the history's last call was made.
    pub(crate) repeats: usize,
    /// The reply's words, and its body if it was not a stream.
    pub(crate) text: String,
    pub(crate) body: Option<String>,
    pub(crate) calls: Vec<ReplyCall>,
    /// Whether the reply calls a tool of which the history has a result already.
    pub(crate) calls_again: bool,
    pub(crate) landmarks: Landmarks,
    /// Whether a stream got as far as saying why it ended, so that all of its content had come.
    pub(crate) has_concluded: bool,
    /// Whether a tool's reply has a list with items, as the results of a search do.
    pub(crate) has_items: bool,
    /// Whether an MCP server has answered with an error.
    pub(crate) is_mcp_failure: bool,
}

pub(crate) struct Turn {
    pub(crate) role: Role,
    pub(crate) text: String,
    /// Whether its text is more than a copy of its results.
    pub(crate) has_own_text: bool,
    /// Whether it has no text, no reasoning and no call.
    is_blank: bool,
    pub(crate) call_ids: Vec<String>,
    /// Each result's call id, and its text. `None` if it is marked as an error.
    pub(crate) results: Vec<(String, Option<String>)>,
}

impl Turn {
    fn of(turn: &view::Turn<'_>) -> Self {
        let text = turn.text();
        let results = turn.results.iter().map(|result| {
            let text = (!result.is_error).then(|| result.text());
            (result.id.to_string(), text)
        });
        let first_result = turn.results.first();
        Self {
            role: turn.role,
            has_own_text: first_result.is_none_or(|result| result.text() != text),
            is_blank: text.trim().is_empty() && turn.thoughts.is_empty() && turn.calls.is_empty(),
            call_ids: turn.calls.iter().map(|call| call.id.to_string()).collect(),
            results: results.collect(),
            text,
        }
    }

    /// Some formats give a tool's result the user's role, and such a turn is no question.
    pub(super) fn is_question(&self) -> bool {
        self.role == Role::User && self.results.is_empty()
    }
}

#[derive(Default)]
pub(crate) struct ReplyCall {
    /// The tool's name, in formats whose calls have no id.
    pub(crate) id: String,
    pub(crate) name: String,
    arguments: String,
    is_free_text: bool,
    /// Its tool was not offered, or its arguments are no object or lack a required one.
    pub(crate) is_damaged: bool,
    /// Its tool was not offered.
    pub(crate) is_unknown: bool,
    /// The required arguments that it does not give.
    pub(crate) lacks: Vec<String>,
}

impl Content {
    pub(crate) fn read(attempt: &Attempt) -> Self {
        let Bodies { sent, received, .. } = &attempt.bodies;
        let mut content = Self {
            sent: readable(sent),
            body: attempt
                .framing
                .is_none()
                .then(|| String::from_utf8_lossy(received).into_owned()),
            ..Self::default()
        };
        let Some(model) = attempt.dialect.dialect().model() else {
            content.read_result(attempt);
            return content;
        };
        content.read_reply(model, received, attempt.framing);
        if let Ok(root) = Node::parse(sent)
            && let Ok(prompt) = model.prompt(root)
        {
            if let Some((index, unpaired)) = prompt.unpaired()
                && model.unpaired_message(index, &unpaired).is_some()
            {
                content.unpaired = Some(unpaired);
            }
            content.read_prompt(&prompt);
            content.parameters = Some(hash_parameters(root, &prompt));
            let mut results = prompt.turns.iter().flat_map(|turn| &turn.results);
            content.lacks_call_id = attempt.dialect == DialectName::OpenaiChat
                && results.any(|result| result.id.is_empty());
        }
        content
    }

    /// Reads a tool's reply. An MCP result is JSON inside a text, or beside one.
    fn read_result(&mut self, attempt: &Attempt) {
        let mcp = attempt.dialect.dialect().replies();
        for_each_message(&attempt.bodies.received, attempt.framing, |message| {
            let Some(mcp) = mcp else {
                self.has_items |= has_list(message);
                return;
            };
            self.is_mcp_failure |= mcp::is_failure(message);
            for delta in mcp.view(message).deltas {
                self.has_items |= Node::parse(delta.text().as_bytes()).is_ok_and(has_list);
            }
        });
    }

    fn read_reply(&mut self, model: &dyn ModelDialect, received: &[u8], framing: Option<Framing>) {
        let mut gathered = Gathered::default();
        let mut events = 0;
        let mut with_text = Vec::new();
        let mut first_of_call = None;
        let mut first_arguments = None;
        for_each_message(received, framing, |payload| {
            let view = model.view(payload);
            events += 1;
            self.has_concluded |= view.concludes;
            if view.thinks {
                self.landmarks.thinking = Some(events);
            }
            let is_text =
                |delta: &ContentDelta<'_>| delta.channel.call.is_none() && delta.is_content();
            if view.deltas.iter().any(is_text) {
                with_text.push(events);
            }
            for delta in &view.deltas {
                gathered.add(delta);
                if delta.channel.call.is_some() {
                    first_of_call.get_or_insert(events);
                    first_arguments = first_arguments.or(delta.is_content().then_some(events));
                }
            }
        });
        self.landmarks.first_arguments =
            first_arguments.filter(|_| first_arguments > first_of_call);
        // In a shorter text it would be where an early fault is.
        if with_text.len() >= 4 {
            self.landmarks.late_text = Some(with_text[with_text.len() * 3 / 4]);
        }
        for part in gathered.into_parts() {
            if part.is_call() {
                self.calls.push(ReplyCall {
                    id: part.id,
                    name: part.name,
                    arguments: part.text,
                    is_free_text: part.is_free_text,
                    ..ReplyCall::default()
                });
            } else {
                self.text += &part.text;
            }
        }
    }

    fn read_prompt(&mut self, prompt: &Prompt<'_>) {
        self.turns = prompt.turns.iter().map(Turn::of).collect();
        let results = prompt.turns.iter().flat_map(|turn| &turn.results);
        let errors = results.filter(|result| result.is_error);
        self.error_results = errors.map(|result| result.text()).collect();
        let earlier_calls = || prompt.turns.iter().flat_map(|turn| &turn.calls);
        self.has_garbled_call = earlier_calls().any(|call| call.is_garbled());
        self.has_nameless_call = earlier_calls().any(|call| call.name.is_empty());
        self.has_json_format = matches!(prompt.output, Output::Json(_));
        if let Output::Json(Some(_)) = prompt.output {
            let schema = prompt.output.schema().unwrap_or_default();
            self.has_answer_schema = true;
            self.allows_empty_object =
                schema["properties"].is_object() && schema["required"][0].is_null();
        }
        self.forces_call = matches!(
            prompt.tool_choice,
            ToolChoice::Required | ToolChoice::Named(_)
        );
        self.offered_tools = prompt
            .tools
            .iter()
            .filter(|tool| matches!(tool.kind, ToolKind::Function | ToolKind::LegacyFunction))
            .map(|tool| tool.name.to_string())
            .collect();
        let mut answered = prompt.results().into_iter().filter_map(|(call, _)| call);
        self.calls_again =
            answered.any(|earlier| self.calls.iter().any(|call| call.name == earlier.name));
        // A new question of the user's is a new reason to make a call.
        let since_question = self.turns.iter().rposition(Turn::is_question).unwrap_or(0);
        let calls: Vec<_> = prompt.turns[since_question..]
            .iter()
            .flat_map(|turn| &turn.calls)
            .map(|call| (&call.name, &call.arguments))
            .collect();
        self.repeats = calls
            .iter()
            .rev()
            .take_while(|call| Some(*call) == calls.last())
            .count();
        for call in &mut self.calls {
            let tool = prompt.tools.iter().find(|tool| tool.name == call.name);
            let required = tool
                .and_then(|tool| tool.schema?.get("required"))
                .map(Node::items)
                .unwrap_or_default();
            let arguments = Node::parse(call.arguments.as_bytes())
                .ok()
                .filter(|root| root.kind() == Kind::Object);
            let lacks = required
                .iter()
                .map(|name| name.as_text())
                .filter(|name| arguments.is_none_or(|given| given.get(name).is_none()));
            call.lacks = lacks.map(Into::into).collect();
            // The provider may hold tools that this request does not list.
            let has_tools_elsewhere =
                prompt.is_stored || (prompt.continues && prompt.tools.is_empty());
            let lists_all = !has_tools_elsewhere;
            call.is_unknown = tool.is_none() && lists_all;
            call.is_damaged = call.is_unknown
                || !call.lacks.is_empty()
                || (arguments.is_none() && !call.arguments.is_empty() && !call.is_free_text);
            if call.id.is_empty() {
                call.id.clone_from(&call.name);
            }
        }
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(crate) fn lists_extras(&self) -> bool {
        Node::parse(self.sent.as_bytes()).is_ok_and(|root| Rpc::read(root).lists_extras())
    }

    /// The first name that the request gives to two tools.
    pub(super) fn repeated_tool(&self) -> Option<&str> {
        let mut seen = HashSet::new();
        let mut names = self.offered_tools.iter().map(String::as_str);
        names.find(|name| !seen.insert(*name))
    }

    pub(crate) fn has_bare_call(&self) -> bool {
        let first = self.calls.first();
        first.is_some_and(|call| call.arguments == "{}")
    }

    /// How many of the history's replies of the model's neither say nor do anything.
    pub(crate) fn blank_replies(&self) -> usize {
        let replies = self.turns.chunk_by(|one, next| one.role == next.role);
        let is_blank = |turn: &Turn| turn.role == Role::Assistant && turn.is_blank;
        replies.filter(|turns| turns.iter().all(is_blank)).count()
    }

    pub(crate) fn has_results(&self) -> bool {
        self.turns.iter().any(|turn| !turn.results.is_empty())
    }

    pub(crate) fn questions(&self) -> usize {
        self.turns.iter().filter(|turn| turn.is_question()).count()
    }

    pub(crate) fn last_question(&self) -> Option<&str> {
        let turn = self.turns.iter().rfind(|turn| turn.is_question())?;
        Some(&turn.text)
    }

    pub(crate) fn answers(&self) -> usize {
        self.answer_texts().count()
    }

    /// The model's turns that a question follows.
    pub(crate) fn answer_texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        let is_answered = |pair: &&[Turn]| pair[0].role == Role::Assistant && pair[1].is_question();
        let pairs = self.turns.windows(2).filter(is_answered);
        pairs.map(|pair| pair[0].text.as_str())
    }

    /// The text of a user's turn that comes again with no word of the model's in between.
    pub(crate) fn doubled_turn(&self) -> Option<&str> {
        let mut spoken = self.turns.iter().filter(|turn| {
            turn.role != Role::System && (!turn.text.trim().is_empty() || !turn.call_ids.is_empty())
        });
        let mut previous = spoken.next()?;
        for turn in spoken {
            if turn.role == Role::User && previous.role == Role::User && turn.text == previous.text
            {
                return Some(&turn.text);
            }
            previous = turn;
        }
        None
    }

    /// What a broken reply gave the agent to pass on: a model's words, or a tool's damaged body.
    pub(crate) fn fragment(&self, exchange: &Exchange) -> &str {
        match &self.body {
            // An error envelope that is passed on reports itself.
            Some(body) if exchange.operation != Operation::Chat && !self.is_json() => body.trim(),
            _ => self.text.trim(),
        }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.body.as_deref().is_some_and(is_document)
    }

    /// Whether the request sets that format, names it, or shows an object, as an example does.
    pub(super) fn asks_for_json(&self) -> bool {
        static SIGN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?i-u)json|\{").expect("the pattern is valid"));
        self.has_json_format || self.turns.iter().any(|turn| SIGN.is_match(&turn.text))
    }

    /// The lists of choices in the request's schemas, as JSON.
    pub(super) fn enums(&self) -> impl Iterator<Item = &str> {
        static ENUM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#""enum"\s*:\s*(\[[^\]]*\])"#).expect("the pattern is valid")
        });
        let enums = ENUM.captures_iter(&self.sent);
        enums.filter_map(|found| Some(found.get(1)?.as_str()))
    }

    pub(crate) fn has_json_answer(&self) -> bool {
        is_document(&self.text)
    }
}

/// Whether a text is a JSON object or list with something in it.
pub(super) fn is_document(text: &str) -> bool {
    Node::parse(text.as_bytes()).is_ok_and(|root| !root.children().is_empty())
}

fn has_list(node: Node<'_>) -> bool {
    node.iter_items().next().is_some() || node.iter_members().any(|member| has_list(member.value))
}

/// Calls `each` for a whole JSON body, or for each JSON payload of a stream.
pub(super) fn for_each_message(
    body: &[u8],
    framing: Option<Framing>,
    mut each: impl FnMut(Node<'_>),
) {
    for_each_payload(body, framing, |payload| {
        if let Ok(root) = Node::parse(payload) {
            each(root);
        }
    });
}

/// A form is given a line for each name and each value.
fn readable(sent: &[u8]) -> String {
    let is_form = sent.contains(&b'=')
        && sent
            .iter()
            .all(|byte| byte.is_ascii_graphic() && !b"{\"<".contains(byte));
    if is_form {
        form_urlencoded::parse(sent)
            .map(|(name, value)| format!("{name}\n{value}\n"))
            .collect()
    } else {
        String::from_utf8_lossy(sent).into_owned()
    }
}

/// The values of the other parameters are left out, since a seed or a request's id may be new in
/// each attempt.
fn hash_parameters(root: Node<'_>, prompt: &Prompt<'_>) -> u64 {
    let mut names: Vec<_> = root.iter_members().map(|member| member.key.raw()).collect();
    names.sort_unstable();
    xxh3_64_with_seed(
        names.concat().as_bytes(),
        prompt.max_tokens.unwrap_or_default(),
    )
}
