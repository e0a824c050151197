//! One worker's open connections to one upstream.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use http::{HeaderMap, HeaderName};
use hyper::client::conn::{http1, http2};
use tokio::time::Instant;

use super::body::Body;
use super::workers::Permit;

/// The number of streams that RFC 9113 6.5.2 asks servers to allow. Past it, or past the server's
/// own limit, another connection opens.
const STREAMS_PER_CONNECTION: usize = 100;

/// Gives what the server allows just now.
pub(super) type AllowedStreams = Box<dyn Fn() -> usize + Send>;

pub(super) enum Sender {
    Http1(http1::SendRequest<Body>),
    Http2(http2::SendRequest<Body>, Permit),
}

#[derive(Default)]
pub(super) struct Pool {
    /// Oldest first, each with the time after which it is not to be used.
    idle: VecDeque<(http1::SendRequest<Body>, Instant)>,
    shared: Vec<Shared>,
}

pub(crate) struct Shared {
    sender: http2::SendRequest<Body>,
    allowed: AllowedStreams,
    streams: Arc<AtomicUsize>,
    used: Instant,
}

impl Pool {
    pub(super) fn take_http1(&mut self) -> Option<Sender> {
        let now = Instant::now();
        std::iter::from_fn(|| self.idle.pop_back())
            .find(|(sender, expiry)| now < *expiry && sender.is_ready())
            .map(|(sender, _)| Sender::Http1(sender))
    }

    pub(super) fn take_http2(&mut self) -> Option<Sender> {
        self.shared
            .iter_mut()
            .filter(|shared| !shared.sender.is_closed())
            .find_map(|shared| {
                let stream = Permit::take(
                    &shared.streams,
                    (shared.allowed)().min(STREAMS_PER_CONNECTION),
                )?;
                shared.used = Instant::now();
                Some(Sender::Http2(shared.sender.clone(), stream))
            })
    }

    pub(super) fn put_back(&mut self, sender: http1::SendRequest<Body>, keep_for: Duration) {
        self.idle.push_back((sender, Instant::now() + keep_for));
    }

    /// Adds a new HTTP/2 connection, and takes its first stream.
    pub(super) fn share(
        &mut self,
        sender: http2::SendRequest<Body>,
        allowed: AllowedStreams,
    ) -> Sender {
        let streams = Arc::default();
        let first = Sender::Http2(sender.clone(), Permit::unlimited(&streams));
        self.shared.push(Shared {
            sender,
            allowed,
            streams,
            used: Instant::now(),
        });
        first
    }

    /// Gives out no more streams on the HTTP/2 connections that are open now.
    pub(super) fn retire_shared(&mut self) {
        self.shared.clear();
    }

    pub(super) fn sweep(&mut self, idle_timeout: Duration) {
        let now = Instant::now();
        self.idle
            .retain(|(sender, expiry)| now < *expiry && !sender.is_closed());
        let wanted =
            |shared: &Shared| shared.streams.load(Relaxed) > 0 || now - shared.used < idle_timeout;
        self.shared
            .retain(|shared| wanted(shared) && !shared.sender.is_closed());
    }
}

/// How long a connection may wait for reuse. It retires well before the time at which the server
/// says that it will close, since a request that crosses that close cannot safely be sent again.
pub(super) fn keep_for(headers: &HeaderMap, idle_timeout: Duration) -> Duration {
    static KEEP_ALIVE: HeaderName = HeaderName::from_static("keep-alive");
    let advertised = headers.get(&KEEP_ALIVE).and_then(|value| {
        value
            .to_str()
            .ok()?
            .split(',')
            .find_map(|part| part.trim().strip_prefix("timeout=")?.parse::<u32>().ok())
    });
    advertised.map_or(idle_timeout, |seconds| {
        idle_timeout.min(Duration::from_secs(seconds.into()) / 2)
    })
}
