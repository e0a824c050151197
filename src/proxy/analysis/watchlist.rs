//! The requests in progress.
//!
//! A toxic may start and stop holding a request for every chunk, which is too often for events. So
//! each tick looks at these requests, and reports the few that have been held for long.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use tokio::time::Instant;

use crate::traffic::{Exchange, HeldRequest, Request, RequestContext, Subject, WatchId};

#[derive(Default)]
pub(super) struct Watchlist {
    last_id: u64,
    requests: foldhash::HashMap<WatchId, OpenRequest>,
}

#[derive(Clone)]
pub(crate) struct OpenRequest {
    pub(crate) context: Arc<RequestContext>,
    pub(crate) subject: Subject,
    pub(crate) method: Method,
    pub(crate) path: Arc<str>,
    pub(crate) time: Timestamp,
    pub(crate) started: Instant,
    sdk_timeout: Option<f64>,
}

impl OpenRequest {
    /// `exchange` is the request's record so far.
    pub(super) fn of(request: &Request, exchange: &Exchange, sdk_timeout: Option<f64>) -> Self {
        Self {
            context: request.context.clone(),
            subject: Subject::of(exchange),
            method: exchange.method.clone(),
            path: exchange.path.clone(),
            time: exchange.time,
            started: exchange.started,
            sdk_timeout,
        }
    }
}

impl Watchlist {
    pub(super) fn add(&mut self, request: OpenRequest) -> WatchId {
        self.last_id += 1;
        self.requests.insert(WatchId(self.last_id), request);
        WatchId(self.last_id)
    }

    pub(super) fn remove(&mut self, watch: WatchId) {
        self.requests.remove(&watch);
    }

    /// In no order.
    pub(super) fn all(&self) -> Vec<OpenRequest> {
        self.requests.values().cloned().collect()
    }

    /// The requests that have been held, without a break, for longer than `patience`. The oldest
    /// comes first.
    pub(super) fn held(&self, now: Instant, patience: Duration) -> Vec<HeldRequest> {
        let mut held = Vec::new();
        for (watch, request) in &self.requests {
            if let Some(since) = request.context.toxics.held_since()
                && since + patience < now
            {
                held.push(HeldRequest {
                    watch: *watch,
                    subject: request.subject.clone(),
                    since,
                    identity: request.context.identity(),
                    sdk_timeout: request.sdk_timeout,
                });
            }
        }
        held.sort_by_key(|request| request.since);
        held
    }
}
