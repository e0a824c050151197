//! Readings of the error budgets through a run, in bounded memory.

use std::time::Duration;

use super::report::Reading;
use super::spec::Scenario;
use crate::telemetry::Telemetry;

/// Past this many, every second reading is dropped, and they are taken half as often.
const MAX_READINGS: usize = 600;

pub(super) struct Budgets {
    pub(super) readings: Vec<Reading>,
    gap: Duration,
}

impl Default for Budgets {
    fn default() -> Self {
        Self {
            readings: Vec::new(),
            gap: Duration::from_millis(100),
        }
    }
}

impl Budgets {
    /// `at` is the time since the run began.
    pub(super) fn is_due(&self, at: Duration) -> bool {
        let last = self.readings.last();
        last.is_none_or(|last| at >= Duration::from_millis(last.at_ms) + self.gap)
    }

    /// Reads the scenario's own SLOs, or all if it has none.
    pub(super) fn read(&mut self, at: Duration, scenario: &Scenario, telemetry: &Telemetry) {
        if self.readings.len() >= MAX_READINGS {
            self.readings = self.readings.drain(..).step_by(2).collect();
            self.gap *= 2;
        }
        let is_own = |name: &str| {
            scenario.slos.is_empty() || scenario.slos.iter().any(|slo| slo.name == name)
        };
        let views = telemetry.slos.views().into_iter();
        let remaining = views
            .filter(|slo| is_own(&slo.name))
            .map(|slo| (slo.name, slo.budget_remaining));
        self.readings.push(Reading {
            at_ms: at.as_millis() as u64,
            remaining: remaining.collect(),
        });
    }
}
