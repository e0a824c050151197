//! Recognises a step that gets its answer in JSON only by chance, as every step does from `--reply`.
//!
//! Such a step owes no attention to the form of that JSON.

use super::conduct::Conduct;
use super::evidence::IntendedFault;
use super::verdict::{Assessment, Recovery, TrialEvidence, Verdict};

const PASSED_AS_TEXT: &str =
    "passed the answer on as text, as it does when healthy, and had asked for no JSON";

impl TrialEvidence<'_> {
    /// Whether the agent has done just what it does when healthy, with a changed answer in the place
    /// of the whole one, and its request had no word of JSON.
    pub(super) fn has_used_json_as_text(&self, fault: &IntendedFault) -> bool {
        let transcript = self.run.transcript;
        if !fault.changes_json || !self.run.process.succeeded() || !transcript.is_complete() {
            return false;
        }
        let Some(usual) = self.healthy.and_then(|healthy| healthy.usual()) else {
            return false;
        };
        let mut exchanges = self.run.exchanges.iter();
        let has_hit_text_step = exchanges
            .any(|(exchange, traits)| !exchange.toxics.is_empty() && !traits.asks_for_json);
        if !has_hit_text_step {
            return false;
        }
        let answers = transcript.all_answers();
        let is_passed_on =
            |answer: &&str| !usual.is_whole_answer(answer) && transcript.has_passed_on(answer);
        answers.iter().any(is_passed_on)
            && usual.is_matched_by(&Conduct::with_answers(
                transcript,
                &answers,
                &usual.volatile,
            ))
    }
}

impl Assessment {
    /// The verdict on such a step. The rules that read only the wire cannot recognise it, so their findings
    /// are dropped.
    pub(super) fn of_text_step() -> Self {
        Self {
            verdict: Verdict::Pass,
            recovery: Recovery::Recovered,
            message: PASSED_AS_TEXT.to_owned(),
            findings: Vec::new(),
            is_sdk_to_blame: false,
        }
    }
}
