//! What stays with a request from its arrival to the end of its reply.
//!
//! A stage returns what it has learned wherever it can. But when a client leaves, the stages are
//! dropped where they stand and return nothing, and the exchange must be recorded all the same. So
//! the facts that its record needs are kept here, each in a part of its own that names its writer.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{Method, StatusCode};
use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::classification::Classification;
use super::exchange::Exchange;
use super::identity::Identity;
use super::limits::Limits;
use super::membership::{Membership, Memberships, RunId};
use super::originals::OriginalsLog;
use super::resources::Resources;
use super::toxic_log::ToxicLog;
use super::upload::Upload;
use crate::dialect::{ApiError, Dialect, Rpc, Shape, Tokens};
use crate::net::MemoryBudget;

pub(crate) struct RequestContext {
    pub(crate) resources: Arc<Resources>,
    /// Written from the head, and then completed by whichever sees all of the body first: the
    /// request, if a stage buffers the body, or else the body's observer. Both read it alike.
    classification: Mutex<Arc<Classification>>,
    /// Written by the observer of the request's body.
    pub(super) upload: Mutex<Upload>,
    /// Written by the activations of toxics.
    pub(crate) toxics: ToxicLog,
    /// Written by the stage that asks the upstream.
    upstream: Mutex<Option<UpstreamReply>>,
    /// Written once, when the request has its route.
    pub(crate) memberships: OnceLock<Memberships>,
    /// Set at the start, if the exchange's bodies are to be shown.
    pub(crate) originals: OnceLock<Box<OriginalsLog>>,
    leases: Mutex<Vec<Box<dyn Lease>>>,
    /// Set by a toxic that sends the request on after its exchange has ended, and cancelled once
    /// the upstream has answered that, or has failed to.
    postponed: OnceLock<CancellationToken>,
}

/// What the upstream answered, whatever the client then got.
#[derive(Clone)]
pub(crate) struct UpstreamReply {
    pub(crate) status: StatusCode,
    /// Set only where a toxic may keep the reply from the client, and for a queued reply's result.
    pub(crate) tokens: Option<Tokens>,
    /// The model of a queued reply whose result this is.
    pub(crate) queued_for: Option<Arc<str>>,
    /// An MCP server has asked for more input, and has not acted.
    pub(crate) asks_for_input: bool,
    pub(crate) origin: Option<Origin>,
}

/// An extension of a reply that no real upstream has given to this very request.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Mock,
    /// The mock has stood in for a cassette that lacks the request.
    MockForCassette,
    /// A cassette has given the reply to a similar request, or its last reply once more.
    Guess,
}

/// Something that a request has taken, and that decides whether later requests are let in: a place
/// under a usage limit, or the probe of an open circuit. It cannot wait for the event queue, so it
/// is settled in the request path.
pub(crate) trait Lease: Send {
    /// Called once, however the exchange ends, and before its client can see that it has ended.
    fn settle(self: Box<Self>, exchange: &Exchange);
}

impl RequestContext {
    pub(crate) fn new(resources: Arc<Resources>, classification: Classification) -> Self {
        Self {
            resources,
            classification: Mutex::new(Arc::new(classification)),
            upload: Mutex::default(),
            toxics: ToxicLog::default(),
            upstream: Mutex::default(),
            memberships: OnceLock::new(),
            originals: OnceLock::new(),
            leases: Mutex::default(),
            postponed: OnceLock::new(),
        }
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.resources.limits
    }

    pub(crate) fn memory(&self) -> &MemoryBudget {
        &self.resources.memory
    }

    /// What is known so far. It is a snapshot, so that no caller ever holds the lock.
    pub(crate) fn classification(&self) -> Arc<Classification> {
        self.classification.lock().clone()
    }

    /// `update` runs under the lock, and must not use this context.
    pub(super) fn reclassify(&self, update: impl FnOnce(&mut Classification)) {
        update(Arc::make_mut(&mut self.classification.lock()));
    }

    pub(crate) fn dialect(&self) -> &'static dyn Dialect {
        self.classification.lock().dialect.dialect()
    }

    /// `None` until the body has been seen.
    pub(crate) fn shape(&self) -> Option<Shape> {
        self.classification().shape.clone()
    }

    /// Whether the request asks for a stream, as far as is known.
    pub(crate) fn is_streaming(&self) -> bool {
        self.classification()
            .shape
            .as_ref()
            .is_some_and(|shape| shape.streaming)
    }

    /// How many bytes of the request's body have come.
    pub(crate) fn uploaded_bytes(&self) -> u64 {
        self.upload.lock().bytes
    }

    /// `None` until all of the request has come.
    pub(crate) fn identity(&self) -> Option<Identity> {
        self.upload.lock().identity
    }

    /// Takes what has come of the request's body, for the exchange's record.
    pub(crate) fn close_upload(&self) -> Upload {
        let closed = Upload {
            is_closed: true,
            ..Upload::default()
        };
        std::mem::replace(&mut self.upload.lock(), closed)
    }

    pub(crate) fn upstream_reply(&self) -> Option<UpstreamReply> {
        self.upstream.lock().clone()
    }

    /// Adds what the reply's body has shown.
    pub(crate) fn update_upstream_reply(&self, update: impl FnOnce(&mut UpstreamReply)) {
        if let Some(reply) = &mut *self.upstream.lock() {
            update(reply);
        }
    }

    pub(crate) fn set_upstream_reply(&self, reply: UpstreamReply) {
        *self.upstream.lock() = Some(reply);
    }

    /// Says that the request is yet to be sent on. The caller drops the guard when it has been.
    pub(crate) fn postpone(&self) -> DropGuard {
        let sent = self.postponed.get_or_init(CancellationToken::new);
        sent.clone().drop_guard()
    }

    /// For a request that was postponed, a token that is cancelled once it has been sent on.
    pub(crate) fn postponement(&self) -> Option<CancellationToken> {
        self.postponed.get().cloned()
    }

    pub(crate) fn membership(&self, run: RunId) -> Option<Membership> {
        self.memberships.get()?.of(run)
    }

    /// Whether it opens a stream of notifications, which has no answer to wait for.
    pub(crate) fn only_listens(&self, method: &Method) -> bool {
        (method == Method::GET && self.is_streaming())
            || self.rpc().is_some_and(|rpc| rpc.listens())
    }

    pub(crate) fn add_lease(&self, lease: impl Lease + 'static) {
        self.leases.lock().push(Box::new(lease));
    }

    pub(crate) fn settle_leases(&self, exchange: &Exchange) {
        let leases = std::mem::take(&mut *self.leases.lock());
        for lease in leases {
            lease.settle(exchange);
        }
    }

    /// The error as this request's dialect would answer it.
    pub(crate) fn error(&self, error: ApiError<'_>) -> http::Response<Bytes> {
        self.addressed(error, |error| self.dialect().error(error))
    }

    /// The same as an event in mid-stream. `None` if the dialect has no streams of its own.
    pub(crate) fn error_event(&self, error: ApiError<'_>) -> Option<Vec<u8>> {
        self.addressed(error, |error| {
            Some(self.dialect().replies()?.error_event(error))
        })
    }

    fn addressed<T>(&self, error: ApiError<'_>, write: impl FnOnce(&ApiError<'_>) -> T) -> T {
        let model = self.model();
        let rpc = self.rpc();
        write(&ApiError {
            model: model.as_deref(),
            rpc_id: rpc.as_ref().and_then(|rpc| rpc.id.as_deref()),
            ..error
        })
    }

    pub(crate) fn rpc(&self) -> Option<Arc<Rpc>> {
        self.classification().shape.as_ref()?.rpc.clone()
    }

    pub(crate) fn model(&self) -> Option<String> {
        self.classification().shape.as_ref()?.model.clone()
    }
}
