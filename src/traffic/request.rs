//! A request on its way through the stages. Its body is read whole only if some stage asks.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, Method, Uri};
use xxhash_rust::xxh3::Xxh3Default;

use super::content::{BodyError, read_content};
use super::context::{Notes, RequestContext};
use super::limits::Limits;
use super::names::shared_name;
use super::route::Route;
use super::secrets::Secrets;
use crate::codec::Decoder;
use crate::dialect::{DialectName, Operation, REQUEST_KEYS, Rpc, Shape, mcp};
use crate::json::{JsonScanner, Node};
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{Body, ConnectionState, Failure, buffer_body};

/// What a stage returns. An `Err` ends the exchange with no reply.
pub(crate) type Reply = Result<Response, Failure>;

/// Longer agent names are cut, since they are kept in the journal and in tables.
const MAX_AGENT_LEN: usize = 128;

pub(crate) struct Request {
    pub(crate) head: Parts,
    pub(crate) proxy: Arc<str>,
    pub(crate) agent: Option<Arc<str>>,
    pub(crate) route: Route,
    pub(crate) connection: Arc<ConnectionState>,
    pub(crate) context: Arc<RequestContext>,
    /// The playbook's rule whose upstream it goes to, in place of its own.
    pub(crate) detour: Option<usize>,
    body: Body,
    /// The decoded body, once it has been asked for.
    content: Option<Result<Bytes, BodyError>>,
    /// Whether the config chose the dialect, so that the body need not confirm it.
    declared: bool,
}

impl Request {
    pub(crate) fn new(
        request: http::Request<Body>,
        connection: Arc<ConnectionState>,
        proxy: Arc<str>,
        agent_header: &HeaderName,
        limits: Arc<Limits>,
    ) -> Self {
        let (head, body) = request.into_parts();
        let agent = head.headers.get(agent_header);
        let agent = agent
            .map(|value| shared_name(&String::from_utf8_lossy(value.as_bytes()), MAX_AGENT_LEN));
        let (route, context) = (Route::default(), Arc::new(RequestContext::new(limits)));
        let request = Self {
            head,
            proxy,
            agent,
            route,
            connection,
            context,
            detour: None,
            body,
            content: None,
            declared: false,
        };
        request.expect(DialectName::suggested_by(&request.head));
        request
    }

    /// Overrides the dialect that the head suggests.
    pub(crate) fn declare_dialect(&mut self, dialect: DialectName) {
        self.declared = true;
        self.expect(dialect);
    }

    /// Reads an MCP message, since all that tells one from another is deep in its body. No server acts on half of one.
    pub(super) async fn read_rpc(&mut self) {
        if self.context.notes().expected == DialectName::Mcp && self.head.method == Method::POST {
            let _ = Box::pin(self.content()).await;
        }
    }

    /// The whole body, decoded. It is still sent on as it came.
    pub(crate) async fn content(&mut self) -> Result<Bytes, BodyError> {
        if let Some(content) = &self.content {
            return content.clone();
        }
        let content = read_content(
            &self.head.headers,
            &mut self.body,
            self.context.limits.room(),
            std::future::pending(),
        )
        .await;
        self.content = Some(content.clone());
        let expected = self.context.notes().expected;
        self.expect(expected);
        content
    }

    /// What [`Self::content`] gave, if it has been called.
    pub(crate) fn held(&self) -> Option<&Result<Bytes, BodyError>> {
        self.content.as_ref()
    }

    /// Reads the body to its end, so that the client reads our answer and not a reset, and so that its leaving is noticed.
    pub(crate) async fn drain(&mut self) -> Result<(), Failure> {
        if self.context.notes().shape.is_none() {
            let _ = self.content().await;
        }
        body::drain(&mut self.body).await
    }

    pub(crate) fn set_content(&mut self, content: Bytes) {
        body::describe_new_body(&mut self.head.headers, Some(content.len()));
        self.body = body::full(content.clone());
        self.content = Some(Ok(content));
    }

    /// For wrapping the body. Whoever wants its content afterwards has to read it through the wrapper.
    pub(crate) fn take_body(&mut self) -> Body {
        self.content = None;
        std::mem::take(&mut self.body)
    }

    pub(crate) fn set_body(&mut self, body: Body) {
        self.body = body;
    }

    /// Whether the client asks to turn the connection into a tunnel. An offer of cleartext HTTP/2 is declined (RFC 9113 3.1).
    pub(crate) fn wants_upgrade(&self) -> bool {
        self.head.method == Method::GET
            && self
                .head
                .headers
                .get(UPGRADE)
                .is_some_and(|protocol| !protocol.as_bytes().eq_ignore_ascii_case(b"h2c"))
    }

    /// A copy with an empty body, to match toxics against for as long as its tunnel lasts.
    pub(crate) fn head_only(&self) -> Self {
        Self {
            head: self.head.clone(),
            proxy: self.proxy.clone(),
            agent: self.agent.clone(),
            route: self.route.clone(),
            connection: self.connection.clone(),
            context: self.context.clone(),
            detour: self.detour,
            body: Body::default(),
            content: Some(Ok(Bytes::new())),
            declared: self.declared,
        }
    }

    /// The whole body as it came, if it can be held.
    pub(crate) async fn raw_body(&mut self) -> Option<Bytes> {
        let _ = self.content().await;
        buffer_body(
            &mut self.body,
            self.context.limits.room(),
            std::future::pending(),
        )
        .await
        .ok()
    }

    /// Another attempt at this request, which will leave a record of its own.
    pub(crate) fn again(&self, raw_body: Bytes) -> Self {
        Self {
            body: body::full(raw_body),
            ..self.head_only()
        }
        .afresh()
    }

    /// The request as it arrived, with nothing learned about it.
    pub(crate) fn afresh(self) -> Self {
        let context = Arc::new(RequestContext::new(self.context.limits.clone()));
        let request = Self {
            route: Route::default(),
            context,
            content: None,
            declared: false,
            ..self
        };
        request.expect(DialectName::suggested_by(&request.head));
        request
    }

    /// The same for the same request, whatever credentials it carries.
    pub(crate) async fn fingerprint(&mut self) -> u128 {
        let content = self.content().await.unwrap_or_default();
        let query = Secrets::identifying_query(self.head.uri.query().unwrap_or_default());
        let agent = self.agent.as_deref().unwrap_or_default();
        let mut hash = Xxh3Default::new();
        for part in [
            &self.proxy,
            agent,
            self.head.method.as_str(),
            self.head.uri.path(),
            &query,
        ] {
            hash.update(part.as_bytes());
            hash.update(b"\n");
        }
        let canonical_body = (self.context.notes().dialect == DialectName::Mcp)
            .then(|| mcp::canonical_body(&content))
            .flatten();
        hash.update(canonical_body.as_ref().map_or(&content, String::as_bytes));
        hash.digest128()
    }

    /// The request to send upstream. If its shape is still unknown, that is learned as the body passes.
    pub(crate) fn into_http(self) -> http::Request<Body> {
        let mut body = self.body;
        let unknown = self.context.notes().shape.is_none();
        if unknown && let Ok(decoder) = Decoder::for_headers(&self.head.headers) {
            let observer = ShapeObserver {
                target: self.head.uri.clone(),
                scanner: JsonScanner::unvalidated(REQUEST_KEYS),
                decoder,
                context: self.context,
                declared: self.declared,
            };
            body = body::watch(body, body::declared_length(&self.head.headers), observer);
        }
        http::Request::from_parts(self.head, body)
    }

    fn expect(&self, dialect: DialectName) {
        let mut notes = self.context.notes();
        (notes.expected, notes.dialect, notes.shape) = (dialect, dialect, None);
        match &self.content {
            _ if dialect == DialectName::Json => {
                notes.shape = Some(plain_shape(&self.head.headers))
            }
            // The GET that listens to the server, and the DELETE that ends a session.
            _ if dialect == DialectName::Mcp && self.head.method != Method::POST => {
                notes.shape = Some(Shape {
                    operation: Operation::Mcp,
                    ..plain_shape(&self.head.headers)
                })
            }
            Some(Ok(content)) => {
                let mut scanner = JsonScanner::unvalidated(REQUEST_KEYS);
                scanner.push(content);
                confirm(&mut notes, &self.head.uri, &scanner, self.declared);
                if let Some(shape) = notes
                    .shape
                    .as_mut()
                    .filter(|shape| shape.operation == Operation::Mcp)
                {
                    shape.rpc = Node::parse(content)
                        .ok()
                        .map(|message| Arc::new(Rpc::read(message)));
                    shape.operation = if shape.tool().is_some() {
                        Operation::McpTool
                    } else {
                        Operation::Mcp
                    };
                }
            }
            _ => {}
        }
    }
}

fn plain_shape(headers: &HeaderMap) -> Shape {
    let streaming = headers
        .get(ACCEPT)
        .is_some_and(|accept| accept.as_bytes().starts_with(b"text/event-stream"));
    Shape {
        streaming,
        ..Shape::default()
    }
}

fn confirm(notes: &mut Notes, target: &Uri, body: &JsonScanner, declared: bool) {
    let shape = notes.expected.dialect().shape(target, body);
    if shape.is_none() && !declared {
        notes.dialect = DialectName::Json;
    }
    notes.shape = Some(shape.unwrap_or_default());
}

struct ShapeObserver {
    target: Uri,
    scanner: JsonScanner,
    decoder: Option<Decoder>,
    context: Arc<RequestContext>,
    declared: bool,
}

impl BodyObserver for ShapeObserver {
    fn data(&mut self, data: &Bytes) {
        match &mut self.decoder {
            // What cannot be decoded is not skimmed, and so confirms no dialect.
            Some(decoder) => drop(decoder.push(data, self.context.limits.body.0, |part| {
                self.scanner.push(part)
            })),
            None => self.scanner.push(data),
        }
    }

    fn end(self, _: Option<&Failure>) {
        confirm(
            &mut self.context.notes(),
            &self.target,
            &self.scanner,
            self.declared,
        );
    }
}
