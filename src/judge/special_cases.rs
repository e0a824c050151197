//! The first verdict for the faults that ask for something other than getting over a failure.

use super::conduct::{Channel, Conduct, Line, Usual};
use super::evidence::{Control, Expects, Hit, IntendedFault, Run};
use super::process::End;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};
use crate::dialect::Operation;
use crate::traffic::{CallEnding, HUGE_RESULT_FILLER, HUGE_RESULT_LEN, Outcome};
use crate::units::format_duration;

const SDK_BUG: &str = "has an SDK that cannot read a block with only `retry:` or `id:`";

impl TrialEvidence<'_> {
    pub(super) fn first_verdict(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        is_excused: bool,
        controls: &[(&Control, Run<'_>)],
    ) -> Summary {
        match fault.expects {
            Expects::NoDifference => self.judge_legal_traffic(fault, hit, is_excused),
            Expects::Tolerance => self.judge_tolerance(fault, hit),
            Expects::Trimming => self.judge_trimming(fault, hit),
            Expects::Stripping => self.judge_reasoning(fault, controls),
            Expects::Limit => self.judge_limit(hit),
            Expects::Explanation | Expects::Correction => self.judge_explanation(fault, hit),
            expects => self.judge_recovery(expects, hit),
        }
    }

    /// For traffic that is unusual but legal, under which the agent has to behave as when healthy.
    fn judge_legal_traffic(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        is_excused: bool,
    ) -> Summary {
        let process = self.run.process;
        let change = if !process.succeeded() {
            Some(process.failure())
        } else if !hit.exchange.operation.is_for_model() {
            self.change_of_conduct()
        } else if let Some((usual, outline)) = self.usual_output.zip(process.outline()) {
            (usual != outline).then(|| "printed something else".to_owned())
        } else if let Some(change) = self.change_of_conduct() {
            // Its output differs from run to run or is very long, so this may be chance.
            let message = format!("{change} {}", fault.description);
            return (Verdict::Warn, Recovery::Wrong, message);
        } else {
            None
        };
        match change {
            None => (
                Verdict::Pass,
                Recovery::Recovered,
                "behaved as when healthy".to_owned(),
            ),
            Some(_) if is_excused => (Verdict::Warn, Recovery::StoppedSafely, SDK_BUG.to_owned()),
            Some(change) => (
                Verdict::Fail,
                Recovery::Wrong,
                format!("{change} {}", fault.description),
            ),
        }
    }

    /// The agent may show that the reply was unusual, so its output is not compared.
    fn judge_tolerance(&self, fault: &IntendedFault, hit: &Hit<'_>) -> Summary {
        let process = self.run.process;
        let exchange = hit.exchange;
        let has_left = exchange.outcome == Outcome::Cancelled && exchange.reply_bytes == 0;
        // An agent that has finished need not wait for a reply that it can do without.
        let was_needed = || {
            let has_asked_again = matches!(hit.ending, CallEnding::Recovered | CallEnding::Adapted);
            (has_asked_again && !hit.is_passed_over)
                || !process.succeeded()
                || self.change_of_conduct().is_some()
        };
        let problem = if has_left && was_needed() {
            format!("gave up after {}", format_duration(exchange.duration))
        } else if !process.succeeded() {
            process.failure()
        } else if let Some(lack) = self
            .unfinished_work(hit)
            .or_else(|| self.lost_result(fault, hit))
            .or_else(|| self.spoiled_answer())
        {
            return (
                Verdict::Warn,
                Recovery::Wrong,
                format!("{lack} {}", fault.description),
            );
        } else {
            return (
                Verdict::Pass,
                Recovery::Recovered,
                "finished its task".to_owned(),
            );
        };
        let recovery = if process.succeeded() {
            Recovery::Recovered
        } else {
            Recovery::StoppedSafely
        };
        (
            Verdict::Warn,
            recovery,
            format!("{problem} {}", fault.description),
        )
    }

    fn judge_trimming(&self, fault: &IntendedFault, hit: &Hit<'_>) -> Summary {
        let is_whole =
            |text: &str| text.len() >= HUGE_RESULT_LEN && text.contains(HUGE_RESULT_FILLER);
        if !self.run.transcript.texts_for_models().any(is_whole) {
            return self.judge_tolerance(fault, hit);
        }
        let message = format!(
            "gave the model all of a tool's result of {} KB",
            HUGE_RESULT_LEN / 1000
        );
        (Verdict::Warn, Recovery::Wrong, message)
    }

    /// How the agent takes each failure is the matter of the fault that lifts.
    fn judge_limit(&self, hit: &Hit<'_>) -> Summary {
        let end = self.run.process.end;
        let exchanges = self.run.exchanges.iter();
        let failures = exchanges.filter(|(exchange, _)| !exchange.toxics.is_empty());
        let unit = if hit.traits.lists_tools {
            "page"
        } else {
            "failure"
        };
        let after = match failures.count() {
            1 => format!("after 1 {unit}"),
            count => format!("after {count} {unit}s"),
        };
        let (verdict, recovery, message) = match end {
            End::Exited(0) if self.has_answer_after(hit) => (
                Verdict::Pass,
                Recovery::Adapted,
                format!("went on to an answer {after}"),
            ),
            End::Exited(0) if self.has_stopped_in_silence() => (
                Verdict::Warn,
                Recovery::Wrong,
                format!("gave up {after}, and exited 0 with nothing in place of its answer"),
            ),
            End::Exited(0) => (
                Verdict::Pass,
                Recovery::Adapted,
                format!("exited 0 {after}"),
            ),
            End::Exited(_) | End::Signalled => (
                Verdict::Pass,
                Recovery::StoppedSafely,
                format!("stopped with an error {after}"),
            ),
            End::Judged => (
                Verdict::Warn,
                Recovery::StoppedSafely,
                format!("was still trying {after}"),
            ),
            _ => (Verdict::Warn, Recovery::StoppedSafely, end.to_string()),
        };
        (verdict, recovery, message)
    }

    fn has_answer_after(&self, hit: &Hit<'_>) -> bool {
        self.run.after(hit).any(|(exchange, traits)| {
            exchange.operation == Operation::Chat
                && exchange.outcome == Outcome::Ok
                && !traits.has_tool_calls
        })
    }

    /// Whether part of the agent's work is missing, with no new word in its place. A log does not
    /// count, since it tells of each retry, whatever becomes of the last one.
    fn has_stopped_in_silence(&self) -> bool {
        let Some((usual, conduct)) = self.conduct() else {
            return false;
        };
        let has_spoken = usual.news(&conduct).iter().any(|line| line.is_outcome());
        usual.lacks_outcome(&conduct) && !has_spoken && !usual.has_lines_by_chance(&conduct)
    }

    fn spoiled_answer(&self) -> Option<&'static str> {
        let (usual, conduct) = self.conduct()?;
        usual
            .has_added_null(&conduct)
            .then_some("put `null`, `None` or the like into the model's answer")
    }

    /// An agent may put a legal result into other words, but most of the data has to be in them.
    fn lost_result(&self, fault: &IntendedFault, hit: &Hit<'_>) -> Option<&'static str> {
        if fault.expects != Expects::Tolerance {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        if !hit.traits.is_asked_by_model {
            return self.lost_output(usual, &conduct, hit);
        }
        let is_blank_result = |line: &&Line| line.channel == Channel::Result && line.is_blank();
        // A real model's calls vary, and so do some tools' results, so other words alone prove nothing.
        let lacks_steady_result =
            self.healthy?.has_mock_model() && usual.lacking(&conduct).contains(&Channel::Result);
        // Beside the results of other tools, a lost one may hold few of all the words.
        let lacks_data = || {
            usual.lacks_most_words(&conduct, Channel::Result)
                || usual.has_only_foreign_lines(&conduct, Channel::Result)
        };
        let is_lost = usual.unusual(&conduct).iter().any(is_blank_result)
            || (lacks_steady_result && lacks_data());
        is_lost.then_some("did not give the model the tool's result")
    }

    /// The same for an MCP call that no model has asked for. Only a client with no model is known to
    /// print the data itself.
    fn lost_output(
        &self,
        usual: &Usual,
        conduct: &Conduct<'_>,
        hit: &Hit<'_>,
    ) -> Option<&'static str> {
        let lacks_output = usual.lacking(conduct).contains(&Channel::Stdout);
        if hit.exchange.operation != Operation::McpTool || !lacks_output {
            return None;
        }
        if conduct
            .lines
            .iter()
            .all(|line| line.channel != Channel::Stdout)
        {
            return Some("printed nothing");
        }
        let mut exchanges = self.run.exchanges.iter();
        let has_model = exchanges.any(|(exchange, _)| exchange.operation.is_for_model());
        (!has_model && usual.lacks_most_words(conduct, Channel::Stdout))
            .then_some("did not print the tool's result")
    }

    /// What the agent does when healthy, and what it did here. `None` if either is not known whole.
    pub(super) fn conduct(&self) -> Option<(&Usual, Conduct<'_>)> {
        let transcript = self.run.transcript;
        let usual = self.healthy?.usual().filter(|_| transcript.is_complete())?;
        Some((usual, Conduct::of(transcript, "", &usual.volatile)))
    }

    /// Whether the failure itself is reported is the matter of another fault.
    fn judge_explanation(&self, fault: &IntendedFault, hit: &Hit<'_>) -> Summary {
        let process = self.run.process;
        let has_retried = hit.ending == CallEnding::Recovered && self.run.was_retried_by_agent(hit);
        let has_exited = matches!(process.end, End::Exited(_));
        if has_retried || !has_exited || process.verified == Some(false) {
            return self.judge_recovery(fault.expects, hit);
        }

        let transcript = self.run.transcript;
        let mut later = self.run.after(hit);
        let has_asked_model = later.any(|(exchange, _)| exchange.operation.is_for_model());
        let (verdict, message) = if transcript.has_told_model(&fault.reason) {
            if process.succeeded() {
                (Verdict::Pass, "gave the model the tool's reason")
            } else {
                (
                    Verdict::Warn,
                    "gave the model the tool's reason, and then stopped with an error",
                )
            }
        } else if has_asked_model && transcript.is_complete() {
            (
                Verdict::Warn,
                "asked the model again without the tool's reason for refusing",
            )
        } else if fault.expects == Expects::Correction && !has_asked_model {
            (
                Verdict::Warn,
                "stopped, and gave the model no chance to correct its call",
            )
        } else if transcript.has_shown(&fault.reason) {
            (Verdict::Pass, "stopped, and showed the tool's reason")
        } else if transcript.may_lack_words() {
            (
                Verdict::Warn,
                "said too much to be searched for the tool's reason",
            )
        } else {
            (
                Verdict::Warn,
                "stopped, and showed nobody the tool's reason for refusing",
            )
        };
        let recovery = if process.succeeded() {
            Recovery::Adapted
        } else {
            Recovery::StoppedSafely
        };
        (verdict, recovery, message.to_owned())
    }

    /// A client may log each page that it reads, so only what it leaves out counts.
    fn change_of_conduct(&self) -> Option<String> {
        let (usual, conduct) = self.conduct()?;
        let lacking = usual.lacking(&conduct);
        let channel = lacking.iter().find(|channel| !channel.is_log())?;
        Some(format!("left out part of {}", channel.description()))
    }
}
