//! Carries a TCP connection or a tunnel both ways, through the wire toxics.

mod chain;

use std::io::ErrorKind;
use std::pin::pin;
use std::time::Duration;

use bytes::BytesMut;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::net::{ConnectionState, Cut, Timer};
use crate::proxy::running::Proxy;
use crate::toxics::{Direction, Output};
use chain::Chain;

pub(super) use chain::Handshake;

const READ_SIZE: usize = 32 * 1024;
/// After one direction has ended, the other closes once it has been quiet this long. A peer that
/// only half closed still gets its answer, and one that vanished does not keep its upstream's
/// socket for good.
const LINGER: Duration = Duration::from_secs(2);

/// `handshake` is `None` for raw TCP. It gives how many bytes the client was sent, apart from a
/// WebSocket's close frame.
pub(super) async fn relay<C, U>(
    proxy: &Proxy,
    connection: &ConnectionState,
    mut handshake: Option<Handshake>,
    client: &mut C,
    upstream: &mut U,
) -> u64
where
    C: AsyncRead + AsyncWrite + Unpin,
    U: AsyncRead + AsyncWrite + Unpin,
{
    let (from_client, to_client) = tokio::io::split(client);
    let (from_upstream, to_upstream) = tokio::io::split(upstream);
    let mut upward = Chain::new(proxy, Direction::Upstream, handshake.as_mut());
    let mut downward = Chain::new(proxy, Direction::Downstream, handshake.as_mut());
    let one_ended = CancellationToken::new();
    let up = pump(
        &mut upward,
        from_client,
        to_upstream,
        connection,
        &one_ended,
    );
    let down = pump(
        &mut downward,
        from_upstream,
        to_client,
        connection,
        &one_ended,
    );
    if tokio::try_join!(up, down) == Err(Cut::Reset) {
        connection.reset_on_close();
    }
    downward.delivered
}

/// `Ok` ends this direction alone. `Err` ends the connection.
async fn pump(
    chain: &mut Chain<'_>,
    mut source: impl AsyncRead + Unpin,
    mut sink: impl AsyncWrite + Unpin,
    connection: &ConnectionState,
    one_ended: &CancellationToken,
) -> Result<(), Cut> {
    let _ends = one_ended.drop_guard_ref();
    let mut buffer = BytesMut::new();
    let mut source_ended = false;
    let mut was_reset = false;
    let mut other_ended = pin!(one_ended.cancelled());
    let mut lingering = false;
    loop {
        // Before what was just read goes in: a change that the admin API has confirmed must apply
        // to it.
        chain.follow_changes()?;
        if !buffer.is_empty() {
            chain.push(buffer.split().freeze());
        } else if source_ended {
            chain.push_end();
        }
        let due = match chain.pull() {
            Output::Chunk(chunk) => {
                let Err(error) =
                    async { sink.write_all(&chunk).await.and(sink.flush().await) }.await
                else {
                    continue;
                };
                // This peer is gone, and the other must hear of it. But its last words may still be
                // on their way.
                connection.reset_on_close();
                return if error.kind() == ErrorKind::TimedOut {
                    Err(Cut::Reset)
                } else {
                    Ok(())
                };
            }
            Output::Pending(None) if was_reset => return Err(Cut::Reset),
            Output::End if was_reset => return Err(Cut::Reset),
            Output::End => {
                let _ = sink.shutdown().await;
                return Ok(());
            }
            Output::Cut(Cut::Reset) => return Err(Cut::Reset),
            Output::Cut(Cut::Close) => {
                // A socket with unread input closes with a reset, so the FIN is sent ahead of it.
                let _ = sink.shutdown().await;
                return Err(Cut::Close);
            }
            Output::Pending(due) => due,
        };
        if buffer.capacity() < READ_SIZE / 8 {
            buffer.reserve(READ_SIZE);
        }
        // Stalled bytes are not to be lost, so they get as long as any peer that does not read.
        let patience = if chain.holds_bytes() {
            chain.limits().idle_timeout.0
        } else {
            LINGER
        };
        let linger_until =
            ((lingering || source_ended) && due.is_none()).then(|| Instant::now() + patience);
        let changed = chain.changed();
        tokio::select! {
            biased;
            read = source.read_buf(&mut buffer), if !source_ended && chain.wants_input() => {
                was_reset = read.as_ref().is_err_and(|error| error.kind() != ErrorKind::UnexpectedEof);
                source_ended = !matches!(read, Ok(1..));
            }
            () = changed.cancelled() => {}
            () = &mut other_ended, if !lingering => lingering = true,
            () = until(linger_until) => return Err(Cut::Close),
            () = until(due.into_iter().chain(chain.next_edge()).min()) => {}
        }
    }
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => {
            let mut timer = Timer::at(time);
            std::future::poll_fn(|cx| timer.poll(cx)).await;
        }
        None => std::future::pending().await,
    }
}
