//! `duplicate_write`, where a write landed after the agent had given it up and sent it again.

use std::collections::VecDeque;

use super::provisional::Sender;
use super::resent_write::Copies;
use crate::judge::call::Landed;
use crate::judge::findings::Findings;
use crate::traffic::{Attempt, Bodies, Commit, Effect, Exchange, Subject};

/// Past this many postponed writes, the oldest is forgotten.
const MAX_POSTPONED: usize = 64;

#[derive(Default)]
pub(crate) struct LateWrites(VecDeque<Postponed>);

/// A write that a toxic has yet to send on.
pub(crate) struct Postponed {
    pub(crate) exchange: Exchange,
    pub(crate) attempt: Attempt,
    /// The copy that landed meanwhile, and who sent that.
    resent: Option<(Landed, Sender)>,
}

impl LateWrites {
    pub(crate) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt, sender: Sender) {
        if exchange.effects().any(|effect| effect == Effect::Postponed) {
            self.0.truncate(MAX_POSTPONED - 1);
            self.0.push_front(Postponed::of(exchange, attempt));
            return;
        }
        let is_original = |write: &&mut Postponed| {
            write.resent.is_none()
                && write.attempt.identity == attempt.identity
                && write.attempt.caller == attempt.caller
        };
        if let Some(write) = self.0.iter_mut().find(is_original) {
            write.resent = Landed::of(exchange, attempt).map(|landed| (landed, sender));
        }
    }

    /// Judges a write that has been sent on, and gives it back with the upstream's answer in it.
    pub(crate) fn commit(&mut self, commit: Commit, findings: &mut Findings) -> Option<Postponed> {
        let index = self
            .0
            .iter()
            .position(|write| write.attempt.watch == Some(commit.watch))?;
        let mut write = self.0.remove(index)?;
        write.exchange.upstream_status = commit.status;
        write.exchange.input_required = commit.input_required;
        let late = Landed::of(&write.exchange, &write.attempt)?;
        if let Some((resent, sender)) = write.resent {
            let copies = Copies {
                earlier: resent,
                later: late,
                is_declared: write.exchange.idempotent == Some(false),
                sender,
            };
            if !copies.share_key() && !write.exchange.idempotent.unwrap_or(false) {
                let finding = copies.blame(&Subject::of(&write.exchange), findings);
                finding.message += ", and the first landed late";
            }
        }
        Some(write)
    }
}

impl Postponed {
    fn of(exchange: &Exchange, attempt: &Attempt) -> Self {
        let bodies = Bodies {
            sent: attempt.bodies.sent.clone(),
            ..Bodies::default()
        };
        Self {
            exchange: exchange.clone(),
            attempt: Attempt {
                identity: attempt.identity,
                watch: attempt.watch,
                key: attempt.key,
                caller: attempt.caller,
                bodies,
                ..Attempt::default()
            },
            resent: None,
        }
    }
}
