//! One exchange in progress, from the request's head to the end of the reply.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, Method, StatusCode};
use tokio::runtime::Handle;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::outcome::{Ending, Signs};
use crate::dialect::mcp;
use crate::json::Node;
use crate::judge::destructive_tools;
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{ConnectionState, Failure, Side};
use crate::proxy::analysis::Analysis;
use crate::proxy::breaker::Guards;
use crate::proxy::inspect::Inspection;
use crate::telemetry::{ByteMeter, Coverage};
use crate::traffic::{
    Attempt, Bodies, Capture, Classification, Effect, Event, Exchange, Finished, OwnError,
    Redactor, Refusal, Request, RequestContext, RetryAfter, Routes, Upload, WatchId, api_key,
    canonical_query, folded_route, key_in_head, number, observe_upload, retry_after, shared_name,
};
use crate::units::MAX_DURATION;

/// The journal keeps this much of a model's name.
const MAX_NAME_LEN: usize = 1024;
/// This much of a tool's request is copied, to look for planted values in.
const TOOL_REQUEST_SIZE: usize = 64 << 10;
/// This much of any body is copied with `findings.deep`, and of a list of MCP tools in any case.
const DEEP_BODY_SIZE: usize = 4 << 20;
/// This much of a 429's body is enough to say whether waiting can help.
const REFUSAL_SIZE: usize = 2048;
/// The official SDKs number their own attempts in this header.
static SDK_RETRY_COUNT: HeaderName = HeaderName::from_static("x-stainless-retry-count");

/// What all the recordings of one proxy share, for as long as its settings stay the same.
pub(crate) struct Setup {
    pub(crate) analysis: Arc<Analysis>,
    pub(crate) routes: Arc<Routes>,
    /// Towards the upstream, and towards the client.
    pub(crate) bytes: [ByteMeter; 2],
    /// Only a toxic can hang a request, so without any, no request is watched for that.
    pub(crate) has_toxics: bool,
}

/// The request's future owns the recording until the reply's head has come, and then the reply's
/// body does. Dropping it unfinished means that the client left, or that the proxy was closed.
pub(super) struct Recording {
    setup: Arc<Setup>,
    context: Arc<RequestContext>,
    connection: Arc<ConnectionState>,
    /// The event that is being filled in. It is `None` once it has been emitted, which happens
    /// exactly once.
    draft: Option<Box<Finished>>,
    /// The first declared route that only the request's body can match or rule out.
    first_open_route: Option<usize>,
    coverage: Coverage,
    /// `None` until the reply's head has come.
    reply: Option<ReplySoFar>,
}

struct ReplySoFar {
    status: StatusCode,
    own_error: Option<Box<Failure>>,
    inspection: Inspection,
    bytes: u64,
}

impl Recording {
    pub(super) fn start(setup: Arc<Setup>, request: &mut Request) -> Box<Self> {
        let first_open_route = setup.routes.identify_by_head(request);
        let analysis = &setup.analysis;
        let is_tool = request.context.classification().expected.is_for_tools();
        let draft = Finished {
            exchange: new_exchange(request),
            attempt: new_attempt(request, is_tool, analysis),
        };
        let wanted = if is_tool { TOOL_REQUEST_SIZE } else { 0 };
        let emitter = analysis.clone();
        observe_upload(request, copied_size(analysis, wanted), move |identity| {
            emitter.emit(Event::Uploaded(identity));
        });
        Box::new(Self {
            setup,
            context: request.context.clone(),
            connection: request.connection.clone(),
            draft: Some(Box::new(draft)),
            first_open_route,
            coverage: Coverage::default(),
            reply: None,
        })
    }

    /// In a trial, waits while the judge is far behind. Under `serve` it never waits.
    pub(super) async fn wait_for_judge(&mut self) {
        let analysis = &self.setup.analysis;
        if analysis.needs_pause(self.context.memory()) {
            analysis.caught_up().await;
        }
    }

    /// Gives the request its route and its SLOs, either of which may mean reading its body.
    pub(super) async fn route(&mut self, request: &mut Request) {
        let analysis = &self.setup.analysis;
        let Some(draft) = &mut self.draft else { return };
        self.setup
            .routes
            .identify_by_body(request, self.first_open_route, &draft.exchange.path)
            .await;
        draft.exchange.route = request.route.name.clone();
        draft.exchange.idempotent = request.route.idempotent;

        self.coverage = analysis.telemetry.slos.covering(request).await;
        // The breaker is the next stage. It takes these out again, so they never go upstream.
        if !self.coverage.guards.is_empty() {
            request
                .head
                .extensions
                .insert(Guards(self.coverage.guards.clone()));
        }
        if self.setup.has_toxics {
            draft.attempt.watch = Some(analysis.watch(request));
        }
    }

    /// Hands the recording over to the reply's body, which finishes it.
    pub(super) fn follow_reply(mut self: Box<Self>, reply: Response) -> Response {
        let (head, source) = reply.into_parts();
        let mut has_no_body = matches!(head.status.as_u16(), 101 | 204 | 304);
        let mut wanted = if head.status == StatusCode::TOO_MANY_REQUESTS {
            REFUSAL_SIZE
        } else {
            0
        };
        if let Some(draft) = &mut self.draft {
            has_no_body |= draft.exchange.method == Method::HEAD;
            note_reply_head(&mut draft.attempt, &head, &self.context);
            if draft.attempt.lists_tools {
                wanted = DEEP_BODY_SIZE;
            }
        }
        let capture = Capture::new(
            self.context.memory(),
            copied_size(&self.setup.analysis, wanted),
        );
        let inspection = Inspection::new(&head, &self.context, capture);
        if let Some(draft) = &mut self.draft {
            draft.attempt.framing = inspection.framing;
            if inspection.framing.is_some() && self.context.dialect().model().is_some() {
                self.setup.analysis.note_stream(draft.exchange.started);
            }
        }
        self.reply = Some(ReplySoFar {
            status: head.status,
            own_error: head
                .extensions
                .get()
                .map(|OwnError(failure)| Box::new(failure.clone())),
            inspection,
            bytes: 0,
        });
        let length = if has_no_body {
            Some(0)
        } else {
            body::declared_length(&head.headers)
        };
        Response::from_parts(head, body::watch(source, length, self))
    }

    /// Finishes a request that got no reply.
    pub(super) fn fail(&mut self, failure: &Failure) {
        self.finish(Ending::Failed(failure));
    }

    fn finish(&mut self, ending: Ending<'_>) {
        let Some(mut finished) = self.draft.take() else {
            return;
        };
        let Finished { exchange, attempt } = &mut *finished;
        let classification = self.context.classification();
        let upload = self.context.close_upload();
        exchange.duration = exchange.started.elapsed();
        describe_request(exchange, attempt, &classification, &upload);
        self.describe_ending(exchange, attempt, ending);
        self.describe_spending(exchange, attempt);

        let received = self
            .reply
            .take()
            .map(|reply| reply.inspection.into_capture())
            .unwrap_or_default();
        attempt.bodies = match (upload.capture.finish(), received.finish()) {
            (Some(sent), Some(received)) => Bodies {
                sent,
                received,
                are_shed: false,
            },
            _ => Bodies::shed(),
        };
        attempt.is_quota = is_quota(exchange, &attempt.bodies);
        if attempt.retry_after.is_none() && !attempt.is_quota {
            attempt.retry_after = retry_info(exchange, &attempt.bodies);
        }

        // Whatever decides about the next request is settled here, before the client can send that
        // request.
        self.context.settle_leases(exchange);
        if self.setup.analysis.is_trial() {
            self.tell_mock(exchange, attempt);
        }
        let coverage = std::mem::take(&mut self.coverage);
        if !attempt.was_short_circuited {
            coverage.count_for_guards(exchange);
        }
        attempt.slos = coverage.into_queued(classification.shape.as_ref());

        let [to_upstream, to_client] = &self.setup.bytes;
        to_upstream.add(exchange.request_bytes, exchange.request_bytes);
        to_client.add(exchange.reply_bytes, exchange.reply_bytes);
        if let Some(watch) = attempt.watch {
            self.setup.analysis.unwatch(watch);
        }
        let watch = attempt.watch;
        self.setup.analysis.emit(Event::Finished(finished));
        if let Some((sent, watch)) = self.context.postponement().zip(watch) {
            self.report_commit(sent, watch);
        }
    }

    /// The mock may be asked before the judge has had this exchange, so it is told from here.
    fn tell_mock(&self, exchange: &Exchange, attempt: &Attempt) {
        let ledger = &self.context.resources.tools;
        if exchange.operation.is_for_tool() {
            ledger.note_outcome(exchange.has_failed());
        }
        if attempt.lists_tools {
            let tools = destructive_tools(&attempt.bodies.received, attempt.framing);
            ledger.note_destructive(tools.into_iter());
        }
    }

    /// Tells the judge what the upstream answers to a request that a toxic sends on later.
    fn report_commit(&self, sent: CancellationToken, watch: WatchId) {
        // An exchange may end as its runtime does.
        if Handle::try_current().is_err() {
            return;
        }
        let context = self.context.clone();
        let analysis = self.setup.analysis.clone();
        self.connection.stop.tasks.spawn(async move {
            sent.cancelled().await;
            let status = context.upstream_reply().map(|reply| reply.status.as_u16());
            analysis.emit(Event::Committed { watch, status });
        });
    }

    fn describe_ending(
        &mut self,
        exchange: &mut Exchange,
        attempt: &mut Attempt,
        mut ending: Ending<'_>,
    ) {
        let mut flaw = None;
        if let Some(reply) = &mut self.reply {
            if reply.inspection.has_terminated() {
                ending = Ending::Complete;
            }
            flaw = reply.inspection.flaw(matches!(ending, Ending::Complete));
            exchange.status = Some(reply.status.as_u16());
            exchange.reply_bytes = reply.bytes;
            exchange.first_token = reply
                .inspection
                .first_token
                .map(|first| first - exchange.started);
        }
        let toxics = self.context.toxics.take();
        let own_error = self
            .reply
            .as_ref()
            .and_then(|reply| reply.own_error.as_deref());
        let signs = Signs {
            ending,
            status: self.reply.as_ref().map(|reply| reply.status),
            flaw,
            own_error,
            toxics: &toxics,
        };
        let (outcome, cause, error) = signs.outcome();
        exchange.outcome = outcome;
        exchange.cause = cause;
        exchange.error = error.map(|error| Redactor::default().copies(error));
        exchange.toxics = toxics.applied;
        exchange.skipped = toxics.skipped;
        attempt.was_short_circuited =
            own_error.is_some_and(|failure| failure.code == Failure::CIRCUIT_OPEN);
    }

    /// The provider charges for what the upstream answered, whatever the client then got.
    fn describe_spending(&self, exchange: &mut Exchange, attempt: &mut Attempt) {
        let Some(upstream) = self.context.upstream_reply() else {
            return;
        };
        exchange.upstream_status = Some(upstream.status.as_u16());
        attempt.is_from_mock = upstream.is_from_mock;
        if !exchange.operation.is_for_model() || !upstream.status.is_success() {
            return;
        }
        let delivered = || {
            self.reply
                .as_ref()?
                .inspection
                .tokens(exchange.request_bytes)
        };
        exchange.tokens = upstream.tokens.or_else(delivered);
        if let (Some(tokens), Some(model)) = (exchange.tokens, &exchange.model) {
            exchange.cost = self
                .setup
                .analysis
                .telemetry
                .prices
                .load()
                .cost(model, tokens);
        }
    }
}

impl BodyObserver for Box<Recording> {
    fn data(&mut self, data: &Bytes) {
        if let Some(reply) = &mut self.reply {
            reply.bytes += data.len() as u64;
            reply.inspection.push(data);
        }
    }

    fn end(mut self, failure: Option<&Failure>) {
        self.finish(failure.map_or(Ending::Complete, Ending::Failed));
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.draft.is_some() && self.connection.stop.closed.is_cancelled() {
            self.fail(&Failure::new(
                Side::Proxy,
                "closed",
                "the proxy was switched off or shut down",
            ));
        }
        self.finish(Ending::Abandoned);
    }
}

/// How much of a body to copy, given how much the findings that are always on want of it.
fn copied_size(analysis: &Analysis, wanted: usize) -> usize {
    let for_judge = if analysis.findings.deep {
        DEEP_BODY_SIZE
    } else {
        wanted
    };
    for_judge.max(analysis.telemetry.journal.body_size)
}

/// The record of a request of which only the head has come.
fn new_exchange(request: &Request) -> Exchange {
    let path = request.public_path();
    let mut exchange = Exchange::begun(request.proxy.clone(), request.head.method.clone(), path);
    exchange.agent = request.agent.clone();
    exchange.by_playbook = request.is_playbook_retry;
    exchange
}

fn new_attempt(request: &Request, is_tool: bool, analysis: &Analysis) -> Attempt {
    let head = &request.head;
    let mut attempt = Attempt {
        caller: request.caller(),
        port: request.connection.peer.port(),
        sdk_retry: number(&head.headers, &SDK_RETRY_COUNT),
        ..Attempt::default()
    };
    // A tool's path may look like a model's, as `/v1/messages` does, until its body has come.
    if !head.method.is_safe() {
        attempt.key = key_in_head(head);
    }
    if is_tool || analysis.findings.deep {
        attempt.target = format!(
            "{} {}",
            head.uri.path(),
            canonical_query(head.uri.query().unwrap_or_default())
        );
    }
    if analysis.findings.deep {
        attempt.has_session = head.headers.contains_key(mcp::SESSION);
    }
    if analysis.is_trial() {
        attempt.credential = api_key(head).map(Box::from);
    }
    if analysis.telemetry.journal.body_size > 0 || analysis.is_trial() {
        let redactor = attempt.redactor.insert(Redactor::for_request(head));
        redactor.learn_path(head.uri.path());
    }
    attempt
}

fn note_reply_head(attempt: &mut Attempt, head: &http::response::Parts, context: &RequestContext) {
    attempt.lists_tools = context.rpc().is_some_and(|rpc| rpc.lists_tools());
    if !head.status.is_success() {
        attempt.retry_after = retry_after(&head.headers).map(|wait| RetryAfter {
            wait,
            until: Instant::now() + wait,
        });
    }
    if let Some(redactor) = &mut attempt.redactor {
        redactor.learn_headers(&head.headers);
    }
}

fn describe_request(
    exchange: &mut Exchange,
    attempt: &mut Attempt,
    classification: &Classification,
    upload: &Upload,
) {
    // The client may have left before the request had its route.
    if exchange.route.is_empty() {
        exchange.route = folded_route(&exchange.method, &exchange.path);
    }
    if let Some(shape) = &classification.shape {
        exchange.operation = shape.operation;
        exchange.streaming = shape.streaming;
        exchange.tool = shape.tool().map(str::to_owned);
        exchange.model = shape
            .model
            .as_deref()
            .map(|model| shared_name(model, MAX_NAME_LEN));
    }
    exchange.request_bytes = upload.bytes;
    attempt.dialect = classification.dialect;
    attempt.key = attempt.key.or(upload.key);
    attempt.was_uploaded = upload.identity.is_some();
    attempt.identity = upload.identity.unwrap_or(upload.head_identity);
    attempt.head_identity = upload.head_identity;
}

/// Google's APIs ask for a wait in the body of a 429, and send no header.
fn retry_info(exchange: &Exchange, bodies: &Bodies) -> Option<RetryAfter> {
    if exchange.status != Some(429) || bodies.received.len() > REFUSAL_SIZE {
        return None;
    }
    let details = Node::parse(&bodies.received)
        .ok()?
        .get("error")?
        .get("details")?;
    let delay = details
        .iter_items()
        .find_map(|detail| detail.get("retryDelay"))?;
    let seconds = delay.as_text().strip_suffix('s')?.parse().ok()?;
    let wait = Duration::try_from_secs_f64(seconds).ok()?.min(MAX_DURATION);
    Some(RetryAfter {
        wait,
        until: exchange.ended() + wait,
    })
}

/// OpenAI and Google answer both a rate limit and a spent quota with 429, and only the body tells
/// them apart.
fn is_quota(exchange: &Exchange, bodies: &Bodies) -> bool {
    let start = &bodies.received[..bodies.received.len().min(REFUSAL_SIZE)];
    let says = |word: &str| memchr::memmem::find(start, word.as_bytes()).is_some();
    exchange.status == Some(429)
        && (says("insufficient_quota")
            || says("PerDay")
            || exchange
                .effects()
                .any(|effect| effect == Effect::Failed(Refusal::SpentQuota)))
}
