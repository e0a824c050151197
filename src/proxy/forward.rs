//! The last stage: asks the upstream, and answers in its place if it cannot be reached.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode};
use tower::Service;

use super::plan::HttpPlan;
use crate::dialect::{ApiError, ErrorKind, JSON, response};
use crate::net::body::{self, Response};
use crate::net::{Failure, Side};
use crate::observe::count_tokens_before_toxics;
use crate::traffic::{Reply, Request, RequestContext};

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
        let (plan, context) = (self.0.clone(), request.context.clone());
        Box::pin(async move {
            if let Some(recorder) = &plan.recorder {
                Box::pin(recorder.listen(&mut request)).await;
            }
            match plan.upstream_for(&request).send(request).await {
                Ok(reply) => {
                    context.notes().upstream_status = Some(reply.status());
                    Ok(context.finish_reply(count_tokens_before_toxics(reply, &context)))
                }
                Err(failure) if matches!(failure.side, Side::Upstream | Side::Proxy) => {
                    Ok(own_error(failure, &context))
                }
                Err(failure) => Err(failure),
            }
        })
    }
}

/// In the dialect's envelope, so that an SDK shows the message, but with none of the provider's headers.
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
    context.notes().failure = Some(failure);
    reply
}
