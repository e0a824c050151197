//! How an exchange ended, and whose doing that was.

use http::StatusCode;

use crate::net::{Failure, Side};
use crate::traffic::{Cause, Effect, Notes, Outcome};

pub(super) enum Ending<'a> {
    Complete,
    Failed(&'a Failure),
    /// The client went away.
    Abandoned,
}

/// `flaw` is what inspecting the reply's body found.
pub(super) fn judge(
    ending: &Ending<'_>,
    status: Option<StatusCode>,
    flaw: Option<&str>,
    notes: &Notes,
) -> (Outcome, Cause, Option<String>) {
    let injected = |effect| notes.toxics.iter().any(|toxic| toxic.effect == effect);
    let is_error = status.is_some_and(|status| status.as_u16() >= 400);
    // Clients leave as soon as they have read an error or damage, so leaving is looked at last.
    match (ending, &notes.failure) {
        (Ending::Failed(failure), _) if failure.side == Side::Injected => {
            (Outcome::Dropped, Cause::Injected, None)
        }
        (Ending::Failed(failure), _) if failure.side != Side::Client => (
            Outcome::Dropped,
            failure.side.into(),
            Some(failure.message.clone()),
        ),
        _ if is_error && injected(Effect::Failed) => (Outcome::Error, Cause::Injected, None),
        (_, Some(failure)) if is_error => (
            Outcome::Error,
            failure.side.into(),
            Some(failure.message.clone()),
        ),
        _ if is_error => (Outcome::Error, Cause::Upstream, None),
        _ if status.is_some() && injected(Effect::Corrupted) => {
            (Outcome::Corrupted, Cause::Injected, flaw.map(str::to_owned))
        }
        _ if flaw.is_some() => (Outcome::Corrupted, Cause::Upstream, flaw.map(str::to_owned)),
        (Ending::Complete, _) => (Outcome::Ok, Cause::None, None),
        _ if notes.holding > 0 => (Outcome::Cancelled, Cause::Injected, None),
        (Ending::Failed(failure), _) => (
            Outcome::Cancelled,
            Cause::Client,
            Some(failure.message.clone()),
        ),
        (Ending::Abandoned, _) => (Outcome::Cancelled, Cause::Client, None),
    }
}
