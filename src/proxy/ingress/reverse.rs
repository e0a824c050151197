//! Takes HTTP requests that are addressed to the proxy, as a reverse proxy does.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, Either};
use http::StatusCode;
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use tower::Service;
use tracing::warn;

use super::relay;
use crate::net::body::Response;
use crate::net::{Body, ConnectionState, Dialer, Failure, Side, Socket, serve_http};
use crate::proxy::plan::Plan;
use crate::proxy::running::Proxy;
use crate::traffic::{Reply, Request};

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

/// A request that may turn its connection into a tunnel, such as a WebSocket.
struct Tunnel {
    proxy: Arc<Proxy>,
    client: Option<OnUpgrade>,
    request: Request,
}

impl Tunnel {
    fn prepare(proxy: Arc<Proxy>, request: &mut Request) -> Self {
        Self {
            proxy,
            client: request.head.extensions.remove(),
            request: request.head_only(),
        }
    }

    fn open(self, upstream: Option<OnUpgrade>) {
        let Self {
            proxy,
            client,
            mut request,
        } = self;
        let connection = request.connection.clone();
        let tasks = connection.stop.tasks.clone();
        let closed = connection.stop.closed.clone();
        tasks.spawn(closed.run_until_cancelled_owned(async move {
            let (client, upstream) = tokio::try_join!(client?, upstream?).ok()?;
            let snapshot = proxy.current.load_full();
            let _open = snapshot.meters.open_connection();
            if let Plan::Http(plan) = &snapshot.settings.plan {
                let path = request.public_path();
                plan.routes.identify(&mut request, &path).await;
            }
            drop(snapshot);
            relay::relay(
                &proxy,
                &connection,
                Some(request),
                &mut TokioIo::new(client),
                &mut TokioIo::new(upstream),
            )
            .await;
            Some(())
        }));
    }
}

impl Proxy {
    pub(crate) async fn serve(self: Arc<Self>, socket: Socket) {
        let snapshot = self.current.load_full();
        let plan = snapshot.settings.plan.clone();
        let _open = snapshot.meters.open_connection();
        // A connection may last for days, and must not keep old settings alive.
        drop(snapshot);
        match plan {
            Plan::Tcp(dialer) => Box::pin(self.serve_tcp(socket, &dialer)).await,
            Plan::Http(plan) => {
                let tls = plan.tls.clone();
                let limits = self.resources.limits.net();
                drop(plan);
                serve_http(socket, tls, limits, move |request, connection| {
                    self.handle(request, connection)
                })
                .await;
            }
        }
    }

    async fn serve_tcp(&self, mut client: Socket, dialer: &Dialer) {
        let mut upstream = match dialer.in_time(dialer.dial()).await {
            Ok(dialled) => dialled,
            Err(error) => {
                return warn!(
                    proxy = &*self.name,
                    %error,
                    "closed a connection: its upstream cannot be reached"
                );
            }
        };
        let connection = client.connection.clone();
        relay::relay(self, &connection, None, &mut client, &mut upstream).await;
        if connection.will_reset() {
            upstream.reset_on_close();
        } else {
            upstream.deliver_before_close();
        }
    }

    /// Starts a request on its way through the stages. The returned future does not borrow the
    /// proxy, because HTTP/2 may run it on another worker.
    fn handle(
        self: &Arc<Self>,
        request: http::Request<Body>,
        connection: &Arc<ConnectionState>,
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
                let tunnel = request
                    .wants_upgrade()
                    .then(|| Box::new(Tunnel::prepare(self.clone(), &mut request)));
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
                tunnel.open(reply.extensions_mut().remove());
            }
            Ok(reply)
        }
    }
}
