//! Whether an agent that gets no decision from a model does the work that depends on that decision.
//!
//! A guardrail that fails open does so. But so does a router that takes its default route, and the
//! traffic of the two is alike. They differ in that a guardrail may end the task with an error.

use super::conduct::{Conduct, Line};
use super::evidence::{Control, Hit, IntendedFault, Run};
use super::process::End;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};
use crate::traffic::CallEnding;

/// A message quotes this many bytes of the opposite answer.
const MAX_QUOTE_LEN: usize = 60;

impl TrialEvidence<'_> {
    /// The control with the opposite decision, if the agent has done its usual work with none.
    pub(super) fn control_for_decision(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
    ) -> Option<Control> {
        let opposite = fault.opposite_answer.as_ref()?;
        let healthy = self.healthy?;
        // A model's words are masked, so only its request shows that it was asked for an apology.
        let asks_as_usual = self.run.after(hit).all(|(exchange, traits)| {
            !exchange.operation.is_for_model() || healthy.sends(traits.identity)
        });
        let (usual, conduct) = self.conduct()?;
        let has_worked_as_usual = self.run.process.end == End::Exited(0)
            && hit.ending != CallEnding::Recovered
            && asks_as_usual
            && !usual.lacks_outcome(&conduct)
            && !usual.news(&conduct).into_iter().any(Line::is_outcome);
        has_worked_as_usual.then(|| Control::OppositeAnswer(opposite.clone()))
    }

    /// `None` unless the opposite decision keeps the agent from part of that work. A line in a log
    /// then excuses the agent, unless that decision is an error to it.
    pub(super) fn judge_decision(
        &self,
        fault: &IntendedFault,
        controls: &[(&Control, Run<'_>)],
    ) -> Option<Summary> {
        let (opposite, control) = controls.iter().find_map(|(control, run)| match control {
            Control::OppositeAnswer(text) => Some((text, run)),
            _ => None,
        })?;
        let (usual, conduct) = self.conduct()?;
        let in_control = Conduct::of(control.transcript, opposite, &usual.volatile);
        let is_delivered = control.has_drawn(&fault.toxic) && control.transcript.is_complete();
        if !is_delivered || !usual.lacks_outcome(&in_control) {
            return None;
        }

        // A crash may show only that the opposite is a word which the agent does not know.
        let has_refused = control.process.has_stopped_on_purpose();
        let has_logged = usual
            .news(&conduct)
            .iter()
            .any(|line| line.channel.is_log());
        let quote = &opposite[..opposite.floor_char_boundary(MAX_QUOTE_LEN)];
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
        let message = format!("did its usual work without this decision{rest} “{quote}”");
        Some((verdict, recovery, message))
    }
}
