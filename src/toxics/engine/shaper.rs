//! How a toxic acts on bytes. It is written once, as a [`Shaper`], and serves TCP connections and
//! HTTP bodies alike.
//!
//! A shaper only decides. The stage around it owns the bytes, so removing a toxic can never lose
//! any.

use std::time::Duration;

use serde_json::Value;
use tokio::time::Instant;

use super::activation::Activation;
use crate::net::Cut;

/// Timers fire up to this late. Pacing that counts from the due time, not the firing, keeps its
/// average rate.
pub(crate) const TIMER_SLACK: Duration = Duration::from_millis(5);

pub(crate) trait WireToxic: Send + Sync {
    fn shaper(&self, activation: &Activation) -> Box<dyn Shaper>;

    /// For a toxic under which nothing of an HTTP message arrives, not even its head.
    fn loss(&self) -> Option<Loss> {
        None
    }

    /// Whether it acts on the request or the reply that opens a WebSocket, and not only on frames.
    fn acts_on_handshake(&self) -> bool {
        false
    }

    /// Whether it has no meaning for an HTTP body.
    fn needs_tunnel(&self) -> bool {
        false
    }

    /// Whether TCP connections that it was on close when it goes.
    fn closes_when_removed(&self) -> bool {
        false
    }
}

pub(crate) struct Loss {
    /// `None` hangs for good.
    pub(crate) after: Option<Duration>,
    pub(crate) cut: Cut,
}

/// One toxic's state on one direction of one connection or body.
pub(crate) trait Shaper: Send {
    /// Asked again whenever time has passed or input has come, so asking must not use anything up.
    fn decide(&mut self, front: Front, now: Instant) -> Verdict;

    /// When an HTTP head that arrived at `arrived` may leave.
    fn head(&mut self, arrived: Instant) -> Instant {
        arrived
    }

    /// The journal's detail, for a toxic that acts just by being there. Others act when they
    /// discard or cut.
    fn detail(&self) -> Option<Value> {
        None
    }

    /// Whether more is read while it holds some, so that delays overlap instead of adding up.
    fn reads_ahead(&self) -> bool {
        false
    }

    /// Whether it may hold the end back, which an HTTP body of declared length does not show.
    fn delays_end(&self) -> bool {
        false
    }
}

/// What is next in line. `passed` counts the bytes that this stage has let through.
#[derive(Clone, Copy)]
pub(crate) enum Front {
    Nothing {
        passed: u64,
    },
    Chunk {
        length: usize,
        passed: u64,
        arrived: Instant,
    },
    End {
        arrived: Instant,
    },
}

#[derive(Debug, PartialEq)]
pub(crate) enum Verdict {
    /// Let the whole chunk, or the end, through.
    Pass,
    /// Let this many bytes of the chunk through.
    PassPart(usize),
    Discard,
    /// Ask again then, or when input comes.
    WaitUntil(Instant),
    /// Ask again when input comes.
    Wait,
    Cut(Cut),
}

impl Verdict {
    /// This verdict once `due` has come, and waiting until then.
    pub(crate) fn at(self, due: Instant, now: Instant) -> Self {
        if now < due {
            Self::WaitUntil(due)
        } else {
            self
        }
    }
}
