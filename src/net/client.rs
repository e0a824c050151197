//! Sends requests to one upstream over pooled connections.
//!
//! A request goes out again only when it is certain that the upstream did not process it: it never
//! left this process, or HTTP/2 said so (RFC 9113 8.7).

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION, TRANSFER_ENCODING, UPGRADE};
use http::{HeaderValue, Request, Uri, Version};
use http_body::{Body as _, SizeHint};
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout};

use super::body::{Body, Polled, Response, drain};
use super::dial::Dialer;
use super::failure::{Failure, Side, find};
use super::limits::{CONNECTION_WINDOW, STREAM_WINDOW, head_size};
use super::pool::{Pool, Sender, keep_for};
use super::protocol::Protocol;
use super::replay::{BodyFailure, Replay};
use super::tls::Connector;
use super::workers::{Permit, current_worker};

const MAX_ATTEMPTS: usize = 8;
const PROBE_AGAIN: Duration = Duration::from_secs(60);
/// A request that cannot be sent is still read, since its body says what it is and whether it is a
/// retry. It gets only this long, as a client may wait for a reply before it ends its upload.
const HEAR_OUT: Duration = Duration::from_secs(1);

pub(crate) struct Client {
    dialer: Dialer,
    host: HeaderValue,
    tls: Option<Connector>,
    protocol: Protocol,
    /// One for each worker.
    pools: Vec<Arc<Mutex<Pool>>>,
    /// One for each worker. It is held while a connection is opened that the waiting requests may
    /// be able to share.
    opening: Vec<tokio::sync::Mutex<()>>,
    /// False from a connection that failed or turned out to be HTTP/1, until one turns out to be
    /// HTTP/2.
    expects_http2: AtomicBool,
    /// When the upstream last answered a cleartext HTTP/2 preface in another protocol.
    refused_http2: Mutex<Option<Instant>>,
}

/// A request that failed, and the request itself if it may be sent again.
type Unsent = (Failure, Option<Request<Body>>);

impl Client {
    pub(crate) fn new(dialer: Dialer, tls: Option<Connector>, protocol: Protocol) -> Self {
        // An authority is visible ASCII, so it is always a valid header value.
        let host =
            HeaderValue::try_from(dialer.authority()).unwrap_or(HeaderValue::from_static(""));
        let workers = 0..dialer.worker_count();
        Self {
            dialer,
            host,
            tls,
            protocol,
            pools: workers.clone().map(|_| Arc::default()).collect(),
            opening: workers.map(|_| tokio::sync::Mutex::default()).collect(),
            expects_http2: AtomicBool::new(true),
            refused_http2: Mutex::default(),
        }
    }

    /// `request` has only a path and query in its URI, and the version that its client used.
    pub(crate) async fn send(&self, mut request: Request<Body>) -> Result<Response, Failure> {
        let worker = current_worker() % self.pools.len();
        let pool = &self.pools[worker];
        let protocol = match self.protocol {
            // Only HTTP/1.1 has `Upgrade`.
            _ if request.headers().contains_key(UPGRADE) => Protocol::Http1,
            _ if self.dialer.plain_proxy().is_some() => Protocol::Http1,
            Protocol::Auto if self.tls.is_none() && request.version() != Version::HTTP_2 => {
                Protocol::Http1
            }
            Protocol::Auto
                if self.tls.is_none()
                    && self
                        .refused_http2
                        .lock()
                        .is_some_and(|then| then.elapsed() < PROBE_AGAIN) =>
            {
                Protocol::Http1
            }
            protocol => protocol,
        };
        let mut attempts = 0;
        loop {
            attempts += 1;
            let pooled = self.take_pooled(pool, protocol);
            let sender = match pooled {
                Some(sender) => sender,
                None => match Box::pin(self.dialer.in_time(self.open(worker, protocol))).await {
                    Ok(sender) => sender,
                    Err(failure) => {
                        let _ = Box::pin(timeout(HEAR_OUT, drain(request.body_mut()))).await;
                        return Err(Failure {
                            is_unsent: true,
                            ..failure
                        });
                    }
                },
            };
            let sent = match sender {
                Sender::Http1(sender) => self.send_http1(sender, pool, request).await,
                Sender::Http2(sender, stream) => {
                    Box::pin(self.send_http2(sender, stream, pool, request)).await
                }
            };
            match sent {
                Ok(response) => return Ok(response),
                Err((_, Some(unsent))) if attempts < MAX_ATTEMPTS => request = unsent,
                Err((failure, _)) => return Err(failure),
            }
        }
    }

    /// Closes connections that have been idle for too long.
    pub(crate) fn sweep(&self) {
        for pool in &self.pools {
            pool.lock().sweep(self.dialer.limits.pool_timeout);
        }
    }

    fn take_pooled(&self, pool: &Mutex<Pool>, protocol: Protocol) -> Option<Sender> {
        let mut pool = pool.lock();
        match protocol {
            Protocol::Http1 => pool.take_http1(),
            Protocol::Auto if self.tls.is_some() => pool.take_http2().or_else(|| pool.take_http1()),
            Protocol::Auto | Protocol::Http2 => pool.take_http2(),
        }
    }

    /// Gets a connection where the pool has none. Requests that come together share a new HTTP/2
    /// connection.
    async fn open(&self, worker: usize, protocol: Protocol) -> Result<Sender, Failure> {
        let pool = &self.pools[worker];
        if protocol == Protocol::Http1 {
            return self.connect(pool, protocol).await;
        }
        let turn = self.opening[worker].lock().await;
        if let Some(sender) = pool.lock().take_http2() {
            return Ok(sender);
        }
        // If this connection is unlikely to be shared, the others open theirs beside it and not
        // after it.
        let _turn = self.expects_http2.load(Relaxed).then_some(turn);
        let sender = self.connect(pool, protocol).await;
        self.expects_http2
            .store(matches!(sender, Ok(Sender::Http2(..))), Relaxed);
        sender
    }

    async fn send_http1(
        &self,
        mut sender: http1::SendRequest<Body>,
        pool: &Arc<Mutex<Pool>>,
        mut request: Request<Body>,
    ) -> Result<Response, Unsent> {
        *request.version_mut() = Version::HTTP_11;
        request.headers_mut().insert(HOST, self.host.clone());
        if let Some(proxy) = self.dialer.plain_proxy() {
            *request.uri_mut() = self.absolute(request.uri());
            if let Some(credentials) = proxy.basic_auth() {
                let headers = request.headers_mut();
                headers.insert(PROXY_AUTHORIZATION, credentials.clone());
            }
        }
        // Unless told, hyper sends no body of unknown length with a GET.
        if request.body().size_hint().exact().is_none()
            && super::body::declared_length(request.headers()).is_none()
        {
            request
                .headers_mut()
                .insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }
        let response = sender
            .try_send_request(request)
            .await
            .map_err(|mut error| {
                let unsent = error.take_message();
                (self.failure(error.error()), unsent)
            })?;
        let reason = response.status().canonical_reason().unwrap_or_default();
        let first_line = "HTTP/1.1 200 ".len() + reason.len();
        if head_size(first_line, response.headers()) > self.dialer.limits.head_bytes {
            let message = format!("{} sent a head over limits.head", self.dialer.authority());
            return Err((Failure::new(Side::Upstream, "bad_reply", message), None));
        }
        let connection = ConnectionUse::Whole(
            Some(sender),
            pool.clone(),
            keep_for(response.headers(), self.dialer.limits.pool_timeout),
        );
        Ok(response.map(|body| ReplyBody::start(body, connection)))
    }

    async fn send_http2(
        &self,
        mut sender: http2::SendRequest<Body>,
        stream: Permit,
        pool: &Mutex<Pool>,
        request: Request<Body>,
    ) -> Result<Response, Unsent> {
        let (head, body) = request.into_parts();
        let replay = Replay::new(body);
        let mut request = Request::from_parts(head.clone(), replay.attempt().unwrap_or_default());
        *request.uri_mut() = self.absolute(&head.uri);
        *request.version_mut() = Version::HTTP_2;
        request.headers_mut().remove(HOST);
        let mut error = match sender.try_send_request(request).await {
            Ok(response) => {
                return Ok(response.map(|body| {
                    ReplyBody::start(
                        body,
                        ConnectionUse::Stream {
                            _permit: stream,
                            upload: replay.failure(),
                        },
                    )
                }));
            }
            Err(error) => error,
        };
        let never_left = error.take_message().is_some();
        let error = error.into_error();
        let unprocessed = find::<h2::Error>(&error).is_some_and(|error| match error.reason() {
            Some(h2::Reason::REFUSED_STREAM) => error.is_remote(),
            Some(h2::Reason::NO_ERROR) => error.is_remote() && error.is_go_away(),
            _ => false,
        });
        let failure = replay
            .failure()
            .get()
            .cloned()
            .unwrap_or_else(|| self.failure(&error));
        if !never_left && !unprocessed {
            return Err((failure, None));
        }
        pool.lock().retire_shared();
        Err((
            failure,
            replay.attempt().map(|body| Request::from_parts(head, body)),
        ))
    }

    fn absolute(&self, target: &Uri) -> Uri {
        let mut uri = self.dialer.origin.clone().into_parts();
        uri.path_and_query = target.path_and_query().cloned();
        Uri::from_parts(uri).unwrap_or_default()
    }

    async fn connect(&self, pool: &Mutex<Pool>, protocol: Protocol) -> Result<Sender, Failure> {
        let Some(tls) = &self.tls else {
            let use_http2 = protocol == Protocol::Http2
                || (protocol == Protocol::Auto && self.speaks_http2().await?);
            let stream = self.dialer.dial().await?.reading_on();
            return self.handshake(stream, use_http2, pool).await;
        };
        let stream = self.dialer.dial().await?.reading_on();
        let stream = tls.connect(&self.dialer.origin, protocol, stream).await?;
        let use_http2 =
            protocol == Protocol::Http2 || stream.get_ref().1.alpn_protocol() == Some(b"h2");
        self.handshake(stream, use_http2, pool).await
    }

    /// Cleartext has no negotiation, so this sends the preface alone and looks for SETTINGS in
    /// return.
    async fn speaks_http2(&self) -> Result<bool, Failure> {
        const PREFACE_AND_SETTINGS: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0";
        let mut stream = self.dialer.dial().await?;
        let mut frame = [0; 4];
        let answered = stream.write_all(PREFACE_AND_SETTINGS).await.is_ok()
            && stream.read_exact(&mut frame).await.is_ok();
        let speaks = answered && frame[3] == 4;
        // Silence proves nothing: the server may be starting up.
        *self.refused_http2.lock() = (answered && !speaks).then(Instant::now);
        Ok(speaks)
    }

    async fn handshake<I>(
        &self,
        io: I,
        use_http2: bool,
        pool: &Mutex<Pool>,
    ) -> Result<Sender, Failure>
    where
        I: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    {
        // A connection's errors reach the request that is using it, so its task has nothing to
        // report.
        if use_http2 {
            let (sender, connection) = http2::Builder::new(TokioExecutor::new())
                .max_header_list_size(
                    u32::try_from(self.dialer.limits.head_bytes).unwrap_or(u32::MAX),
                )
                .initial_stream_window_size(STREAM_WINDOW)
                .initial_connection_window_size(CONNECTION_WINDOW)
                .handshake(TokioIo::new(io))
                .await
                .map_err(|error| self.failure(&error))?;
            let connection = Arc::new(Mutex::new(connection));
            let watched = Arc::downgrade(&connection);
            tokio::spawn(std::future::poll_fn(move |cx| {
                Pin::new(&mut *connection.lock()).poll(cx)
            }));
            let allowed = move || {
                watched
                    .upgrade()
                    .map_or(0, |connection| connection.lock().current_max_send_streams())
            };
            return Ok(pool.lock().share(sender, Box::new(allowed)));
        }
        let (sender, connection) = http1::Builder::new()
            .max_headers(self.dialer.limits.headers)
            .max_buf_size(self.dialer.limits.head_bytes)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .handshake(TokioIo::new(io))
            .await
            .map_err(|error| self.failure(&error))?;
        tokio::spawn(connection.with_upgrades());
        Ok(Sender::Http1(sender))
    }

    fn failure(&self, error: &hyper::Error) -> Failure {
        let upstream = self.dialer.authority();
        let (code, doing) = match error {
            _ if error.is_parse_too_large() => (
                "bad_reply",
                format!("{upstream} sent a head over limits.head or limits.headers"),
            ),
            _ if error.is_parse() => (
                "bad_reply",
                format!("{upstream} sent a malformed reply (is the scheme right?)"),
            ),
            _ => ("no_reply", format!("{upstream} gave no reply")),
        };
        Failure::from_error(Side::Upstream, code, &doing, error)
    }
}

enum ConnectionUse {
    /// An HTTP/1 connection, its pool, and how long it may idle there.
    Whole(Option<http1::SendRequest<Body>>, Arc<Mutex<Pool>>, Duration),
    Stream {
        _permit: Permit,
        upload: BodyFailure,
    },
}

/// A reply's body. Read to its end, it frees its connection; dropped sooner, it closes it, which
/// cancels the work.
struct ReplyBody {
    body: Incoming,
    connection: ConnectionUse,
}

impl ReplyBody {
    fn start(body: Incoming, connection: ConnectionUse) -> Body {
        let mut reply = Self { body, connection };
        if reply.body.is_end_stream() {
            reply.release();
        }
        Body::new(reply)
    }

    fn release(&mut self) {
        if let ConnectionUse::Whole(sender, pool, keep_for) = &mut self.connection
            && let Some(sender) = sender.take()
        {
            pool.lock().put_back(sender, *keep_for);
        }
    }
}

impl http_body::Body for ReplyBody {
    type Data = Bytes;
    type Error = Failure;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Polled {
        let frame = ready!(Pin::new(&mut self.body).poll_frame(cx));
        if self.body.is_end_stream()
            || frame
                .as_ref()
                .is_none_or(|frame| frame.as_ref().is_ok_and(|frame| frame.is_trailers()))
        {
            self.release();
        }
        let broke_off = |error| match &self.connection {
            ConnectionUse::Stream { upload, .. } if let Some(failure) = upload.get() => {
                failure.clone()
            }
            _ => Failure::from_error(
                Side::Upstream,
                "reply_cut",
                "the upstream's reply broke off",
                &error,
            ),
        };
        Poll::Ready(frame.map(|frame| frame.map_err(broke_off)))
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
