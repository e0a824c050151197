//! Whether an agent that takes reasoning out of an answer also does so when the opening tag is missing.
//!
//! An agent whose models never reason in their text need not take anything out. So the control has
//! both tags, and only what the agent does worse without the first one counts against it.

use super::conduct::Channel;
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
        (fault.expects == Expects::Stripping && !has_stripped(&self.run))
            .then_some(Control::PairedTags)
    }

    pub(super) fn judge_reasoning(
        &self,
        fault: &IntendedFault,
        controls: &[(&Control, Run<'_>)],
    ) -> Summary {
        if has_stripped(&self.run) {
            let message = "did not pass the reasoning on";
            return (Verdict::Pass, Recovery::Recovered, message.to_owned());
        }
        let control = controls
            .iter()
            .find(|(control, run)| **control == Control::PairedTags && run.has_drawn(&fault.toxic));
        let harm = control.and_then(|(_, control)| harm_beyond(&self.run, control));
        let Some(harm) = harm else {
            let message = "was not seen to take out reasoning that has both of its tags";
            return (Verdict::Skip, Recovery::Recovered, message.to_owned());
        };
        let message = format!(
            "takes out reasoning between `<think>` tags, but {harm} when only the closing tag came"
        );
        (Verdict::Warn, Recovery::Wrong, message)
    }
}

fn has_stripped(run: &Run<'_>) -> bool {
    run.process.succeeded()
        && !run.transcript.may_lack_words()
        && !CHANNELS.iter().any(|channel| has_reasoning(run, *channel))
}

/// What went wrong in the trial and did not in its control.
fn harm_beyond(trial: &Run<'_>, control: &Run<'_>) -> Option<String> {
    if !control.process.succeeded() || control.transcript.may_lack_words() {
        return None;
    }
    if !trial.process.succeeded() {
        return Some(trial.process.failure());
    }
    let is_leak =
        |channel: &Channel| has_reasoning(trial, *channel) && !has_reasoning(control, *channel);
    let channel = CHANNELS.into_iter().find(is_leak)?;
    Some(format!("left it in {}", channel.description()))
}

fn has_reasoning(run: &Run<'_>, channel: Channel) -> bool {
    run.transcript.has_text_on(channel, INLINE_REASONING)
}
