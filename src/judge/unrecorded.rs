//! Whether a failure may be the doing of a cassette, which knows only the healthy run.

use super::evidence::Run;
use super::findings::{Finding, Kind, Severity};
use crate::traffic::{Exchange, Unrecorded};

/// Whether every failure of the trial might not have happened with the real tools.
pub(super) fn rests_on_cassette(run: &Run<'_>, findings: &[Finding]) -> bool {
    let exchanges = run.exchanges.iter();
    let to_tools = exchanges.filter(|(exchange, _)| exchange.operation.is_for_tool());
    let unrecorded: Vec<_> = to_tools
        .filter_map(|(exchange, traits)| Some((&**exchange, traits.unrecorded?)))
        .collect();
    let mut failures = findings
        .iter()
        .filter(|finding| finding.severity == Severity::Fail)
        .peekable();
    if failures.peek().is_none() {
        return unrecorded
            .iter()
            .any(|(_, how)| *how == Unrecorded::Refused);
    }
    failures.all(|finding| {
        unrecorded
            .iter()
            .any(|(exchange, how)| may_explain(exchange, *how, finding))
    })
}

/// An agent that reads back to see whether its write has landed gets no true answer from a cassette.
/// Any request between the two writes may be such a read, since a search may be a POST.
fn may_explain(exchange: &Exchange, how: Unrecorded, finding: &Finding) -> bool {
    let evidence = &finding.evidence;
    if evidence.contains(&exchange.id) {
        return how == Unrecorded::Refused;
    }
    finding.kind == Kind::DuplicateWrite
        && evidence.iter().any(|id| *id < exchange.id)
        && evidence.iter().any(|id| *id > exchange.id)
}
