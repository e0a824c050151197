//! Starts an HTTP request on its way through a proxy's stages, however it has come in.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, Either};
use http::StatusCode;
use tower::Service;

use super::upgrade::Upgrade;
use crate::net::body::Response;
use crate::net::{Body, ConnectionState, Failure, Side};
use crate::proxy::plan::Plan;
use crate::proxy::running::Proxy;
use crate::traffic::{Destination, Reply, Request};

fn became_tcp() -> Failure {
    Failure::new(Side::Proxy, "closed", "the proxy has become raw TCP")
}

/// A proxy's stages as they are now, so that each of a playbook's attempts meets the toxics of its
/// own time.
#[derive(Clone)]
struct Current(Arc<Proxy>);

impl Service<Request> for Current {
    type Response = Response;
    type Error = Failure;
    type Future = BoxFuture<'static, Reply>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request) -> Self::Future {
        match self.0.current.load().stack.clone() {
            Some(mut stack) => stack.call(request),
            None => Box::pin(async { Err(became_tcp()) }),
        }
    }
}

impl Proxy {
    /// Starts a request on its way through the stages. The returned future does not borrow the
    /// proxy, because HTTP/2 may run it on another worker.
    pub(super) fn handle(
        self: &Arc<Self>,
        request: http::Request<Body>,
        connection: &Arc<ConnectionState>,
        destination: Option<Arc<Destination>>,
    ) -> impl Future<Output = Reply> + use<> {
        let crash = self.analysis.telemetry.announce_arrival();
        let snapshot = self.current.load();
        let started = match (&snapshot.settings.plan, snapshot.stack.clone()) {
            (Plan::Http(plan), Some(mut stack)) => {
                let mut request = Request::new(
                    request,
                    connection.clone(),
                    self.name.clone(),
                    &plan.agent_header,
                    self.resources.clone(),
                );
                request.destination = destination;
                let tunnel = request
                    .wants_upgrade()
                    .then(|| Box::new(Upgrade::prepare(self.clone(), &mut request)));
                let reply = match snapshot.recover.clone() {
                    None => Either::Left(stack.call(request)),
                    Some(recover) => {
                        Either::Right(Box::pin(recover.call(request, Current(self.clone()))))
                    }
                };
                Ok((reply, tunnel))
            }
            _ => Err(became_tcp()),
        };
        async move {
            let (reply, tunnel) = started?;
            let reply = reply.await;
            if let Some(crash) = crash {
                // A scenario kills the agent here, after the upstream acted and before the reply arrives.
                crash.cancel();
                return std::future::pending().await;
            }
            let mut reply = reply?;
            if let Some(tunnel) = tunnel
                && reply.status() == StatusCode::SWITCHING_PROTOCOLS
            {
                tunnel.open(reply.extensions_mut());
            }
            Ok(reply)
        }
    }
}
