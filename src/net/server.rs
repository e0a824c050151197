//! Speaks HTTP/1 or HTTP/2 to one client, over TLS or not.

use std::io::ErrorKind;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::{BoxFuture, Either};
use http::header::CONNECTION;
use http::{HeaderValue, Request, StatusCode, Version};
use http_body::SizeHint;
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;
use hyper_util::server::conn::auto;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_rustls::TlsAcceptor;
use tracing::{debug, warn};

use super::body::{Body, Polled, Response};
use super::connection::{ConnectionState, Socket, Stall};
use super::failure::{Cut, Failure, find};
use super::limits::{CONNECTION_WINDOW, MAX_STREAMS, NetLimits, STREAM_WINDOW, head_size};
use super::upload::{InProgress, MALFORMED, upload};
use super::wake::poll_when_woken;
use super::workers::{Permit, Spread};

const HEAD_TOO_LARGE: &str = "refused a request: its head is over limits.head or limits.headers";

/// Serves requests until the client leaves or overstays. An `Err` from `handle` ends its request
/// with no reply.
pub(crate) async fn serve_http<H, F>(
    socket: Socket,
    tls: Option<TlsAcceptor>,
    limits: NetLimits,
    handle: H,
) where
    H: Fn(Request<Body>, &Arc<ConnectionState>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response, Failure>> + Send + 'static,
{
    let connection = socket.connection.clone();
    // A future is as large as its largest branch, and TLS's state takes several kilobytes. With a box
    // for each, a plain connection does not carry that room.
    let serve: BoxFuture<'_, ()> = match tls {
        None => Box::pin(speak(socket, &connection, limits, handle)),
        Some(tls) => Box::pin(speak_tls(socket, tls, &connection, limits, handle)),
    };
    watch_over(&connection, limits, serve).await;
}

async fn speak_tls<H, F>(
    socket: Socket,
    tls: TlsAcceptor,
    connection: &Arc<ConnectionState>,
    limits: NetLimits,
    handle: H,
) where
    H: Fn(Request<Body>, &Arc<ConnectionState>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response, Failure>> + Send + 'static,
{
    let peer = connection.peer;
    match Box::pin(tls.accept(socket)).await {
        Ok(stream) => {
            connection.forget_head();
            if stream.get_ref().1.alpn_protocol() == Some(b"h2") {
                connection.set_multiplexed();
            }
            Box::pin(speak(stream, connection, limits, handle)).await;
        }
        // Port probes connect and leave.
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
            debug!(%peer, "client left during TLS");
        }
        Err(error) => {
            warn!(
                %peer,
                %error,
                "TLS with the client failed: is it using https://, and trusting our CA?"
            );
        }
    }
}

/// Runs `serve` until it ends, or until the client has overstayed.
pub(super) async fn watch_over(
    connection: &ConnectionState,
    limits: NetLimits,
    serve: impl Future<Output = ()>,
) {
    let peer = connection.peer;
    let mut serve = pin!(serve);
    let reason = tokio::select! {
        biased;
        () = &mut serve => return,
        stall = poll_when_woken(connection.watchdog(limits.head_timeout, limits.idle_timeout)) => match stall {
            Stall::Idle => return debug!(%peer, "closed an idle connection"),
            Stall::SlowHead => "its request head took longer than limits.head_timeout",
            Stall::NotReading => "the peer read nothing for limits.idle_timeout",
        },
    };
    connection.reset_on_close();
    warn!(%peer, "closed a connection: {reason}");
}

pub(super) async fn speak<I, H, F>(
    io: I,
    connection: &Arc<ConnectionState>,
    limits: NetLimits,
    handle: H,
) where
    I: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    H: Fn(Request<Body>, &Arc<ConnectionState>) -> F + Send + Sync + 'static,
    F: Future<Output = Result<Response, Failure>> + Send + 'static,
{
    let service_connection = connection.clone();
    let service = hyper::service::service_fn(move |request: Request<Incoming>| {
        let connection = service_connection.clone();
        let version = request.version();
        let (head, body) = request.into_parts();
        let (body, progress) = upload(body, connection.begin_request());
        let is_too_large = version != Version::HTTP_2 && size_of_head(&head) > limits.head_bytes;
        let reply = if is_too_large {
            Either::Right(async { Ok(refuse_large_head()) })
        } else {
            Either::Left(handle(Request::from_parts(head, body), &connection))
        };
        if is_too_large {
            warn!(peer = %connection.peer, "{HEAD_TOO_LARGE}");
        }
        async move {
            let mut reply = reply.await.or_else(|failure| {
                let (status, reason) = match failure.code {
                    MALFORMED => (StatusCode::BAD_REQUEST, "refused a malformed request"),
                    Failure::UPLOAD_STALLED => {
                        (StatusCode::REQUEST_TIMEOUT, "gave up on an upload")
                    }
                    _ => {
                        cut(&connection, version, &failure);
                        return Err(failure);
                    }
                };
                warn!(peer = %connection.peer, error = %failure, "{reason}");
                let mut refusal = Response::default();
                *refusal.status_mut() = status;
                Ok(refusal)
            })?;
            // hyper closes the connection if the rest of an upload is not wanted. Unless the client
            // is told, it may send its next request there (RFC 9110 10.1.1).
            if version != Version::HTTP_2
                && !progress.is_uploaded()
                && !reply.status().is_informational()
            {
                reply
                    .headers_mut()
                    .insert(CONNECTION, HeaderValue::from_static("close"));
            }
            Ok::<_, Failure>(reply.map(|body| Outgoing {
                body,
                connection,
                version,
                failing: None,
                _progress: progress,
                blocked: None,
            }))
        }
    });
    let mut builder = auto::Builder::new(Spread::over(connection.workers.clone()));
    builder
        .http1()
        .header_read_timeout(None)
        .max_buf_size(limits.head_bytes)
        .max_headers(limits.headers);
    builder
        .http2()
        .max_header_list_size(u32::try_from(limits.head_bytes).unwrap_or(u32::MAX))
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW);

    let mut serving = pin!(builder.serve_connection_with_upgrades(TokioIo::new(io), service));
    let result = tokio::select! {
        biased;
        result = serving.as_mut() => result,
        () = poll_when_woken(connection.stop.draining.cancelled()) => {
            serving.as_mut().graceful_shutdown();
            serving.await
        }
    };
    let Err(error) = result else {
        return;
    };
    let peer = connection.peer;
    match find::<hyper::Error>(&*error) {
        Some(error) if error.is_parse_too_large() => {
            warn!(%peer, "{HEAD_TOO_LARGE}");
        }
        Some(error) if error.is_parse() => warn!(%peer, %error, "refused a malformed request"),
        _ => debug!(%peer, %error, "connection ended"),
    }
}

fn size_of_head(head: &http::request::Parts) -> usize {
    let target = head.uri.path_and_query().map_or(0, |it| it.as_str().len());
    let first_line = head.method.as_str().len() + " ".len() + target + " HTTP/1.1".len();
    head_size(first_line, &head.headers)
}

fn refuse_large_head() -> Response {
    let mut refusal = Response::default();
    *refusal.status_mut() = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    let close = HeaderValue::from_static("close");
    refusal.headers_mut().insert(CONNECTION, close);
    refusal
}

fn cut(connection: &ConnectionState, version: Version, failure: &Failure) {
    // An HTTP/1.0 body may end where its connection does, so only a reset shows that it was cut.
    if version == Version::HTTP_10 || (version == Version::HTTP_11 && failure.cut == Cut::Reset) {
        connection.reset_on_close();
    }
}

/// A reply's body. When it fails, what came before the failure is sent first, which hyper would
/// discard.
struct Outgoing {
    body: Body,
    connection: Arc<ConnectionState>,
    version: Version,
    failing: Option<BoxFuture<'static, Failure>>,
    _progress: Arc<InProgress>,
    /// HTTP/2 asks for the next frame once the last has left, so until then the stream waits on its
    /// client.
    blocked: Option<Permit>,
}

impl http_body::Body for Outgoing {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        /// HTTP/2 does not say when one stream's frames have left, and a reset drops those that
        /// have not.
        const HTTP2_FLUSH: Duration = Duration::from_millis(20);
        self.blocked = None;
        if let Some(failing) = &mut self.failing {
            return failing.as_mut().poll(cx).map(|failure| Some(Err(failure)));
        }
        let failure = match ready!(Pin::new(&mut self.body).poll_frame(cx)) {
            Some(Err(failure)) => failure,
            frame => {
                self.blocked =
                    (self.version == Version::HTTP_2).then(|| self.connection.await_window());
                return Poll::Ready(frame);
            }
        };
        let connection = self.connection.clone();
        let version = self.version;
        self.failing = Some(Box::pin(async move {
            match version {
                Version::HTTP_2 => tokio::time::sleep(HTTP2_FLUSH).await,
                _ => connection.next_flush().await,
            }
            cut(&connection, version, &failure);
            failure
        }));
        self.poll_frame(cx)
    }

    fn is_end_stream(&self) -> bool {
        self.failing.is_none() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size_of_future<F>(_: impl Fn(Socket, NetLimits) -> F) -> usize {
        size_of::<F>()
    }

    #[test]
    fn a_plain_connection_carries_no_room_for_tls() {
        let serving = size_of_future(|socket, limits| {
            serve_http(socket, None, limits, |_, _| {
                std::future::ready(Ok(Response::default()))
            })
        });
        let tls = size_of::<tokio_rustls::server::TlsStream<Socket>>();
        assert!(serving < tls, "{serving} bytes, and {tls} for TLS");
    }
}
