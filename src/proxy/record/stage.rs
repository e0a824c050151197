//! The tower service that starts a recording for each request.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::BoxFuture;
use tower::Service;

use super::recording::{Recording, Setup};
use crate::net::Failure;
use crate::net::body::Response;
use crate::traffic::{Reply, Request};

#[derive(Clone)]
pub(crate) struct Record<S> {
    setup: Arc<Setup>,
    inner: S,
}

impl<S> Record<S> {
    pub(crate) fn new(setup: Setup, inner: S) -> Self {
        Self {
            setup: Arc::new(setup),
            inner,
        }
    }
}

impl<S> Service<Request> for Record<S>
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
        // It starts outside the future, so that a request whose future is never polled is recorded
        // too.
        let mut recording = Recording::start(self.setup.clone(), &mut request);
        let mut inner = self.inner.clone();
        Box::pin(async move {
            recording.wait_for_judge().await;
            recording.route(&mut request).await;
            match inner.call(request).await {
                Ok(reply) => Ok(recording.follow_reply(reply)),
                Err(failure) => {
                    recording.fail(&failure);
                    Err(failure)
                }
            }
        })
    }
}
