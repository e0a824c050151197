//! A retry's answer that an agent has added to the cut one, in a file.
//!
//! The rules on broken replies see requests and output. A trial's files are known only afterwards.

use super::conduct::{Channel, Conduct, Usual};
use super::evidence::{Hit, Run};
use super::findings::{Kind, Severity};
use super::reaction::{Blame, fragment_of};
use super::rules::JOINED;
use crate::traffic::CallEnding;

/// An agent that asks for the rest of an answer sends another request, and is right to join the two.
pub(super) fn joined_in_file(run: &Run<'_>, hit: &Hit<'_>, usual: &Usual) -> Option<Blame> {
    let fragment = fragment_of(run, hit);
    let is_retried = hit.ending == CallEnding::Recovered && hit.exchange.operation.is_for_model();
    if !is_retried || fragment.is_empty() {
        return None;
    }
    let conduct = Conduct::of(run.transcript, fragment, &usual.volatile);
    conduct.runs_into_answer(Channel::File).then(|| Blame {
        kind: Kind::AcceptedBrokenReply,
        severity: Severity::Warn,
        message: JOINED.to_owned(),
    })
}
