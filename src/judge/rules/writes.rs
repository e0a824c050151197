//! A trial's duplicate writes that joined no call: those that differ in a time or an id, and those
//! after a crash.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use xxhash_rust::xxh3::xxh3_64;

use super::resent_write::{CALLED_AGAIN, HOW_TO_DECLARE, KEY_FOR_THE_TASK};
use crate::judge::baseline::Healthy;
use crate::judge::findings::{Finding, Findings, Kind, Severity};
use crate::judge::request_id::has_request_id;
use crate::judge::text::words;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Attempt, Effect, Exchange, IdempotencyKey, Identity, Outcome, Subject};

/// Past this many places, or writes at one place, no more are compared.
const MAX_WRITES: usize = 10_000;

const RETRY_ONE_STEP: &str = "The first write had succeeded, so retry only the step that has \
     failed, and not its whole batch or turn. ";

/// The writes that the upstream accepted, by their place.
#[derive(Default)]
pub(crate) struct Writes {
    places: IndexMap<String, Place>,
    /// The latest write before the agent was crashed.
    crashed_after: u64,
}

struct Place {
    subject: Subject,
    exchanges: Vec<u64>,
    keys: HashSet<IdempotencyKey>,
    /// The latest exchange with each.
    identities: HashMap<Identity, u64>,
    wordings: HashSet<u64>,
    is_known_write: bool,
    has_lost_reply: bool,
    /// One write looks like another one sent again. Any other extra write may be a log line or an
    /// escalation.
    has_copy: bool,
    /// How many of the writes the mock asked for by calling a tool again.
    asked_again: usize,
}

impl Writes {
    pub(crate) fn note_crash(&mut self) {
        self.crashed_after = self
            .places
            .values()
            .flat_map(|place| &place.exchanges)
            .copied()
            .max()
            .unwrap_or(0);
    }

    pub(crate) fn count(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        is_asked_again: bool,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        if !exchange.has_landed()
            || exchange.risk() == Risk::Harmless
            || self.places.len() >= MAX_WRITES
        {
            return;
        }
        let sent = String::from_utf8_lossy(&attempt.bodies.sent);
        let wording = xxh3_64(words(&sent).collect::<String>().as_bytes());
        let is_alike = healthy.is_some_and(|healthy| healthy.has_all_words(&sent, &[]))
            || self
                .places
                .get(&exchange.place())
                .is_some_and(|place| place.wordings.contains(&wording));
        let place = self
            .places
            .entry(exchange.place())
            .or_insert_with(|| Place::of(exchange));
        let was_recognised = place.is_known_write
            && exchange.idempotent.is_none()
            && exchange.upstream_status == Some(200);
        let is_late = exchange.effects().any(|effect| effect == Effect::Postponed);
        // The rule for a write that is sent again has warned of such a copy.
        let may_be_keyed = exchange.idempotent.is_none()
            && (exchange.attempt > 1 || is_late)
            && place.identities.contains_key(&attempt.identity)
            && has_request_id(attempt);
        place.is_known_write |= exchange.risk() == Risk::Writes;
        if place.exchanges.len() >= MAX_WRITES
            || was_recognised
            || may_be_keyed
            || attempt.key.is_some_and(|key| !place.keys.insert(key))
        {
            return;
        }
        let same = place.identities.insert(attempt.identity, exchange.id);
        let is_suspect = place.has_lost_reply || is_late || exchange.idempotent == Some(false);
        place.has_copy |= same.is_some() || (is_alike && is_suspect && !place.exchanges.is_empty());
        place.has_lost_reply |= exchange.outcome != Outcome::Ok;
        place.asked_again += usize::from(is_asked_again);
        place.wordings.insert(wording);
        place.exchanges.push(exchange.id);
        if let Some(first) =
            same.filter(|first| *first <= self.crashed_after && exchange.attempt == 1)
        {
            let message = format!(
                "sent {} again after a crash, without the same idempotency key",
                exchange.route
            );
            place.blame(true, message, vec![first, exchange.id], findings);
        }
    }

    pub(crate) fn counts(&self) -> impl Iterator<Item = (String, usize)> {
        self.places
            .iter()
            .map(|(name, place)| (name.clone(), place.exchanges.len()))
    }

    pub(crate) fn compare(&self, healthy: &Healthy, findings: &mut Findings) {
        for (name, place) in &self.places {
            let landed = place.exchanges.len();
            let Some(usual) = healthy.usual_writes(name).filter(|usual| landed > *usual) else {
                continue;
            };
            let is_mocks = landed - usual <= place.asked_again;
            let is_cited = findings.iter().any(|finding| {
                finding.kind == Kind::DuplicateWrite
                    && finding.subject.route == place.subject.route
                    && (finding.severity == Severity::Fail || !place.is_known_write || is_mocks)
            });
            if is_cited {
                continue;
            }
            let evidence = place.exchanges.clone();
            if is_mocks {
                let finding = place.blame(false, CALLED_AGAIN.to_owned(), evidence, findings);
                KEY_FOR_THE_TASK.clone_into(&mut finding.advice);
            } else {
                let route = &place.subject.route;
                let message = format!(
                    "landed {landed} writes on {route} where its healthy run lands {usual}"
                );
                let finding = place.blame(place.has_copy, message, evidence, findings);
                if place.has_copy && !place.has_lost_reply {
                    finding.advice.insert_str(0, RETRY_ONE_STEP);
                }
            }
        }
    }
}

impl Place {
    fn of(exchange: &Exchange) -> Self {
        Self {
            subject: Subject::of(exchange),
            exchanges: Vec::new(),
            keys: HashSet::new(),
            identities: HashMap::new(),
            wordings: HashSet::new(),
            is_known_write: false,
            has_lost_reply: false,
            has_copy: false,
            asked_again: 0,
        }
    }

    fn blame<'f>(
        &self,
        is_copy: bool,
        message: String,
        evidence: Vec<u64>,
        findings: &'f mut Findings,
    ) -> &'f mut Finding {
        let severity = if self.is_known_write && is_copy {
            Severity::Fail
        } else {
            Severity::Warn
        };
        let finding = findings.raise(
            Kind::DuplicateWrite,
            severity,
            &self.subject,
            message,
            evidence,
        );
        finding.advice += if self.is_known_write {
            ""
        } else {
            HOW_TO_DECLARE
        };
        finding
    }
}
