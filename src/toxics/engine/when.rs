//! `when`: which of the matching requests a toxic may fire on.

use std::collections::HashMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::settings::{Invalid, OneOrMany, is_default};
use crate::units::Span;

/// Every key that is set must allow the hit.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct When {
    /// Let this many matching requests pass, then count from 1 for `first`, `every` and `nth`.
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    first: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    every: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nth: Option<OneOrMany<u64>>,
    /// Counted from when the toxic was added or switched on.
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<Span>,
    /// From the start of one `duration` to the start of the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<Span>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_hits: Option<u64>,
    /// The most requests or connections that it may hold at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_active: Option<usize>,
    /// The least time between hits.
    #[serde(skip_serializing_if = "Option::is_none")]
    cooldown: Option<Span>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) draw: DrawBy,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DrawBy {
    /// By the count of matching requests.
    #[default]
    Sequence,
    /// By the request's identity, and how often it has been seen.
    Content,
}

impl When {
    pub(crate) fn check(&self) -> Result<(), Invalid> {
        let amounts = [
            ("first", self.first),
            ("every", self.every),
            (
                "nth",
                self.nth
                    .as_ref()
                    .and_then(|numbers| numbers.iter().min().copied()),
            ),
            ("max_hits", self.max_hits),
            ("max_active", self.max_active.map(|max| max as u64)),
            (
                "duration",
                self.duration.map(|span| span.0.as_micros() as u64),
            ),
        ];
        if let Some((key, _)) = amounts.iter().find(|(_, amount)| *amount == Some(0)) {
            return Err(Invalid::new("must be above 0, or the toxic would never fire").at(*key));
        }
        match (self.repeat, self.duration) {
            (Some(_), None) => Err(Invalid::new("needs a `duration` to repeat").at("repeat")),
            (Some(repeat), Some(duration)) if repeat <= duration => {
                Err(Invalid::new("must be longer than `duration`").at("repeat"))
            }
            _ => Ok(()),
        }
    }

    /// Whether the request that `history` has just counted may be hit.
    pub(crate) fn allows(&self, history: &History, now: Instant) -> bool {
        self.allows_number(history.count)
            && self.allows_time(now - history.since)
            && self.max_hits.is_none_or(|max| history.hits < max)
            && self
                .cooldown
                .zip(history.last_hit)
                .is_none_or(|(cooldown, (_, last))| now - last >= cooldown.0)
    }

    /// Whether no later request can be hit.
    pub(crate) fn is_spent(&self, history: &History, now: Instant) -> bool {
        let number = history.count.saturating_sub(self.after.unwrap_or(0));
        let is_over =
            |duration: Span| now - history.since >= self.start.unwrap_or_default().0 + duration.0;
        self.max_hits.is_some_and(|max| history.hits >= max)
            || self.first.is_some_and(|first| number >= first)
            || (self.nth.as_ref()).is_some_and(|numbers| numbers.iter().all(|nth| number >= *nth))
            || (self.repeat.is_none() && self.duration.is_some_and(is_over))
    }

    /// When the time that `start`, `duration` and `repeat` allow next begins or ends.
    pub(crate) fn next_edge(&self, history: &History, now: Instant) -> Option<Instant> {
        let start = history.since + self.start.unwrap_or_default().0;
        if now < start {
            return Some(start);
        }
        let into_period = self.repeat.map_or(now - start, |repeat| {
            Duration::from_nanos(((now - start).as_nanos() % repeat.0.as_nanos()) as u64)
        });
        let edge = [self.duration, self.repeat]
            .into_iter()
            .flatten()
            .find(|edge| edge.0 > into_period)?;
        Some(now + (edge.0 - into_period))
    }

    fn allows_number(&self, count: u64) -> bool {
        let number = count.saturating_sub(self.after.unwrap_or(0));
        number > 0
            && self.first.is_none_or(|first| number <= first)
            && self.every.is_none_or(|every| number.is_multiple_of(every))
            && self
                .nth
                .as_ref()
                .is_none_or(|numbers| numbers.contains(&number))
    }

    fn allows_time(&self, elapsed: Duration) -> bool {
        let Some(running) = elapsed.checked_sub(self.start.unwrap_or_default().0) else {
            return false;
        };
        let into_period = self.repeat.map_or(running.as_nanos(), |repeat| {
            running.as_nanos() % repeat.0.as_nanos()
        });
        self.duration
            .is_none_or(|duration| into_period < duration.0.as_nanos())
    }
}

/// What one toxic has seen so far.
pub(crate) struct History {
    pub(crate) since: Instant,
    pub(crate) count: u64,
    pub(crate) hits: u64,
    /// The number of the request that was hit last, and when that was.
    last_hit: Option<(u64, Instant)>,
    /// Two generations. When the newer is full the older is forgotten, so recent requests always
    /// stay.
    sightings: [HashMap<u128, u64>; 2],
}

impl Default for History {
    fn default() -> Self {
        Self {
            since: Instant::now(),
            count: 0,
            hits: 0,
            last_hit: None,
            sightings: Default::default(),
        }
    }
}

impl History {
    /// Counts a hit on the request that has just been counted.
    pub(super) fn add_hit(&mut self, now: Instant) {
        self.hits += 1;
        self.last_hit = Some((self.count, now));
    }

    /// Takes back the hit on a request, because the toxic could not act on it. A skip uses up
    /// neither `max_hits` nor `cooldown`.
    pub(super) fn refund_hit(&mut self, request: u64) {
        self.hits = self.hits.saturating_sub(1);
        // Any earlier cooldown had run out when this hit was drawn. A later hit's cooldown is not
        // this one's to end.
        self.last_hit.take_if(|(last, _)| *last == request);
    }

    /// Counts one more request with this identity, and returns how many there have been.
    pub(crate) fn sight(&mut self, identity: u128, max: usize) -> u64 {
        let [newer, older] = &mut self.sightings;
        let times = newer
            .remove(&identity)
            .or_else(|| older.remove(&identity))
            .unwrap_or(0)
            + 1;
        if newer.len() >= max.div_ceil(2) {
            *older = std::mem::take(newer);
        }
        newer.insert(identity, times);
        times
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// Which of ten requests, one a second from second 1, are hit.
    async fn hits(when: Value) -> Vec<u64> {
        let when: When = crate::settings::read(&when).unwrap();
        when.check().unwrap();
        let mut history = History::default();
        let mut hits = Vec::new();
        for number in 1..=10 {
            tokio::time::advance(Duration::from_secs(1)).await;
            history.count += 1;
            if when.allows(&history, Instant::now()) {
                history.add_hit(Instant::now());
                hits.push(number);
            }
        }
        hits
    }

    #[tokio::test(start_paused = true)]
    async fn a_skip_ends_its_own_cooldown_and_no_other_requests() {
        let when: When = crate::settings::read(&json!({"cooldown": "4s"})).unwrap();
        let mut history = History::default();
        for _ in 1..=2 {
            tokio::time::advance(Duration::from_secs(5)).await;
            history.count += 1;
            history.add_hit(Instant::now());
        }
        history.count += 1;

        history.refund_hit(1);
        assert!(!when.allows(&history, Instant::now()));
        history.refund_hit(2);
        assert!(when.allows(&history, Instant::now()));
    }

    #[tokio::test(start_paused = true)]
    async fn by_count() {
        assert_eq!(hits(json!({"first": 3})).await, [1, 2, 3]);
        assert_eq!(hits(json!({"after": 8})).await, [9, 10]);
        assert_eq!(hits(json!({"after": 2, "first": 2})).await, [3, 4]);
        assert_eq!(hits(json!({"after": 1, "every": 4})).await, [5, 9]);
        assert_eq!(hits(json!({"nth": [2, 3]})).await, [2, 3]);
        assert_eq!(hits(json!({"every": 2, "max_hits": 2})).await, [2, 4]);
    }

    #[tokio::test(start_paused = true)]
    async fn by_time() {
        assert_eq!(hits(json!({"start": "3s", "duration": "2s"})).await, [3, 4]);
        assert_eq!(
            hits(json!({"start": "2s", "duration": "2s", "repeat": "4s"})).await,
            [2, 3, 6, 7, 10]
        );
        assert_eq!(hits(json!({"cooldown": "4s"})).await, [1, 5, 9]);
    }

    #[tokio::test(start_paused = true)]
    async fn edges_are_where_the_allowed_time_begins_and_ends() {
        let when: When =
            crate::settings::read(&json!({"start": "2s", "duration": "1s", "repeat": "5s"}))
                .unwrap();
        let history = History::default();
        let edges =
            std::iter::successors(Some(history.since), |now| when.next_edge(&history, *now));
        assert_eq!(
            edges
                .skip(1)
                .take(4)
                .map(|edge| (edge - history.since).as_secs())
                .collect::<Vec<_>>(),
            [2, 3, 7, 8]
        );
        assert_eq!(When::default().next_edge(&history, history.since), None);
    }

    #[tokio::test(start_paused = true)]
    async fn a_schedule_is_spent_from_its_last_hit_on() {
        for (when, last) in [
            (json!({"after": 2, "first": 2}), Some(4)),
            (json!({"nth": [2, 5]}), Some(5)),
            (json!({"every": 3, "max_hits": 2}), Some(6)),
            (json!({"start": "3s", "duration": "2s"}), Some(5)),
            (json!({"duration": "2s", "repeat": "4s"}), None),
        ] {
            let when: When = crate::settings::read(&when).unwrap();
            let mut history = History::default();
            for number in 1..=10 {
                tokio::time::advance(Duration::from_secs(1)).await;
                history.count += 1;
                if when.allows(&history, Instant::now()) {
                    history.add_hit(Instant::now());
                }
                let is_spent = last.is_some_and(|last| number >= last);
                assert_eq!(
                    when.is_spent(&history, Instant::now()),
                    is_spent,
                    "{when:?}"
                );
            }
        }
    }

    #[test]
    fn sightings_are_bounded_and_keep_what_recurs() {
        let mut history = History::default();
        for round in 1..=1000 {
            history.sight(u128::from(round), 10);
            assert_eq!(history.sight(0, 10), round);
        }
        assert!(history.sightings.iter().map(HashMap::len).sum::<usize>() <= 10);
    }
}
