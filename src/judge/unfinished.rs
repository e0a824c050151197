//! Whether an agent that got over a failure went on to do the rest of its work.
//!
//! A retry that succeeds may leave a client in a broken state. The agent may well say that it has
//! retried, and a tool may answer a retry in other words, so only what is missing altogether counts.

use super::conduct::Channel;
use super::evidence::{Expects, Hit};
use super::findings::{Kind, Severity};
use super::process::End;
use super::reaction::Blame;
use super::remedies::fallback_of;
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};

const LOST_ANSWER: &str = "did not pass on the model's answer";

impl TrialEvidence<'_> {
    /// To go on with less, as with no tools, is sound only if the agent says so.
    pub(super) fn judge_changed_request(&self, hit: &Hit<'_>) -> Summary {
        let fallback = fallback_of(&self.run, hit);
        let how = match fallback {
            Some(model) => format!("fell back to {model}"),
            None => self
                .result_of_bad_call(hit)
                .unwrap_or_else(|| "went on with a changed request".to_owned()),
        };
        let message = match self.unfinished_work(hit) {
            Some(lack) if self.is_silent(|_| true) => {
                format!("{how}, but then {lack}, and said nothing of that")
            }
            // Nearly every fallback is logged, whatever then becomes of its answer.
            Some(LOST_ANSWER) if fallback.is_some() && self.is_silent(|to| !to.is_log()) => {
                format!("{how}, but then {LOST_ANSWER}")
            }
            _ => return (Verdict::Pass, Recovery::Adapted, how),
        };
        (Verdict::Warn, Recovery::Wrong, message)
    }

    /// Only a reader can tell an error from a made-up result, so the row quotes what the model got.
    fn result_of_bad_call(&self, hit: &Hit<'_>) -> Option<String> {
        if !hit.exchange.has_damaged_call() {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let unusual = usual.unusual(&conduct);
        let result = unusual
            .iter()
            .find(|line| line.channel == Channel::Result)?;
        let quote = usual.quote(&conduct, result);
        Some(format!("told the model {quote}"))
    }

    /// Whether it has no new word of its own on a channel that counts. A real model would pass a
    /// note in its prompt on.
    fn is_silent(&self, counts: impl Fn(Channel) -> bool) -> bool {
        self.conduct().is_some_and(|(usual, conduct)| {
            let has_spoken = usual.news(&conduct).iter().any(|line| counts(line.channel));
            !has_spoken && !usual.has_lines_by_chance(&conduct)
        })
    }

    /// A model with other tools could have gone on without this one, and whatever the agent has
    /// printed, its exit code says that the task is done. An agent that ends its task with a tool's
    /// result owes the model nothing.
    pub(super) fn dropped_task(&self, expects: Expects, hit: &Hit<'_>) -> Option<Blame> {
        let has_left_loop = expects == Expects::Stop
            && self.has_other_tool_for_model(hit)
            && self.run.process.end == End::Exited(0)
            && self.run.process.verified.is_none()
            && !self.run.has_asked_model_after(hit);
        if !has_left_loop {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let lacks_result = usual.lacking(&conduct).contains(&Channel::Result);
        (lacks_result && usual.lacks_outcome(&conduct)).then(|| Blame {
            kind: Kind::SwallowedError,
            severity: Severity::Warn,
            message: "did not tell the model that one tool had failed, and exited 0 without its \
                      usual result"
                .to_owned(),
        })
    }

    /// What both healthy runs do and this one has not, as the end of a sentence.
    pub(super) fn unfinished_work(&self, hit: &Hit<'_>) -> Option<&'static str> {
        // The verifier has the last word, and a real model may take another way to its answer.
        if self.run.process.verified.is_some() || !self.healthy?.has_mock_model() {
            return None;
        }
        let (usual, conduct) = self.conduct()?;
        let lacking = usual.lacking(&conduct);
        let is_missing = |channel: Channel| {
            lacking.contains(&channel) && conduct.lines.iter().all(|line| line.channel != channel)
        };
        // An agent that has shown the start of the answer may add only the rest.
        let loss = self.run.transcript.loss(hit.exchange.id);
        let may_be_in_pieces = loss.is_some_and(|loss| !loss.fragment.is_empty());
        // After a toxic's edit, or a tool's error, the answer may be one that the agent has trimmed.
        let is_whole_reply =
            hit.exchange.operation.is_for_model() && hit.exchange.has_failed() && !may_be_in_pieces;
        let has_answer =
            || conduct.passes_answer_on() || self.run.transcript.has_words_of_last_answer();
        if is_missing(Channel::Write) {
            Some("made none of its writes")
        } else if is_missing(Channel::Read) {
            Some("made none of its requests to tools")
        } else if is_missing(Channel::Result) {
            Some("did not give the model the results of its tools")
        } else if is_whole_reply && usual.has_lost_subagent(&conduct) {
            Some("did not give the calling model its subagent's answer")
        } else if is_missing(Channel::File) {
            Some("wrote none of its files")
        } else if usual.passes_answer_on() && !may_be_in_pieces && !has_answer() {
            Some(LOST_ANSWER)
        } else {
            None
        }
    }
}
