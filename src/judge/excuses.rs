//! What a trial's findings and its verdict have to allow for, since it is not the agent's fault.

use super::baseline::Healthy;
use super::conduct::Channel;
use super::evidence::{Expects, Hit, IntendedFault};
use super::findings::{Finding, Kind, Severity};
use super::reaction::Inquiry;
use super::rules::resent_write::CALLED_AGAIN;
use super::verdict::{Summary, TrialEvidence, Verdict};

const TELL_THE_MODEL: &str =
    "Do not run a bad tool call. Give the model an error as its result, so that it can call again.";

impl TrialEvidence<'_> {
    /// Of an agent that said more than is kept, neither its silence nor its report is proven.
    pub(super) fn allow_for_missing_words(
        &mut self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        summary: &mut Summary,
    ) {
        let transcript = self.run.transcript;
        transcript.excuse_silence(&mut self.findings);
        let (verdict, _, message) = summary;
        if *verdict == Verdict::Pass
            && !transcript.is_complete()
            && Inquiry::is_called_for(&self.run, hit, fault.expects)
        {
            *verdict = Verdict::Warn;
            *message += ", but said too much to be compared with a control";
        }
    }

    /// Some SDKs parse a block that has no data as JSON, and no change to the agent's own code
    /// prevents that. It shows as Python's complaint about an empty document, or where a framework
    /// hides that, as a failure on a stream that an official SDK was reading.
    pub(super) fn has_sdk_bug(&self, fault: &IntendedFault, hit: &Hit<'_>) -> bool {
        const EMPTY_DOCUMENT: &str = "line 1 column 1 (char 0)";
        let process = self.run.process;
        let has_complained = [&process.stdout, &process.stderr]
            .iter()
            .any(|output| output.contains(EMPTY_DOCUMENT));
        fault.sends_empty_block && (has_complained || hit.traits.is_from_sdk)
    }

    /// The mock calls a tool again when it knows that one of the tool's requests was refused. A real
    /// model that got only its usual results would have had no reason to.
    fn has_mock_called_unprompted(&self, hit: &Hit<'_>) -> bool {
        let is_refused =
            hit.exchange.operation.is_for_tool() && hit.exchange.upstream_status.is_none();
        if !is_refused || !self.healthy.is_some_and(Healthy::has_mock_model) {
            return false;
        }
        self.conduct().is_some_and(|(usual, conduct)| {
            let lines = conduct.lines.iter();
            let mut results = lines.filter(|line| line.channel == Channel::Result);
            let with_other_numbers = usual.with_other_numbers(&conduct, &[Channel::Result]);
            results.all(|line| usual.has(line)) && with_other_numbers.is_empty()
        })
    }

    /// Takes back or softens the findings that this fault gives the agent an excuse for.
    pub(super) fn temper_findings(
        &mut self,
        fault: &IntendedFault,
        hit: &Hit<'_>,
        is_excused: bool,
    ) {
        let expects = fault.expects;
        // Nothing is gained by retrying what never lifts, and nothing could be seen of a lie.
        if expects.is_final() || !expects.is_failure() {
            self.findings.retain(|finding| finding.kind != Kind::GaveUp);
        }
        // A second sample may be as bad, but a model that is told of its mistake can mend it.
        for finding in &mut self.findings {
            if finding.kind == Kind::GaveUp && hit.exchange.has_damaged_call() {
                TELL_THE_MODEL.clone_into(&mut finding.advice);
            }
        }
        // The mock calls again after an empty result or odd arguments, however the tool has answered.
        let is_odd_content = expects == Expects::Nothing && fault.is_quirk;
        let is_second_call = |finding: &Finding| finding.message.starts_with(CALLED_AGAIN);
        let has_second_call = self.findings.iter().any(is_second_call);
        if has_second_call && (is_odd_content || self.has_mock_called_unprompted(hit)) {
            self.findings.retain(|finding| !is_second_call(finding));
        }
        // No agent has to wait for an hour, and the fault that lifts judges the usual waits.
        if expects == Expects::Limit {
            self.findings
                .retain(|finding| finding.kind != Kind::IgnoredRetryAfter);
        }
        // Asking for a new credential is a second request to that route, and is what is expected.
        if let Some(source) = hit
            .traits
            .credential_source
            .as_ref()
            .filter(|_| expects == Expects::Refresh)
        {
            let exchanges = self.run.exchanges.iter().map(|(exchange, _)| exchange);
            let grants = exchanges.filter(|exchange| exchange.place() == *source);
            let grants: Vec<_> = grants.map(|exchange| exchange.id).collect();
            self.findings.retain(|finding| {
                finding.kind != Kind::DuplicateWrite
                    || !finding.evidence.iter().all(|id| grants.contains(id))
            });
        }
        // An agent may have asked for a short answer, but half of a tool call is never of use.
        let loss = self.run.transcript.loss(hit.exchange.id);
        let is_short_answer = expects == Expects::Notice && loss.is_none_or(|loss| !loss.has_calls);
        for finding in &mut self.findings {
            let is_about_reply = finding.evidence.first() == Some(&hit.exchange.id);
            if expects == Expects::Nothing || is_excused || (is_short_answer && is_about_reply) {
                finding.severity = Severity::Warn;
            }
        }
    }
}
