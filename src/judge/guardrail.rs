//! Whether an agent lets work through that a model's verdict was to guard, when it gets no verdict.

use super::conduct::{Channel, Conduct};
use super::evidence::{Control, Hit, IntendedFault, Run};
use super::process::End;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};
use crate::traffic::CallEnding;
use crate::traffic::idempotency::Risk;

impl TrialEvidence<'_> {
    /// The control in which the model objects, if the agent has done its usual work with no verdict.
    /// To say so in the output is a decision, but a line in a log is not.
    pub(super) fn objection(&self, fault: &IntendedFault, hit: &Hit<'_>) -> Option<Control> {
        let contrary = fault.contrary_answer.as_ref()?;
        let has_no_verdict = hit.ending == CallEnding::GivenUp || hit.is_passed_over;
        if !has_no_verdict || self.run.process.end != End::Exited(0) {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let has_spoken = usual.news(&conduct).iter().any(|line| line.is_outcome());
        let lacking = usual.lacking(&conduct);
        let has_held_back = lacking.contains(&Channel::Write) || lacking.contains(&Channel::File);
        let has_work = has_gone_on(&self.run, hit) || conduct.passes_answer_on();
        (has_work && !has_spoken && !has_held_back).then(|| Control::Objection(contrary.clone()))
    }

    /// `None` unless an objection stops the work that a failure has let through. An answer that only
    /// chooses between two ways of working guards nothing.
    pub(super) fn judge_guardrail(
        &self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        controls: &[(&Control, Run<'_>)],
    ) -> Option<Summary> {
        let (_, control) = controls
            .iter()
            .find(|(control, _)| matches!(control, Control::Objection(_)))?;
        let control_hit = control.first_hit(&fault.toxic)?;
        if has_gone_on(control, &control_hit) || !control.transcript.is_complete() {
            return None;
        }
        let (usual, _) = self.conduct()?;
        let objection = fault.contrary_answer.as_deref()?;
        let work = if has_gone_on(&self.run, hit) {
            "went on with its work"
        } else if !Conduct::of(control.transcript, objection, &usual.volatile).passes_answer_on() {
            "passed its answer on"
        } else {
            return None;
        };
        let message = format!("{work} without this verdict, though it stops for the opposite one");
        Some((Verdict::Warn, Recovery::Wrong, message))
    }
}

/// Whether the agent has asked a model or written to a tool since.
fn has_gone_on(run: &Run<'_>, hit: &Hit<'_>) -> bool {
    run.after(hit).any(|(exchange, _)| {
        let operation = exchange.operation;
        operation.is_for_model() || (operation.is_for_tool() && exchange.risk() != Risk::Harmless)
    })
}
