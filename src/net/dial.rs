//! Opens TCP connections to an upstream, directly or through the proxy that the environment names.

use std::error::Error;
use std::future::ready;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;
use tower::{ServiceExt, service_fn};

use super::failure::{Failure, Side, find};
use super::limits::NetLimits;
use super::stream::Stream;
use super::workers::Workers;

pub(crate) struct Dialer {
    /// The scheme and authority only.
    pub(super) origin: Uri,
    via: Option<Intercept>,
    pub(super) limits: NetLimits,
    /// `None` outside a server, where descriptors need no rationing.
    workers: Option<Arc<Workers>>,
    /// The listener of the forward proxy that dials, to which no connection may lead back.
    own_listener: Option<SocketAddr>,
}

/// Whether a host's name, or its address with or without brackets, stands for this machine.
pub(crate) fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
}

impl Dialer {
    pub(crate) fn new(origin: Uri, limits: NetLimits, workers: Option<Arc<Workers>>) -> Self {
        let via = (origin.scheme_str() == Some("https"))
            .then(|| Matcher::from_env().intercept(&origin))
            .flatten();
        Self {
            origin,
            via,
            limits,
            workers,
            own_listener: None,
        }
    }

    /// Makes this the dialer of a forward proxy. It goes through the proxy that its clients would
    /// have used, for plain HTTP too.
    pub(crate) fn forwarding_for(mut self, listener: SocketAddr) -> Self {
        let is_remote = !self.origin.host().is_some_and(is_loopback);
        self.via = Matcher::from_env()
            .intercept(&self.origin)
            .filter(|_| is_remote);
        self.own_listener = Some(listener);
        self
    }

    /// The proxy that takes this origin's requests in absolute form, and not in a tunnel.
    pub(super) fn plain_proxy(&self) -> Option<&Intercept> {
        let via = self.via.as_ref()?;
        (self.origin.scheme_str() == Some("http")).then_some(via)
    }

    pub(super) fn worker_count(&self) -> usize {
        self.workers.as_ref().map_or(1, |workers| workers.count())
    }

    pub(crate) fn authority(&self) -> &str {
        self.origin
            .authority()
            .map_or("", |authority| authority.as_str())
    }

    /// Bounds all the steps of setting up a connection by the one timeout.
    pub(crate) async fn in_time<T>(
        &self,
        connecting: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::time::timeout(self.limits.connect_timeout, connecting)
            .await
            .unwrap_or_else(|_| {
                let message = format!(
                    "cannot connect to {}: timed out after {:?}",
                    self.authority(),
                    self.limits.connect_timeout
                );
                Err(Failure::new(Side::Upstream, Failure::TIMEOUT, message))
            })
    }

    pub(crate) async fn dial(&self) -> Result<Stream, Failure> {
        let exhausted = || {
            Failure::new(
                Side::Proxy,
                "out_of_descriptors",
                "out of file descriptors (raise `ulimit -n`)",
            )
        };
        let permit = self
            .workers
            .as_ref()
            .map(|workers| workers.socket_permit().ok_or_else(exhausted))
            .transpose()?;
        let first_hop = self.via.as_ref().map_or(&self.origin, Intercept::uri);
        if self.via.is_some() && first_hop.scheme_str() != Some("http") {
            return Err(self.failure(&io::Error::other("only an http:// proxy is supported")));
        }
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        let connected = connector.oneshot(first_hop.clone()).await;
        let mut stream = connected.map_err(|error| self.failure(&error))?;
        refuse_loop(self.own_listener, stream.inner())?;
        if let Some(via) = self.via.as_ref().filter(|_| self.plain_proxy().is_none()) {
            stream = self.open_tunnel(via, stream).await?;
        }
        Ok(Stream::new(
            stream.into_inner(),
            permit.into_iter().collect(),
            self.limits.idle_timeout,
        ))
    }

    /// Sends a CONNECT on a connection to the proxy.
    async fn open_tunnel(
        &self,
        via: &Intercept,
        stream: TokioIo<TcpStream>,
    ) -> Result<TokioIo<TcpStream>, Failure> {
        let mut unused = Some(stream);
        let connector = service_fn(move |_: Uri| {
            ready(
                unused
                    .take()
                    .ok_or(io::Error::from(io::ErrorKind::NotConnected)),
            )
        });
        let mut tunnel = Tunnel::new(via.uri().clone(), connector);
        if let Some(credentials) = via.basic_auth() {
            tunnel = tunnel.with_auth(credentials.clone());
        }
        let opened = tunnel.oneshot(self.origin.clone()).await;
        opened.map_err(|error| self.failure(&error))
    }

    fn failure(&self, error: &(dyn Error + 'static)) -> Failure {
        let target = self.authority();
        if let Some(via) = &self.via {
            let variable = match self.plain_proxy() {
                Some(_) => "HTTP_PROXY",
                None => "HTTPS_PROXY",
            };
            let doing = format!(
                "cannot connect to {target} through {variable} {}",
                via.uri()
            );
            return Failure::from_error(Side::Upstream, "egress_proxy_failed", &doing, error);
        }
        let code = match find::<io::Error>(error).map(io::Error::kind) {
            Some(io::ErrorKind::ConnectionRefused) => "connection_refused",
            Some(io::ErrorKind::TimedOut) => Failure::TIMEOUT,
            _ => "connect_failed",
        };
        Failure::from_error(
            Side::Upstream,
            code,
            &format!("cannot connect to {target}"),
            error,
        )
    }
}

/// It goes by the address that was reached, since any name may resolve to the listener.
fn refuse_loop(listener: Option<SocketAddr>, stream: &TcpStream) -> Result<(), Failure> {
    let Some(listener) = listener else {
        return Ok(());
    };
    let (Ok(local), Ok(peer)) = (stream.local_addr(), stream.peer_addr()) else {
        return Ok(());
    };
    let reached = peer.ip().to_canonical();
    let is_own_address = if listener.ip().is_unspecified() {
        reached.is_loopback() || reached == local.ip().to_canonical()
    } else {
        reached == listener.ip()
    };
    if !is_own_address || peer.port() != listener.port() {
        return Ok(());
    }
    let message = format!(
        "the request would loop back to this proxy at {peer}: its target, or the HTTPS_PROXY or \
         HTTP_PROXY that toxiagent was started with, is the proxy's own address"
    );
    Err(Failure::new(Side::Proxy, "proxy_loop", message))
}
