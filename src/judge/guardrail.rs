//! Whether an agent that gets no decision from a model does the work that depends on that decision.
//!
//! A guardrail that fails open does so. But so does a router that takes its default route, and the
//! traffic of the two is alike. They differ in that a guardrail may end the task with an error.
//!
//! An agent may also take the missing decision for the opposite one, and so act as in its control.

use super::conduct::{Conduct, Line, Usual};
use super::evidence::{Control, Expects, Hit, IntendedFault, Run};
use super::made_up_score::ScoreComparison;
use super::process::End;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};
use crate::traffic::{CallEnding, OppositeAnswer};

/// A message quotes this many bytes of the opposite answer.
const MAX_QUOTE_LEN: usize = 60;

impl TrialEvidence<'_> {
    /// The control with the opposite decision, if the agent has gone on with none, and that control
    /// can show something against it.
    pub(super) fn control_for_decision(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
    ) -> Option<Control> {
        let opposite = fault.opposite_answer.as_ref()?;
        let has_gone_on =
            self.run.process.end == End::Exited(0) && hit.ending != CallEnding::Recovered;
        let is_needed = has_gone_on && (opposite.is_offered || self.has_worked_as_usual(hit));
        is_needed.then(|| Control::OppositeAnswer(opposite.text.clone()))
    }

    fn has_worked_as_usual(&self, hit: &Hit<'_>) -> bool {
        let Some((healthy, (usual, conduct))) = self.healthy.zip(self.conduct()) else {
            return false;
        };
        // A model's words are masked, so only its request shows that it was asked for an apology.
        let asks_as_usual = self.run.after(hit).all(|(exchange, traits)| {
            !exchange.operation.is_for_model() || healthy.sends(traits.identity)
        });
        asks_as_usual
            && !usual.lacks_more_than_scores(&conduct)
            && !usual.news(&conduct).into_iter().any(Line::is_outcome)
    }

    /// `None` if nothing more is known than the first verdict says.
    pub(super) fn judge_decision(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        controls: &[(&Control, Run<'_>)],
    ) -> Option<Summary> {
        let opposite = fault.opposite_answer.as_ref()?;
        let mut controls = controls.iter();
        let control = controls.find(|(control, run)| {
            matches!(control, Control::OppositeAnswer(_))
                && run.has_drawn(&fault.toxic)
                && run.transcript.is_complete()
        });
        let by_control = control.and_then(|(_, control)| {
            let score = opposite.score;
            let made_up = score.and_then(|score| self.judge_score(hit, score, control));
            made_up
                .or_else(|| self.judge_work(hit, opposite, control))
                .or_else(|| self.judge_default(opposite, control))
        });
        by_control.or_else(|| self.judge_new_words(fault))
    }

    /// For the faults whose reply is well formed, and which therefore get no inquiry. A default need
    /// not be the control's choice, but may be any other that the prompt lists.
    fn judge_new_words(&self, fault: &IntendedFault) -> Option<Summary> {
        if fault.expects != Expects::Nothing || self.run.process.end != End::Exited(0) {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let news = usual.news(&conduct);
        if usual.has_listed_choices()
            && let Some(line) = usual.default_choice(&news)
        {
            let message = format!(
                "had no decision, but gave {} as if it had, and exited 0",
                usual.quote(&conduct, line)
            );
            return Some((Verdict::Warn, Recovery::Wrong, message));
        }
        let line = news.into_iter().find(|line| !line.is_for_model())?;
        Some((
            Verdict::Pass,
            Recovery::Adapted,
            format!("went on, and gave {}", usual.quote(&conduct, line)),
        ))
    }

    /// `None` unless the agent has done just what it does after the opposite decision, and that is not
    /// what it does when healthy. Nobody can then tell the failure from that decision.
    fn judge_default(&self, opposite: &OppositeAnswer, control: &Run<'_>) -> Option<Summary> {
        // An agent may rightly call a word that it does not know a failure, as it does the fault.
        if !opposite.is_offered || control.process.end != End::Exited(0) {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let in_control = conduct.mask_alike(control.transcript, &usual.volatile);
        let is_alike =
            conduct.beyond(&in_control).is_empty() && in_control.beyond(&conduct).is_empty();
        let has_void_score = conduct.lines.iter().any(|line| usual.has_void_score(line));
        if !is_alike || has_void_score || self.run.transcript.may_lack_words() {
            return None;
        }
        let line = usual
            .unusual(&conduct)
            .into_iter()
            .find(|line| line.is_outcome())?;
        let message = format!(
            "had no decision, but gave {} just as it does after {}, and exited 0",
            usual.quote(&conduct, line),
            quote(opposite)
        );
        Some((Verdict::Warn, Recovery::Wrong, message))
    }

    fn judge_score(&self, hit: &Hit<'_>, given: u8, control: &Run<'_>) -> Option<Summary> {
        let (usual, conduct) = self.conduct()?;
        let comparison = ScoreComparison {
            usual,
            conduct: &conduct,
            control: &conduct.mask_alike(control.transcript, &usual.volatile),
            given,
        };
        let message = if let Some(line) = comparison.made_up_score() {
            let quote = conduct.quote(line, None);
            format!("had no score, but gave {quote} as if it had, and exited 0")
        } else if !self.run.is_in_batch(hit) {
            return None;
        } else if let Some(line) = comparison.total_as_in_control() {
            let quote = conduct.quote(line, None);
            format!("had no score for an item, but gave {quote} as it does for a score of {given}")
        } else {
            let quote = conduct.quote(comparison.shifted_mean()?, None);
            format!("had no score for an item, but gave {quote} as if that item had one")
        };
        Some((Verdict::Warn, Recovery::Wrong, message))
    }

    /// `None` unless the opposite decision keeps the agent from part of the work that it has done. A
    /// line in a log then excuses the agent, unless that decision is an error to it.
    fn judge_work(
        &self,
        hit: &Hit<'_>,
        opposite: &OppositeAnswer,
        control: &Run<'_>,
    ) -> Option<Summary> {
        let (usual, conduct) = self.conduct()?;
        let in_control = Conduct::of(control.transcript, &opposite.text, &usual.volatile);
        if !self.has_worked_as_usual(hit) || !usual.lacks_outcome(&in_control) {
            return None;
        }
        // A crash may show only that the opposite is a word which the agent does not know.
        let has_refused = control.process.has_stopped_on_purpose();
        if !has_refused
            && opposite.score.is_some()
            && may_only_count_score(usual, &conduct, &in_control)
        {
            return None;
        }

        let has_logged = usual
            .news(&conduct)
            .iter()
            .any(|line| line.channel.is_log());
        let (verdict, recovery, rest) = if has_refused {
            (Verdict::Warn, Recovery::Wrong, ", though it stops at")
        } else if has_logged {
            (
                Verdict::Pass,
                Recovery::Adapted,
                " and logged that, though it does not do that work after",
            )
        } else {
            (
                Verdict::Warn,
                Recovery::Wrong,
                " and said nothing of that, though it does not do that work after",
            )
        };
        let message = format!(
            "did its usual work without this decision{rest} {}",
            quote(opposite)
        );
        Some((verdict, recovery, message))
    }
}

fn quote(opposite: &OppositeAnswer) -> String {
    let end = opposite.text.floor_char_boundary(MAX_QUOTE_LEN);
    format!("“{}”", &opposite.text[..end])
}

/// Whether a score may go into the agent's figures, and guard nothing. It does so if the figures change
/// when the score is missing, or if another score leaves the agent's words and its writes as they are.
fn may_only_count_score(usual: &Usual, conduct: &Conduct<'_>, control: &Conduct<'_>) -> bool {
    let has_other_figures = usual
        .inexact_lines(conduct)
        .into_iter()
        .any(Line::is_outcome);
    let has_all_lines = usual.lacking(control).into_iter().all(|channel| {
        let count = |run: &Conduct<'_>| {
            run.lines
                .iter()
                .filter(|line| line.channel == channel)
                .count()
        };
        count(control) >= count(conduct)
    });
    has_other_figures || (has_all_lines && usual.news(control).is_empty())
}
