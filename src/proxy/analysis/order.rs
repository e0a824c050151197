//! Puts a trial's exchanges in the order in which the agent met them.
//!
//! An agent acts on a model's stream as soon as it has read enough, which may be before the proxy
//! has seen that stream end. The judge has to hear the reply before what the agent did about it.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

use crate::traffic::{Event, Finished};

/// A stream that stays open for longer is stalled or unrelated, and is not waited for.
const MAX_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Order {
    /// When the request of each open stream arrived.
    open_streams: Vec<Instant>,
    /// The exchanges that started during one of those streams, and ended before it.
    waiting: VecDeque<Box<Finished>>,
}

impl Order {
    pub(super) fn begin_stream(&mut self, started: Instant) {
        self.open_streams.push(started);
    }

    /// Gives `deliver` the events that can be judged now that this one has come.
    pub(super) fn admit(&mut self, event: Event, mut deliver: impl FnMut(Event)) {
        if self.open_streams.is_empty() {
            return deliver(event);
        }
        match event {
            Event::Finished(finished) => {
                self.add(finished);
                self.release(None, &mut deliver);
            }
            Event::Uploaded(_) => deliver(event),
            Event::Tick { now, .. } => {
                self.release(Some(now), &mut deliver);
                deliver(event);
            }
            Event::Committed(_) | Event::Crashed | Event::Exited(_) | Event::Gap => {
                for finished in self.waiting.drain(..) {
                    deliver(Event::Finished(finished));
                }
                deliver(event);
            }
        }
    }

    fn add(&mut self, finished: Box<Finished>) {
        let started = finished.exchange.started;
        let Some(stream) = self.open_streams.iter().position(|open| *open == started) else {
            return self.waiting.push_back(finished);
        };
        self.open_streams.swap_remove(stream);
        let mut waiting = self.waiting.iter();
        let first_later = waiting.position(|other| other.exchange.started > started);
        self.waiting
            .insert(first_later.unwrap_or(self.waiting.len()), finished);
    }

    fn release(&mut self, now: Option<Instant>, deliver: &mut impl FnMut(Event)) {
        while let Some(next) = self.waiting.front() {
            let exchange = &next.exchange;
            let follows_stream = self
                .open_streams
                .iter()
                .any(|open| *open < exchange.started);
            if follows_stream && now.is_none_or(|now| now < exchange.ended() + MAX_WAIT) {
                return;
            }
            if let Some(finished) = self.waiting.pop_front() {
                deliver(Event::Finished(finished));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;
    use crate::traffic::{Attempt, Exchange};

    #[test]
    fn an_exchange_waits_for_the_stream_before_it_but_not_for_good() {
        let start = Instant::now();
        let at = |millis| start + Duration::from_millis(millis);
        let finished = |path: &str, millis| {
            let mut exchange = Exchange::begun("proxy".into(), Method::POST, path.into());
            exchange.started = at(millis);
            let attempt = Attempt::default();
            Event::Finished(Box::new(Finished { exchange, attempt }))
        };
        let tick = |millis| Event::Tick {
            now: at(millis),
            held: Vec::new(),
        };
        for (waited, expected) in [(500, ["/model", "/tool"]), (1500, ["/tool", "/model"])] {
            let mut order = Order::default();
            let mut paths = Vec::new();
            order.begin_stream(at(0));
            for event in [finished("/tool", 10), tick(waited), finished("/model", 0)] {
                order.admit(event, |event| {
                    if let Event::Finished(finished) = event {
                        paths.push(finished.exchange.path.to_string());
                    }
                });
            }
            assert_eq!(paths, expected);
        }
    }
}
