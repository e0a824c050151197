//! A TCP stream on either side: it gives up on a peer that has stopped reading, and closes without
//! losing bytes.

use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Interest, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Sleep, timeout};
use tracing::warn;

use super::workers::Permit;

/// Probes find peers that vanished without a word, and keep address translators from forgetting a
/// quiet stream.
const KEEPALIVE: Duration = Duration::from_secs(30);

/// A lingering close waits this long in all, and after little was sent, only until the peer has
/// been quiet for a moment.
const MAX_LINGER: Duration = Duration::from_secs(30);
const QUIET: Duration = Duration::from_secs(2);
/// Less than this fits any receive window, so none of it is still waiting to be sent.
const LITTLE: usize = 32 * 1024;

pub(crate) struct Stream {
    tcp: TcpStream,
    /// Its share of the descriptors, held for exactly as long as the socket is open.
    permits: Vec<Permit>,
    patience: Duration,
    /// Runs while a write is blocked.
    stalled: Option<Pin<Box<Sleep>>>,
    written: usize,
    peer_ended: bool,
    lingers: bool,
    /// Whether a write to a peer that has closed is dropped, so that its reply can still be read.
    reads_on: bool,
    /// A write took the news of a reset, which the reader is still owed.
    was_reset: bool,
}

impl Stream {
    pub(super) fn new(tcp: TcpStream, permits: Vec<Permit>, patience: Duration) -> Self {
        // Options fail only on a socket that is already dead, which the first read reports.
        let _ = tcp.set_nodelay(true);
        let _ = SockRef::from(&tcp).set_tcp_keepalive(&TcpKeepalive::new().with_time(KEEPALIVE));
        Self {
            tcp,
            permits,
            patience,
            stalled: None,
            written: 0,
            peer_ended: false,
            lingers: false,
            reads_on: false,
            was_reset: false,
        }
    }

    /// For a server that may answer and close before it has read the whole request (RFC 9112 9.5).
    pub(super) fn reading_on(mut self) -> Self {
        self.reads_on = true;
        self
    }

    pub(crate) fn reset_on_close(&self) {
        let _ = self.tcp.set_zero_linger();
    }

    /// Input that meets a closed socket draws a reset, which discards what is still being sent (RFC
    /// 9112 9.6). So the socket will outlive this value for a while, and swallow its input.
    pub(super) fn linger_on_close(&mut self) {
        self.lingers = true;
    }

    /// The same, but only if so much was written that some may be unsent. Otherwise the peer learns
    /// of the close at once.
    pub(crate) fn deliver_before_close(&mut self) {
        self.lingers = self.written > LITTLE;
    }

    /// Tokio would call `writev`, which passes through the kernel's file layer first. `sendmsg`
    /// goes straight to the socket.
    fn poll_send(&self, cx: &mut Context<'_>, bufs: &[io::IoSlice<'_>]) -> Poll<io::Result<usize>> {
        let send = || SockRef::from(&self.tcp).send_vectored(bufs);
        loop {
            ready!(self.tcp.poll_write_ready(cx))?;
            match self.tcp.try_io(Interest::WRITABLE, send) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                sent => return Poll::Ready(sent),
            }
        }
    }

    fn after_write(
        &mut self,
        cx: &mut Context<'_>,
        written: Poll<io::Result<usize>>,
        length: usize,
    ) -> Poll<io::Result<usize>> {
        const REASON: &str = "the peer read nothing for limits.idle_timeout";
        let Poll::Ready(written) = written else {
            ready!(
                self.stalled
                    .get_or_insert_with(|| Box::pin(tokio::time::sleep(self.patience)))
                    .as_mut()
                    .poll(cx)
            );
            warn!(
                peer = self.tcp.peer_addr().ok().map(tracing::field::display),
                "closed a connection: {REASON}"
            );
            self.reset_on_close();
            self.peer_ended = true;
            return Poll::Ready(Err(io::Error::new(ErrorKind::TimedOut, REASON)));
        };
        self.stalled = None;
        self.written = self.written.saturating_add(*written.as_ref().unwrap_or(&0));
        Poll::Ready(match written {
            Err(error)
                if self.reads_on
                    && matches!(
                        error.kind(),
                        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset
                    ) =>
            {
                self.was_reset |= error.kind() == ErrorKind::ConnectionReset;
                Ok(length)
            }
            written => written,
        })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let Some(runtime) = tokio::runtime::Handle::try_current()
            .ok()
            .filter(|_| self.lingers && !self.peer_ended)
        else {
            return;
        };
        let Ok(twin) = SockRef::from(&self.tcp).try_clone() else {
            return;
        };
        let permits = std::mem::take(&mut self.permits);
        let quiet = if self.written > LITTLE {
            MAX_LINGER
        } else {
            QUIET
        };
        runtime.spawn(timeout(MAX_LINGER, async move {
            let mut tcp = TcpStream::from_std(twin.into())?;
            let mut discarded = vec![0; 8192];
            let _permits = permits;
            // The FIN may have gone already.
            let _ = tcp.shutdown().await;
            while timeout(quiet, tcp.read(&mut discarded)).await?? > 0 {}
            io::Result::Ok(())
        }));
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buf.filled().len();
        let read = ready!(Pin::new(&mut self.tcp).poll_read(cx, buf));
        self.peer_ended |= buf.filled().len() == before;
        Poll::Ready(if self.peer_ended && self.was_reset {
            Err(ErrorKind::ConnectionReset.into())
        } else {
            read
        })
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.tcp).poll_write(cx, buf);
        self.after_write(cx, written, buf.len())
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = self.poll_send(cx, bufs);
        self.after_write(cx, written, bufs.iter().map(|buf| buf.len()).sum())
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.tcp).poll_shutdown(cx)
    }
}
