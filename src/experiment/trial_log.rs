//! Collects the traffic of one trial as the judge finishes with it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::trial::Observations;
use crate::scenario::Tally;
use crate::telemetry::{Slo, TrafficListener};
use crate::traffic::{CallEnding, EndedCall, Exchange, Redactor, Sample, Traits};

/// A trial's exchanges and calls past this many are counted, but not kept.
const MAX_KEPT: usize = 10_000;

/// The judge's thread writes to this log, and the trial's runner reads it. A worker touches it only
/// to note the time of an arrival.
#[derive(Default)]
pub(super) struct TrialLog(Mutex<TrialTraffic>);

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
        self.0.lock().requests
    }

    /// When a request last arrived or ended.
    pub(super) fn last_traffic(&self) -> Option<Instant> {
        self.0.lock().last_traffic
    }

    /// The cost of the exchanges since the previous call of this method.
    pub(super) fn take_cost(&self) -> Option<f64> {
        self.0.lock().cost.take()
    }

    pub(super) fn redactor(&self) -> Redactor {
        self.0.lock().redactor.clone()
    }

    /// Empties the log. The caller adds what the judge and the cassettes hold.
    pub(super) fn take(&self) -> Observations {
        let mut traffic = std::mem::take(&mut *self.0.lock());
        traffic
            .exchanges
            .sort_by_key(|(exchange, _)| exchange.started);
        Observations {
            exchanges: traffic.exchanges,
            calls: traffic.calls,
            measures: traffic.tally.measures(),
            ..Observations::default()
        }
    }
}

impl TrafficListener for TrialLog {
    fn arrival(&self) -> Option<CancellationToken> {
        self.0.lock().last_traffic = Some(Instant::now());
        None
    }

    fn exchange(&self, exchange: &Arc<Exchange>, traits: &Traits) {
        let traffic = &mut *self.0.lock();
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
        self.0.lock().redactor.learn_from(redactor);
    }

    fn call(&self, call: &EndedCall) {
        let traffic = &mut *self.0.lock();
        traffic.tally.count_call(call);
        if call.ending != CallEnding::Ok && traffic.calls.len() < MAX_KEPT {
            traffic.calls.insert(call.id, (call.ending, call.attempts));
        }
    }

    fn task(&self, task: &Sample, _: Option<&Slo>) {
        self.0.lock().tally.count_task(task);
    }
}
