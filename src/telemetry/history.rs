//! The last hour of traffic and of error budgets, for charts.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::time::Instant;

use super::slo::SloView;
use crate::traffic::{Cause, Outcome};

const STEP: Duration = Duration::from_secs(5);
/// These cover 65 minutes.
const MAX_POINTS: usize = 780;

/// How many requests have ended in each way since the server started.
pub(super) type Totals = Vec<((Outcome, Cause), u64)>;

pub(super) struct History {
    points: VecDeque<Arc<Point>>,
    /// When the step in progress began, by both clocks, and the totals then.
    began: Instant,
    time: Timestamp,
    before: Totals,
}

/// One step of the history.
#[derive(JsonSchema, Serialize)]
#[schemars(rename = "HistoryPoint")]
pub(crate) struct Point {
    /// When the step began.
    #[schemars(with = "String")]
    pub(crate) time: Timestamp,
    duration_ms: u64,
    /// The requests that ended in it.
    requests: Vec<Requests>,
    /// Each SLO at its end.
    slos: BTreeMap<String, Budget>,
}

#[derive(JsonSchema, Serialize)]
struct Requests {
    outcome: Outcome,
    cause: Cause,
    count: u64,
}

#[derive(JsonSchema, Serialize)]
struct Budget {
    /// How many are in its window. With none, the budget is whole only because nothing was counted.
    events: u64,
    budget_remaining: f64,
    /// Over the SLO's shortest alert window.
    burn_rate: f64,
}

impl Default for History {
    fn default() -> Self {
        Self {
            points: VecDeque::new(),
            began: Instant::now(),
            time: Timestamp::now(),
            before: Totals::new(),
        }
    }
}

impl History {
    pub(super) fn is_due(&self) -> bool {
        self.began.elapsed() >= STEP
    }

    /// Ends the step in progress.
    pub(super) fn step(&mut self, totals: Totals, slos: Vec<SloView>) {
        if self.points.len() == MAX_POINTS {
            self.points.pop_front();
        }
        self.points.push_back(self.so_far(&totals, slos));
        self.began = Instant::now();
        self.time = Timestamp::now();
        self.before = totals;
    }

    /// Oldest first. The last is the step in progress.
    pub(super) fn points(&self, totals: &Totals, slos: Vec<SloView>) -> Vec<Arc<Point>> {
        let ended = self.points.iter().cloned();
        ended.chain([self.so_far(totals, slos)]).collect()
    }

    fn so_far(&self, totals: &Totals, slos: Vec<SloView>) -> Arc<Point> {
        let requests = totals.iter().map(|&((outcome, cause), total)| {
            let mut earlier = self.before.iter();
            let before = earlier.find(|(ending, _)| *ending == (outcome, cause));
            Requests {
                outcome,
                cause,
                count: total - before.map_or(0, |(_, before)| *before),
            }
        });
        let slos = slos.into_iter().map(|slo| {
            let budget = Budget {
                events: slo.good + slo.bad,
                budget_remaining: slo.budget_remaining,
                burn_rate: slo.burn_rates.first().map_or(0.0, |(_, rate)| *rate),
            };
            (slo.name, budget)
        });
        Arc::new(Point {
            time: self.time,
            duration_ms: self.began.elapsed().as_millis() as u64,
            requests: requests.filter(|requests| requests.count > 0).collect(),
            slos: slos.collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn ten_hours_leave_at_least_one_hour_and_not_much_more() {
        let totals = |count| vec![((Outcome::Ok, Cause::None), count)];
        let mut history = History::default();
        for second in 1..=36_000 {
            tokio::time::advance(Duration::from_secs(1)).await;
            if history.is_due() {
                history.step(totals(second), Vec::new());
            }
        }
        let points = history.points(&totals(36_000), Vec::new());
        let seconds = points.iter().map(|point| point.duration_ms).sum::<u64>() / 1000;
        let requests = points.iter().flat_map(|point| &point.requests);
        assert!((3600..4000).contains(&seconds));
        assert_eq!(requests.map(|each| each.count).sum::<u64>(), seconds);
    }
}
