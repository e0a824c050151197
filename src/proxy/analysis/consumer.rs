//! The thread that owns the judge, and passes its rulings on to telemetry.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use jiff::Timestamp;
use tracing::error;

use super::order::Order;
use super::queue::{Message, Queue};
use crate::judge::Judge;
use crate::telemetry::Telemetry;
use crate::traffic::{Bodies, Event, Finished};

/// An exchange that has waited longer is judged without its bodies, which takes microseconds. So
/// the thread catches up, and an admin call never waits much longer than this.
const MAX_LAG: Duration = Duration::from_secs(2);
/// The room that a burst has taken beyond this many messages is given back.
const KEPT_CAPACITY: usize = 1024;

/// What the request path and the thread share.
#[derive(Default)]
pub(super) struct Shared {
    pub(super) queue: Queue,
    /// Set in a trial. A verdict needs every event, so there the traffic waits and nothing is shed.
    pub(super) is_lossless: AtomicBool,
    /// Set once the judge has missed the bodies of an exchange.
    pub(super) has_shed: AtomicBool,
    /// Set once the thread has panicked on a message.
    pub(super) has_failed: AtomicBool,
}

pub(super) struct Consumer {
    pub(super) shared: Arc<Shared>,
    pub(super) judge: Judge,
    pub(super) telemetry: Arc<Telemetry>,
}

impl Consumer {
    /// Runs until the queue is closed and empty.
    pub(super) fn run(mut self) {
        let mut batch = Vec::new();
        let mut order = Order::default();
        while self.shared.queue.take(&mut batch) {
            for message in batch.drain(..) {
                // A bug in one rule must not end the thread, for which every admin call waits.
                if catch_unwind(AssertUnwindSafe(|| self.handle(message, &mut order))).is_err() {
                    error!("the judge failed on an event, so calls and findings may be missing");
                    self.shared.has_failed.store(true, Relaxed);
                }
            }
            batch.shrink_to(KEPT_CAPACITY);
        }
    }

    fn handle(&mut self, message: Message, order: &mut Order) {
        match message {
            Message::Query(query) => query(&mut self.judge),
            Message::StreamBegan(started) => order.begin_stream(started),
            Message::Event(event) => order.admit(event, |event| self.judge_event(event)),
        }
    }

    fn judge_event(&mut self, mut event: Event) {
        if let Event::Finished(finished) = &mut event {
            self.shed_if_late(finished);
            self.judge.attribute(finished);
            self.telemetry
                .count_exchange(&finished.exchange, &finished.attempt);
        }

        let ruling = self.judge.handle(event);
        if let Some((finished, traits)) = ruling.finished {
            self.telemetry
                .publish(finished.exchange, finished.attempt, &traits);
        }
        for call in &ruling.ended_calls {
            self.telemetry.count_call(call);
        }
        if !ruling.findings.is_empty() {
            self.judge.date_findings(Timestamp::now());
        }
        for (proxy, kind, severity) in ruling.findings {
            self.telemetry
                .meters
                .count_finding(&proxy, kind.into(), severity.into());
        }
    }

    fn shed_if_late(&self, finished: &mut Finished) {
        let bodies = &mut finished.attempt.bodies;
        let has_bodies = !bodies.sent.is_empty() || !bodies.received.is_empty();
        if has_bodies
            && !self.shared.is_lossless.load(Relaxed)
            && finished.exchange.ended().elapsed() > MAX_LAG
        {
            *bodies = Bodies::shed();
        }
        if bodies.are_shed {
            self.shared.has_shed.store(true, Relaxed);
        }
    }
}
