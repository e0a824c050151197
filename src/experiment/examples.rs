//! Keeps the evidence of one trial for each of a sweep's commonest causes.

use std::collections::HashMap;

use super::results::{Example, Row};

const MAX_EXAMPLES: usize = 20;

#[derive(Default)]
pub(super) struct Examples {
    kept: Vec<Example>,
    /// How many trials have had each arm and cause so far.
    counts: HashMap<(String, String), u64>,
}

impl Examples {
    /// Of the examples of several shards, those that one run of all their `rows` would keep.
    pub(super) fn choose(candidates: Vec<Example>, rows: &[Row]) -> Vec<Example> {
        let mut examples = Self::default();
        for row in rows {
            if let Some(cause) = row.cause() {
                examples.count(&row.arm, cause);
            }
        }
        for example in candidates {
            if examples.wants(&example.arm, &example.cause) {
                examples.add(example);
            }
        }
        examples.kept
    }

    pub(super) fn count(&mut self, arm: &str, cause: &str) {
        *self.counts.entry((arm.into(), cause.into())).or_default() += 1;
    }

    /// Whether this cause has no example yet, and deserves one.
    pub(super) fn wants(&self, arm: &str, cause: &str) -> bool {
        let is_alike = |example: &Example| example.arm == arm && example.cause == cause;
        let count = self.count_of(arm, cause);
        let is_rarer = |example: &Example| self.count_of(&example.arm, &example.cause) < count;
        !self.kept.iter().any(is_alike)
            && (self.kept.len() < MAX_EXAMPLES || self.kept.iter().any(is_rarer))
    }

    /// If there is no room, the example of the rarest cause goes.
    pub(super) fn add(&mut self, example: Example) {
        if self.kept.len() == MAX_EXAMPLES {
            let counts = self
                .kept
                .iter()
                .map(|each| self.count_of(&each.arm, &each.cause));
            let rarest = counts.enumerate().min_by_key(|(_, count)| *count);
            self.kept.remove(rarest.map_or(0, |(index, _)| index));
        }
        self.kept.push(example);
    }

    pub(super) fn into_list(self) -> Vec<Example> {
        self.kept
    }

    fn count_of(&self, arm: &str, cause: &str) -> u64 {
        let count = self.counts.get(&(arm.into(), cause.into()));
        count.copied().unwrap_or_default()
    }
}
