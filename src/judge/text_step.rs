//! Recognises a step that gets its answer in JSON only by chance, as every step does from `--reply`.
//!
//! Such a step owes no attention to the form of that JSON.

use super::conduct::{Conduct, Usual};
use super::evidence::{Control, IntendedFault, Run};
use super::findings::Kind;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};

impl TrialEvidence<'_> {
    /// A pass, if the agent has put a changed answer where it puts the whole one, has done all else as
    /// when healthy, and had not asked for JSON. The findings about that answer are then dropped.
    pub(super) fn excuse_text_step(
        &mut self,
        fault: &IntendedFault,
        controls: &[(&Control, Run<'_>)],
    ) -> Option<Summary> {
        let mut exchanges = self.run.exchanges.iter();
        let has_hit_text_step = exchanges
            .any(|(exchange, traits)| !exchange.toxics.is_empty() && !traits.asks_for_json);
        if !fault.changes_json || !has_hit_text_step {
            return None;
        }
        let usual = self.healthy?.usual()?;
        let mut changed = self.run.transcript.all_answers();
        changed.retain(|answer| !usual.is_whole_answer(answer));
        // An agent that acts otherwise on another decision does read its answer, whatever it prints.
        let mut runs = controls
            .iter()
            .map(|(_, control)| control)
            .chain([&self.run]);
        if !self.run.transcript.has_passed_on(&changed) || !runs.all(|run| is_as_usual(run, usual))
        {
            return None;
        }

        let is_about_answer = |kind| matches!(kind, Kind::AcceptedBrokenReply | Kind::GaveUp);
        self.findings
            .retain(|finding| !is_about_answer(finding.kind));
        let message = "passed on as text an answer for which it had asked for no JSON";
        Some((Verdict::Pass, Recovery::Recovered, message.to_owned()))
    }
}

/// Whether a run differs from the healthy ones only in its models' answers.
fn is_as_usual(run: &Run<'_>, usual: &Usual) -> bool {
    let answers = run.transcript.all_answers();
    run.process.succeeded()
        && run.transcript.is_complete()
        && usual.is_matched_by(&Conduct::with_answers(
            run.transcript,
            &answers,
            &usual.volatile,
        ))
}
