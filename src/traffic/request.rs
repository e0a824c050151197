//! A request on its way through the stages. Its body is read whole only if some stage asks.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{CONTENT_ENCODING, HOST, UPGRADE};
use http::request::Parts;
use http::{HeaderName, Method};
use http_body::Body as _;
use xxhash_rust::xxh3::Xxh3Default;

use super::classification::Classification;
use super::content::{BodyError, read_content};
use super::context::RequestContext;
use super::destination::Destination;
use super::effect::Skip;
use super::identity::{BodyForm, Caller, Canonicalizer, Target, key_in_head};
use super::names::shared_name;
use super::resources::Resources;
use super::route::Route;
use super::secrets::Redactor;
use crate::dialect::DialectName;
use crate::net::body::{self, Response};
use crate::net::{Body, ConnectionState, Failure, Side, buffer_body};

/// What a stage returns. An `Err` ends the exchange with no reply.
pub(crate) type Reply = Result<Response, Failure>;

/// An extension of a reply that the proxy wrote in the upstream's place. It says why.
#[derive(Clone)]
pub(crate) struct OwnError(pub(crate) Failure);

/// Longer agent names are cut, since they are kept in the journal and in tables.
const MAX_AGENT_LEN: usize = 128;
/// The journal keeps this much of a path.
const MAX_PATH_LEN: usize = 1024;

pub(crate) struct Request {
    pub(crate) head: Parts,
    pub(crate) proxy: Arc<str>,
    /// `None` behind a reverse proxy, which decides where its requests go.
    pub(crate) destination: Option<Arc<Destination>>,
    pub(crate) agent: Option<Arc<str>>,
    pub(crate) route: Route,
    pub(crate) connection: Arc<ConnectionState>,
    pub(crate) context: Arc<RequestContext>,
    /// A playbook is sending it again, and not the agent.
    pub(crate) is_playbook_retry: bool,
    /// The playbook's rule whose upstream it goes to, in place of its own.
    pub(crate) detour: Option<usize>,
    /// Its upstream will check its AWS signature as it is, so no toxic may edit what that covers.
    pub(crate) is_sealed: bool,
    body: Body,
    /// The decoded body, once it has been asked for.
    content: Option<Result<Bytes, BodyError>>,
}

impl Request {
    pub(crate) fn new(
        request: http::Request<Body>,
        connection: Arc<ConnectionState>,
        proxy: Arc<str>,
        agent_header: &HeaderName,
        resources: Arc<Resources>,
    ) -> Self {
        let (head, body) = request.into_parts();
        let agent = head
            .headers
            .get(agent_header)
            .map(|value| shared_name(&String::from_utf8_lossy(value.as_bytes()), MAX_AGENT_LEN));
        let context = RequestContext::new(resources, Classification::of_head(&head, None));
        Self {
            head,
            proxy,
            destination: None,
            agent,
            route: Route::default(),
            connection,
            context: Arc::new(context),
            is_playbook_retry: false,
            detour: None,
            is_sealed: false,
            body,
            content: None,
        }
    }

    /// Overrides the dialect that the head suggests.
    pub(super) fn declare_dialect(&mut self, dialect: DialectName) {
        let mut classification = Classification::of_head(&self.head, Some(dialect));
        match &self.content {
            Some(Ok(content)) => classification.read_content(&self.head, content),
            None if self.body.is_end_stream() => classification.read_content(&self.head, b""),
            _ => {}
        }
        self.context.reclassify(|known| *known = classification);
    }

    /// Reads an MCP message, since all that tells one from another is deep in its body. No server
    /// acts on half of one.
    pub(super) async fn read_rpc(&mut self) {
        if self.head.method == Method::POST
            && self.context.classification().expected == DialectName::Mcp
        {
            let _ = Box::pin(self.content()).await;
        }
    }

    /// The whole body, decoded. It is still sent on as it came.
    pub(crate) async fn content(&mut self) -> Result<Bytes, BodyError> {
        if let Some(content) = &self.content {
            return content.clone();
        }
        let context = &self.context;
        let content = read_content(&self.head.headers, &mut self.body, context.memory(), || {
            upload_stalled(context)
        })
        .await;
        if let Ok(content) = &content {
            context.reclassify(|known| known.read_content(&self.head, content));
        }
        self.content.insert(content).clone()
    }

    /// What [`Self::content`] gave, if it has been called.
    pub(crate) fn buffered_content(&self) -> Option<&Result<Bytes, BodyError>> {
        self.content.as_ref()
    }

    /// The whole body as it came, if it can be held.
    pub(crate) async fn raw_body(&mut self) -> Option<Bytes> {
        match self.content().await {
            Ok(content) if !self.head.headers.contains_key(CONTENT_ENCODING) => Some(content),
            _ => buffer_body(&mut self.body, self.context.memory(), || {
                upload_stalled(&self.context)
            })
            .await
            .ok(),
        }
    }

    /// Reads the body to its end, so that the client reads our answer and not a reset, and so that
    /// its leaving is noticed.
    pub(crate) async fn drain(&mut self) -> Result<(), Failure> {
        body::drain(&mut self.body).await
    }

    /// Fails if a toxic may not edit the body.
    pub(crate) fn check_unsealed(&self) -> Result<(), Skip> {
        if self.is_sealed {
            return Err(Skip::SignedRequest);
        }
        Ok(())
    }

    /// Replaces the body with an edited one.
    pub(crate) fn set_content(&mut self, edited: impl Into<Bytes>) {
        let content = self.context.memory().charge(edited);
        if !matches!(&self.content, Some(Ok(before)) if *before == content) {
            self.context.toxics.note_edited_request();
            if let (Some(log), Some(Ok(before))) = (self.context.originals.get(), &self.content) {
                log.note_edit(before, &content, self.context.memory());
            }
        }
        body::describe_new_body(&mut self.head.headers, Some(content.len()));
        self.body = body::full(content.clone());
        self.content = Some(Ok(content));
    }

    /// For wrapping the body. Whoever wants its content afterwards has to read it through the
    /// wrapper.
    pub(crate) fn take_body(&mut self) -> Body {
        self.content = None;
        std::mem::take(&mut self.body)
    }

    pub(crate) fn set_body(&mut self, body: Body) {
        self.body = body;
    }

    /// Whether the client asks to turn the connection into a tunnel. An offer of cleartext HTTP/2
    /// is declined (RFC 9113 3.1).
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
            destination: self.destination.clone(),
            agent: self.agent.clone(),
            route: self.route.clone(),
            connection: self.connection.clone(),
            context: self.context.clone(),
            is_playbook_retry: self.is_playbook_retry,
            detour: self.detour,
            is_sealed: self.is_sealed,
            body: Body::default(),
            content: Some(Ok(Bytes::new())),
        }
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
        let context = RequestContext::new(
            self.context.resources.clone(),
            Classification::of_head(&self.head, None),
        );
        Self {
            route: Route::default(),
            context: Arc::new(context),
            content: None,
            ..self
        }
    }

    pub(crate) fn target(&self) -> Target<'_> {
        let destination = self.destination.as_ref();
        let host = destination.map_or(&self.proxy, |destination| &destination.host);
        Target::new(host, self.agent.as_deref(), &self.head)
    }

    /// The host that the client asked for, with any port that it named.
    pub(crate) fn host(&self) -> Option<&str> {
        match (&self.destination, self.head.uri.authority()) {
            (Some(destination), _) => Some(&destination.host),
            (None, Some(authority)) => Some(authority.as_str()),
            (None, None) => self.head.headers.get(HOST)?.to_str().ok(),
        }
    }

    /// Whether it is a message to an MCP server on standard input.
    pub(crate) fn is_stdio(&self) -> bool {
        self.destination
            .as_deref()
            .is_some_and(Destination::is_stdio)
    }

    /// Whether it opens a WebSocket to OpenAI's Responses API, whose clients can also use HTTP.
    pub(crate) fn is_responses_websocket(&self) -> bool {
        let path = self.head.uri.path().trim_end_matches('/');
        self.wants_websocket() && path.ends_with("/responses")
    }

    pub(crate) fn wants_websocket(&self) -> bool {
        let protocol = self.head.headers.get(UPGRADE);
        self.wants_upgrade()
            && protocol.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"websocket"))
    }

    pub(crate) fn caller(&self) -> Caller {
        Caller::of(self.agent.as_deref(), &self.head)
    }

    /// See [`Target::seed`]. A body that cannot be read counts as empty.
    pub(crate) async fn seed(&mut self) -> u128 {
        let content = self.content().await.unwrap_or_default();
        self.target().seed(self.body_form(), &content)
    }

    /// Whether it has an idempotency key in its head, or in a body that has been read.
    pub(crate) fn has_idempotency_key(&self) -> bool {
        let in_body = |content: &Bytes| {
            Canonicalizer::whole(self.body_form(), content, &mut Xxh3Default::new()).is_some()
        };
        key_in_head(&self.head).is_some()
            || matches!(&self.content, Some(Ok(content)) if in_body(content))
    }

    /// The path with its credentials blanked.
    pub(crate) fn public_path(&self) -> Arc<str> {
        /// No segment of the usual paths is this long, and hardly a credential is shorter.
        const LONG_SEGMENT: usize = 12;
        let path = self.head.uri.path();
        let mut segments = path.as_bytes().split(|byte| *byte == b'/');
        let redactor = if segments.any(|segment| segment.len() >= LONG_SEGMENT) {
            Redactor::for_request(&self.head)
        } else {
            Redactor::default()
        };
        shared_name(&redactor.path(path), MAX_PATH_LEN)
    }

    /// The request to send upstream.
    pub(crate) fn into_http(self) -> http::Request<Body> {
        http::Request::from_parts(self.head, self.body)
    }

    /// By now the body has confirmed or refuted the dialect, which its observer had to take on
    /// trust.
    fn body_form(&self) -> BodyForm {
        BodyForm::of(&self.head.headers, self.context.classification().dialect)
    }
}

/// Ends once the client has sent nothing for too long. Until then its upload keeps its share of the
/// memory budget.
async fn upload_stalled(context: &RequestContext) -> Option<Failure> {
    let limits = context.limits();
    let patience = limits.head_timeout.min(limits.idle_timeout);
    loop {
        tokio::time::sleep(patience.0).await;
        // A pause that a toxic makes is not the client's.
        if context.toxics.held_since().is_none() {
            let message =
                format!("the request's body stalled for {patience} (limits.head_timeout)");
            return Some(Failure::new(Side::Client, Failure::UPLOAD_STALLED, message));
        }
    }
}
