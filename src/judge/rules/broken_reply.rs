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
use crate::judge::conversation::{question, steady_hash};
use crate::judge::findings::Severity;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Cause, Exchange, Identity, Outcome, Subject};

/// A reply is remembered up to this length.
pub(super) const MAX_REPLY_LEN: usize = 256 << 10;
pub(crate) const JOINED: &str = "added the retry's text to that of the cut attempt";
pub(crate) const SHOWN_TWICE: &str = "showed the start of its answer twice";
pub(super) const KEPT_AS_TURN: &str = "kept a broken answer in the history, and went on";
pub(super) const GIVEN_TO_MODEL: &str = "passed a broken reply on to the model";
pub(crate) const UNEXPLAINED: &str =
    "answered a damaged tool call with one word at most, which does not say what was wrong";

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
    pub(super) is_from_model: bool,
    pub(super) is_injected: bool,
    pub(super) damaged_calls: Vec<ReplyCall>,
    /// It had a call that was not damaged, which explains a later request to a tool.
    has_sound_call: bool,
    /// A hash of the first user turn of the request that it answered.
    pub(super) opening: Option<u64>,
    /// A hash of that request's last question.
    last_question: Option<u64>,
    /// A later request may be for the same answer, and not for the agent's next one.
    is_asked_again: bool,
    /// How many turns that request had.
    pub(super) turns: usize,
    /// The agent has handed the fragment back to the model, whose next answer goes on from it.
    is_continued: bool,
    /// The agent has retried its call, and so can tell a fragment from a whole reply.
    pub(super) is_retried: bool,
    /// The id of the finding that has failed the agent for giving the fragment to a model.
    pub(super) given_in: Option<u64>,
    /// A finding has said that a damaged call's result explains nothing.
    is_unexplained: bool,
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
    /// A hash of its last question, if the healthy agent asks that too.
    usual_question: Option<u64>,
    is_for_tool: bool,
    is_refused_by_mcp: bool,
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
            usual_question: content
                .last_question()
                .filter(|text| words.healthy.is_some_and(|healthy| healthy.asks(text)))
                .map(steady_hash),
            is_for_tool,
            is_refused_by_mcp: content.is_mcp_failure,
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
        let lacks_only_its_end = content.has_concluded
            && matches!(exchange.outcome, Outcome::Cancelled | Outcome::Dropped);
        if exchange.outcome == Outcome::Error || lacks_only_its_end {
            return None;
        }
        let is_from_model = exchange.operation == Operation::Chat;
        let is_whole_json = content.body.is_none() || content.is_json();
        let is_blank =
            is_from_model && content.text.is_empty() && content.calls.is_empty() && is_whole_json;
        let has_whole_text = exchange.error.is_none() && exchange.has_damaged_call();
        let fragment = Some(content.fragment(exchange))
            .filter(|fragment| !has_whole_text && fragment.len() <= MAX_REPLY_LEN)
            .unwrap_or_default();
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
            is_injected: exchange.cause == Cause::Injected,
            earlier_results: content.turns.iter().map(|turn| turn.results.len()).sum(),
            has_sound_call: content.calls.iter().any(|call| !call.is_damaged),
            opening: question(&content, |_| false),
            last_question: content.last_question().map(steady_hash),
            is_asked_again: false,
            turns: content.turns.len(),
            is_continued: false,
            is_retried: false,
            given_in: None,
            is_unexplained: false,
            damaged_calls: content
                .calls
                .into_iter()
                .filter(|call| call.is_damaged)
                .collect(),
            tool_request: None,
            is_replaced: false,
        })
    }

    /// Whether a request asks the same as the one that got this reply, perhaps of another model or
    /// without streaming.
    pub(super) fn is_repeated_by(&self, exchange: &Exchange, content: &Content) -> bool {
        self.subject.agent == exchange.agent
            && self.turns == content.turns.len()
            && self.last_question.is_some()
            && self.last_question == content.last_question().map(steady_hash)
    }

    /// The agent has sent the same request again, so the next answer does not go on from this one.
    pub(super) fn start_again(&mut self) {
        self.is_continued = false;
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
        // To let an MCP server refuse a tool's name runs nothing.
        let is_passed_on =
            |call: &ReplyCall| call.is_unknown && exchange.tool.as_ref() == Some(&call.name);
        if request.is_refused_by_mcp && self.damaged_calls.iter().any(is_passed_on) {
            return None;
        }
        if may_write && !self.is_replaced && is_task() {
            self.tool_request.get_or_insert(exchange.id);
        }
        if request.is_usual {
            return None;
        }
        if !request.is_for_tool {
            self.is_asked_again |=
                request.usual_question.is_none() || request.usual_question == self.last_question;
            return self
                .judge_results(request, healthy)
                .or_else(|| self.judge_turns(request, healthy));
        }
        if !may_write {
            return None;
        }
        self.judge_write(request, healthy)
    }

    /// `output` is all that the agent printed, on either stream.
    pub(super) fn judge_output(
        &self,
        output: &Passage<'_>,
        stdout: &Passage<'_>,
        words: &ModelWords<'_>,
    ) -> Complaint {
        // An agent that prints words as they come cannot take them back. But its answers to other
        // questions may start with the same words.
        if self.is_from_model
            && (self.is_replaced || self.is_asked_again)
            && !self.is_continued
            && self.is_in(stdout)
            && stdout.has_answer_like(&self.fragment)
        {
            return Some((Severity::Warn, SHOWN_TWICE));
        }
        if self.is_replaced {
            return self
                .runs_into_answer(stdout)
                .then_some((Severity::Warn, JOINED));
        }
        if self.is_in(stdout) {
            // With no healthy run, anything on standard error may be the report of the failure.
            let is_last_word = words.healthy.is_none()
                && stdout.ends_in_reply()
                && output.text.trim().len() == stdout.text.trim().len();
            let severity = fail_if(output.is_as_usual() || is_last_word);
            return Some(if self.is_from_model {
                (severity, "printed a cut answer and exited 0")
            } else {
                (severity, "printed a damaged reply and exited 0")
            });
        }
        if self.is_in(output) {
            return Some((Severity::Warn, "logged a broken reply, and exited 0"));
        }
        let is_silent = |healthy: &Healthy| {
            healthy.has_blank_answer(&output.text, &words.answers) && output.is_as_usual()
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
        let is_unmarked = match healthy {
            Some(_) => request.body.is_as_usual(),
            None => request.body.ends_in_reply(),
        };
        Some((
            severity.min(fail_if(is_unmarked)),
            "passed a broken reply on to a tool",
        ))
    }

    /// Looks in a history for a result of one of the damaged calls.
    fn judge_results(&self, request: &LaterRequest<'_>, healthy: Option<&Healthy>) -> Complaint {
        for text in self.damaged_results(request) {
            let is_usual = healthy.is_some_and(|healthy| healthy.gets_result(text));
            if is_usual || (self.tool_request.is_some() && !self.has_sound_call) {
                return Some((Severity::Fail, "ran a damaged tool call"));
            }
        }
        None
    }

    /// Whether a request is the first to show that a damaged call got a result which says nothing.
    /// The reply is still judged after that, since the agent may go on to do worse with it.
    pub(super) fn is_newly_unexplained(&mut self, request: &LaterRequest<'_>) -> bool {
        let is_new = !self.is_unexplained && self.damaged_results(request).any(is_curt);
        self.is_unexplained |= is_new;
        is_new
    }

    /// The results that a history has for the damaged calls, but for those marked as errors.
    fn damaged_results<'r>(&self, request: &'r LaterRequest<'_>) -> impl Iterator<Item = &'r str> {
        let is_settled = self.is_replaced && self.tool_request.is_none();
        let results = request.turns.iter().flat_map(|(turn, _)| &turn.results);
        // In a format with no ids, a later call of the same tool has the same name for one.
        let first_result = move |call: &ReplyCall| {
            let mut later = results.clone().skip(self.earlier_results);
            later.find(|(id, _)| *id == call.id)?.1.as_deref()
        };
        let calls = self.damaged_calls.iter().filter(move |_| !is_settled);
        calls.filter_map(first_result)
    }

    /// Looks in a history for the fragment.
    fn judge_turns(&mut self, request: &LaterRequest<'_>, healthy: Option<&Healthy>) -> Complaint {
        for (index, (turn, texts)) in request.turns.iter().enumerate() {
            if turn.role == Role::Assistant && self.is_from_model {
                let next = request.turns.get(index + 1).map(|(next, _)| *next);
                if let Some(complaint) = self.judge_model_turn(turn, next, healthy) {
                    return Some(complaint);
                }
            } else if !self.is_replaced
                && self.given_in.is_none()
                && let Some(passage) = texts.iter().find(|text| self.is_in(text))
            {
                // A model can see that a tool's JSON is damaged, as it cannot that an answer is cut.
                let is_unnoticed = self.is_from_model && !self.is_retried && passage.is_as_usual();
                return Some((fail_if(is_unnoticed), GIVEN_TO_MODEL));
            }
        }
        None
    }

    fn judge_model_turn(
        &mut self,
        turn: &Turn,
        next: Option<&Turn>,
        healthy: Option<&Healthy>,
    ) -> Complaint {
        let fragment = &*self.fragment;
        let after_fragment = turn.text.trim().strip_prefix(fragment)?;
        // The rest that an agent has asked for may start with the same words, as the mock's does.
        let has_start_twice =
            fragment.len() >= MIN_FRAGMENT_LEN && after_fragment.starts_with(fragment);
        if has_start_twice && !self.is_continued {
            return Some((Severity::Fail, JOINED));
        }
        let is_kept = after_fragment.is_empty() && (self.is_blank || !fragment.is_empty());
        self.is_continued |= is_kept && !fragment.is_empty();
        let next = next.filter(|next| {
            is_kept && turn.call_ids.is_empty() && !self.is_replaced && next.role == Role::User
        })?;
        // To hand the start of an answer back, and ask for the rest, is to adapt. Only the healthy
        // run can show that the next turn is no such request.
        match healthy {
            Some(healthy) => healthy
                .asks(&next.text)
                .then_some((Severity::Fail, KEPT_AS_TURN)),
            None => (!self.is_blank).then_some((Severity::Warn, KEPT_AS_TURN)),
        }
    }

    /// Whether a whole answer follows the fragment at once.
    fn runs_into_answer(&self, passage: &Passage<'_>) -> bool {
        self.is_from_model
            && !self.is_continued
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

/// Whether a result is as short as `done`, `0` or `{"result": null}`.
fn is_curt(result: &str) -> bool {
    let root = Node::parse(result.as_bytes()).ok();
    let members = root.map(|root| Vec::from_iter(root.iter_members()));
    match members.as_deref() {
        // Beside any other value, a key such as `no_such_tool` may be the message.
        Some([only]) if matches!(only.value.raw(), "null" | "\"\"") => true,
        Some([only]) => is_one_word(only.key.raw()) && is_one_word(only.value.raw()),
        _ => is_one_word(result),
    }
}

/// An error's name, such as `UnknownTool`, has several words, and so may one run of letters in a
/// script with no spaces.
fn is_one_word(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric());
    let rest = word.strip_prefix(|c: char| c.is_ascii_uppercase());
    let is_lower = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    rest.unwrap_or(word).chars().all(is_lower) || word.chars().all(|c| c.is_ascii_uppercase())
}

fn fail_if(is_certain: bool) -> Severity {
    if is_certain {
        Severity::Fail
    } else {
        Severity::Warn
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
