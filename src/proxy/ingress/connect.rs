//! The forward proxy: takes CONNECT, and requests in absolute form, for the hosts that it lists.
//!
//! Each request is checked against the list, and goes only to the host that it or its tunnel names,
//! or to that host's stand-in.

use std::future::ready;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use http::header::HOST;
use http::uri::{Authority, Scheme};
use http::{Method, StatusCode, Version};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tracing::warn;

use super::refusal::refusal;
use crate::net::body::Response;
use crate::net::{
    Body, Carried, ConnectionState, Failure, Side, Socket, Stream, TunnelError, pass_through,
    serve_http, serve_tunnel,
};
use crate::proxy::interception::Interception;
use crate::proxy::plan::{HttpPlan, Plan};
use crate::proxy::running::Proxy;
use crate::traffic::{Destination, Obstacle, Reply, Request};
use crate::upstream::HostRule;

const REJECTED: &str = "has a client that rejected the proxy's certificate";
const ABANDONED: &str = "has a client that left on seeing the proxy's certificate";

type Incoming = http::Request<Body>;

/// One client's connection.
struct Visit {
    proxy: Arc<Proxy>,
    connection: Arc<ConnectionState>,
    /// Set by the reply that ends HTTP on this connection. It is opened once that reply has left.
    tunnel: Mutex<Option<(OnUpgrade, Tunnel)>>,
}

enum Tunnel {
    /// With the target of the CONNECT.
    Intercepted(Authority),
    Passed(Stream),
    /// A WebSocket without TLS, to a host that is passed.
    Upgraded(OnUpgrade),
}

pub(super) async fn serve(proxy: Arc<Proxy>, interception: Arc<Interception>, socket: Socket) {
    let limits = proxy.resources.limits.net();
    let visit = Arc::new(Visit {
        proxy,
        connection: socket.connection.clone(),
        tunnel: Mutex::default(),
    });
    let asked = visit.clone();
    serve_http(socket, None, limits, move |request, _| {
        asked.answer(request)
    })
    .await;

    let Some((client, tunnel)) = visit.tunnel.lock().take() else {
        return;
    };
    let Ok(client) = client.await.map(TokioIo::new) else {
        return;
    };
    let connection = &visit.connection;
    match tunnel {
        Tunnel::Passed(upstream) => pass_through(client, upstream, connection).await,
        Tunnel::Upgraded(upstream) => {
            if let Ok(upstream) = upstream.await {
                pass_through(client, TokioIo::new(upstream), connection).await;
            }
        }
        Tunnel::Intercepted(target) => {
            let ends = [Scheme::HTTPS, Scheme::HTTP].map(|scheme| Destination::at(scheme, &target));
            let [Some(secure), Some(plain)] = ends.map(|end| end.map(Arc::new)) else {
                return;
            };
            let destination = secure.clone();
            let asked = visit.clone();
            let answer = move |request, carried| match carried {
                Carried::Tls => asked.answer_in_tunnel(request, &secure),
                Carried::Plain => asked.answer_in_tunnel(request, &plain),
            };
            let name = destination.name().trim_matches(['[', ']']);
            let authority = &interception.authority;
            let served = serve_tunnel(client, connection, authority, name, limits, answer).await;
            if let Err(error) = served {
                visit.report(&destination, &error);
            }
        }
    }
}

impl Visit {
    fn answer(self: &Arc<Self>, mut request: Incoming) -> BoxFuture<'static, Reply> {
        let Some(target) = request.uri().authority().cloned() else {
            let message = "this is a forward proxy: name it in HTTPS_PROXY, and not in a base URL";
            return self.refuse(StatusCode::BAD_REQUEST, "not_a_reverse_proxy", message);
        };
        let is_connect = request.method() == Method::CONNECT;
        let scheme = match request.uri().scheme() {
            None if is_connect && target.port().is_some() => Some(Scheme::HTTPS),
            Some(scheme) if !is_connect && [Scheme::HTTP, Scheme::HTTPS].contains(scheme) => {
                Some(scheme.clone())
            }
            _ => None,
        };
        let Some(destination) = scheme.and_then(|scheme| Destination::at(scheme, &target)) else {
            // The target is not quoted, since it may have a password.
            let message = "its target is not valid: a CONNECT takes `host:port`, and any other \
                 request a URL with http:// or https://";
            return self.refuse(StatusCode::BAD_REQUEST, "bad_target", message);
        };
        if is_connect && request.version() == Version::HTTP_2 {
            let message = "CONNECT is served over HTTP/1.1 only";
            return self.refuse(
                StatusCode::HTTP_VERSION_NOT_SUPPORTED,
                "bad_target",
                message,
            );
        }

        let Some(plan) = self.plan() else {
            return self.refuse_unlisted(&destination);
        };
        let is_passed = match plan.upstreams.rule_for(&destination) {
            None => return self.refuse_unlisted(&destination),
            Some(rule) => matches!(rule, HostRule::Pass),
        };
        if is_passed {
            let unreached = &self.proxy.resources.unreached;
            unreached.add(
                &destination.host,
                Obstacle::PassedHost,
                "was passed on untouched",
            );
            let visit = self.clone();
            return Box::pin(async move { visit.pass(request, destination, &plan).await });
        }
        if is_connect {
            let client = hyper::upgrade::on(&mut request);
            *self.tunnel.lock() = Some((client, Tunnel::Intercepted(target)));
            return Box::pin(ready(Ok(Response::default())));
        }
        self.intercept(request, Arc::new(destination))
    }

    fn answer_in_tunnel(
        &self,
        request: Incoming,
        destination: &Arc<Destination>,
    ) -> BoxFuture<'static, Reply> {
        let in_header = || request.headers().get(HOST)?.to_str().ok()?.parse().ok();
        let named: Option<Authority> = request.uri().authority().cloned().or_else(in_header);
        let is_elsewhere = named.is_some_and(|named| {
            let name = named.host().trim_end_matches('.');
            !name.eq_ignore_ascii_case(destination.name())
        });
        if is_elsewhere || request.method() == Method::CONNECT {
            let host = &destination.host;
            let message = format!(
                "the request names another host than its CONNECT tunnel, which leads to {host}"
            );
            return self.refuse(StatusCode::MISDIRECTED_REQUEST, "misdirected", &message);
        }
        self.intercept(request, destination.clone())
    }

    fn intercept(&self, request: Incoming, to: Arc<Destination>) -> BoxFuture<'static, Reply> {
        Box::pin(self.proxy.handle(request, &self.connection, Some(to)))
    }

    /// No toxic, journal or metric sees this traffic.
    async fn pass(&self, mut request: Incoming, to: Destination, plan: &HttpPlan) -> Reply {
        let client = hyper::upgrade::on(&mut request);
        let passed = if request.method() == Method::CONNECT {
            let dialled = self.dial(&to, plan).await;
            dialled.map(|upstream| (Response::default(), Some(Tunnel::Passed(upstream))))
        } else {
            let sent = self.send(request, to, plan).await;
            sent.map(|mut reply| {
                let upstream = reply.extensions_mut().remove();
                (reply, upstream.map(Tunnel::Upgraded))
            })
        };
        match passed {
            Ok((reply, tunnel)) => {
                *self.tunnel.lock() = tunnel.map(|tunnel| (client, tunnel));
                Ok(reply)
            }
            Err(failure) if failure.is_unsent => {
                self.refuse(StatusCode::BAD_GATEWAY, failure.code, &failure.message)
                    .await
            }
            // A reply that the host has lost must not turn into one that the client can read.
            Err(failure) => Err(failure),
        }
    }

    async fn dial(&self, to: &Destination, plan: &HttpPlan) -> Result<Stream, Failure> {
        let origin = to.origin.clone().unwrap_or_default();
        let dialer = plan.upstreams.real.dialer(&origin, self.connection.listen);
        let dialled = dialer.in_time(dialer.dial()).await;
        dialled.map_err(|failure| Failure {
            is_unsent: true,
            ..failure
        })
    }

    async fn send(&self, request: Incoming, to: Destination, plan: &HttpPlan) -> Reply {
        let origin = to.origin.clone().unwrap_or_default();
        let live = plan.upstreams.real.live(&origin, self.connection.listen);
        let live = live.ok_or_else(|| Failure {
            is_unsent: true,
            ..Failure::new(
                Side::Proxy,
                "bad_target",
                "an https:// host is passed only by CONNECT",
            )
        })?;
        let mut request = Request::new(
            request,
            self.connection.clone(),
            self.proxy.name.clone(),
            &plan.agent_header,
            self.proxy.resources.clone(),
        );
        request.destination = Some(Arc::new(to));
        live.send(request, None).await
    }

    /// `None` if the proxy has become raw TCP, in which case this connection is about to close.
    fn plan(&self) -> Option<Arc<HttpPlan>> {
        match &self.proxy.current.load().settings.plan {
            Plan::Http(plan) => Some(plan.clone()),
            Plan::Tcp(_) => None,
        }
    }

    fn refuse_unlisted(&self, destination: &Destination) -> BoxFuture<'static, Reply> {
        let host = &destination.host;
        let unreached = &self.proxy.resources.unreached;
        unreached.add(
            host,
            Obstacle::UnlistedHost,
            "is not listed, so it was refused",
        );
        let message = format!("{host} is not among this proxy's `hosts`");
        self.refuse(StatusCode::FORBIDDEN, "unlisted_host", &message)
    }

    fn refuse(
        &self,
        status: StatusCode,
        code: &'static str,
        message: &str,
    ) -> BoxFuture<'static, Reply> {
        Box::pin(ready(Ok(refusal(&self.proxy, status, code, message))))
    }

    fn report(&self, destination: &Destination, error: &TunnelError) {
        let host = &*destination.host;
        let (obstacle, message) = match error {
            TunnelError::Rejected(_) => (Obstacle::RejectedCertificate, REJECTED),
            TunnelError::Abandoned => (Obstacle::AbandonedTunnel, ABANDONED),
            TunnelError::NotHttp | TunnelError::Silent | TunnelError::Certificate(_) => (
                Obstacle::NotHttp,
                "got a tunnel that carried neither TLS nor HTTP",
            ),
        };
        self.proxy.resources.unreached.add(host, obstacle, message);
        let proxy = &*self.proxy.name;
        if obstacle == Obstacle::NotHttp {
            warn!(proxy, host, "closed a tunnel: {error}");
        } else {
            warn!(
                proxy,
                host, "closed a tunnel: {error}. Have it trust certs/forward-ca.pem"
            );
        }
    }
}
