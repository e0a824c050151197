//! How a scenario or a trial follows all of a server's traffic.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::traffic::{EndedCall, Exchange, Redactor, Sample, Traits};

/// Only [`Self::arrival`] is called in the request path. The others are called as the event queue
/// is worked off.
pub(crate) trait TrafficListener: Send + Sync {
    /// Called before a request meets any toxic. To have the agent crash, it gives a token, which is
    /// cancelled in place of the reply.
    fn arrival(&self) -> Option<CancellationToken> {
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits);

    /// Gives the credentials that an exchange carried.
    fn credentials(&self, _redactor: &Redactor) {}

    fn call(&self, call: &EndedCall);

    fn task(&self, task: &Sample);
}
