//! `duplicate_write`, where a write landed after the agent had given it up and sent it again.

use std::collections::VecDeque;

use super::provisional::Sender;
use super::resent_write::Copies;
use crate::judge::call::Landed;
use crate::judge::findings::Findings;
use crate::judge::request_id::has_request_id;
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
    /// The same for a copy from any caller, since an agent may resend in a new MCP session.
    any_copy: Option<(Landed, Sender)>,
}

impl LateWrites {
    pub(crate) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt, sender: Sender) {
        if exchange.effects().any(|effect| effect == Effect::Postponed) {
            self.0.truncate(MAX_POSTPONED - 1);
            self.0.push_front(Postponed::of(exchange, attempt));
            return;
        }
        let copy = Landed::of(exchange, attempt).map(|landed| (landed, sender));
        let is_alike = |write: &&mut Postponed| write.attempt.identity == attempt.identity;
        for write in self.0.iter_mut().filter(is_alike) {
            write.any_copy = write.any_copy.or(copy);
            if write.resent.is_none() && write.attempt.caller == attempt.caller {
                write.resent = copy;
                return;
            }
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
        let Some(late) = Landed::of(&write.exchange, &write.attempt) else {
            write.judge_refusal(findings);
            return None;
        };
        if let Some((resent, sender)) = write.resent {
            write.blame(resent, late, sender, "landed late", findings);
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
                target: attempt.target.clone(),
                watch: attempt.watch,
                key: attempt.key,
                caller: attempt.caller,
                has_session: attempt.has_session,
                bodies,
                ..Attempt::default()
            },
            resent: None,
            any_copy: None,
        }
    }

    /// A client may end its MCP session when it gives a call up, and the held write is then refused.
    /// A server that had already begun the work would have finished it, so a copy is still a risk.
    fn judge_refusal(&self, findings: &mut Findings) {
        let status = self.exchange.upstream_status.unwrap_or_default();
        let has_lost_session = self.attempt.has_session && matches!(status, 400 | 404);
        let Some((copy, sender)) = self.any_copy.filter(|_| has_lost_session) else {
            return;
        };
        let refused = Landed {
            exchange: self.exchange.id,
            status,
            key: self.attempt.key,
        };
        let sender = match sender {
            // The other write may be one that the agent makes anyway, and only one has landed.
            Sender::Likely | Sender::Unknown => return,
            // A copy that is certain would be a failure, but here nothing was written twice.
            Sender::Certain | Sender::Model => Sender::Likely,
            Sender::Mock => Sender::Mock,
        };
        let fate = "would have landed late if its MCP session had still been open";
        self.blame(copy, refused, sender, fate, findings);
    }

    /// `fate` says what became of this write, which reached the upstream as `late`.
    fn blame(
        &self,
        copy: Landed,
        late: Landed,
        sender: Sender,
        fate: &str,
        findings: &mut Findings,
    ) {
        let copies = Copies {
            earlier: copy,
            later: late,
            has_request_id: has_request_id(&self.attempt),
            is_declared: self.exchange.idempotent == Some(false),
            sender,
        };
        if !copies.share_key() && !self.exchange.idempotent.unwrap_or(false) {
            let finding = copies.blame(&Subject::of(&self.exchange), findings);
            finding.message += &format!(", and the first {fate}");
        }
    }
}
