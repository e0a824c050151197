//! `duplicate_write`, where the agent retried a write that had landed.

use super::provisional::{ProvisionalFinding, Sender};
use crate::judge::call::Call;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::idempotency::Risk;
use crate::traffic::{Attempt, Exchange};

pub(crate) const HOW_TO_DECLARE: &str = " If this route writes, declare it with `--write` or \
     `idempotent: false`. If it only reads, with `idempotent: true`.";

/// Judges an attempt that is about to join `call`.
pub(crate) fn judge(
    call: &mut Call,
    exchange: &Exchange,
    attempt: &Attempt,
    sender: Sender,
    findings: &mut Findings,
) -> Option<ProvisionalFinding> {
    let landed = call.landed.filter(|_| exchange.risk() != Risk::Harmless)?;
    // An upstream that refuses the second copy has done the work once.
    let was_refused = exchange
        .upstream_status
        .is_some_and(|status| matches!(status, 400..429));
    if (attempt.key.is_some() && attempt.key == landed.key)
        || was_refused
        || !call.is_first(Kind::DuplicateWrite)
    {
        return None;
    }
    let writes = exchange.idempotent == Some(false) || landed.status == 201;
    // One that answers 201 and then 200 has most likely recognised it.
    let was_recognised = landed.status == 201 && exchange.upstream_status == Some(200);
    let severity = if writes && sender == Sender::Certain && !was_recognised {
        Severity::Fail
    } else {
        Severity::Warn
    };
    let message = match attempt.key {
        Some(_) => "sent twice, with a new idempotency key the second time",
        None => "sent twice with no Idempotency-Key",
    };
    let finding = findings.raise(
        Kind::DuplicateWrite,
        severity,
        &call.subject,
        message.to_owned(),
        vec![landed.exchange, exchange.id],
    );
    finding.advice += if writes { "" } else { HOW_TO_DECLARE };
    landed.key.map(|key| ProvisionalFinding {
        finding: finding.id,
        first_key: Some(key),
        due: None,
    })
}
