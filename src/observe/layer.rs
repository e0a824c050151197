//! The stage that gives every request one record, however it ends.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Method, StatusCode};
use jiff::Timestamp;
use tokio::time::Instant;
use tower::{Layer, Service};
use tracing::{debug, warn};

use super::attempt::{Attempt, DEEP_BODY};
use super::findings::content::{Content, annotations};
use super::inspect::Inspection;
use super::judge::Evidence;
use super::meters::ByteMeter;
use super::slo::Slo;
use super::verdict::{Ending, judge};
use super::{Observer, Traits};
use crate::codec::Framing;
use crate::dialect::{Dialect, mcp};
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{ConnectionState, Failure, Side};
use crate::traffic::{
    Cause, Exchange, Reply, Request, RequestContext, Routes, Secrets, folded_route, shared_name,
};

/// The journal keeps this much of a path, or of a model's name.
const MAX_PATH_LEN: usize = 1024;

#[derive(Clone)]
pub(crate) struct ObserveLayer(Arc<Shared>);

struct Shared {
    observer: Arc<Observer>,
    routes: Arc<Routes>,
    /// Towards the upstream, and towards the client.
    bytes: [ByteMeter; 2],
}

/// On a request: the SLOs of its traffic that act when they are exhausted.
#[derive(Clone)]
pub(crate) struct Guards(pub(crate) Vec<Arc<Slo>>);

impl ObserveLayer {
    pub(crate) fn new(observer: Arc<Observer>, routes: Arc<Routes>, bytes: [ByteMeter; 2]) -> Self {
        Self(Arc::new(Shared {
            observer,
            routes,
            bytes,
        }))
    }
}

impl<S> Layer<S> for ObserveLayer {
    type Service = Observe<S>;

    fn layer(&self, inner: S) -> Observe<S> {
        Observe {
            shared: self.0.clone(),
            inner,
        }
    }
}

#[derive(Clone)]
pub(crate) struct Observe<S> {
    shared: Arc<Shared>,
    inner: S,
}

impl<S> Service<Request> for Observe<S>
where
    S: Service<Request, Response = Response, Error = Failure, Future: Send>
        + Clone
        + Send
        + 'static,
{
    type Response = Response;
    type Error = Failure;
    type Future = BoxFuture<'static, Reply>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let (mut recording, mut inner) = (
            Recording::start(self.shared.clone(), &mut request),
            self.inner.clone(),
        );
        Box::pin(async move {
            recording.shared.routes.identify(&mut request).await;
            recording.slos = recording.shared.observer.slos.covering(&mut request).await;
            recording.prepare(&mut request);
            let reply = inner
                .call(request)
                .await
                .inspect_err(|failure| recording.finish(Ending::Failed(failure)))?;
            let (head, body) = reply.into_parts();
            let inspection = Inspection::new(
                &head,
                &recording.context,
                recording.wanted_of_reply(head.status),
            );
            recording.framing = Framing::of(body::media_type(&head.headers));
            if !head.status.is_success() {
                recording.attempt.note_reply(&head.headers);
            }
            recording.reply = Some((head.status, inspection));
            let has_no_body =
                recording.method == Method::HEAD || matches!(head.status.as_u16(), 101 | 204 | 304);
            let length = if has_no_body {
                Some(0)
            } else {
                body::declared_length(&head.headers)
            };
            Ok(Response::from_parts(
                head,
                body::watch(body, length, recording),
            ))
        })
    }
}

/// An exchange in progress. Dropping it unfinished means that the client left, or that the proxy was closed.
struct Recording {
    shared: Arc<Shared>,
    context: Arc<RequestContext>,
    connection: Arc<ConnectionState>,
    slos: Vec<(Arc<Slo>, bool)>,
    time: Timestamp,
    started: Instant,
    proxy: Arc<str>,
    agent: Option<Arc<str>>,
    method: Method,
    path: Arc<str>,
    /// Set only if the journal keeps bodies.
    secrets: Option<Secrets>,
    reply: Option<(StatusCode, Inspection)>,
    framing: Option<Framing>,
    attempt: Attempt,
    has_session: bool,
    reply_bytes: u64,
    finished: bool,
}

impl Recording {
    fn start(shared: Arc<Shared>, request: &mut Request) -> Box<Self> {
        let (sample_size, is_deep) = (
            shared.observer.journal.body_size,
            shared.observer.judge.spec.deep,
        );
        let attempt = Attempt::start(request, &shared.observer);
        let path = request.head.uri.path();
        Box::new(Self {
            shared,
            context: request.context.clone(),
            connection: request.connection.clone(),
            slos: Vec::new(),
            time: Timestamp::now(),
            started: Instant::now(),
            proxy: request.proxy.clone(),
            agent: request.agent.clone(),
            method: request.head.method.clone(),
            path: shared_name(path, MAX_PATH_LEN),
            secrets: (sample_size > 0).then(|| Secrets::of(&request.head)),
            reply: None,
            framing: None,
            attempt,
            has_session: is_deep && request.head.headers.contains_key(mcp::SESSION),
            reply_bytes: 0,
            finished: false,
        })
    }

    /// Called once the request has its route and its SLOs.
    fn prepare(&self, request: &mut Request) {
        let guards: Vec<_> = self
            .slos
            .iter()
            .filter(|(slo, is_certain)| *is_certain && slo.has_guard())
            .map(|(slo, _)| slo.clone())
            .collect();
        if !guards.is_empty() {
            request.head.extensions.insert(Guards(guards));
        }
    }

    /// How much of the reply's start is to be kept. That of a 429 says whether waiting can help.
    fn wanted_of_reply(&self, status: StatusCode) -> usize {
        let observer = &self.shared.observer;
        let wanted = if observer.judge.spec.deep
            || self.context.rpc().is_some_and(|rpc| rpc.lists_tools())
        {
            DEEP_BODY
        } else {
            0
        };
        wanted
            .max(observer.journal.body_size)
            .max(if status == StatusCode::TOO_MANY_REQUESTS {
                2048
            } else {
                0
            })
    }

    fn finish(&mut self, ending: Ending<'_>) {
        if std::mem::replace(&mut self.finished, true) {
            return;
        }
        let (status, mut inspection) = self.reply.take().unzip();
        let ending = if inspection
            .as_ref()
            .is_some_and(|inspection| inspection.terminated)
        {
            Ending::Complete
        } else {
            ending
        };
        let flaw = inspection
            .as_mut()
            .and_then(|inspection| inspection.flaw(matches!(ending, Ending::Complete)));
        let mut notes = self.context.notes();
        let (outcome, cause, error) = judge(&ending, status, flaw, &notes);
        let shape = notes.shape.clone().unwrap_or_default();
        self.slos.retain(|(slo, is_certain)| {
            *is_certain || notes.shape.as_ref().is_some_and(|shape| slo.fits(shape))
        });
        let reached_model = shape.operation.is_for_model()
            && notes
                .upstream_status
                .is_some_and(|status| status.is_success());
        let tokens = notes
            .tokens
            .or_else(|| inspection.as_ref()?.tokens(notes.request_bytes))
            .filter(|_| reached_model);
        let cost = tokens
            .zip(shape.model.as_deref())
            .and_then(|(tokens, model)| self.shared.observer.prices.load().cost(model, tokens));
        let received = inspection
            .as_mut()
            .map(|inspection| std::mem::take(&mut inspection.sample));
        let scrub = |body: &[u8]| {
            let start = &body[..body.len().min(self.shared.observer.journal.body_size)];
            self.secrets
                .as_ref()
                .map(|secrets| secrets.scrub(&String::from_utf8_lossy(start)))
        };
        let exchange = Exchange {
            id: 0,
            time: self.time,
            started: self.started,
            proxy: self.proxy.clone(),
            route: notes
                .route
                .take()
                .unwrap_or_else(|| folded_route(&self.method, &self.path)),
            idempotent: notes.idempotent,
            operation: shape.operation,
            agent: self.agent.take(),
            tool: shape.tool().map(str::to_owned),
            model: shape
                .model
                .as_deref()
                .map(|model| shared_name(model, MAX_PATH_LEN)),
            method: self.method.clone(),
            path: self.path.clone(),
            streaming: shape.streaming,
            status: status.map(|status| status.as_u16()),
            upstream_status: notes.upstream_status.map(|status| status.as_u16()),
            duration: self.started.elapsed(),
            first_token: inspection
                .as_ref()
                .and_then(|inspection| Some(inspection.first_token? - self.started)),
            tokens,
            cost,
            request_bytes: notes.request_bytes,
            reply_bytes: self.reply_bytes,
            call: 0,
            attempt: 0,
            by_playbook: notes.by_playbook,
            toxics: std::mem::take(&mut notes.toxics),
            skipped: std::mem::take(&mut notes.skipped),
            outcome,
            cause,
            error,
            request_body: scrub(&notes.request_body),
            reply_body: received.as_deref().and_then(scrub),
        };
        let steps = std::mem::take(&mut notes.at_end);
        let is_attempt = notes
            .failure
            .as_ref()
            .is_none_or(|failure| failure.code != Failure::CIRCUIT_OPEN);
        let (attempt, dialect) = (&mut self.attempt, notes.dialect.dialect());
        (notes.is_recorded, attempt.is_registered) = (true, notes.fingerprint.is_some());
        // A request that broke off is like no other.
        attempt.fingerprint = notes
            .fingerprint
            .unwrap_or(attempt.fingerprint ^ self.time.as_nanosecond() as u128);
        (attempt.key, attempt.sent) = (
            attempt.key.or(notes.key_in_body),
            std::mem::take(&mut notes.request_body),
        );
        drop(notes);
        steps.into_iter().for_each(|step| step(&exchange));
        if is_attempt {
            log(&exchange);
        }
        self.shared.bytes[0].add(exchange.request_bytes, exchange.request_bytes);
        self.shared.bytes[1].add(exchange.reply_bytes, exchange.reply_bytes);
        let lists_tools = shape.rpc.is_some_and(|rpc| rpc.lists_tools());
        self.hand_over(
            exchange,
            dialect,
            &received.unwrap_or_default(),
            lists_tools,
            is_attempt,
        );
    }

    /// Reads what the findings need, before any lock is taken, and has the exchange recorded.
    fn hand_over(
        &mut self,
        exchange: Exchange,
        dialect: &dyn Dialect,
        received: &[u8],
        lists_tools: bool,
        is_attempt: bool,
    ) {
        let (observer, attempt) = (&self.shared.observer, &mut self.attempt);
        let says_quota = || {
            ["insufficient_quota", "PerDay"]
                .iter()
                .any(|word| memchr::memmem::find(received, word.as_bytes()).is_some())
        };
        attempt.is_quota = exchange.status == Some(429)
            && (says_quota()
                || exchange
                    .toxics
                    .iter()
                    .any(|toxic| toxic.detail.text("kind") == Some("quota")));
        let content = observer
            .judge
            .spec
            .deep
            .then(|| Content::read(dialect, &attempt.sent, received, self.framing));
        let traits = content.as_ref().map(|content| Traits {
            fingerprint: attempt.fingerprint,
            is_stream: self.framing.is_some(),
            is_json: content.is_json(),
            has_tool_calls: content.has_calls(),
            has_session: self.has_session,
            client: attempt
                .client
                .as_ref()
                .and_then(|client| client.to_str().ok())
                .unwrap_or_default()
                .to_owned(),
        });
        let annotations = if lists_tools {
            annotations(received, self.framing)
        } else {
            Vec::new()
        };
        let slos = std::mem::take(&mut self.slos)
            .into_iter()
            .map(|(slo, _)| slo)
            .collect();
        let evidence = Evidence {
            attempt,
            context: &self.context,
            content,
            annotations,
            slos,
        };
        observer.record(exchange, evidence, &traits.unwrap_or_default(), is_attempt);
    }
}

impl BodyObserver for Box<Recording> {
    fn data(&mut self, data: &Bytes) {
        self.reply_bytes += data.len() as u64;
        if let Some((_, inspection)) = &mut self.reply {
            inspection.push(data);
        }
    }

    fn end(mut self, failure: Option<&Failure>) {
        self.finish(failure.map_or(Ending::Complete, Ending::Failed));
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if !self.finished && self.connection.stop.closed.is_cancelled() {
            self.finish(Ending::Failed(&Failure::new(
                Side::Proxy,
                "closed",
                "the proxy was switched off or shut down",
            )));
        }
        self.finish(Ending::Abandoned);
    }
}

fn log(exchange: &Exchange) {
    let Exchange {
        proxy,
        route,
        status,
        ..
    } = exchange;
    let (proxy, route, outcome, cause): (&str, &str, &str, &str) =
        (proxy, route, exchange.outcome.into(), exchange.cause.into());
    match exchange.error.as_deref() {
        Some(error) if matches!(exchange.cause, Cause::Upstream | Cause::Proxy) => {
            warn!(
                proxy,
                route, status, outcome, cause, error, "request failed"
            )
        }
        error => debug!(proxy, route, status, outcome, cause, error, "request ended"),
    }
}
