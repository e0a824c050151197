//! How a scenario or a trial follows all of a server's traffic.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tokio_util::sync::CancellationToken;

use super::slo::Slo;
use crate::traffic::{Attempt, EndedCall, Exchange, Membership, Redactor, Request, Sample, Traits};

/// Only [`Self::arrival`] and [`Self::enrol`] are called in the request path. The others are called as the event queue
/// is worked off.
pub(crate) trait TrafficListener: Send + Sync {
    /// Called before a request meets any toxic. To have the agent crash, it gives a token, which is
    /// cancelled in place of the reply.
    fn arrival(&self) -> Option<CancellationToken> {
        None
    }

    /// Called once a request has its route, to decide whether it is part of a scenario's run. That
    /// may mean reading its body. A listener that is no run gives no future.
    fn enrol<'a>(&'a self, _request: &'a mut Request) -> Option<BoxFuture<'a, Option<Membership>>> {
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits);

    /// Gives the credentials that an exchange carried.
    fn credentials(&self, _redactor: &Redactor) {}

    /// Gives an exchange's bodies as they passed, after [`Self::credentials`].
    fn bodies(&self, _exchange: &Exchange, _attempt: &Attempt) {}

    fn call(&self, _call: &EndedCall) {}

    /// `slo` is the one SLO that the task was posted to, if it was.
    fn task(&self, _task: &Sample, _slo: Option<&Slo>) {}
}
