//! Upstreams that tests script.

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use bytes::Bytes;
use http::request::Parts;
use http::{Request, Response};
use http_body::Frame;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Incoming;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use parking_lot::Mutex;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::mpsc;

use super::*;

pub(crate) type TestBody = UnsyncBoxBody<Bytes, io::Error>;

pub(crate) fn whole(bytes: impl Into<Bytes>) -> TestBody {
    TestBody::new(Full::new(bytes.into()).map_err(|never| match never {}))
}

pub(crate) fn frames(
    frames: impl IntoIterator<Item = Frame<Bytes>, IntoIter: Send + 'static>,
) -> TestBody {
    TestBody::new(StreamBody::new(futures_util::stream::iter(
        frames.into_iter().map(Ok),
    )))
}

/// A body that sends what the test puts into the channel, and ends when that is dropped.
pub(crate) fn piped() -> (mpsc::UnboundedSender<Bytes>, TestBody) {
    let (sender, mut receiver) = mpsc::unbounded_channel();
    let chunks = futures_util::stream::poll_fn(move |cx| {
        receiver
            .poll_recv(cx)
            .map(|chunk| Some(Ok(Frame::data(chunk?))))
    });
    (sender, TestBody::new(StreamBody::new(chunks)))
}

pub(crate) fn respond(status: u16, headers: &[(&str, &str)], body: TestBody) -> Response<TestBody> {
    headers
        .iter()
        .fold(
            Response::builder().status(status),
            |reply, (name, value)| reply.header(*name, *value),
        )
        .body(body)
        .unwrap()
}

pub(crate) const JSON: (&str, &str) = ("content-type", "application/json");
pub(crate) const SSE: (&str, &str) = ("content-type", "text/event-stream");

/// A Chat Completions event.
pub(crate) fn event(content: &str) -> String {
    format!(
        "data: {}\n\n",
        json!({"id": "c", "choices": [{"index": 0, "delta": {"content": content}}]})
    )
}

pub(crate) fn encode(coding: &str, plain: &[u8]) -> Vec<u8> {
    use flate2::read::{GzEncoder, ZlibEncoder};
    let mut reader: Box<dyn io::Read> = match coding {
        "gzip" => Box::new(GzEncoder::new(plain, flate2::Compression::fast())),
        "deflate" => Box::new(ZlibEncoder::new(plain, flate2::Compression::fast())),
        "br" => Box::new(brotli::CompressorReader::new(plain, 4096, 4, 22)),
        "zstd" => Box::new(zstd::stream::read::Encoder::new(plain, 1).unwrap()),
        _ => Box::new(plain),
    };
    let mut encoded = Vec::new();
    reader.read_to_end(&mut encoded).unwrap();
    encoded
}

/// Serves each connection as `serve` says, and gives the address.
pub(crate) async fn tcp_stub<F: Future<Output: Send> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            tokio::spawn(serve(stream));
        }
    });
    address
}

/// An address that refuses connections for as long as the socket lives.
pub(crate) fn dead_address() -> (String, tokio::net::TcpSocket) {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    (socket.local_addr().unwrap().to_string(), socket)
}

/// Serves the certificate that `toxiagent certs` wrote into `dir`.
pub(crate) fn tls_config(
    dir: &Path,
    protocols: &[&str],
    needs_client_certificate: bool,
) -> rustls::ServerConfig {
    let certificate = |name| CertificateDer::from_pem_file(dir.join(name)).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate("ca.pem")).unwrap();
    let builder = if needs_client_certificate {
        rustls::ServerConfig::builder().with_client_cert_verifier(
            rustls::server::WebPkiClientVerifier::builder(roots.into())
                .build()
                .unwrap(),
        )
    } else {
        rustls::ServerConfig::builder().with_no_client_auth()
    };
    let key = PrivateKeyDer::from_pem_file(dir.join("localhost-key.pem")).unwrap();
    let mut config = builder
        .with_single_cert(vec![certificate("localhost.pem")], key)
        .unwrap();
    config.alpn_protocols = protocols
        .iter()
        .map(|name| name.as_bytes().into())
        .collect();
    config
}

/// An HTTP/1 and HTTP/2 server that notes what it is asked.
pub(crate) struct Stub {
    pub(crate) address: String,
    pub(crate) url: String,
    notes: Arc<Notes>,
}

#[derive(Default)]
struct Notes {
    heads: Mutex<Vec<Parts>>,
    connections: AtomicUsize,
    server_name: Mutex<Option<String>>,
}

impl Stub {
    /// `answer` gets each request's head and whole body.
    pub(crate) async fn start(
        answer: impl Fn(&Parts, Bytes) -> Response<TestBody> + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::streaming(None, move |request| {
            let answer = answer.clone();
            let (head, body) = request.into_parts();
            async move {
                answer(
                    &head,
                    body.collect()
                        .await
                        .map(|body| body.to_bytes())
                        .unwrap_or_default(),
                )
            }
        })
        .await
    }

    /// Sends each request's body back as it comes, with the request's content type, encoding and
    /// trailers.
    pub(crate) async fn echo(tls: Option<rustls::ServerConfig>) -> Self {
        Self::streaming(tls, async |request| {
            let (head, body) = request.into_parts();
            let mut reply = Response::new(TestBody::new(body.map_err(io::Error::other)));
            for name in [
                "content-type",
                "content-encoding",
                "content-length",
                "trailer",
            ] {
                head.headers
                    .get(name)
                    .map(|value| reply.headers_mut().insert(name, value.clone()));
            }
            reply
        })
        .await
    }

    /// Answers the first request with `reply`.
    pub(crate) async fn once(reply: Response<TestBody>) -> Self {
        let reply = Arc::new(Mutex::new(Some(reply)));
        Self::start(move |_, _| reply.lock().take().unwrap()).await
    }

    pub(crate) async fn streaming<H, F>(tls: Option<rustls::ServerConfig>, answer: H) -> Self
    where
        H: Fn(Request<Incoming>) -> F + Clone + Send + Sync + 'static,
        F: Future<Output = Response<TestBody>> + Send + 'static,
    {
        let notes = Arc::<Notes>::default();
        let is_secure = tls.is_some();
        let shared = notes.clone();
        let acceptor = tls.map(|config| tokio_rustls::TlsAcceptor::from(Arc::new(config)));
        let address = tcp_stub(move |stream| {
            let notes = shared.clone();
            let acceptor = acceptor.clone();
            let answer = answer.clone();
            notes.connections.fetch_add(1, SeqCst);
            async move {
                let service = hyper::service::service_fn(|request: Request<Incoming>| {
                    let (head, body) = request.into_parts();
                    notes.heads.lock().push(head.clone());
                    let reply = answer(Request::from_parts(head, body));
                    async { io::Result::Ok(reply.await) }
                });
                let builder = auto::Builder::new(TokioExecutor::new());
                let Some(acceptor) = acceptor else {
                    return builder
                        .serve_connection(TokioIo::new(stream), service)
                        .await
                        .ok();
                };
                let stream = acceptor.accept(stream).await.ok()?;
                *notes.server_name.lock() = stream.get_ref().1.server_name().map(str::to_owned);
                builder
                    .serve_connection(TokioIo::new(stream), service)
                    .await
                    .ok()
            }
        })
        .await;
        let url = if is_secure {
            address.replace("127.0.0.1", "https://localhost")
        } else {
            format!("http://{address}")
        };
        Self {
            address,
            url,
            notes,
        }
    }

    pub(crate) fn requests(&self) -> usize {
        self.notes.heads.lock().len()
    }

    pub(crate) fn last(&self) -> Parts {
        self.notes.heads.lock().last().unwrap().clone()
    }

    pub(crate) fn connections(&self) -> usize {
        self.notes.connections.load(SeqCst)
    }

    pub(crate) fn server_name(&self) -> Option<String> {
        self.notes.server_name.lock().clone()
    }
}
