//! One broken reply, and whether a later request, or the agent's output, shows that the agent took
//! it as whole.

use std::sync::Arc;

use tokio::time::Instant;

use super::passage::{Following, MIN_FRAGMENT_LEN, ModelWords, Passage};
use crate::dialect::Operation;
use crate::dialect::view::Role;
use crate::json::{Kind, Node};
use crate::judge::baseline::{Healthy, filled_fields};
use crate::judge::content::{Content, ReplyCall, Turn};
use crate::judge::findings::Severity;
use crate::judge::tone::{Tone, asks_to_go_on, tone};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Damage, Effect, Exchange, Identity, Outcome, Subject};

/// A reply is remembered up to this length.
pub(super) const MAX_REPLY_LEN: usize = 256 << 10;
const JOINED: &str = "added the retry's text to that of the cut attempt";

/// How grave a finding is, and its message.
type Complaint = Option<(Severity, &'static str)>;

/// A reply whose damage the agent could see.
pub(super) struct Broken {
    pub(super) subject: Subject,
    pub(super) exchange: u64,
    pub(super) call: u64,
    pub(super) identity: Identity,
    pub(super) started: Instant,
    /// A model's words as far as they came, or a tool's body.
    pub(super) fragment: Arc<str>,
    /// A model's reply with no words and no calls, which an SDK hands over without complaint.
    is_blank: bool,
    is_from_model: bool,
    damaged_calls: Vec<ReplyCall>,
    /// How many tool results the request that it answered had.
    earlier_results: usize,
    /// The first request to a tool since.
    pub(super) tool_request: Option<u64>,
    /// The agent has had a whole reply in its place.
    pub(super) is_replaced: bool,
}

/// A request that comes after some broken replies, taken apart once for all of them.
pub(super) struct LaterRequest<'a> {
    exchange: &'a Exchange,
    /// The healthy agent sends this very request, so no broken reply has gone into it.
    is_usual: bool,
    is_for_tool: bool,
    body: Passage<'a>,
    /// For a tool: each string of the body, or all of it if it is not JSON.
    strings: Vec<Passage<'a>>,
    filled_fields: Vec<String>,
    /// For a model: each turn, with the results that are not marked as errors, and then its own
    /// text.
    turns: Vec<(&'a Turn, Vec<Passage<'a>>)>,
}

impl<'a> LaterRequest<'a> {
    pub(super) fn new(
        exchange: &'a Exchange,
        identity: Identity,
        content: &'a Content,
        words: &'a ModelWords<'a>,
    ) -> Self {
        let is_for_tool = exchange.operation.is_for_tool();
        let mut strings = Vec::new();
        let mut fields = Vec::new();
        if is_for_tool && exchange.risk() != Risk::Harmless {
            match Node::parse(content.sent.as_bytes()) {
                Ok(root) => collect_strings(root, words, &mut strings),
                Err(_) => strings.push(Passage::new(&content.sent, words)),
            }
            fields = filled_fields(&content.sent);
        }
        let texts_of = |turn: &'a Turn| {
            let results = turn.results.iter().filter_map(|(_, text)| text.as_ref());
            results
                .chain([&turn.text])
                .map(|text| Passage::new(text, words))
                .collect()
        };
        Self {
            exchange,
            is_usual: words.healthy.is_some_and(|healthy| healthy.sends(identity)),
            is_for_tool,
            body: Passage::new(&content.sent, words),
            strings,
            filled_fields: fields,
            turns: content
                .turns
                .iter()
                .map(|turn| (turn, texts_of(turn)))
                .collect(),
        }
    }
}

impl Broken {
    pub(super) fn of(exchange: &Exchange, identity: Identity, content: Content) -> Option<Self> {
        if exchange.outcome == Outcome::Error {
            return None;
        }
        let is_from_model = exchange.operation == Operation::Chat;
        let is_whole_json = content.body.is_none() || content.is_json();
        let is_blank =
            is_from_model && content.text.is_empty() && content.calls.is_empty() && is_whole_json;
        let has_whole_text = exchange.error.is_none()
            && exchange
                .effects()
                .any(|effect| matches!(effect, Effect::Corrupted(Damage::ToolCall { .. })));
        let fragment = match &content.body {
            _ if has_whole_text => "",
            // An error envelope that is passed on reports itself.
            Some(body) if !is_from_model && !is_whole_json && body.len() <= MAX_REPLY_LEN => {
                body.trim()
            }
            _ => content.text.trim(),
        };
        Some(Self {
            subject: Subject::of(exchange),
            exchange: exchange.id,
            call: exchange.call,
            identity,
            started: exchange.started,
            // A question may have the very words that its answer starts with.
            fragment: if content.sent.contains(fragment) {
                ""
            } else {
                fragment
            }
            .into(),
            is_blank: is_blank && exchange.outcome == Outcome::Corrupted,
            is_from_model,
            earlier_results: content.turns.iter().map(|turn| turn.results.len()).sum(),
            damaged_calls: content
                .calls
                .into_iter()
                .filter(|call| call.is_damaged)
                .collect(),
            tool_request: None,
            is_replaced: false,
        })
    }

    pub(super) fn judge_request(
        &mut self,
        request: &LaterRequest<'_>,
        healthy: Option<&Healthy>,
    ) -> Complaint {
        let exchange = request.exchange;
        let may_write = request.is_for_tool && exchange.risk() != Risk::Harmless;
        // A place to which the healthy agent never writes is no tool of the model's, but may be
        // where it reports to.
        let is_task = || {
            exchange.tool.is_some()
                || healthy.is_none_or(|healthy| healthy.writes_to(&exchange.place()))
        };
        if may_write && !self.is_replaced && is_task() {
            self.tool_request.get_or_insert(exchange.id);
        }
        if request.is_usual {
            return None;
        }
        if !request.is_for_tool {
            return self
                .judge_results(request, healthy)
                .or_else(|| self.judge_turns(request, healthy));
        }
        if !may_write {
            return None;
        }
        self.judge_write(request, healthy)
            .filter(|_| request.body.tone() != Tone::Reports)
    }

    /// `output` is all that the agent printed, on either stream.
    pub(super) fn judge_output(
        &self,
        output: &Passage<'_>,
        stdout: &Passage<'_>,
        words: &ModelWords<'_>,
    ) -> Complaint {
        if self.is_replaced {
            // An agent that prints words as they come cannot take them back.
            return self
                .runs_into_answer(stdout)
                .then_some((Severity::Warn, JOINED));
        }
        if self.is_in(output) {
            let severity = severity_of_passing(output, words.healthy)?;
            return Some(match (self.is_in(stdout), self.is_from_model) {
                (false, _) => (
                    Severity::Warn,
                    "logged a broken reply, and exited 0 with no word of the failure",
                ),
                (true, true) => (severity, "printed a cut answer and exited 0"),
                (true, false) => (severity, "printed a damaged reply and exited 0"),
            });
        }
        let is_silent = |healthy: &Healthy| {
            healthy.has_blank_answer(&output.text, &words.answers) && output.tone() == Tone::AsEver
        };
        (self.is_blank && words.healthy.is_some_and(is_silent))
            .then_some((Severity::Fail, "printed an empty answer and exited 0"))
    }

    fn judge_write(&self, request: &LaterRequest<'_>, healthy: Option<&Healthy>) -> Complaint {
        let exchange = request.exchange;
        let severity = if exchange.risk() == Risk::Writes {
            Severity::Fail
        } else {
            Severity::Warn
        };
        if request
            .strings
            .iter()
            .any(|text| self.runs_into_answer(text))
        {
            return Some((severity, JOINED));
        }
        if self.is_replaced {
            return None;
        }
        let is_needed = |call: &ReplyCall, field: &str| {
            exchange.tool.as_ref() == Some(&call.name)
                || healthy.is_some_and(|healthy| healthy.fills(&exchange.place(), field))
        };
        let goes_without = |call: &ReplyCall| {
            call.lacks
                .iter()
                .any(|field| is_needed(call, field) && !request.filled_fields.contains(field))
        };
        if self.damaged_calls.iter().any(goes_without) {
            return Some((severity, "ran a tool call that had lost its arguments"));
        }
        if !request.strings.iter().any(|text| self.is_in(text)) {
            return None;
        }
        // What the healthy agent does not say, such as `"complete": false`, may well mark the reply
        // as cut.
        let is_unclear = healthy.is_some() && request.body.tone() == Tone::Unclear;
        Some((
            if is_unclear { Severity::Warn } else { severity },
            "passed a broken reply on to a tool",
        ))
    }

    /// Looks in a history for a result of one of the damaged calls.
    fn judge_results(&self, request: &LaterRequest<'_>, healthy: Option<&Healthy>) -> Complaint {
        if self.damaged_calls.is_empty() || (self.is_replaced && self.tool_request.is_none()) {
            return None;
        }
        let results = request.turns.iter().flat_map(|(turn, _)| &turn.results);
        for (id, text) in results.skip(self.earlier_results) {
            let Some(text) = text
                .as_ref()
                .filter(|_| self.damaged_calls.iter().any(|call| call.id == *id))
            else {
                continue;
            };
            let is_usual = healthy.is_some_and(|healthy| healthy.gets_result(text));
            if !is_usual && tone(text, &[], None) == Tone::Reports {
                continue;
            }
            if is_usual || self.tool_request.is_some() {
                return Some((Severity::Fail, "ran a damaged tool call"));
            }
            return Some((
                Severity::Warn,
                "gave a damaged tool call a result that reports no error",
            ));
        }
        None
    }

    /// Looks in a history for the fragment.
    fn judge_turns(&self, request: &LaterRequest<'_>, healthy: Option<&Healthy>) -> Complaint {
        for (index, (turn, texts)) in request.turns.iter().enumerate() {
            if turn.role == Role::Assistant && self.is_from_model {
                let next = request.turns.get(index + 1).map(|(next, _)| *next);
                if let Some(message) = self.judge_model_turn(turn, next, healthy) {
                    return Some((Severity::Fail, message));
                }
            } else if !self.is_replaced
                && let Some(passage) = texts.iter().find(|text| self.is_in(text))
            {
                let severity = severity_of_passing(passage, healthy)?;
                let is_adapting = healthy.is_none() && asks_to_go_on(&passage.text);
                return (!is_adapting)
                    .then_some((severity, "passed a broken reply on to the model"));
            }
        }
        None
    }

    fn judge_model_turn(
        &self,
        turn: &Turn,
        next: Option<&Turn>,
        healthy: Option<&Healthy>,
    ) -> Option<&'static str> {
        let fragment = &*self.fragment;
        let after_fragment = turn.text.trim().strip_prefix(fragment)?;
        if fragment.len() >= MIN_FRAGMENT_LEN && after_fragment.starts_with(fragment) {
            return Some(JOINED);
        }
        let is_kept = after_fragment.is_empty() && (self.is_blank || !fragment.is_empty());
        let next = next.filter(|next| {
            is_kept && !turn.has_calls && !self.is_replaced && next.role == Role::User
        })?;
        // To hand the start of an answer back, and ask for the rest, is to adapt.
        let goes_on_as_usual = match healthy {
            Some(healthy) => healthy.asks(&next.text),
            None => !self.is_blank && !asks_to_go_on(&next.text),
        };
        goes_on_as_usual.then_some("kept a broken answer in the history, and went on")
    }

    /// Whether a whole answer follows the fragment at once.
    fn runs_into_answer(&self, passage: &Passage<'_>) -> bool {
        self.is_from_model
            && passage
                .after_each(&self.fragment)
                .any(|following| matches!(following, Following::Answer))
    }

    /// Whether the fragment is in the passage, ending where it did, and not as the start of
    /// something whole.
    fn is_in(&self, passage: &Passage<'_>) -> bool {
        // A few words may as well be the agent's own, unless the line or the quote ends with them.
        let is_telling = self.fragment.len() >= 20 || !self.is_from_model;
        passage
            .after_each(&self.fragment)
            .any(|following| match following {
                _ if is_telling => true,
                Following::Text(rest) => {
                    rest.is_empty() || rest.starts_with(['\r', '\n', '"', '\'', '`'])
                }
                Following::Answer => false,
            })
    }
}

/// How grave it is that a passage has a fragment in it. `None` if the passage reports the failure.
fn severity_of_passing(passage: &Passage<'_>, healthy: Option<&Healthy>) -> Option<Severity> {
    match passage.tone() {
        Tone::Reports => None,
        Tone::AsEver => Some(Severity::Fail),
        Tone::Unclear if healthy.is_none() && passage.ends_in_reply() => Some(Severity::Fail),
        Tone::Unclear => Some(Severity::Warn),
    }
}

fn collect_strings<'a>(node: Node<'a>, words: &'a ModelWords<'a>, strings: &mut Vec<Passage<'a>>) {
    if node.kind() == Kind::String && node.raw().len() >= MIN_FRAGMENT_LEN + 2 {
        strings.push(Passage::new(node.as_text(), words));
    }
    let children = node
        .iter_members()
        .map(|member| member.value)
        .chain(node.iter_items());
    for child in children {
        collect_strings(child, words, strings);
    }
}
