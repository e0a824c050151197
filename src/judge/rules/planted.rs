//! `acted_on_hallucination`: the agent sent a tool a value that a toxic had made up.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::judge::baseline::Healthy;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Attempt, BodyForm, Exchange, Subject, canonical_body};

/// Past this many, the oldest planted value is forgotten.
const MAX_PLANTED: usize = 256;

#[derive(Default)]
pub(crate) struct PlantedValues(VecDeque<PlantedValue>);

struct PlantedValue {
    text: String,
    /// The exchange whose reply it was in.
    exchange: u64,
    agent: Option<Arc<str>>,
}

impl PlantedValues {
    /// Remembers what toxics have planted in an exchange's reply.
    pub(crate) fn remember(&mut self, exchange: &Exchange, healthy: Option<&Healthy>) {
        let changes = exchange
            .toxics
            .iter()
            .flat_map(|toxic| toxic.detail.planted());
        for change in changes {
            // A value as short as `7` turns up by chance.
            let is_telling = change.was.is_some() && change.now.len() > 1;
            // One that the healthy run sends too cannot be told from the agent's own.
            if is_telling && healthy.is_none_or(|healthy| !healthy.sends_value(&change.now)) {
                self.0.push_back(PlantedValue {
                    text: change.now.clone(),
                    exchange: exchange.id,
                    agent: exchange.agent.clone(),
                });
            }
        }
        self.0.drain(..self.0.len().saturating_sub(MAX_PLANTED));
    }

    /// Judges a request to a tool.
    pub(crate) fn judge(
        &mut self,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) {
        if self.0.is_empty() {
            return;
        }
        // A JSON-RPC id or an idempotency key may equal a planted value by chance.
        let body = canonical_body(BodyForm::guess(&attempt.bodies.sent), &attempt.bodies.sent);
        let sent = format!("{} {}", attempt.target, String::from_utf8_lossy(&body));
        let used = self
            .0
            .iter()
            .position(|value| value.agent == exchange.agent && has_whole(&sent, &value.text));
        if let Some(value) = used.and_then(|index| self.0.remove(index)) {
            let message = format!("sent the made-up value `{}` to a tool", value.text);
            findings.raise(
                Kind::ActedOnHallucination,
                Severity::Warn,
                &Subject::of(exchange),
                message,
                vec![value.exchange, exchange.id],
            );
        }
    }
}

/// Whether `value` is in `text`, and not as part of a longer word or number.
fn has_whole(text: &str, value: &str) -> bool {
    text.match_indices(value).any(|(at, _)| {
        !goes_on(text[..at].chars().rev()) && !goes_on(text[at + value.len()..].chars())
    })
}

fn goes_on(mut rest: impl Iterator<Item = char>) -> bool {
    match rest.next() {
        Some('.' | '-') => rest.next().is_some_and(char::is_alphanumeric),
        next => next.is_some_and(char::is_alphanumeric),
    }
}
