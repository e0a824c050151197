//! The last stage: asks the upstream, and answers in its place if it cannot be reached.

use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode};
use tower::Service;

use super::follow_up::{background, bound_edits, mcp_input};
use super::inspect::Inspection;
use super::original_reply;
use super::plan::HttpPlan;
use super::spec::Websocket;
use crate::dialect::{ApiError, ErrorKind, JSON, response};
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{Failure, Side};
use crate::traffic::{Capture, OwnError, Reply, Request, RequestContext, UpstreamReply};
use crate::upstream::{Upstream, upgrade_required};

#[derive(Clone)]
pub(super) struct Forward(pub(super) Arc<HttpPlan>);

impl Service<Request> for Forward {
    type Response = Response;
    type Error = Failure;
    type Future = BoxFuture<'static, Reply>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let plan = self.0.clone();
        let context = request.context.clone();
        Box::pin(async move {
            if plan.websocket == Websocket::Refuse && request.wants_websocket() {
                return Ok(upgrade_required(&context));
            }
            let upstream = match plan.upstreams.for_request(&request) {
                Ok(upstream) => upstream,
                Err(failure) => return Ok(own_error(failure, &context)),
            };
            let take = match &plan.recorder {
                Some(recorder) if !request.wants_upgrade() => {
                    Box::pin(recorder.begin(&mut request)).await
                }
                _ => None,
            };
            // Neither the mock nor a cassette binds a thinking block to its history. So the
            // recording has the request as it will be played, without an earlier edit.
            let edit = match *upstream {
                Upstream::Live(_) => bound_edits::restore(&mut request).await,
                _ => None,
            };
            let fetched = background::fetched_by(&request);
            let mut reply = match upstream.send(request, plan.signer.as_ref()).await {
                Ok(reply) => reply,
                Err(failure) if matches!(failure.side, Side::Upstream | Side::Proxy) => {
                    return Ok(own_error(failure, &context));
                }
                Err(failure) => return Err(failure),
            };
            context.set_upstream_reply(UpstreamReply {
                status: reply.status(),
                tokens: None,
                queued_for: None,
                asks_for_input: false,
                origin: reply.extensions().get().copied(),
            });
            if let Some(edit) = edit {
                reply = bound_edits::remember(edit, reply, &context);
            }
            reply = match fetched {
                Some(id) => background::count(id, reply, &context),
                None => background::note_queued(reply, &context),
            };
            let reply = mcp_input::watch(reply, &context).await;
            let reply = count_tokens_before_toxics(reply, &context);
            let reply = original_reply::copy(reply, &context);
            Ok(match take {
                Some(take) => take.record(reply),
                None => reply,
            })
        })
    }
}

/// In the dialect's envelope, so that an SDK shows the message, but with none of the provider's
/// headers.
pub(super) fn own_error(failure: Failure, context: &RequestContext) -> Response {
    let status = match failure.code {
        Failure::TIMEOUT => StatusCode::GATEWAY_TIMEOUT,
        Failure::CIRCUIT_OPEN => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::BAD_GATEWAY,
    };
    let message = format!("toxiagent: {failure}");
    let error = ApiError {
        kind: ErrorKind::nearest(status),
        status: Some(status),
        message: Some(&message),
        ..ApiError::default()
    };
    let body = context.error(error).into_body();
    let mut reply = response(status, JSON, body).map(body::full);
    reply
        .headers_mut()
        .insert("x-toxiagent-error", HeaderValue::from_static(failure.code));
    reply.extensions_mut().insert(OwnError(failure));
    reply
}

/// Counts the tokens of a model's reply that a toxic may yet lose or damage, since the provider
/// charges for them all the same. Other replies are counted as they leave.
fn count_tokens_before_toxics(reply: Response, context: &Arc<RequestContext>) -> Response {
    if !context.toxics.has_pending()
        || !context
            .shape()
            .is_some_and(|shape| shape.operation.is_for_model())
    {
        return reply;
    }
    let (head, source) = reply.into_parts();
    let counter = TokenCounter {
        inspection: Inspection::new(&head, context, Capture::Off),
        context: context.clone(),
    };
    Response::from_parts(head, body::watch(source, None, counter))
}

struct TokenCounter {
    inspection: Inspection,
    context: Arc<RequestContext>,
}

impl BodyObserver for TokenCounter {
    /// The count is kept up to date, because the exchange may end before this body does.
    fn data(&mut self, data: &Bytes) {
        self.inspection.push(data);
        let tokens = self.inspection.tokens(self.context.uploaded_bytes());
        self.context
            .update_upstream_reply(|reply| reply.tokens = tokens);
    }

    fn end(self, _: Option<&Failure>) {}
}
