//! One exchange in progress, from the request's head to the end of the reply.

use std::sync::Arc;

use bytes::Bytes;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::describe::{
    DEEP_BODY_SIZE, Depth, REFUSAL_SIZE, copied_size, describe_request, is_quota, new_attempt,
    new_exchange, note_reply_head, retry_info,
};
use super::outcome::{Ending, Signs};
use super::sdk_headers::SdkHeaders;
use crate::judge::destructive_tools;
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{ConnectionState, Cut, Failure, Permit, Side};
use crate::proxy::analysis::{Analysis, Tap, Tapped};
use crate::proxy::breaker::Guards;
use crate::proxy::inspect::Inspection;
use crate::telemetry::{ByteMeter, Coverage};
use crate::traffic::{
    Attempt, Bodies, COMPARED_SIZE, Capture, Commit, Effect, Event, Exchange, Finished, Origin,
    OwnError, Redactor, Request, RequestContext, Routes, Transport, Unrecorded, WatchId,
    observe_upload,
};
use crate::upstream::NOT_IN_CASSETTE;

/// This much of a tool's request is copied, to look for planted values in.
const TOOL_REQUEST_SIZE: usize = 64 << 10;

/// What all the recordings of one proxy share, for as long as its settings stay the same.
pub(crate) struct Setup {
    pub(crate) analysis: Arc<Analysis>,
    pub(crate) routes: Arc<Routes>,
    /// Towards the upstream, and towards the client.
    pub(crate) bytes: [ByteMeter; 2],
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
    sdk_timeout: Option<f64>,
    /// The first declared route that only the request's body can match or rule out.
    first_open_route: Option<usize>,
    coverage: Coverage,
    /// `None` until the reply's head has come.
    reply: Option<ReplySoFar>,
    depth: Depth,
    /// Gets a copy of each event, for an experiment that has attached to this server.
    tap: Option<(Arc<Tap>, Option<Permit>)>,
}

/// An extension of a reply that opens a tunnel in a trial. There the exchange lasts as long as the
/// tunnel, so that the judge sees a broken tunnel as a failed attempt.
#[derive(Clone)]
pub(crate) struct TunnelRecord(Arc<Mutex<Box<Recording>>>);

impl TunnelRecord {
    pub(crate) fn context(&self) -> Arc<RequestContext> {
        self.0.lock().context.clone()
    }

    /// `delivered` is how many bytes the client was sent.
    pub(crate) fn finish(self, delivered: u64) {
        let mut recording = self.0.lock();
        if let Some(reply) = &mut recording.reply {
            reply.bytes = delivered;
        }
        if recording.context.toxics.has_had(Effect::Dropped) {
            recording.fail(&Failure::injected(Cut::Close));
        } else {
            recording.finish(Ending::Complete);
        }
    }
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
        let tap = analysis.tap_for(request.agent.as_deref());
        let depth = if analysis.is_trial() || tap.is_some() {
            Depth::Trial
        } else if analysis.findings.deep {
            Depth::Deep
        } else {
            Depth::Usual
        };
        if depth == Depth::Trial || analysis.telemetry.journal.body_size > 0 {
            request.context.originals.get_or_init(Box::default);
        }
        let open = tap.as_ref().and_then(|tap| tap.note_arrival(request));
        let sdk = SdkHeaders::of(&request.head.headers);
        let draft = Box::new(Finished {
            exchange: new_exchange(request, &sdk),
            attempt: new_attempt(request, &sdk, is_tool, analysis, depth),
        });
        let wanted = if is_tool { TOOL_REQUEST_SIZE } else { 0 };
        let emitter = analysis.clone();
        let copy_to = tap.clone();
        observe_upload(
            request,
            copied_size(analysis, depth, wanted),
            move |identity| {
                if let Some(tap) = copy_to {
                    tap.add(Tapped::Uploaded(identity));
                }
                emitter.emit(Event::Uploaded(identity));
            },
        );
        Box::new(Self {
            setup,
            context: request.context.clone(),
            connection: request.connection.clone(),
            draft: Some(draft),
            sdk_timeout: sdk.timeout,
            first_open_route,
            coverage: Coverage::default(),
            reply: None,
            depth,
            tap: tap.map(|tap| (tap, open)),
        })
    }

    /// In a trial, waits while the judge is far behind. Under `serve` it never waits.
    pub(super) async fn wait_for_judge(&mut self) {
        let analysis = &self.setup.analysis;
        if analysis.needs_pause(self.context.memory()) {
            analysis.caught_up().await;
        }
    }

    /// Gives the request its route, its scenarios and its SLOs, any of which may mean reading its body.
    pub(super) async fn route(&mut self, request: &mut Request) {
        let analysis = &self.setup.analysis;
        let Some(draft) = &mut self.draft else { return };
        self.setup
            .routes
            .identify_by_body(request, self.first_open_route, &draft.exchange.path)
            .await;
        draft.exchange.route = request.route.name.clone();
        draft.exchange.idempotent = request.route.idempotent;

        // A scenario's SLOs and toxics ask whether the request is part of its run.
        let memberships = analysis.telemetry.enrol(request).await;
        draft.exchange.memberships = memberships.clone();
        request.context.memberships.get_or_init(|| memberships);

        self.coverage = analysis.telemetry.slos.covering(request).await;
        // The breaker is the next stage. It takes these out again, so they never go upstream.
        if !self.coverage.guards.is_empty() {
            request
                .head
                .extensions
                .insert(Guards(self.coverage.guards.clone()));
        }
        draft.attempt.watch = Some(analysis.watch(request, &draft.exchange, self.sdk_timeout));
    }

    /// Hands the recording over to the reply's body, which finishes it.
    pub(super) fn follow_reply(mut self: Box<Self>, reply: Response) -> Response {
        let (mut head, source) = reply.into_parts();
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
        if self.context.originals.get().is_some() && self.context.toxics.may_change_bodies() {
            wanted = wanted.max(COMPARED_SIZE);
        }
        let capture = Capture::new(
            self.context.memory(),
            copied_size(&self.setup.analysis, self.depth, wanted),
        );
        let inspection = Inspection::new(&head, &self.context, capture);
        if let Some(draft) = &mut self.draft {
            draft.attempt.framing = inspection.framing;
            if inspection.framing.is_some() && self.context.dialect().model().is_some() {
                self.setup.analysis.note_stream(draft.exchange.started);
                if let Some((tap, _)) = &self.tap {
                    tap.add(Tapped::StreamBegan(draft.exchange.started));
                }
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
        if head.status == StatusCode::SWITCHING_PROTOCOLS && self.depth == Depth::Trial {
            head.extensions
                .insert(TunnelRecord(Arc::new(Mutex::new(self))));
            return Response::from_parts(head, source);
        }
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
        let is_changed = exchange.effects().any(|effect| effect != Effect::Delayed);
        let log = self.context.originals.get().filter(|_| is_changed);
        if let Some((log, redactor)) = log.zip(attempt.redactor.as_mut()) {
            log.teach(redactor);
        }
        let originals = log.map(|log| Box::new(log.take(self.context.memory())));
        attempt.bodies = match (upload.capture.finish(), received.finish()) {
            (Some(sent), Some(received)) => Bodies {
                sent,
                received,
                originals,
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
        // The relay has counted a tunnel's bytes as they passed.
        if exchange.status != Some(StatusCode::SWITCHING_PROTOCOLS.as_u16()) {
            to_client.add(exchange.reply_bytes, exchange.reply_bytes);
        }
        if let Some(watch) = attempt.watch {
            self.setup.analysis.unwatch(watch);
        }
        let watch = attempt.watch;
        if let Some((tap, open)) = &mut self.tap {
            tap.add(Tapped::Finished(finished.clone()));
            open.take();
        }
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
        let tap = self.tap.as_ref().map(|(tap, _)| tap.clone());
        self.connection.stop.tasks.spawn(async move {
            sent.cancelled().await;
            let reply = context.upstream_reply();
            let commit = Commit {
                watch,
                status: reply.as_ref().map(|reply| reply.status.as_u16()),
                input_required: reply.is_some_and(|reply| reply.asks_for_input),
            };
            if let Some(tap) = tap {
                tap.add(Tapped::Committed(commit));
            }
            analysis.emit(Event::Committed(commit));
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
            is_upgrade: attempt.transport == Transport::Upgrade,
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
        if own_error.is_some_and(|failure| failure.code == NOT_IN_CASSETTE) {
            attempt.unrecorded = Some(Unrecorded::Refused);
        }
    }

    /// The provider charges for what the upstream answered, whatever the client then got.
    fn describe_spending(&self, exchange: &mut Exchange, attempt: &mut Attempt) {
        let Some(upstream) = self.context.upstream_reply() else {
            return;
        };
        exchange.upstream_status = Some(upstream.status.as_u16());
        attempt.is_from_mock = matches!(
            upstream.origin,
            Some(Origin::Mock | Origin::MockForCassette)
        );
        attempt.unrecorded = match upstream.origin {
            Some(Origin::Guess) => Some(Unrecorded::Guessed),
            Some(Origin::MockForCassette) if exchange.operation.is_for_model() => {
                Some(Unrecorded::AnsweredByMock)
            }
            _ => None,
        };
        exchange.input_required = upstream.asks_for_input;
        exchange.model = exchange.model.take().or(upstream.queued_for);
        if !upstream.status.is_success() {
            return;
        }
        let delivered = || {
            let reply = self
                .reply
                .as_ref()
                .filter(|_| exchange.operation.is_for_model())?;
            reply.inspection.tokens(exchange.request_bytes)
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
