//! `duplicate_write`, where the agent retried a write that had landed.

use super::provisional::{ProvisionalFinding, Sender};
use crate::judge::call::{Call, Landed};
use crate::judge::findings::{Finding, Findings, Kind, Severity};
use crate::judge::request_id::has_request_id;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Attempt, Exchange, Subject};

pub(crate) const HOW_TO_DECLARE: &str = " If this route writes, declare it with `--write` or \
     `idempotent: false`. If it only reads, with `idempotent: true`.";
pub(crate) const CALLED_AGAIN: &str =
    "the model called again, and nothing stopped the second write";
pub(super) const KEY_FOR_THE_TASK: &str = "Derive the idempotency key from the task and the \
     tool's arguments, so that a model's second call sends the same one.";

const ASK_THE_API: &str = "If the API does a write only once for each request id, give the route \
     `idempotent: true`. If not, declare it with `--write`, and send the key that the API does take.";

/// Two copies of one write, in the order in which they reached the upstream.
pub(super) struct Copies {
    pub(super) earlier: Landed,
    pub(super) later: Landed,
    /// The copies differ in no more than their keys, so both have the same id or neither has one.
    pub(super) has_request_id: bool,
    pub(super) is_declared: bool,
    pub(super) sender: Sender,
}

/// Judges an attempt that is about to join `call`.
pub(crate) fn judge(
    call: &mut Call,
    exchange: &Exchange,
    attempt: &Attempt,
    sender: Sender,
    findings: &mut Findings,
) -> Option<ProvisionalFinding> {
    let copies = Copies {
        earlier: call.landed.filter(|_| exchange.risk() != Risk::Harmless)?,
        later: Landed {
            exchange: exchange.id,
            status: exchange.upstream_status.unwrap_or_default(),
            key: attempt.key,
        },
        has_request_id: has_request_id(attempt),
        is_declared: exchange.idempotent == Some(false),
        sender,
    };
    // An upstream that refuses the second copy has done the work once.
    let was_refused = matches!(copies.later.status, 400..429);
    if copies.share_key() || was_refused || !call.is_first(Kind::DuplicateWrite) {
        return None;
    }
    let finding = copies.blame(&call.subject, findings);
    copies.earlier.key.map(|key| ProvisionalFinding {
        finding: finding.id,
        first_key: Some(key),
        due: None,
    })
}

impl Copies {
    pub(super) fn share_key(&self) -> bool {
        self.later.key.is_some() && self.later.key == self.earlier.key
    }

    pub(super) fn blame<'f>(
        &self,
        subject: &Subject,
        findings: &'f mut Findings,
    ) -> &'f mut Finding {
        let writes = self.is_declared || self.earlier.status == 201;
        // One that answers 201 and then 200 has most likely recognised the copy.
        let was_recognised = self.earlier.status == 201 && self.later.status == 200;
        let is_certain = matches!(self.sender, Sender::Certain | Sender::Model);
        let may_be_keyed = self.has_request_id && self.later.key.is_none() && !self.is_declared;
        let severity = if writes && is_certain && !was_recognised && !may_be_keyed {
            Severity::Fail
        } else {
            Severity::Warn
        };
        let is_models = matches!(self.sender, Sender::Model | Sender::Mock);
        let message = match self.later.key {
            _ if is_models => CALLED_AGAIN,
            Some(_) => "sent twice, with a new idempotency key the second time",
            None if may_be_keyed => {
                "sent twice with one request id, which only some APIs take as an idempotency key"
            }
            None => "sent twice with no Idempotency-Key",
        };
        let mut evidence = vec![self.earlier.exchange, self.later.exchange];
        evidence.sort_unstable();
        let finding = findings.raise(
            Kind::DuplicateWrite,
            severity,
            subject,
            message.to_owned(),
            evidence,
        );
        if is_models {
            KEY_FOR_THE_TASK.clone_into(&mut finding.advice);
        }
        if may_be_keyed {
            ASK_THE_API.clone_into(&mut finding.advice);
        } else if !writes {
            finding.advice += HOW_TO_DECLARE;
        }
        finding
    }
}
