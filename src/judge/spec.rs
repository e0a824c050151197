//! The thresholds of the findings, as the config gives them.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::settings::Invalid;
use crate::units::Span;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct FindingsSpec {
    /// Also read histories and replies, as experiments always do.
    pub(crate) deep: bool,
    /// How long after a failure, beyond any `Retry-After`, an identical request still counts as its
    /// retry.
    pub(crate) retry_window: Span,
    /// How much sooner than it was told an agent may retry.
    pub(super) retry_tolerance: Span,
    /// More attempts than this at one call, within `storm_window`, are a storm.
    pub(crate) storm_attempts: usize,
    pub(super) storm_window: Span,
    /// Waiting longer on a hung attempt is a warning.
    hang: Span,
    /// In place of `hang`: waiting longer is a failure.
    pub(crate) max_wait: Option<Span>,
    /// This many retries in a row, each after less than `shortest_pause`, have no backoff.
    pub(super) pauseless_retries: u32,
    pub(super) shortest_pause: Span,
    /// More identical tool calls in a row than this are a loop.
    pub(super) loop_calls: usize,
}

impl Default for FindingsSpec {
    fn default() -> Self {
        Self {
            deep: false,
            retry_window: Span::seconds(15),
            retry_tolerance: Span(Duration::from_millis(100)),
            storm_attempts: 10,
            storm_window: Span::seconds(2),
            hang: Span::seconds(30),
            max_wait: None,
            pauseless_retries: 3,
            shortest_pause: Span(Duration::from_millis(25)),
            loop_calls: 10,
        }
    }
}

impl FindingsSpec {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let counts = [
            ("storm_attempts", self.storm_attempts),
            ("pauseless_retries", self.pauseless_retries as usize),
            ("loop_calls", self.loop_calls),
        ];
        match counts.iter().find(|(_, count)| !(1..=1000).contains(count)) {
            Some((key, _)) => Err(Invalid::new("must be from 1 to 1000").at(*key)),
            None => Ok(()),
        }
    }

    /// How long an agent may wait on a hung attempt.
    pub(crate) fn patience(&self) -> Duration {
        self.max_wait.unwrap_or(self.hang).0
    }
}
