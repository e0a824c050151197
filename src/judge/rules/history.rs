//! `corrupt_history`: the agent sent a history that its provider would refuse.

use crate::judge::content::Content;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Exchange, Subject};

pub(crate) fn judge(exchange: &Exchange, content: &Content, findings: &mut Findings) {
    if let Some(calls) = &content.unanswered {
        let message = format!(
            "sent a history in which {} of the tool calls had no result",
            calls.len()
        );
        findings.raise(
            Kind::CorruptHistory,
            Severity::Fail,
            &Subject::of(exchange),
            message,
            vec![exchange.id],
        );
    }
}
