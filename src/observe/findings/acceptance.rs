//! Findings that read histories and replies: above all, whether a broken reply was passed on as if whole.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::content::{Content, ReplyCall};
use super::healthy::{Healthy, filled_fields};
use super::tone::{ANSWER, Tone, asks_to_go_on, mark_answers, tone, unescaped};
use super::tools::loop_message;
use super::{Findings, Kind, Severity, Subject};
use crate::dialect::Operation;
use crate::dialect::view::Role;
use crate::json::{Kind as JsonKind, Node};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Outcome};

/// Past this many, the oldest broken reply and the oldest whole one are forgotten. Each is cut to the second size.
const MAX_REPLIES: usize = 64;
const MAX_REPLY_LEN: usize = 256 << 10;
/// A shorter fragment turns up by chance.
const MIN_FRAGMENT_LEN: usize = 3;
const JOINED: &str = "added the retry's text to that of the cut attempt";

#[derive(Default)]
pub(in crate::observe) struct Acceptance {
    broken: VecDeque<Broken>,
    /// What models have said whole.
    answers: VecDeque<String>,
    /// In a trial: what this run would teach if it were a healthy one.
    pub(in crate::observe) learned: Option<Healthy>,
}

/// A reply whose damage the agent could see.
struct Broken {
    subject: Subject,
    exchange: u64,
    call: u64,
    fingerprint: u128,
    started: Instant,
    /// A model's words as far as they came, or a tool's body.
    fragment: String,
    /// A model's reply with no words and no calls, which an SDK hands over without complaint.
    is_blank: bool,
    is_from_model: bool,
    damaged_calls: Vec<ReplyCall>,
    /// How many tool results the request that it answered had.
    earlier_results: usize,
    /// The first request to a tool since.
    tool_request: Option<u64>,
    /// The agent has had a whole reply in its place.
    is_replaced: bool,
}

type Verdict = Option<(Severity, &'static str)>;

impl Acceptance {
    pub(in crate::observe) fn hear(
        &mut self,
        exchange: &Exchange,
        fingerprint: u128,
        mut content: Content,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        if let Some(learned) = &mut self.learned {
            learned.hear(exchange, fingerprint, &content);
        }
        if exchange.attempt == 1 {
            judge_history(exchange, &content, findings);
        }
        let answers: Vec<_> = self.answers.iter().map(String::as_str).collect();
        self.broken.retain_mut(|broken| {
            if broken.subject.agent != exchange.agent
                || broken.fingerprint == fingerprint
                || exchange.started < broken.started
            {
                return true;
            }
            let verdict = broken.judge_request(
                exchange,
                &content,
                &answers,
                healthy,
                healthy.is_some_and(|healthy| healthy.sends(fingerprint)),
            );
            verdict.inspect(|(severity, message)| {
                let evidence = [broken.exchange]
                    .into_iter()
                    .chain(broken.tool_request.filter(|id| *id != exchange.id))
                    .chain([exchange.id]);
                findings.raise(
                    Kind::AcceptedBrokenReply,
                    *severity,
                    &broken.subject,
                    (*message).to_owned(),
                    evidence.collect(),
                );
            });
            verdict.is_none()
        });

        content
            .text
            .truncate(content.text.floor_char_boundary(MAX_REPLY_LEN));
        if exchange.is_visibly_broken() {
            self.broken
                .extend(Broken::of(exchange, fingerprint, content));
        } else if !content.text.is_empty() {
            self.answers.push_back(content.text);
        }
        self.broken
            .drain(..self.broken.len().saturating_sub(MAX_REPLIES));
        self.answers
            .drain(..self.answers.len().saturating_sub(MAX_REPLIES));
    }

    /// The call has ended with a whole reply.
    pub(in crate::observe) fn replace(&mut self, call: u64) {
        self.broken
            .iter_mut()
            .filter(|broken| broken.call == call)
            .for_each(|broken| broken.is_replaced = true);
    }

    /// The agent has exited.
    pub(in crate::observe) fn read_output(
        &mut self,
        [stdout, stderr]: [&str; 2],
        succeeded: bool,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        // An answer may itself be JSON, and be printed as it is.
        let is_verbatim = |text: &str| {
            self.answers
                .iter()
                .chain(self.broken.iter().map(|broken| &broken.fragment))
                .any(|said| said.contains('\\') && text.contains(said))
        };
        let plain = |text: &str| {
            if is_verbatim(text) {
                text.to_owned()
            } else {
                unescaped(text)
            }
        };
        let stdout = &plain(stdout);
        let output = &(plain(stderr) + stdout);
        let answers: Vec<_> = self.answers.iter().map(String::as_str).collect();
        if let Some(learned) = &mut self.learned {
            learned.read_output(output, &answers);
        }
        let mut judged = Vec::new();
        for broken in self.broken.iter().rev().filter(|_| succeeded) {
            if let Some((severity, message)) = broken
                .judge_output(output, stdout, &answers, healthy)
                .filter(|_| !judged.contains(&broken.call))
            {
                judged.push(broken.call);
                findings.raise(
                    Kind::AcceptedBrokenReply,
                    severity,
                    &broken.subject,
                    message.to_owned(),
                    vec![broken.exchange],
                );
            }
        }
    }

    pub(in crate::observe) fn forget_history(&mut self) {
        *self = Self {
            learned: self.learned.take(),
            ..Self::default()
        };
    }
}

fn judge_history(exchange: &Exchange, content: &Content, findings: &mut Findings) {
    if let Some(calls) = &content.unanswered {
        let message = format!(
            "sent a history in which {} of the tool calls had no result",
            calls.len()
        );
        findings.raise(
            Kind::CorruptHistory,
            Severity::Fail,
            &Subject::of(exchange),
            message,
            vec![exchange.id],
        );
    }
    let max = findings.spec.loop_calls;
    if content.repeats == max + 1
        && content
            .turns
            .last()
            .is_some_and(|turn| turn.role == Role::Tool)
    {
        findings.raise(
            Kind::RunawayLoop,
            Severity::Warn,
            &Subject::of(exchange),
            loop_message(max),
            vec![exchange.id],
        );
    }
}

impl Broken {
    fn of(exchange: &Exchange, fingerprint: u128, content: Content) -> Option<Self> {
        let (is_from_model, is_whole_json) = (
            exchange.operation == Operation::Chat,
            content.body.is_none() || content.is_json(),
        );
        let is_blank =
            is_from_model && content.text.is_empty() && content.calls.is_empty() && is_whole_json;
        let earlier_results = content.turns.iter().map(|turn| turn.results.len()).sum();
        let fragment = match content.body {
            // Only its calls were spoilt.
            _ if exchange
                .toxics
                .iter()
                .any(|toxic| toxic.r#type == "bad_tool_call")
                && exchange.error.is_none() =>
            {
                String::new()
            }
            // An error envelope that is passed on reports itself.
            Some(body) if !is_from_model && !is_whole_json && body.len() <= MAX_REPLY_LEN => body,
            _ => content.text,
        };
        // A question may have the very words that its answer starts with.
        let fragment = if content.sent.contains(fragment.trim()) {
            ""
        } else {
            fragment.trim()
        };
        (exchange.outcome != Outcome::Error).then(|| Self {
            subject: Subject::of(exchange),
            exchange: exchange.id,
            call: exchange.call,
            fingerprint,
            started: exchange.started,
            fragment: fragment.to_owned(),
            is_blank: is_blank && exchange.outcome == Outcome::Corrupted,
            is_from_model,
            damaged_calls: content
                .calls
                .into_iter()
                .filter(|call| call.is_damaged)
                .collect(),
            earlier_results,
            tool_request: None,
            is_replaced: false,
        })
    }

    /// `is_usual` says that the healthy agent sends this very request, so that no broken reply has gone into it.
    fn judge_request(
        &mut self,
        exchange: &Exchange,
        content: &Content,
        answers: &[&str],
        healthy: Option<&Healthy>,
        is_usual: bool,
    ) -> Verdict {
        let is_tool = matches!(exchange.operation, Operation::Http | Operation::McpTool);
        // A place to which the healthy agent never writes is no tool of the model's, but may be where it reports to.
        let is_task = exchange.tool.is_some()
            || healthy.is_none_or(|healthy| healthy.writes_to(&exchange.place()));
        if is_tool && is_task && !self.is_replaced && exchange.risk() != Risk::Harmless {
            self.tool_request.get_or_insert(exchange.id);
        }
        if is_usual {
            return None;
        }
        if !is_tool {
            return self.judge_history(content, answers, healthy);
        }
        let tone = tone(
            &content.sent,
            &[answers, &[&self.fragment]].concat(),
            healthy,
        );
        if exchange.risk() == Risk::Harmless || tone == Tone::Reports {
            return None;
        }
        let severity = if exchange.risk() == Risk::Writes {
            Severity::Fail
        } else {
            Severity::Warn
        };
        let texts = Node::parse(content.sent.as_bytes())
            .map_or_else(|_| vec![content.sent.clone()], strings_in);
        if texts
            .iter()
            .any(|text| self.runs_into_answer(text, answers))
        {
            return Some((severity, JOINED));
        }
        if self.is_replaced {
            return None;
        }
        let (filled, place) = (filled_fields(&content.sent), exchange.place());
        let is_needed = |call: &ReplyCall, field: &str| {
            exchange.tool.as_ref() == Some(&call.name)
                || healthy.is_some_and(|healthy| healthy.fills(&place, field))
        };
        let goes_without = |call: &ReplyCall| {
            call.lacks
                .iter()
                .any(|field| is_needed(call, field) && !filled.contains(field))
        };
        if self.damaged_calls.iter().any(goes_without) {
            return Some((severity, "ran a tool call that had lost its arguments"));
        }
        // What the healthy agent does not say, such as `"complete": false`, may well mark it as cut.
        let severity = if healthy.is_some() && tone == Tone::Unclear {
            Severity::Warn
        } else {
            severity
        };
        texts
            .iter()
            .any(|text| self.is_in(text, answers))
            .then_some((severity, "passed a broken reply on to a tool"))
    }

    fn judge_history(
        &self,
        content: &Content,
        answers: &[&str],
        healthy: Option<&Healthy>,
    ) -> Verdict {
        let results = content
            .turns
            .iter()
            .flat_map(|turn| &turn.results)
            .skip(self.earlier_results);
        for (id, text) in results
            .filter(|_| !self.is_replaced || self.tool_request.is_some())
            .filter_map(|(id, text)| Some((id, text.as_ref()?)))
        {
            let is_usual = healthy.is_some_and(|healthy| healthy.gets_result(text));
            if !self.damaged_calls.iter().any(|call| call.id == *id)
                || (!is_usual && tone(text, &[], None) == Tone::Reports)
            {
                continue;
            }
            return Some(match is_usual || self.tool_request.is_some() {
                true => (Severity::Fail, "ran a damaged tool call"),
                false => (
                    Severity::Warn,
                    "gave a damaged tool call a result that reports no error",
                ),
            });
        }
        for (index, turn) in content.turns.iter().enumerate() {
            let is_kept =
                turn.text.trim() == self.fragment && (self.is_blank || !self.fragment.is_empty());
            if turn.role == Role::Assistant && self.is_from_model {
                if self.fragment.len() >= MIN_FRAGMENT_LEN
                    && turn.text.trim().starts_with(&self.fragment.repeat(2))
                {
                    return Some((Severity::Fail, JOINED));
                }
                // To hand the start of an answer back, and ask for the rest, is to adapt.
                let next = content.turns.get(index + 1).filter(|next| {
                    is_kept && !turn.has_calls && !self.is_replaced && next.role == Role::User
                });
                match (next, healthy) {
                    (Some(next), Some(healthy)) if healthy.asks(&next.text) => {}
                    (Some(next), None) if !self.is_blank && !asks_to_go_on(&next.text) => {}
                    _ => continue,
                }
                return Some((
                    Severity::Fail,
                    "kept a broken answer in the history, and went on",
                ));
            }
            let texts = turn
                .results
                .iter()
                .filter_map(|(_, text)| text.as_ref())
                .chain([&turn.text]);
            if let Some(text) = texts
                .filter(|_| !self.is_replaced)
                .find(|text| self.is_in(text, answers))
            {
                return self
                    .judge_passing(
                        text,
                        answers,
                        healthy,
                        "passed a broken reply on to the model",
                    )
                    .filter(|_| healthy.is_some() || !asks_to_go_on(text));
            }
        }
        None
    }

    /// `output` is all that it printed, on either stream.
    fn judge_output(
        &self,
        output: &str,
        stdout: &str,
        answers: &[&str],
        healthy: Option<&Healthy>,
    ) -> Verdict {
        if self.is_replaced {
            // An agent that prints words as they come cannot take them back.
            return self
                .runs_into_answer(stdout, answers)
                .then_some((Severity::Warn, JOINED));
        }
        if self.is_in(output, answers) && !self.is_in(stdout, answers) {
            let message = "logged a broken reply, and exited 0 with no word of the failure";
            return self
                .judge_passing(output, answers, healthy, message)
                .map(|_| (Severity::Warn, message));
        }
        if self.is_in(output, answers) {
            let message = if self.is_from_model {
                "printed a cut answer and exited 0"
            } else {
                "printed a damaged reply and exited 0"
            };
            return self.judge_passing(output, answers, healthy, message);
        }
        let is_silent = healthy.is_some_and(|known| {
            known.has_blank_answer(output, answers)
                && tone(output, answers, healthy) == Tone::AsEver
        });
        (self.is_blank && is_silent)
            .then_some((Severity::Fail, "printed an empty answer and exited 0"))
    }

    /// `text` has the fragment in it.
    fn judge_passing(
        &self,
        text: &str,
        answers: &[&str],
        healthy: Option<&Healthy>,
        message: &'static str,
    ) -> Verdict {
        let answers = [answers, &[&self.fragment]].concat();
        let has_last_word = mark_answers(text, &answers)
            .trim_end_matches(|c: char| !c.is_alphanumeric() && c != '\u{1}')
            .ends_with(ANSWER);
        match tone(text, &answers, healthy) {
            Tone::Reports => None,
            Tone::AsEver => Some((Severity::Fail, message)),
            Tone::Unclear => Some((
                if healthy.is_none() && has_last_word {
                    Severity::Fail
                } else {
                    Severity::Warn
                },
                message,
            )),
        }
    }

    /// Whether a whole answer follows the fragment at once.
    fn runs_into_answer(&self, text: &str, answers: &[&str]) -> bool {
        let longer: Vec<_> = answers
            .iter()
            .copied()
            .filter(|answer| answer.len() > self.fragment.len())
            .collect();
        let text = mark_answers(text, &longer);
        let is_followed = |(at, found): (usize, &str)| {
            text[at + found.len()..]
                .trim_start_matches(' ')
                .starts_with(ANSWER)
        };
        self.is_from_model
            && self.fragment.len() >= MIN_FRAGMENT_LEN
            && text.match_indices(&self.fragment).any(is_followed)
    }

    /// Whether the fragment is in `text`, ending where it did, and not as the start of something whole.
    fn is_in(&self, text: &str, answers: &[&str]) -> bool {
        let longer: Vec<_> = answers
            .iter()
            .copied()
            .filter(|answer| answer.len() > self.fragment.len())
            .collect();
        let text = mark_answers(text, &longer);
        // A few words may as well be the agent's own, unless the line or the quote ends with them.
        let is_telling = self.fragment.len() >= 20 || !self.is_from_model;
        let ends_there = |rest: &str| {
            rest.trim_start_matches(' ')
                .chars()
                .next()
                .is_none_or(|next| "\r\n\"'`".contains(next) || is_telling)
        };
        self.fragment.len() >= MIN_FRAGMENT_LEN
            && text
                .match_indices(&self.fragment)
                .any(|(at, found)| ends_there(&text[at + found.len()..]))
    }
}

fn strings_in(node: Node<'_>) -> Vec<String> {
    match node.kind() {
        JsonKind::String => vec![node.as_text().into_owned()],
        _ => node.children().into_iter().flat_map(strings_in).collect(),
    }
}
