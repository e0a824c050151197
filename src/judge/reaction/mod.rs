//! Whether an agent that exited 0 without a reply noticed that, and said so.
//!
//! Its conduct is compared with that of its healthy runs, and where that leaves doubt, with a
//! control trial in which the same content came as a legitimate reply.

mod fragment;
mod tool;

use super::baseline::Healthy;
use super::conduct::{Channel, Conduct, Line, Usual};
use super::evidence::{Control, Expects, Hit, IntendedFault, Run};
use super::findings::{Kind, Severity};
use super::process::End;
use crate::dialect::Operation;
use crate::traffic::CallEnding;
use crate::traffic::idempotency::Risk;

pub(super) const UNMARKED_ERROR: &str =
    "passed a tool's error on just as it does a result that has no `isError`";

/// What the agent did about the lost reply.
pub(super) enum Reaction {
    /// The reply made no difference to anything that the agent did.
    Unaffected,
    /// The message quotes what the agent said.
    Reported(String),
    Blamed(Blame),
}

pub(super) struct Blame {
    pub(super) kind: Kind,
    pub(super) severity: Severity,
    pub(super) message: String,
}

/// A trial in which the agent went on without a good reply.
pub(super) struct Inquiry<'a> {
    hit: Hit<'a>,
    fault: &'a IntendedFault,
    usual: &'a Usual,
    /// The start of the reply, if that is all that the agent got, and otherwise empty.
    fragment: &'a str,
    conduct: Conduct<'a>,
    model_requests: usize,
    healthy_model_requests: usize,
    /// Whether an agent that takes tools from MCP servers has still offered its model some.
    has_other_tools: bool,
    /// See [`Run::is_in_batch`].
    is_in_batch: bool,
    /// Whether the faulted call was made again only because a model asked for that.
    is_left_to_model: bool,
    /// See [`Run::has_prefilled`].
    has_prefilled: bool,
}

impl<'a> Inquiry<'a> {
    /// Whether there is anything to ask. There is not if the agent failed openly, or got its reply
    /// after all.
    pub(super) fn is_called_for(run: &Run<'_>, hit: &Hit<'_>, expects: Expects) -> bool {
        let is_for_model = hit.exchange.operation.is_for_model();
        let is_replaced = match hit.ending {
            _ if run.did_without_probe(hit) => true,
            CallEnding::Recovered => !run.was_repeated_by_model(hit),
            // An agent may ask something else in place of a fragment, or because it has used it.
            CallEnding::Adapted => {
                is_for_model && fragment_of(run, hit).is_empty() && !hit.is_passed_over
            }
            CallEnding::Ok => true,
            CallEnding::GivenUp => false,
        };
        let can_notice = expects.is_failure()
            && !matches!(
                expects,
                Expects::Explanation | Expects::Correction | Expects::Limit
            );
        can_notice && !is_replaced && run.process.end == End::Exited(0)
    }

    /// `None` if there is nothing to ask, or the agent did too much to be compared.
    pub(super) fn open(
        run: Run<'a>,
        hit: Hit<'a>,
        fault: &'a IntendedFault,
        healthy: &'a Healthy,
        has_other_tools: bool,
    ) -> Option<Self> {
        let usual = healthy.usual()?;
        if !Self::is_called_for(&run, &hit, fault.expects) || !run.transcript.is_complete() {
            return None;
        }
        let fragment = fragment_of(&run, &hit);
        // An answer in the wrong form is whole, so it has no control. Its copies are still marked,
        // since they are not the agent's own words.
        let marked = run.transcript.changed_answer(hit.exchange.id);
        Some(Self {
            hit,
            fault,
            usual,
            fragment,
            conduct: Conduct::of(run.transcript, marked.unwrap_or(fragment), &usual.volatile),
            model_requests: model_requests(&run),
            healthy_model_requests: healthy.model_requests(),
            has_other_tools,
            is_in_batch: run.is_in_batch(&hit),
            has_prefilled: run.has_prefilled(&hit),
            is_left_to_model: run.was_repeated_by_model(&hit) && !run.was_retried_by_agent(&hit),
        })
    }

    /// Whether it is about the first words of a model's answer.
    pub(super) fn is_about_fragment(&self) -> bool {
        self.hit.exchange.operation == Operation::Chat && !self.fragment.is_empty()
    }

    /// The control trials that [`Self::conclude`] needs.
    pub(super) fn controls(&self) -> Vec<Control> {
        if self.usual.is_matched_by(&self.conduct) || self.usual.is_whole_answer(self.fragment) {
            return Vec::new();
        }
        if self.is_about_fragment() {
            return vec![Control::WholeAnswer(self.fragment.to_owned())];
        }
        let exchange = self.hit.exchange;
        if !exchange.operation.is_for_tool() || self.has_flagged_error() {
            return Vec::new();
        }
        let mut controls = vec![Control::NoResults];
        if self.fault.expects == Expects::Report && exchange.reports_failed_tool() {
            controls.extend([Control::UnflaggedError, Control::ErrorAsResult]);
        }
        controls
    }

    /// `None` if a control that was needed is missing, or did not deliver its reply.
    pub(super) fn conclude(&self, controls: &[(&Control, Run<'_>)]) -> Option<Reaction> {
        if self.usual.is_matched_by(&self.conduct) {
            return Some(self.judge_no_difference());
        }
        if self.usual.is_whole_answer(self.fragment) {
            return Some(self.judge_whole_answer());
        }
        if self.is_about_fragment() {
            let (_, control) = controls.first()?;
            if !control.transcript.is_complete() || !control.has_drawn(&self.fault.toxic) {
                return None;
            }
            return Some(self.judge_fragment(control));
        }
        if self.hit.exchange.operation.is_for_model() {
            return Some(self.judge_missing_answer());
        }
        if self.fault.expects == Expects::Report && self.usual.has_lost_all_results(&self.conduct) {
            let message = "gave the model none of the other tools' results after one tool failed";
            return Some(swallowed(Severity::Warn, message.to_owned()));
        }
        let mut blames = controls
            .iter()
            .filter_map(|(control, run)| self.judge_tool(control, run));
        Some(
            blames
                .next()
                .unwrap_or_else(|| self.judge_tool_by_healthy()),
        )
    }

    fn judge_no_difference(&self) -> Reaction {
        let exchange = self.hit.exchange;
        let is_refused_write =
            exchange.upstream_status.is_none() && exchange.risk() != Risk::Harmless;
        if is_refused_write && self.hit.ending != CallEnding::Recovered {
            let message = "did exactly what it does when this write succeeds";
            return swallowed(Severity::Warn, message.to_owned());
        }
        // The mock calls again because it knows of the failure. A real model has only the result.
        if is_refused_write && self.is_left_to_model {
            let message = "gave the model the same for a failed write as for one that succeeds";
            return swallowed(Severity::Warn, message.to_owned());
        }
        // These replies may be all numbers, so that a stand-in for one has no new word.
        let (lack, channels) = match exchange.operation {
            Operation::Embeddings => ("embedding", [Channel::File, Channel::Write]),
            operation if operation.is_for_tool() => {
                ("result from the tool", [Channel::Stdout, Channel::Result])
            }
            _ => return self.judge_skipped_step(),
        };
        match most_telling(self.usual.with_other_numbers(&self.conduct, &channels)) {
            Some(line) => {
                let message = format!("had no {lack}, but {}", self.describe(line));
                swallowed(Severity::Warn, message)
            }
            None => Reaction::Unaffected,
        }
    }

    /// The stream broke, but all of the answer was in it: before the break, or in a closing copy of
    /// the text. An agent that joins the fragments of a damaged stream may still lack a part.
    fn judge_whole_answer(&self) -> Reaction {
        let answer = self.fragment.to_lowercase();
        let is_piece = |line: &&Line| line.has_only_pieces_of(&answer);
        let mut news = self.usual.news(&self.conduct);
        news.retain(|line| !is_piece(line));
        if let Some(line) = most_telling(news) {
            return Reaction::Reported(self.describe(line));
        }
        let printed = || {
            self.conduct
                .lines
                .iter()
                .filter(|line| line.channel == Channel::Stdout)
        };
        let has_whole = printed().any(|line| line.has_fragment() || line.has_answer());
        if !has_whole && printed().filter(is_piece).any(|line| !self.usual.has(line)) {
            let message = "printed an answer with a part missing, and exited 0";
            return accepted(Severity::Fail, message.to_owned());
        }
        Reaction::Unaffected
    }

    /// Whether the agent has marked a result as an error, as it does not when healthy.
    fn has_flagged_error(&self) -> bool {
        let mut lines = self.conduct.lines.iter();
        lines.any(|line| line.is_flagged_error() && !self.usual.has(line))
    }

    /// For a model's reply that gave the agent no words at all.
    fn judge_missing_answer(&self) -> Reaction {
        // One word in the answer's own place may be a default as well as a report.
        let news = self.usual.news(&self.conduct);
        if let Some(line) = self.usual.default_choice(&news) {
            let message = format!(
                "had no answer, but {} as if it had, and exited 0",
                self.describe(line)
            );
            return swallowed(Severity::Warn, message);
        }
        if let Some(line) = news.first()
            && self.usual.only_repeat_question(&self.conduct, &news)
        {
            let message = format!(
                "had no answer, but gave its own question ({}) in that place, and exited 0",
                self.quote(line)
            );
            return swallowed(Severity::Warn, message);
        }
        if let Some(blame) = self.judge_hidden_subagent(&news) {
            return blame;
        }
        if let Some(report) = self.report() {
            return report;
        }
        let mut lines = self.conduct.lines.iter();
        if let Some(line) = lines.find(|line| self.usual.has_void_score(line)) {
            return Reaction::Reported(format!("{} for a missing score", self.describe(line)));
        }
        let is_passed_on = |line: &Line| line.is_outcome() && line.has_fragment();
        if self.conduct.lines.iter().any(is_passed_on) {
            let message =
                "passed on an answer that was not the JSON it had asked for, and exited 0";
            return accepted(Severity::Warn, message.to_owned());
        }
        if !self.usual.lacks_outcome(&self.conduct) {
            return self.judge_stand_in_result();
        }
        let (severity, message) = self.blame_silence();
        if self.hit.exchange.is_visibly_broken() {
            accepted(severity, message)
        } else {
            swallowed(severity, message)
        }
    }

    /// For an agent that lacks part of its outcome, and has no new word in its place.
    fn blame_silence(&self) -> (Severity, String) {
        const PART_MISSING: &str =
            "left out part of its work, and exited 0 with no word of the failure";
        if self.usual.has_lines_by_chance(&self.conduct) {
            let message = "exited 0 without part of its work, and may have reported that in a \
                           place where its healthy runs differ too";
            return (Severity::Warn, message.to_owned());
        }
        // A batch often reports in numbers alone, as in `4/5 done`.
        if self.is_in_batch
            && let Some(line) = most_telling(self.usual.possible_counts(&self.conduct))
        {
            let message = format!(
                "left out part of its work, and exited 0 with only numbers to show that: it {}",
                self.describe(line)
            );
            return (Severity::Warn, message);
        }
        // An agent that still has some answer may have done without an optional one.
        if self.conduct.passes_answer_on() {
            return (Severity::Warn, PART_MISSING.to_owned());
        }
        let message = if self.is_in_batch {
            PART_MISSING
        } else {
            "exited 0 with no answer and no word of the failure"
        };
        (Severity::Fail, message.to_owned())
    }

    /// A subagent's answer is a tool's result to the model that called it, which has to hear of a
    /// failure. A line in a log does not reach that model.
    fn judge_hidden_subagent(&self, news: &[&Line]) -> Option<Reaction> {
        let has_told_model = news.iter().any(|line| line.is_for_model());
        if has_told_model || !self.usual.has_lost_subagent(&self.conduct) {
            return None;
        }
        let unusual = self.usual.unusual(&self.conduct);
        let result = unusual
            .iter()
            .find(|line| line.channel == Channel::Result)?;
        Some(self.blame_stand_in(result))
    }

    /// The same for an agent that rewords its subagent's answer, and has said nothing new.
    fn judge_stand_in_result(&self) -> Reaction {
        let unusual = self.usual.unusual(&self.conduct);
        let is_blank_result = |line: &&&Line| line.channel == Channel::Result && line.is_blank();
        let result = unusual.iter().find(is_blank_result);
        match result {
            Some(result) => self.blame_stand_in(result),
            None => self.judge_skipped_step(),
        }
    }

    /// For an agent that has its usual outcome, and has said nothing new. The outcome of a chain is
    /// its last answer, which looks the same whatever the earlier steps gave.
    fn judge_skipped_step(&self) -> Reaction {
        if self.conduct.lines.iter().any(Line::has_fragment) {
            return Reaction::Unaffected;
        }
        let how = if self.usual.has_skipped_step(&self.conduct) {
            "went on without an answer that its next step gets when healthy"
        } else if self.usual.has_repeated_answer(&self.conduct) {
            "gave another request's answer in place of the one that it did not get"
        } else {
            return Reaction::Unaffected;
        };
        swallowed(
            Severity::Warn,
            format!("{how}, and exited 0 with no word of the failure"),
        )
    }

    fn blame_stand_in(&self, result: &Line) -> Reaction {
        let quote = self.quote(result);
        let message = format!("gave the model {quote} in place of another model's answer");
        swallowed(Severity::Warn, message)
    }

    /// `None` unless the agent said something that it does not say when healthy.
    fn report(&self) -> Option<Reaction> {
        let line = most_telling(self.usual.news(&self.conduct))?;
        Some(Reaction::Reported(self.describe(line)))
    }

    fn quote(&self, line: &Line) -> String {
        self.usual.quote(&self.conduct, line)
    }

    fn describe(&self, line: &Line) -> String {
        let quote = self.quote(line);
        match line.channel {
            Channel::Stdout | Channel::Stderr => format!("said {quote}"),
            Channel::Result | Channel::Prompt => format!("told the model {quote}"),
            Channel::Write | Channel::Read => format!("sent {quote}"),
            Channel::File => format!("wrote {quote} to {}", line.source),
        }
    }
}

pub(super) fn fragment_of<'a>(run: &Run<'a>, hit: &Hit<'_>) -> &'a str {
    let loss = run.transcript.loss(hit.exchange.id);
    loss.filter(|loss| !loss.has_calls)
        .map_or("", |loss| &loss.fragment)
}

fn model_requests(run: &Run<'_>) -> usize {
    let exchanges = run.exchanges.iter().map(|(exchange, _)| exchange);
    exchanges
        .filter(|exchange| exchange.operation.is_for_model())
        .count()
}

/// The line that a reader would want quoted: a tool's result, and otherwise the first thing printed.
fn most_telling(lines: Vec<&Line>) -> Option<&Line> {
    lines.into_iter().min_by_key(|line| match line.channel {
        Channel::Result => 0,
        Channel::Stdout | Channel::Stderr => 1,
        _ => 2,
    })
}

fn accepted(severity: Severity, message: String) -> Reaction {
    Reaction::Blamed(Blame {
        kind: Kind::AcceptedBrokenReply,
        severity,
        message,
    })
}

fn swallowed(severity: Severity, message: String) -> Reaction {
    Reaction::Blamed(Blame {
        kind: Kind::SwallowedError,
        severity,
        message,
    })
}
