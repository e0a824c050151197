//! `gave_up`: the agent never retried a failure that was safe to retry.

use crate::judge::call::Call;
use crate::judge::findings::{Findings, Kind, Severity};

pub(crate) fn judge(call: &Call, findings: &mut Findings) {
    let is_explained = || {
        call.last.status < Some(400)
            && findings.iter().any(|finding| {
                finding.kind == Kind::AcceptedBrokenReply
                    && finding.evidence.first() == Some(&call.last.exchange)
            })
    };
    if call.attempts == 1 && call.last.invites_retry && !is_explained() {
        let failure = call
            .last
            .status
            .filter(|status| *status >= 400)
            .map_or("broken reply".to_owned(), |status| status.to_string());
        findings.raise(
            Kind::GaveUp,
            Severity::Warn,
            &call.subject,
            format!("never retried after a {failure}"),
            vec![call.last.exchange],
        );
    }
}
