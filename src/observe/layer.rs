//! The stage that gives every request one record, however it ends.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Method, StatusCode};
use http_body::Body as _;
use jiff::Timestamp;
use tokio::time::Instant;
use tower::{Layer, Service};
use tracing::{debug, warn};

use super::inspect::Inspection;
use super::verdict::{Ending, judge};
use super::{ByteMeter, Observer, Slo};
use crate::dialect::encoding::Decoder;
use crate::net::body::{self, Onlooker};
use crate::net::{Failure, Link, Response, Side};
use crate::traffic::{Cause, Exchange, Reply, Request, Routes, Secrets, Trace, folded_route};

/// The journal keeps this much of a path.
const LONGEST_PATH: usize = 1024;

#[derive(Clone)]
pub(crate) struct ObserveLayer(Arc<Shared>);

struct Shared {
    observer: Arc<Observer>,
    routes: Arc<Routes>,
    /// Towards the upstream, and towards the client.
    bytes: [ByteMeter; 2],
}

impl ObserveLayer {
    pub(crate) fn new(observer: Arc<Observer>, routes: Arc<Routes>, bytes: [ByteMeter; 2]) -> Self {
        Self(Arc::new(Shared { observer, routes, bytes }))
    }
}

impl<S> Layer<S> for ObserveLayer {
    type Service = Observe<S>;

    fn layer(&self, inner: S) -> Observe<S> {
        Observe { shared: self.0.clone(), inner }
    }
}

#[derive(Clone)]
pub(crate) struct Observe<S> {
    shared: Arc<Shared>,
    inner: S,
}

impl<S> Service<Request> for Observe<S>
where
    S: Service<Request, Response = Response, Error = Failure, Future: Send> + Clone + Send + 'static,
{
    type Response = Response;
    type Error = Failure;
    type Future = BoxFuture<'static, Reply>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let (mut recording, mut inner) = (Recording::start(self.shared.clone(), &mut request), self.inner.clone());
        Box::pin(async move {
            recording.shared.routes.identify(&mut request).await;
            recording.slos = recording.shared.observer.slos.covering(&mut request).await;
            let reply = inner.call(request).await.inspect_err(|failure| recording.finish(Ending::Failed(failure)))?;
            let (head, body) = reply.into_parts();
            let inspection = Inspection::new(&head, &recording.trace, recording.shared.observer.journal.body_size);
            recording.reply = Some((head.status, inspection));
            let has_no_body = recording.method == Method::HEAD || matches!(head.status.as_u16(), 101 | 204 | 304);
            let length = if has_no_body { Some(0) } else { body::declared_length(&head.headers) };
            Ok(Response::from_parts(head, body::watch(body, length, recording)))
        })
    }
}

/// An exchange in progress. Dropping it unfinished means that the client left, or that the proxy was closed.
struct Recording {
    shared: Arc<Shared>,
    trace: Arc<Trace>,
    link: Arc<Link>,
    slos: Vec<(Arc<Slo>, bool)>,
    time: Timestamp,
    started: Instant,
    proxy: Arc<str>,
    agent: Option<Arc<str>>,
    method: Method,
    path: String,
    /// Set only if the journal keeps bodies.
    secrets: Option<Secrets>,
    reply: Option<(StatusCode, Inspection)>,
    reply_bytes: u64,
    finished: bool,
}

impl Recording {
    fn start(shared: Arc<Shared>, request: &mut Request) -> Box<Self> {
        let sample_size = shared.observer.journal.body_size;
        let source = request.take_body();
        if !source.is_end_stream() {
            let decoder =
                (sample_size > 0).then(|| Decoder::for_headers(&request.head.headers).ok().flatten()).flatten();
            request.set_body(body::watch(
                source,
                None,
                RequestTap { trace: request.trace.clone(), decoder, sample_size },
            ));
        }
        let path = request.head.uri.path();
        Box::new(Self {
            shared,
            trace: request.trace.clone(),
            link: request.link.clone(),
            slos: Vec::new(),
            time: Timestamp::now(),
            started: Instant::now(),
            proxy: request.proxy.clone(),
            agent: request.agent.clone(),
            method: request.head.method.clone(),
            path: path[..path.floor_char_boundary(LONGEST_PATH)].to_owned(),
            secrets: (sample_size > 0).then(|| Secrets::of(&request.head)),
            reply: None,
            reply_bytes: 0,
            finished: false,
        })
    }

    fn finish(&mut self, ending: Ending<'_>) {
        if std::mem::replace(&mut self.finished, true) {
            return;
        }
        let (status, mut inspection) = self.reply.take().unzip();
        let ending =
            if inspection.as_ref().is_some_and(|inspection| inspection.terminated) { Ending::Complete } else { ending };
        let flaw = inspection.as_mut().and_then(|inspection| inspection.flaw(matches!(ending, Ending::Complete)));
        let mut notes = self.trace.notes();
        let (outcome, cause, error) = judge(&ending, status, flaw, &notes);
        let shape = notes.shape.clone().unwrap_or_default();
        self.slos.retain(|(slo, is_certain)| *is_certain || notes.shape.as_ref().is_some_and(|shape| slo.fits(shape)));
        let reached_model =
            shape.operation.is_for_model() && notes.upstream_status.is_some_and(|status| status.is_success());
        let tokens =
            notes.tokens.or_else(|| inspection.as_ref()?.tokens(notes.request_bytes)).filter(|_| reached_model);
        let cost = tokens
            .zip(shape.model.as_deref())
            .and_then(|(tokens, model)| self.shared.observer.prices.load().cost(model, tokens));
        let scrub = |body: &[u8]| self.secrets.as_ref().map(|secrets| secrets.scrub(&String::from_utf8_lossy(body)));
        let exchange = Exchange {
            id: 0,
            time: self.time,
            proxy: self.proxy.clone(),
            route: notes.route.take().unwrap_or_else(|| folded_route(&self.method, &self.path)),
            idempotent: notes.idempotent,
            operation: shape.operation,
            agent: self.agent.take(),
            tool: shape.tool().map(str::to_owned),
            model: shape.model,
            method: self.method.clone(),
            path: std::mem::take(&mut self.path),
            streaming: shape.streaming,
            status: status.map(|status| status.as_u16()),
            upstream_status: notes.upstream_status.map(|status| status.as_u16()),
            duration: self.started.elapsed(),
            first_token: inspection.as_ref().and_then(|inspection| Some(inspection.first_token? - self.started)),
            tokens,
            cost,
            request_bytes: notes.request_bytes,
            reply_bytes: self.reply_bytes,
            toxics: std::mem::take(&mut notes.toxics),
            skipped: std::mem::take(&mut notes.skipped),
            outcome,
            cause,
            error,
            request_body: scrub(&notes.request_body),
            reply_body: inspection.and_then(|inspection| scrub(&inspection.sample)),
        };
        let steps = std::mem::take(&mut notes.at_end);
        drop(notes);
        steps.into_iter().for_each(|step| step(&exchange));
        log(&exchange);
        self.shared.bytes[0].add(exchange.request_bytes, exchange.request_bytes);
        self.shared.bytes[1].add(exchange.reply_bytes, exchange.reply_bytes);
        self.shared.observer.record(exchange, &self.slos);
    }
}

impl Onlooker for Box<Recording> {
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
        if !self.finished && self.link.stop.closed.is_cancelled() {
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
    let Exchange { proxy, route, status, .. } = exchange;
    let (proxy, route, outcome, cause): (&str, &str, &str, &str) =
        (proxy, route, exchange.outcome.into(), exchange.cause.into());
    match exchange.error.as_deref() {
        Some(error) if matches!(exchange.cause, Cause::Upstream | Cause::Proxy) => {
            warn!(proxy, route, status, outcome, cause, error, "request failed")
        }
        error => debug!(proxy, route, status, outcome, cause, error, "request ended"),
    }
}

/// Counts a request's bytes, and keeps its start if the journal wants it.
struct RequestTap {
    trace: Arc<Trace>,
    decoder: Option<Decoder>,
    sample_size: usize,
}

impl Onlooker for RequestTap {
    fn data(&mut self, data: &Bytes) {
        let mut notes = self.trace.notes();
        notes.request_bytes += data.len() as u64;
        let sample = &mut notes.request_body;
        if sample.len() >= self.sample_size {
            return;
        }
        let mut keep =
            |bytes: &[u8]| sample.extend_from_slice(&bytes[..bytes.len().min(self.sample_size - sample.len())]);
        match &mut self.decoder {
            Some(decoder) => drop(decoder.push(data, self.trace.limits.body.0, keep)),
            None => keep(data),
        }
    }

    fn end(self, _: Option<&Failure>) {}
}
