//! Collects the traffic of one trial as the judge finishes with it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::conversation::Conversation;
use super::trial::Observations;
use crate::scenario::Tally;
use crate::telemetry::{Slo, TrafficListener};
use crate::traffic::{Attempt, CallEnding, EndedCall, Exchange, Redactor, Sample, Traits};

/// A trial's exchanges and calls past this many are counted, but not kept.
const MAX_KEPT: usize = 10_000;

/// The judge's thread writes to this log, and the trial's runner reads it. A worker touches it only
/// to note the time of an arrival.
#[derive(Default)]
pub(super) struct TrialLog {
    traffic: Mutex<TrialTraffic>,
    /// It has a lock of its own, so that no worker waits while a large body is read.
    conversation: Mutex<Conversation>,
}

#[derive(Default)]
struct TrialTraffic {
    exchanges: Vec<(Arc<Exchange>, Traits)>,
    calls: HashMap<u64, (CallEnding, u32)>,
    tally: Tally,
    requests: u64,
    last_traffic: Option<Instant>,
    /// What the exchanges since the last task cost, if any of them has a price.
    cost: Option<f64>,
    /// This redactor knows the credentials that the trial's requests carried.
    redactor: Redactor,
}

impl TrialLog {
    /// How many requests have ended.
    pub(super) fn requests(&self) -> u64 {
        self.traffic.lock().requests
    }

    /// When a request last arrived or ended.
    pub(super) fn last_traffic(&self) -> Option<Instant> {
        self.traffic.lock().last_traffic
    }

    /// The cost of the exchanges since the previous call of this method.
    pub(super) fn take_cost(&self) -> Option<f64> {
        self.traffic.lock().cost.take()
    }

    pub(super) fn redactor(&self) -> Redactor {
        self.traffic.lock().redactor.clone()
    }

    /// Empties the log. The caller adds what the judge and the cassettes hold.
    pub(super) fn take(&self) -> Observations {
        let mut traffic = std::mem::take(&mut *self.traffic.lock());
        traffic
            .exchanges
            .sort_by_key(|(exchange, _)| exchange.started);
        let mut conversation = std::mem::take(&mut *self.conversation.lock());
        conversation.finish(&traffic.redactor);
        Observations {
            conversation,
            exchanges: traffic.exchanges,
            calls: traffic.calls,
            measures: traffic.tally.measures(),
            ..Observations::default()
        }
    }
}

impl TrafficListener for TrialLog {
    fn arrival(&self) -> Option<CancellationToken> {
        self.traffic.lock().last_traffic = Some(Instant::now());
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits) {
        let traffic = &mut *self.traffic.lock();
        traffic.tally.count_exchange(exchange);
        traffic.requests += 1;
        traffic.last_traffic = Some(Instant::now());
        if let Some(cost) = exchange.cost {
            *traffic.cost.get_or_insert(0.0) += cost;
        }
        if traffic.exchanges.len() < MAX_KEPT {
            traffic.exchanges.push((exchange.clone(), traits.clone()));
        }
    }

    fn credentials(&self, redactor: &Redactor) {
        self.traffic.lock().redactor.learn_from(redactor);
    }

    fn bodies(&self, exchange: &Exchange, attempt: &Attempt) {
        // A redactor knows only so many credentials, and the exchange's own must be among them.
        let mut redactor = attempt.redactor.clone().unwrap_or_default();
        redactor.learn_from(&self.traffic.lock().redactor);
        self.conversation.lock().hear(exchange, attempt, &redactor);
    }

    fn call(&self, call: &EndedCall) {
        let traffic = &mut *self.traffic.lock();
        traffic.tally.count_call(call);
        if call.ending != CallEnding::Ok && traffic.calls.len() < MAX_KEPT {
            traffic.calls.insert(call.id, (call.ending, call.attempts));
        }
    }

    fn task(&self, task: &Sample, _: Option<&Slo>) {
        self.traffic.lock().tally.count_task(task);
    }
}
