//! Opens TCP connections to an upstream, directly or through the proxy that `HTTPS_PROXY` names.

use std::error::Error;
use std::io;
use std::sync::Arc;

use http::Uri;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use tower::ServiceExt;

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
        }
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
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        let stream = match &self.via {
            None => connector
                .oneshot(self.origin.clone())
                .await
                .map_err(|error| self.failure(&error))?,
            Some(via) if via.uri().scheme_str() != Some("http") => {
                return Err(self.failure(&io::Error::other("only an http:// proxy is supported")));
            }
            Some(via) => {
                let mut tunnel = Tunnel::new(via.uri().clone(), connector);
                if let Some(credentials) = via.basic_auth() {
                    tunnel = tunnel.with_auth(credentials.clone());
                }
                tunnel
                    .oneshot(self.origin.clone())
                    .await
                    .map_err(|error| self.failure(&error))?
            }
        };
        Ok(Stream::new(
            stream.into_inner(),
            permit.into_iter().collect(),
            self.limits.idle_timeout,
        ))
    }

    fn failure(&self, error: &(dyn Error + 'static)) -> Failure {
        let target = self.authority();
        if let Some(via) = &self.via {
            let doing = format!(
                "cannot connect to {target} through HTTPS_PROXY {}",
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
