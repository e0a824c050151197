//! Findings that rest on knowing who sent a request.

use tokio::time::Instant;

use crate::judge::findings::Findings;
use crate::traffic::{Attempt, Exchange, IdempotencyKey};

/// Whether an attempt is a retry by the sender of the failed one.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sender {
    Certain,
    /// The healthy agent sends this very request more than once, so it may be the next of those.
    Likely,
    Unknown,
    /// A real or recorded model saw the failure, and called the tool again.
    Model,
    /// The mock did, which makes it our own decision.
    Mock,
}

impl Sender {
    pub(crate) fn at_most_likely(self) -> Self {
        if self == Self::Certain {
            Self::Likely
        } else {
            self
        }
    }
}

/// A finding that is taken back if the requests turn out to have had several senders.
pub(crate) struct ProvisionalFinding {
    pub(super) finding: u64,
    /// For a write that came with a new key: the first one's. If that comes back, they were two
    /// writes.
    pub(super) first_key: Option<IdempotencyKey>,
    /// When the sender that was told to wait would be back.
    pub(super) due: Option<Instant>,
}

impl ProvisionalFinding {
    /// `is_unexplained` says that the exchange follows no open call.
    pub(crate) fn stands(
        &self,
        is_crowded: bool,
        is_unexplained: bool,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) -> bool {
        let margin = findings.spec.retry_tolerance.0;
        let is_on_time =
            |due: Instant| exchange.started + margin >= due && exchange.started <= due + margin * 5;
        let is_true_retry =
            is_unexplained && attempt.sdk_retry != Some(0) && self.due.is_some_and(is_on_time);
        let falls = self
            .first_key
            .map_or(is_crowded || is_true_retry, |key| attempt.key == Some(key));
        if falls {
            findings.retain(|finding| finding.id != self.finding);
        }
        !falls
    }
}
