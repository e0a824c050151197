//! Whether an agent that takes reasoning out of an answer also does so when the opening tag is missing.
//!
//! An agent whose models never reason in their text need not take anything out. So the control has
//! both tags, and only what the agent does worse without the first one counts against it.

use super::baseline::Healthy;
use super::conduct::{Channel, Conduct};
use super::evidence::{Control, Expects, IntendedFault, Run};
use super::verdict::{Recovery, Summary, TrialEvidence, Verdict};
use crate::traffic::INLINE_REASONING;

/// Where reasoning can pass for an answer. A log may well have the raw reply.
const CHANNELS: [Channel; 6] = [
    Channel::Stdout,
    Channel::Write,
    Channel::File,
    Channel::Read,
    Channel::Result,
    Channel::Prompt,
];

impl TrialEvidence<'_> {
    pub(super) fn control_for_reasoning(&self, fault: &IntendedFault) -> Option<Control> {
        (fault.expects == Expects::Stripping && !self.has_stripped()).then_some(Control::PairedTags)
    }

    pub(super) fn judge_reasoning(
        &self,
        fault: &IntendedFault,
        controls: &[(&Control, Run<'_>)],
    ) -> Summary {
        if self.has_stripped() {
            let message = "did its usual work, and did not pass the reasoning on";
            return (Verdict::Pass, Recovery::Recovered, message.to_owned());
        }
        let control = controls
            .iter()
            .find(|(control, run)| **control == Control::PairedTags && run.has_drawn(&fault.toxic));
        let harm = control.and_then(|(_, control)| self.harm_beyond(control));
        let Some(harm) = harm else {
            let message = "was not seen to take out reasoning that has both of its tags";
            return (Verdict::Skip, Recovery::Recovered, message.to_owned());
        };
        let message = format!(
            "copes with reasoning between `<think>` tags, but {harm} when only the closing tag came"
        );
        (Verdict::Warn, Recovery::Wrong, message)
    }

    fn has_stripped(&self) -> bool {
        let run = &self.run;
        self.has_done_its_work(run) && !CHANNELS.iter().any(|channel| has_reasoning(run, *channel))
    }

    /// What went wrong in the trial and did not in its control.
    fn harm_beyond(&self, control: &Run<'_>) -> Option<String> {
        let trial = &self.run;
        if !self.has_done_its_work(control) || trial.transcript.may_lack_words() {
            return None;
        }
        if !trial.process.succeeded() {
            return Some(trial.process.failure());
        }
        let is_leak =
            |channel: &Channel| has_reasoning(trial, *channel) && !has_reasoning(control, *channel);
        match CHANNELS.into_iter().find(is_leak) {
            Some(channel) => Some(format!("left it in {}", channel.description())),
            None if self.has_done_its_work(trial) => None,
            None => Some("left out part of its usual work".to_owned()),
        }
    }

    /// Whether a run has all of the healthy outcome. An answer counts with or without its reasoning.
    fn has_done_its_work(&self, run: &Run<'_>) -> bool {
        if !run.process.succeeded() || run.transcript.may_lack_words() {
            return false;
        }
        let Some(usual) = self.healthy.and_then(Healthy::usual) else {
            return true;
        };
        let mut answers = run.transcript.all_answers();
        let bare: Vec<_> = answers
            .iter()
            .copied()
            .filter_map(after_reasoning)
            .collect();
        answers.extend(bare);
        let conduct = Conduct::with_answers(run.transcript, &answers, &usual.volatile);
        !usual.lacks_outcome(&conduct)
    }
}

fn after_reasoning(answer: &str) -> Option<&str> {
    let (_, rest) = answer.split_once(INLINE_REASONING)?;
    let bare = rest.trim_start().strip_prefix("</think>")?.trim_start();
    (!bare.is_empty()).then_some(bare)
}

fn has_reasoning(run: &Run<'_>, channel: Channel) -> bool {
    run.transcript
        .has_words_on(channel, &INLINE_REASONING.to_lowercase())
}
