//! A client's socket, and the handle on it that the layers above HTTP keep.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::stop::Stop;
use super::stream::Stream;
use super::workers::{Permit, Workers};

pub(crate) struct ConnectionState {
    /// `None` for a listener that is served where it accepts.
    pub(super) workers: Option<Arc<Workers>>,
    /// The address of the listener that accepted it.
    pub(crate) listen: SocketAddr,
    pub(crate) peer: SocketAddr,
    pub(crate) stop: Stop,
    /// Requests in progress, and requests ever begun.
    requests: Arc<AtomicUsize>,
    begun: AtomicUsize,
    /// HTTP/2 streams whose reply is waiting for the client to make room.
    blocked: Arc<AtomicUsize>,
    reset: AtomicBool,
    /// Whether bytes have moved since the watchdog last looked.
    moved: AtomicBool,
    /// Bytes have come that no request has yet been made of.
    head_begun: AtomicBool,
    multiplexed: AtomicBool,
    flushed: AtomicBool,
    flush_waiter: AtomicWaker,
}

/// Why the proxy gives up on a client.
#[derive(Debug, PartialEq)]
pub(super) enum Stall {
    Idle,
    SlowHead,
    NotReading,
}

impl ConnectionState {
    pub(super) fn new(
        workers: Option<Arc<Workers>>,
        listen: SocketAddr,
        peer: SocketAddr,
        stop: Stop,
    ) -> Self {
        let off = AtomicBool::default;
        Self {
            workers,
            listen,
            peer,
            stop,
            requests: Arc::default(),
            begun: AtomicUsize::default(),
            blocked: Arc::default(),
            reset: off(),
            moved: off(),
            head_begun: off(),
            multiplexed: off(),
            flushed: off(),
            flush_waiter: AtomicWaker::new(),
        }
    }

    /// Makes the connection end with a TCP reset, when it ends.
    pub(crate) fn reset_on_close(&self) {
        self.reset.store(true, Relaxed);
    }

    pub(crate) fn will_reset(&self) -> bool {
        self.reset.load(Relaxed)
    }

    /// The connection counts as busy while the permit lives.
    pub(super) fn begin_request(&self) -> Permit {
        self.forget_head();
        self.begun.fetch_add(1, Relaxed);
        Permit::unlimited(&self.requests)
    }

    pub(super) fn requests_begun(&self) -> usize {
        self.begun.load(Relaxed)
    }

    /// The stream counts as blocked while the permit lives.
    pub(super) fn await_window(&self) -> Permit {
        Permit::unlimited(&self.blocked)
    }

    pub(super) fn set_multiplexed(&self) {
        self.multiplexed.store(true, Relaxed);
    }

    pub(super) fn forget_head(&self) {
        self.head_begun.store(false, Relaxed);
    }

    /// Resolves after the socket's next complete flush.
    pub(super) async fn next_flush(&self) {
        self.flushed.store(false, Relaxed);
        std::future::poll_fn(|cx| {
            self.flush_waiter.register(cx.waker());
            if self.flushed.load(Relaxed) {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
    }

    /// Resolves when the client has overstayed. It samples flags, so that no request pays for a
    /// timer.
    pub(super) async fn watchdog(&self, head_timeout: Duration, idle_timeout: Duration) -> Stall {
        let period = head_timeout.min(idle_timeout) / 4;
        let mut on_head = Duration::ZERO;
        let mut still = Duration::ZERO;
        let mut requests_seen = self.begun.load(Relaxed);
        loop {
            tokio::time::sleep(period).await;
            let blocked = self.blocked.load(Relaxed);
            let busy = self.requests.load(Relaxed) > blocked;
            let same_head =
                std::mem::replace(&mut requests_seen, self.begun.load(Relaxed)) == requests_seen;
            // HTTP/2 clients send pings between requests, which are no head.
            let awaiting_head =
                same_head && self.head_begun.load(Relaxed) && !self.multiplexed.load(Relaxed);
            on_head = if awaiting_head {
                on_head + period
            } else {
                Duration::ZERO
            };
            still = if self.moved.swap(false, Relaxed) || busy {
                Duration::ZERO
            } else {
                still + period
            };
            if on_head > head_timeout {
                return Stall::SlowHead;
            }
            if still >= idle_timeout {
                return if blocked > 0 {
                    Stall::NotReading
                } else {
                    Stall::Idle
                };
            }
        }
    }

    fn note_read(&self, buffered: &[u8]) {
        if self.begun.load(Relaxed) == 0 && buffered.starts_with(b"PRI * HTTP/2") {
            self.set_multiplexed();
        }
        self.moved.store(true, Relaxed);
        if self.requests.load(Relaxed) == 0 {
            self.head_begun.store(true, Relaxed);
        }
    }

    fn note_write<T>(&self, written: T) -> T {
        self.moved.store(true, Relaxed);
        written
    }
}

pub(crate) struct Socket {
    pub(super) stream: Stream,
    pub(crate) connection: Arc<ConnectionState>,
}

impl Drop for Socket {
    fn drop(&mut self) {
        if self.connection.will_reset() {
            self.stream.reset_on_close();
        } else if !self.connection.stop.closed.is_cancelled() {
            self.stream.linger_on_close();
        }
    }
}

impl AsyncRead for Socket {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream)
            .poll_read(cx, buf)
            .map_ok(|()| self.connection.note_read(buf.filled()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream)
            .poll_write(cx, buf)
            .map(|written| self.connection.note_write(written))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.stream)
            .poll_write_vectored(cx, bufs)
            .map(|written| self.connection.note_write(written))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    /// TCP has nothing to flush. The call means that the layers above have written all that they
    /// held.
    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.connection.flushed.swap(true, Relaxed) {
            self.connection.flush_waiter.wake();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        // A FIN ahead of the reset would read as a clean end.
        if self.connection.will_reset() {
            Poll::Ready(Ok(()))
        } else {
            Pin::new(&mut self.stream).poll_shutdown(cx)
        }
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::{Instant, timeout};

    use super::*;

    const HEAD: Duration = Duration::from_secs(20);
    const IDLE: Duration = Duration::from_secs(120);

    fn connection() -> ConnectionState {
        let stop = Stop {
            draining: Default::default(),
            closed: Default::default(),
            tasks: Default::default(),
        };
        let address = ([127, 0, 0, 1], 1).into();
        ConnectionState::new(None, address, address, stop)
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_client_gets_its_whole_allowance() {
        let start = Instant::now();
        assert_eq!(connection().watchdog(HEAD, IDLE).await, Stall::Idle);
        assert_eq!(start.elapsed(), IDLE);
    }

    #[tokio::test(start_paused = true)]
    async fn a_request_in_progress_has_no_time_limit() {
        let connection = connection();
        let _request = connection.begin_request();
        assert!(
            timeout(IDLE * 100, connection.watchdog(HEAD, IDLE))
                .await
                .is_err()
        );
    }

    #[tokio::test(start_paused = true)]
    async fn an_http2_client_may_idle_after_its_preface_but_must_read_its_replies() {
        let connection = connection();
        connection.note_read(b"PRI * HTTP/2.0");
        assert_eq!(connection.watchdog(HEAD, IDLE).await, Stall::Idle);
        let _stream = (connection.begin_request(), connection.await_window());
        assert_eq!(connection.watchdog(HEAD, IDLE).await, Stall::NotReading);
    }

    #[tokio::test(start_paused = true)]
    async fn a_head_must_arrive_in_time() {
        let connection = connection();
        let start = Instant::now();
        connection.note_read(b"GET /");
        assert_eq!(connection.watchdog(HEAD, IDLE).await, Stall::SlowHead);
        assert!((HEAD..HEAD * 2).contains(&start.elapsed()));
    }
}
