//! What the stages learn about a request while it runs. They all share one trace.

use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::exchange::{Applied, Exchange, Skipped};
use super::limits::Limits;
use crate::dialect::{ApiError, Dialect, DialectName, Rpc, Shape, Tokens};
use crate::net::Failure;
use crate::net::body::Response;

type AfterReply = Box<dyn FnOnce(Response) -> Response + Send>;
type AtEnd = Box<dyn FnOnce(&Exchange) + Send>;

pub(crate) struct RequestContext {
    pub(crate) limits: Arc<Limits>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
pub(crate) struct Notes {
    /// The dialect that the head suggests, or that the config declares.
    pub(crate) expected: DialectName,
    /// The dialect in force: the expected one, unless the body has shown it to be wrong.
    pub(crate) dialect: DialectName,
    /// `None` until the body has been seen.
    pub(crate) shape: Option<Shape>,
    pub(crate) route: Option<Arc<str>>,
    pub(crate) idempotent: Option<bool>,
    pub(crate) toxics: Vec<Applied>,
    pub(crate) skipped: Vec<Skipped>,
    /// How many toxics are making the client wait.
    pub(crate) holding: u32,
    /// Since when, without a break.
    pub(crate) held_since: Option<Instant>,
    pub(crate) upstream_status: Option<StatusCode>,
    /// Why the proxy answered in the upstream's place.
    pub(crate) failure: Option<Failure>,
    pub(crate) after_reply: Vec<AfterReply>,
    pub(crate) at_end: Vec<AtEnd>,
    /// Those of the upstream's own reply, where a toxic may keep that from the client.
    pub(crate) tokens: Option<Tokens>,
    pub(crate) request_bytes: u64,
    /// The start of the request's body, if the journal or a finding wants it.
    pub(crate) request_body: Vec<u8>,
    /// `None` until all of the request has come.
    pub(crate) fingerprint: Option<u128>,
    pub(crate) key_in_body: Option<u64>,
    pub(crate) by_playbook: bool,
    pub(crate) is_recorded: bool,
}

impl RequestContext {
    pub(crate) fn new(limits: Arc<Limits>) -> Self {
        Self {
            limits,
            notes: Mutex::default(),
        }
    }

    pub(crate) fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock()
    }

    pub(crate) fn dialect(&self) -> &'static dyn Dialect {
        self.notes().dialect.dialect()
    }

    /// Runs on the upstream's own reply, before any toxic does.
    pub(crate) fn after_reply(&self, step: impl FnOnce(Response) -> Response + Send + 'static) {
        self.notes().after_reply.push(Box::new(step));
    }

    /// Runs those steps, on the upstream's reply or on one that stands in for it.
    pub(crate) fn finish_reply(&self, reply: Response) -> Response {
        let steps = std::mem::take(&mut self.notes().after_reply);
        steps.into_iter().fold(reply, |reply, step| step(reply))
    }

    /// Runs when the exchange ends, however it ends.
    pub(crate) fn at_end(&self, step: impl FnOnce(&Exchange) + Send + 'static) {
        self.notes().at_end.push(Box::new(step));
    }

    /// The error as this request's dialect would answer it.
    pub(crate) fn error(&self, error: ApiError<'_>) -> http::Response<Bytes> {
        self.addressed(error, |error| self.dialect().error(error))
    }

    /// The same as an event in mid-stream. `None` if the dialect has no streams of its own.
    pub(crate) fn error_event(&self, error: ApiError<'_>) -> Option<String> {
        self.addressed(error, |error| {
            Some(self.dialect().replies()?.error_event(error))
        })
    }

    fn addressed<T>(&self, error: ApiError<'_>, write: impl FnOnce(&ApiError<'_>) -> T) -> T {
        let (model, rpc) = (self.model(), self.rpc());
        write(&ApiError {
            model: model.as_deref(),
            rpc_id: rpc.as_ref().and_then(|rpc| rpc.id.as_deref()),
            ..error
        })
    }

    pub(crate) fn rpc(&self) -> Option<Arc<Rpc>> {
        self.notes().shape.as_ref()?.rpc.clone()
    }

    pub(crate) fn model(&self) -> Option<String> {
        self.notes().shape.as_ref()?.model.clone()
    }
}
