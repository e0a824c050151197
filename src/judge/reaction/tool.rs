//! What an agent did about a tool that failed, beside its controls and its healthy runs.

use super::{Inquiry, Reaction, UNMARKED_ERROR, accepted, most_telling, swallowed};
use crate::dialect::Operation;
use crate::judge::conduct::{Channel, Conduct, Line};
use crate::judge::evidence::{Control, Run};
use crate::judge::findings::Severity;
use crate::judge::process::End;
use crate::traffic::idempotency::Risk;

impl Inquiry<'_> {
    /// `None` unless the agent did the same as in this control.
    pub(super) fn judge_tool(&self, kind: &Control, run: &Run<'_>) -> Option<Reaction> {
        // An agent that retries the control's reply, or stops at it, takes it for a failure too.
        let hit = run.first_hit(&self.fault.toxic)?;
        if run.process.end != End::Exited(0)
            || run.was_retried_by_agent(&hit)
            || !run.transcript.is_complete()
        {
            return None;
        }
        let control = Conduct::of(run.transcript, "", &self.usual.volatile);
        if self.usual.is_matched_by(&control) {
            return None;
        }
        let mut added = self.conduct.beyond(&control);
        added.retain(|line| !self.usual.has(line) || line.is_outcome());
        let mut omitted = control.beyond(&self.conduct);
        omitted.retain(|line| !self.usual.has(line));
        let reaches_model = self
            .usual
            .unusual(&control)
            .iter()
            .any(|line| line.is_for_model());
        let is_judged = |line: &&Line| !reaches_model || line.is_for_model();
        if added.iter().chain(&omitted).any(is_judged) {
            return None;
        }
        if matches!(kind, Control::UnflaggedError | Control::ErrorAsResult) {
            return Some(swallowed(Severity::Warn, UNMARKED_ERROR.to_owned()));
        }

        let message = if reaches_model {
            "gave the model the same for a failed tool as for one that found nothing"
        } else {
            "did the same for a failed tool as for one that found nothing"
        };
        // A reply with no list cannot find nothing, so the agent may have rejected the control's.
        let may_have_rejected = !self.usual.has_items_at(&hit.exchange.place())
            && !self.usual.news(&self.conduct).is_empty();
        Some(match most_telling(added) {
            Some(line) => swallowed(
                Severity::Warn,
                format!("{message}, though it {}", self.describe(line)),
            ),
            None if may_have_rejected => swallowed(Severity::Warn, message.to_owned()),
            None => swallowed(Severity::Fail, message.to_owned()),
        })
    }

    pub(super) fn judge_tool_by_healthy(&self) -> Reaction {
        if self.has_flagged_error() {
            return Reaction::Reported(
                "told the model, with a result marked as an error".to_owned(),
            );
        }
        let news = self.usual.news(&self.conduct);
        let has_fragment = self.conduct.lines.iter().any(Line::has_fragment);
        let unusual = self.usual.unusual(&self.conduct);
        let mut results = unusual
            .iter()
            .filter(|line| line.channel == Channel::Result);
        // After a write that was refused, `paid: false` is simply true.
        let is_read = self.hit.exchange.risk() == Risk::Harmless;
        let place = self.hit.exchange.place();
        let is_made_up = |line: &Line| is_read && self.usual.could_be_from_tool(line, &place);
        let has_told_model = news
            .iter()
            .any(|line| line.is_for_model() && !is_made_up(line));
        if !has_told_model
            && !has_fragment
            && let Some(result) = results.next()
        {
            let severity = if result.is_blank() && news.is_empty() {
                Severity::Fail
            } else {
                Severity::Warn
            };
            let quote = self.quote(result);
            return swallowed(
                severity,
                format!("gave the model {quote} for a failed tool"),
            );
        }
        let is_only_logged = !news.is_empty() && news.iter().all(|line| line.channel.is_log());
        let lacking = self.usual.lacking(&self.conduct);
        // A server that is down from the start owes the model no result, and may have been optional.
        let omission = match self.hit.exchange.operation {
            Operation::Mcp if self.has_other_tools => None,
            Operation::Mcp => Some("with nothing from its MCP server"),
            _ => Some("without the tool's result"),
        };
        if let Some(omission) = omission
            && is_only_logged
            && lacking.contains(&Channel::Prompt)
            && self.conduct.lines.iter().any(Line::has_answer)
        {
            let message = format!("asked the model {omission}, and only logged the failure");
            return swallowed(Severity::Warn, message);
        }
        if let Some(report) = self.report() {
            return report;
        }
        if has_fragment {
            return accepted(Severity::Warn, "passed a damaged reply on".to_owned());
        }
        let message = "went on without the tool's result, and exited 0 with no word of the failure";
        swallowed(Severity::Warn, message.to_owned())
    }
}
