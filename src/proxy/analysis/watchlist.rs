//! The requests in progress that a toxic may hang.
//!
//! A toxic may start and stop holding a request for every chunk, which is too often for events. So
//! each tick looks at these requests, and reports the few that have been held for long.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::traffic::{HeldRequest, Request, RequestContext, Subject, WatchId, number};

#[derive(Default)]
pub(super) struct Watchlist {
    last_id: u64,
    requests: foldhash::HashMap<WatchId, Watched>,
}

pub(super) struct Watched {
    context: Arc<RequestContext>,
    subject: Subject,
    sdk_timeout: Option<f64>,
}

impl Watched {
    pub(super) fn of(request: &Request) -> Self {
        let timeouts = ["x-stainless-read-timeout", "x-stainless-timeout"];
        Self {
            context: request.context.clone(),
            subject: Subject {
                proxy: request.proxy.clone(),
                route: request.route.name.clone(),
                agent: request.agent.clone(),
            },
            sdk_timeout: timeouts
                .iter()
                .find_map(|name| number(&request.head.headers, *name)),
        }
    }
}

impl Watchlist {
    pub(super) fn add(&mut self, request: Watched) -> WatchId {
        self.last_id += 1;
        self.requests.insert(WatchId(self.last_id), request);
        WatchId(self.last_id)
    }

    pub(super) fn remove(&mut self, watch: WatchId) {
        self.requests.remove(&watch);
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
