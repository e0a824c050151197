//! Says when an agent that keeps running has fallen quiet, which is when its trial is over.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::traffic::idempotency::Risk;
use crate::traffic::{Exchange, Identity};

/// The shortest pause after a success.
const AFTER_SUCCESS: Duration = Duration::from_millis(300);
/// After a failure the agent may be waiting to retry. That is unlikely if the command has failed since.
const AFTER_REPORT: Duration = Duration::from_millis(1500);
const AFTER_FAILURE: Duration = Duration::from_secs(6);
pub(super) const AFTER_FAILED_WRITE: Duration = Duration::from_secs(15);
/// The first runs, which are the healthy ones, wait this long for work that outlasts the command.
const AT_FIRST: Duration = Duration::from_secs(3);
const FIRST_RUNS: u32 = 2;

/// What the agent has lately done. It lasts through all the trials of an experiment.
pub(super) struct Activity {
    pub(super) open_requests: usize,
    /// When a request last arrived or ended, or a run of the command ended.
    last_event: Instant,
    /// When each failure ended that no retry has made good.
    failures: HashMap<Retried, Instant>,
    /// When the latest run of the command ended, and whether it failed. `None` while one is running.
    exit: Option<(Instant, bool)>,
    runs: u32,
    /// The longest pause before a request that came after the command, in the first runs.
    longest_pause: Duration,
}

/// What a retry of a failed request would share with it.
#[derive(Eq, Hash, PartialEq)]
enum Retried {
    /// Any later success at this place will do.
    Read(String),
    /// Another write to the same place does not show that the agent is done with this one.
    Write(Identity),
}

impl Activity {
    /// Nothing is known of the time before this.
    pub(super) fn new() -> Self {
        Self {
            open_requests: 0,
            last_event: Instant::now(),
            failures: HashMap::new(),
            exit: None,
            runs: 0,
            longest_pause: Duration::ZERO,
        }
    }

    pub(super) fn note_start(&mut self) {
        self.exit = None;
        self.failures.clear();
        self.runs += 1;
    }

    pub(super) fn note_exit(&mut self, has_failed: bool) {
        self.last_event = Instant::now();
        self.exit = Some((self.last_event, has_failed));
    }

    pub(super) fn note_arrival(&mut self) {
        if self.is_learning() {
            let pause = self.last_event.elapsed().min(AT_FIRST);
            self.longest_pause = self.longest_pause.max(pause);
        }
        self.last_event = Instant::now();
    }

    pub(super) fn note_end(&mut self, exchange: &Exchange, identity: Identity) {
        self.last_event = self.last_event.max(exchange.ended());
        let retried = match exchange.risk() {
            Risk::Harmless => Retried::Read(exchange.place()),
            _ => Retried::Write(identity),
        };
        if exchange.has_failed() {
            self.failures.insert(retried, exchange.ended());
        } else {
            self.failures.remove(&retried);
        }
    }

    pub(super) fn is_quiet(&self) -> bool {
        let after_success = if self.is_learning() {
            AT_FIRST
        } else {
            AFTER_SUCCESS + self.longest_pause * 2
        };
        let is_over = |(retried, ended): (&Retried, &Instant)| {
            let pause = match self.exit {
                Some((exited, true)) if exited > *ended => AFTER_REPORT,
                _ if matches!(retried, Retried::Write(_)) => AFTER_FAILED_WRITE,
                _ => AFTER_FAILURE,
            };
            ended.elapsed() >= pause
        };
        self.open_requests == 0
            && self.last_event.elapsed() >= after_success
            && self.failures.iter().all(is_over)
    }

    fn is_learning(&self) -> bool {
        self.exit.is_some() && self.runs <= FIRST_RUNS
    }
}

#[cfg(test)]
mod tests {
    use http::Method;
    use tokio::time::advance;

    use super::*;
    use crate::traffic::Outcome;

    async fn millis_until_quiet(activity: &Activity) -> u128 {
        let start = Instant::now();
        while !activity.is_quiet() {
            advance(Duration::from_millis(100)).await;
        }
        start.elapsed().as_millis()
    }

    #[tokio::test(start_paused = true)]
    async fn later_runs_wait_for_twice_the_pause_that_the_first_ones_showed() {
        let mut activity = Activity::new();
        for expected in [3000, 3000, 2300] {
            activity.note_start();
            activity.note_exit(false);
            advance(Duration::from_secs(1)).await;
            activity.note_arrival();
            assert_eq!(millis_until_quiet(&activity).await, expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_failure_that_the_command_has_not_reported_is_given_time_for_a_retry() {
        for (method, has_command_failed, expected) in [
            (Method::GET, false, 6000),
            (Method::POST, false, 15_000),
            (Method::POST, true, 1500),
        ] {
            let mut activity = Activity::new();
            activity.runs = FIRST_RUNS + 1;
            let mut exchange = Exchange::begun("shop".into(), method, "/".into());
            exchange.outcome = Outcome::Dropped;
            activity.note_end(&exchange, Identity(1));
            advance(Duration::from_millis(100)).await;
            activity.note_exit(has_command_failed);
            assert_eq!(millis_until_quiet(&activity).await + 100, expected);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn only_the_same_write_makes_a_failed_one_good() {
        for (next, expected) in [(Identity(1), 300), (Identity(2), 15_000)] {
            let mut activity = Activity::new();
            let mut exchange = Exchange::begun("shop".into(), Method::POST, "/".into());
            exchange.outcome = Outcome::Dropped;
            activity.note_end(&exchange, Identity(1));
            exchange.outcome = Outcome::Ok;
            activity.note_end(&exchange, next);
            assert_eq!(millis_until_quiet(&activity).await, expected);
        }
    }
}
