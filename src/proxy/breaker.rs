//! The stage that acts on an exhausted SLO: it spares that traffic from toxics, or answers it in
//! the upstream's place.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::future::{BoxFuture, Either};
use http::header::RETRY_AFTER;
use tower::Service;

use super::forward::own_error;
use crate::dialect::whole_seconds;
use crate::net::body::Response;
use crate::net::{Failure, Side};
use crate::telemetry::{Admission, Slo};
use crate::traffic::{Exchange, Lease, Reply, Request};

#[derive(Clone)]
pub(super) struct Breaker<S>(pub(super) S);

impl<S: Service<Request, Response = Response, Error = Failure>> Service<Request> for Breaker<S> {
    type Response = Response;
    type Error = Failure;
    type Future = Either<S::Future, BoxFuture<'static, Reply>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        self.0.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let guarded = request
            .head
            .extensions
            .remove::<Guards>()
            .into_iter()
            .flat_map(|guards| guards.0);
        for slo in guarded {
            match slo.admit() {
                Admission::Pass => {}
                Admission::Spare => request.route.exempt = true,
                Admission::Probe => request.context.add_lease(Probe(slo)),
                Admission::Refuse { retry_after } => {
                    return Either::Right(Box::pin(refuse(request, slo, retry_after)));
                }
            }
        }
        Either::Left(self.0.call(request))
    }
}

async fn refuse(mut request: Request, slo: Arc<Slo>, retry_after: Duration) -> Reply {
    request.drain().await?;
    let message = format!(
        "the circuit is open, because the SLO `{}` has spent its error budget",
        slo.name()
    );
    let mut reply = own_error(
        Failure::new(Side::Proxy, Failure::CIRCUIT_OPEN, message),
        &request.context,
    );
    reply
        .headers_mut()
        .insert(RETRY_AFTER, whole_seconds(retry_after).into());
    Ok(reply)
}

/// An extension of a request: the SLOs of its traffic that act when they are exhausted.
#[derive(Clone)]
pub(super) struct Guards(pub(super) Vec<Arc<Slo>>);

/// The one request that an open circuit has let through. How it ends decides whether the circuit
/// closes.
struct Probe(Arc<Slo>);

impl Lease for Probe {
    fn settle(self: Box<Self>, exchange: &Exchange) {
        self.0.end_probe(exchange);
    }
}
