//! HTTP clients.

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderMap, Request, Response};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::client::conn::{http1, http2};
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::io::{AsyncRead, AsyncWrite};

use super::*;

pub(crate) const CHAT: &str = "POST /v1/chat/completions";

pub(crate) fn chat(question: &str, streaming: bool) -> String {
    json!({"model": "gpt-4o", "stream": streaming, "messages": [{"role": "user", "content": question}]}).to_string()
}

#[derive(Debug, Default)]
pub(crate) struct Reply {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Vec<u8>,
    pub(crate) trailers: HeaderMap,
    /// Whether the body ended in an error.
    pub(crate) cut: bool,
}

impl Reply {
    pub(crate) async fn read(response: Response<Incoming>) -> Self {
        let (head, mut body) = response.into_parts();
        let mut reply = Self {
            status: head.status.as_u16(),
            headers: head.headers,
            ..Self::default()
        };
        while !reply.cut
            && let Some(frame) = soon(body.frame()).await
        {
            match frame.map(|frame| frame.into_data()) {
                Ok(Ok(data)) => reply.body.extend_from_slice(&data),
                Ok(Err(frame)) => reply.trailers = frame.into_trailers().unwrap(),
                Err(_) => reply.cut = true,
            }
        }
        reply
    }

    #[track_caller]
    pub(crate) fn expect(self, status: u16) -> Self {
        assert_eq!(
            (self.status, self.cut),
            (status, false),
            "{}",
            String::from_utf8_lossy(&self.body)
        );
        self
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8(self.body.clone()).unwrap()
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error}: {}", self.text()))
    }

    /// Empty if it is absent.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }

    /// The text of a Chat Completions reply, whole or streamed.
    pub(crate) fn content(&self) -> String {
        if !self.header("content-type").starts_with("text/event-stream") {
            return fields(&self.json()["choices"][0]["message"], "content");
        }
        let text = self.text();
        let chunks = text
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok());
        chunks
            .filter_map(|chunk| {
                chunk["choices"][0]["delta"]["content"]
                    .as_str()
                    .map(str::to_owned)
            })
            .collect()
    }
}

pub(crate) enum Connection {
    Http1(http1::SendRequest<TestBody>),
    Http2(http2::SendRequest<TestBody>),
}

impl Connection {
    pub(crate) async fn open(address: &str, use_http2: bool) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        Self::over(stream, use_http2).await
    }

    /// Verifies the server against `ca`, and offers one protocol, which it must take.
    pub(crate) async fn open_tls(address: &str, ca: &Path, use_http2: bool) -> Self {
        let stream = TcpStream::connect(address).await.unwrap();
        let stream = secure(stream, "localhost", ca, use_http2).await.unwrap();
        Self::over(stream, use_http2).await
    }

    pub(crate) async fn over(
        io: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
        use_http2: bool,
    ) -> Self {
        if use_http2 {
            let (sender, connection) = http2::handshake(TokioExecutor::new(), TokioIo::new(io))
                .await
                .unwrap();
            tokio::spawn(connection);
            return Self::Http2(sender);
        }
        let (sender, connection) = http1::handshake(TokioIo::new(io)).await.unwrap();
        tokio::spawn(connection);
        Self::Http1(sender)
    }

    /// `route` is a method and a path.
    pub(crate) async fn start(
        &mut self,
        route: &str,
        headers: &[(&str, &str)],
        body: TestBody,
    ) -> hyper::Result<Response<Incoming>> {
        let (method, path) = route.split_once(' ').unwrap();
        let mut request = headers.iter().fold(
            Request::builder().method(method),
            |request, (name, value)| request.header(*name, *value),
        );
        match self {
            Self::Http2(sender) => {
                let host = request.headers_mut().unwrap().remove("host");
                let host = host
                    .as_ref()
                    .map_or("localhost", |host| host.to_str().unwrap());
                soon(
                    sender.send_request(
                        request
                            .uri(format!("http://{host}{path}"))
                            .body(body)
                            .unwrap(),
                    ),
                )
                .await
            }
            Self::Http1(sender) => {
                request
                    .headers_mut()
                    .unwrap()
                    .entry("host")
                    .or_insert("localhost".try_into().unwrap());
                soon(sender.ready()).await?;
                soon(sender.send_request(request.uri(path).body(body).unwrap())).await
            }
        }
    }

    pub(crate) async fn call(
        &mut self,
        route: &str,
        headers: &[(&str, &str)],
        body: impl Into<Bytes>,
    ) -> Reply {
        Reply::read(self.start(route, headers, whole(body)).await.unwrap()).await
    }
}

/// Verifies `host` against `ca`, and offers one protocol, which the server must take.
pub(crate) async fn secure(
    stream: TcpStream,
    host: &str,
    ca: &Path,
    use_http2: bool,
) -> std::io::Result<tokio_rustls::client::TlsStream<TcpStream>> {
    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(ca).unwrap())
        .unwrap();
    let mut config = rustls::ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let protocol: &[u8] = if use_http2 { b"h2" } else { b"http/1.1" };
    config.alpn_protocols = vec![protocol.into()];
    let connector = tokio_rustls::TlsConnector::from(Arc::new(config));
    let stream = connector
        .connect(host.to_owned().try_into().unwrap(), stream)
        .await?;
    assert_eq!(stream.get_ref().1.alpn_protocol(), Some(protocol));
    Ok(stream)
}

/// One request on a connection of its own.
pub(crate) async fn call(
    address: &str,
    route: &str,
    headers: &[(&str, &str)],
    body: impl Into<Bytes>,
) -> Reply {
    Connection::open(address, false)
        .await
        .call(route, headers, body)
        .await
}

/// Writes a request by hand, and leaves the connection to the caller.
pub(crate) async fn write_request(address: &str, route: &str, body: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    let request = format!(
        "{route} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    stream.write_all(request.as_bytes()).await.unwrap();
    stream
}

/// Reads up to and including `end`, and not a byte more.
pub(crate) async fn read_through(stream: &mut (impl AsyncRead + Unpin), end: &str) -> String {
    let mut bytes = Vec::new();
    while !bytes.ends_with(end.as_bytes()) {
        bytes.push(
            soon(stream.read_u8()).await.unwrap_or_else(|error| {
                panic!("{error} after: {}", String::from_utf8_lossy(&bytes))
            }),
        );
    }
    String::from_utf8(bytes).unwrap()
}

/// All that is left to read, and whether it ended in a reset.
pub(crate) async fn read_rest(stream: &mut TcpStream) -> (String, bool) {
    let mut bytes = Vec::new();
    let ending = soon(stream.read_to_end(&mut bytes)).await;
    (
        String::from_utf8_lossy(&bytes).into_owned(),
        ending.is_err_and(|error| error.kind() == std::io::ErrorKind::ConnectionReset),
    )
}
