//! How an exchange ended, and whose doing that was.

use http::StatusCode;

use crate::net::{Failure, Side};
use crate::traffic::{Cause, Effect, Outcome, ToxicReport};

#[derive(Clone, Copy)]
pub(super) enum Ending<'a> {
    Complete,
    Failed(&'a Failure),
    /// The client went away.
    Abandoned,
}

/// All that an exchange's outcome depends on.
pub(super) struct Signs<'a> {
    pub(super) ending: Ending<'a>,
    /// What the client was sent.
    pub(super) status: Option<StatusCode>,
    /// Whether the client asked for a tunnel, such as a WebSocket.
    pub(super) is_upgrade: bool,
    /// What inspecting the reply's body found.
    pub(super) flaw: Option<&'a str>,
    /// Why the proxy answered in the upstream's place.
    pub(super) own_error: Option<&'a Failure>,
    pub(super) toxics: &'a ToxicReport,
}

impl Signs<'_> {
    /// The outcome, its cause, and what went wrong where no toxic or status says it.
    pub(super) fn outcome(&self) -> (Outcome, Cause, Option<&str>) {
        if let Ending::Failed(failure) = self.ending {
            match failure.side {
                Side::Injected => return (Outcome::Dropped, Cause::Injected, None),
                Side::Upstream | Side::Proxy => {
                    return (
                        Outcome::Dropped,
                        failure.side.into(),
                        Some(&failure.message),
                    );
                }
                // Clients leave as soon as they have read an error or damage, so leaving is looked
                // at last.
                Side::Client => {}
            }
        }
        let mut effects = self.toxics.applied.iter().map(|toxic| toxic.effect);
        if self.status.is_some_and(|status| status.as_u16() >= 400) {
            return match self.own_error {
                _ if effects.any(|effect| matches!(effect, Effect::Failed(_))) => {
                    (Outcome::Error, Cause::Injected, None)
                }
                // This tells a client to use HTTP in place of a WebSocket, which is no failure.
                None if self.is_upgrade && self.status == Some(StatusCode::UPGRADE_REQUIRED) => {
                    (Outcome::Ok, Cause::None, None)
                }
                Some(failure) => (Outcome::Error, failure.side.into(), Some(&failure.message)),
                // The upstream has refused what a toxic made of the request.
                None if self.has_refused_edit() => (Outcome::Error, Cause::Injected, None),
                None => (Outcome::Error, Cause::Upstream, None),
            };
        }
        if self.status.is_some() && effects.any(|effect| matches!(effect, Effect::Corrupted(_))) {
            return (Outcome::Corrupted, Cause::Injected, self.flaw);
        }
        if self.flaw.is_some() {
            return (Outcome::Corrupted, Cause::Upstream, self.flaw);
        }
        match self.ending {
            Ending::Complete => (Outcome::Ok, Cause::None, None),
            _ if self.toxics.held_since.is_some() => (Outcome::Cancelled, Cause::Injected, None),
            Ending::Failed(failure) => (Outcome::Cancelled, Cause::Client, Some(&failure.message)),
            Ending::Abandoned => (Outcome::Cancelled, Cause::Client, None),
        }
    }

    /// Only these statuses blame the request's content. A 429 or a 503 would have come anyway.
    fn has_refused_edit(&self) -> bool {
        let blames_content = matches!(
            self.status.map(|status| status.as_u16()),
            Some(400 | 413 | 422)
        );
        blames_content && self.toxics.has_edited_request
    }
}
