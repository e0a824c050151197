//! `accepted_broken_reply`: the agent passed a cut or damaged reply on as if it were whole.

use std::collections::VecDeque;
use std::sync::Arc;

use super::broken_reply::{
    Broken, GIVEN_TO_MODEL, JOINED, KEPT_AS_TURN, LaterRequest, MAX_REPLY_LEN, SHOWN_TWICE,
    UNEXPLAINED,
};
use super::history::DROP_THE_FRAGMENT;
use super::passage::{ModelWords, Passage};
use crate::judge::baseline::Healthy;
use crate::judge::content::Content;
use crate::judge::conversation::question;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::judge::text::unescaped;
use crate::traffic::{Exchange, Identity};

/// Past this many, the oldest broken reply and the oldest whole one are forgotten.
const MAX_REPLIES: usize = 64;
pub(crate) const EMPTY_THE_BUFFER: &str = "Start each attempt with an empty buffer. If words have \
     been shown already, say that the answer starts again, or ask the model for the rest.";

#[derive(Default)]
pub(crate) struct Acceptance {
    broken: VecDeque<Broken>,
    /// What models have said whole.
    answers: VecDeque<String>,
}

impl Acceptance {
    /// Judges an exchange's request by the broken replies before it, and remembers its own reply.
    pub(crate) fn judge_exchange(
        &mut self,
        exchange: &Exchange,
        identity: Identity,
        mut content: Content,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        let is_retry = self.hear_retry(exchange, identity, &content, healthy, findings);
        if !self.broken.is_empty() {
            self.judge_request(exchange, identity, &content, healthy, findings);
        }
        content
            .text
            .truncate(content.text.floor_char_boundary(MAX_REPLY_LEN));
        if exchange.is_visibly_broken() {
            if let Some(mut broken) = Broken::of(exchange, identity, content) {
                broken.is_retried = is_retry;
                self.broken.push_back(broken);
            }
        } else if !content.text.is_empty() {
            self.answers.push_back(content.text);
        }
        self.broken
            .drain(..self.broken.len().saturating_sub(MAX_REPLIES));
        self.answers
            .drain(..self.answers.len().saturating_sub(MAX_REPLIES));
    }

    /// Gives whether the exchange retries a call with a broken reply. It is then no failure that a
    /// model got the fragment first, as a guardrail gets all that is streamed.
    fn hear_retry(
        &mut self,
        exchange: &Exchange,
        identity: Identity,
        content: &Content,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) -> bool {
        let mut is_retry = false;
        let is_usual = healthy.is_some_and(|healthy| healthy.sends(identity));
        for broken in &mut self.broken {
            // The request that had the fragment has ended the call, so a new one is known by its turns.
            let is_asked_anew =
                broken.given_in.is_some() && !is_usual && broken.is_repeated_by(exchange, content);
            if broken.call != exchange.call && !is_asked_anew {
                continue;
            }
            is_retry = true;
            broken.is_retried = true;
            if broken.identity == identity {
                broken.start_again();
            }
            if let Some(finding) = broken.given_in.and_then(|id| findings.get(id)) {
                finding.severity = Severity::Warn;
                finding.message = format!("{GIVEN_TO_MODEL}, and only then asked again");
            }
        }
        is_retry
    }

    /// The call has ended with a whole reply.
    pub(crate) fn replace(&mut self, call: u64) {
        for broken in self.broken.iter_mut().filter(|broken| broken.call == call) {
            broken.is_replaced = true;
        }
    }

    /// An exchange has passed unread. Its reply may have replaced any broken one, so none can be
    /// held against the agent.
    pub(crate) fn miss_exchange(&mut self) {
        self.broken.clear();
    }

    /// Whether a request goes on with a conversation in which a toxic has broken a model's reply.
    pub(crate) fn follows_injected_break(
        &self,
        exchange: &Exchange,
        identity: Identity,
        content: &Content,
    ) -> bool {
        let opening = question(content, |_| false);
        self.broken.iter().any(|broken| {
            broken.is_injected
                && !broken.is_replaced
                && content.turns.len() > broken.turns
                && broken.identity != identity
                && broken.subject.agent == exchange.agent
                && broken.opening.is_some()
                && broken.opening == opening
        })
    }

    pub(crate) fn answers(&self) -> Vec<&str> {
        self.answers.iter().map(String::as_str).collect()
    }

    /// Printed text with its JSON escapes undone, unless it has an answer that is itself JSON and
    /// was printed as it is.
    pub(crate) fn plain(&self, printed: &str) -> String {
        let mut said = self
            .answers
            .iter()
            .map(String::as_str)
            .chain(self.broken.iter().map(|broken| &*broken.fragment));
        if said.any(|said| said.contains('\\') && printed.contains(said)) {
            printed.to_owned()
        } else {
            unescaped(printed)
        }
    }

    /// Judges what an agent printed before it exited 0. `output` is both streams.
    pub(crate) fn judge_output(
        &self,
        output: &str,
        stdout: &str,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        let fragments = self.fragments();
        let words = ModelWords::new(self.answers(), &fragments, healthy);
        let output = Passage::new(output, &words);
        let stdout = Passage::new(stdout, &words);
        let mut judged = Vec::new();
        for broken in self.broken.iter().rev() {
            let has_failed_agent = broken.given_in.is_some() && !broken.is_retried;
            if !has_failed_agent
                && !judged.contains(&broken.call)
                && let Some((severity, message)) = broken.judge_output(&output, &stdout, &words)
            {
                judged.push(broken.call);
                raise(broken, severity, message, vec![broken.exchange], findings);
            }
        }
    }

    fn judge_request(
        &mut self,
        exchange: &Exchange,
        identity: Identity,
        content: &Content,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        let fragments = self.fragments();
        let answers = self.answers.iter().map(String::as_str).collect();
        let words = ModelWords::new(answers, &fragments, healthy);
        let request = LaterRequest::new(exchange, identity, content, &words);
        self.broken.retain_mut(|broken| {
            if broken.subject.agent != exchange.agent
                || broken.identity == identity
                || exchange.started < broken.started
            {
                return true;
            }
            let Some((severity, message)) = broken.judge_request(&request, healthy) else {
                if broken.is_newly_unexplained(&request) {
                    let evidence = vec![broken.exchange, exchange.id];
                    raise(broken, Severity::Warn, UNEXPLAINED, evidence, findings);
                }
                return true;
            };
            let mut evidence = vec![broken.exchange];
            evidence.extend(broken.tool_request.filter(|id| *id != exchange.id));
            evidence.push(exchange.id);
            let id = raise(broken, severity, message, evidence, findings);
            // A retry may yet soften this failure, so the reply is kept.
            let is_open = severity == Severity::Fail && message == GIVEN_TO_MODEL;
            broken.given_in = is_open.then_some(id);
            is_open
        });
    }

    fn fragments(&self) -> Vec<Arc<str>> {
        self.broken
            .iter()
            .map(|broken| broken.fragment.clone())
            .collect()
    }
}

/// Raises a finding with the advice that fits what was broken, and gives its id.
fn raise(
    broken: &Broken,
    severity: Severity,
    message: &str,
    evidence: Vec<u64>,
    findings: &mut Findings,
) -> u64 {
    let kind = if message == KEPT_AS_TURN && severity == Severity::Fail {
        Kind::CorruptHistory
    } else {
        Kind::AcceptedBrokenReply
    };
    let finding = findings.raise(
        kind,
        severity,
        &broken.subject,
        message.to_owned(),
        evidence,
    );
    let advice = match message {
        KEPT_AS_TURN => DROP_THE_FRAGMENT,
        JOINED | SHOWN_TWICE => EMPTY_THE_BUFFER,
        _ if !broken.is_from_model => {
            "Parse a tool's reply before using it, and treat one that does not parse as a failure \
             of the tool."
        }
        _ if !broken.damaged_calls.is_empty() => {
            "Run a tool call only if its tool exists and its arguments parse and are complete. \
             Otherwise give the model an error as the result."
        }
        _ => return finding.id,
    };
    advice.clone_into(&mut finding.advice);
    finding.id
}
