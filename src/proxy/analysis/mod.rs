//! Carries events from the request path to the judge and to telemetry, on a thread of their own.
//!
//! ```text
//! request path ─► bounded queue ─► count ─► judge ─► journal, calls, findings
//! ```

mod consumer;
mod handle;
mod order;
mod queue;
mod remote;
mod tap;
mod watchlist;

pub(crate) use handle::Analysis;
#[cfg(test)]
pub(crate) use queue::QUEUE_CAPACITY;
pub(crate) use remote::{Remote, RemoteEvent};
pub(crate) use tap::{Tap, Tapped};
pub(crate) use watchlist::OpenRequest;
