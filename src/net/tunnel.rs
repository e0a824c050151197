//! What follows a CONNECT: HTTP that the proxy reads, with or without TLS, or bytes that it passes on.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use http::Request;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWrite, BufReader};
use tokio::time::timeout;

use super::authority::{Authority, AuthorityError};
use super::body::{Body, Response};
use super::connection::ConnectionState;
use super::failure::Failure;
use super::limits::NetLimits;
use super::server::{speak, watch_over};

/// The first byte of a TLS handshake.
const HANDSHAKE: u8 = 0x16;
/// The first read of a tunnel is at most this long. Later reads bypass the buffer.
const FIRST_READ: usize = 64;

/// How the HTTP in a tunnel is carried.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Carried {
    Tls,
    Plain,
}

/// Why a tunnel carried no request.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TunnelError {
    #[error("it carries neither TLS nor HTTP")]
    NotHttp,
    #[error("the client sent nothing in it for limits.head_timeout")]
    Silent,
    #[error("the client rejected the proxy's certificate ({0})")]
    Rejected(io::Error),
    /// Node checks a certificate after the handshake, and then leaves without a word.
    #[error("the client left after seeing the proxy's certificate, which it may not trust")]
    Abandoned,
    #[error(transparent)]
    Certificate(#[from] AuthorityError),
}

/// Serves the requests in a tunnel to `host`, as [`serve_http`](super::serve_http) does.
pub(crate) async fn serve_tunnel<I, H, F>(
    io: I,
    connection: &Arc<ConnectionState>,
    authority: &Authority,
    host: &str,
    limits: NetLimits,
    handle: H,
) -> Result<(), TunnelError>
where
    I: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    H: Fn(Request<Body>, Carried) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response, Failure>> + Send + 'static,
{
    let mut io = BufReader::with_capacity(FIRST_READ, io);
    let read = timeout(limits.head_timeout, io.fill_buf()).await;
    // A client may open a tunnel ahead of need, and close it unused.
    let Ok(first @ [first_byte, ..]) = read.map_err(|_| TunnelError::Silent)? else {
        return Ok(());
    };
    if *first_byte != HANDSHAKE {
        if !may_start_request(first) {
            return Err(TunnelError::NotHttp);
        }
        if first.starts_with(b"PRI ") {
            connection.set_multiplexed();
        }
        let handle = move |request, _: &_| handle(request, Carried::Plain);
        let serving = Box::pin(speak(io, connection, limits, handle));
        watch_over(connection, limits, serving).await;
        return Ok(());
    }

    let handshake = Box::pin(authority.acceptor(host)?.accept(io));
    let accepted = timeout(limits.head_timeout, handshake).await;
    let stream = match accepted.map_err(|_| TunnelError::Silent)? {
        Ok(stream) => stream,
        Err(error) if error.kind() == ErrorKind::InvalidData => {
            return Err(TunnelError::Rejected(error));
        }
        Err(_) => return Err(TunnelError::Abandoned),
    };
    connection.forget_head();
    if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
        connection.set_multiplexed();
    }
    let requests_before = connection.requests_begun();
    let handle = move |request, _: &_| handle(request, Carried::Tls);
    let serving = Box::pin(speak(stream, connection, limits, handle));
    watch_over(connection, limits, serving).await;
    if connection.requests_begun() == requests_before && !connection.stop.draining.is_cancelled() {
        return Err(TunnelError::Abandoned);
    }
    Ok(())
}

/// Copies both ways until both sides have closed. A reset reaches the client as a reset.
pub(crate) async fn pass_through(
    mut client: impl AsyncRead + AsyncWrite + Unpin,
    mut upstream: impl AsyncRead + AsyncWrite + Unpin,
    connection: &ConnectionState,
) {
    let copied = tokio::io::copy_bidirectional(&mut client, &mut upstream).await;
    if copied.is_err() {
        connection.reset_on_close();
    }
}

/// Whether these bytes are a method and a space, or the start of that.
fn may_start_request(bytes: &[u8]) -> bool {
    let mut after_method = bytes.iter().skip_while(|byte| byte.is_ascii_uppercase());
    bytes.first().is_some_and(u8::is_ascii_uppercase)
        && after_method.next().is_none_or(|byte| *byte == b' ')
}
