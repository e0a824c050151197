//! Keeps a copy of one agent's events, until the experiment that has attached to the server fetches
//! them.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::net::Permit;
use crate::traffic::{Commit, Finished, HeldRequest, Identity, Request};

/// Past this many events between two fetches, the rest are lost, and the trial gets no verdict.
const MAX_EVENTS: usize = 65_536;

pub(crate) struct Tap {
    /// `None` stands for every agent.
    pub(crate) agent: Option<String>,
    /// The times that the experiment is told are counted from this one.
    pub(crate) opened: Instant,
    events: Mutex<Vec<Tapped>>,
    open_requests: Arc<AtomicUsize>,
}

pub(crate) enum Tapped {
    Arrived,
    Uploaded(Identity),
    StreamBegan(Instant),
    Finished(Box<Finished>),
    Committed(Commit),
    Tick {
        now: Instant,
        held: Vec<HeldRequest>,
    },
    /// Events are missing here.
    Gap,
}

impl Tap {
    pub(crate) fn new(agent: Option<String>) -> Self {
        Self {
            agent,
            opened: Instant::now(),
            events: Mutex::default(),
            open_requests: Arc::default(),
        }
    }

    pub(crate) fn covers(&self, agent: Option<&str>) -> bool {
        self.agent.is_none() || self.agent.as_deref() == agent
    }

    /// The request counts as open while the permit lives. A connection that only listens may stay
    /// open for good, so it gets none.
    pub(crate) fn note_arrival(&self, request: &Request) -> Option<Permit> {
        self.add(Tapped::Arrived);
        let is_listening = request.head.method.is_safe() && request.context.is_streaming();
        (!is_listening && !request.wants_upgrade()).then(|| Permit::unlimited(&self.open_requests))
    }

    pub(crate) fn add(&self, event: Tapped) {
        let mut events = self.events.lock();
        match events.len() {
            ..MAX_EVENTS => events.push(event),
            MAX_EVENTS => events.push(Tapped::Gap),
            _ => {}
        }
    }

    pub(crate) fn take(&self) -> Vec<Tapped> {
        std::mem::take(&mut self.events.lock())
    }

    pub(crate) fn open_requests(&self) -> usize {
        self.open_requests.load(Relaxed)
    }
}
