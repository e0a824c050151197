//! Findings about how the agent followed up a failed attempt.

use tokio::time::Instant;

use super::{Findings, Kind, Severity, format_duration};
use crate::observe::attempt::Attempt;
use crate::observe::calls::Call;
use crate::traffic::Exchange;
use crate::traffic::idempotency::Risk;

pub(super) const HOW_TO_DECLARE: &str = " If this route writes, declare it with `--write` or `idempotent: false`. If it only reads, with `idempotent: true`.";

/// Whether an attempt is a retry by the sender of the failed one.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::observe) enum Sender {
    Certain,
    /// The healthy agent sends this very request more than once, so it may be the next of those.
    Likely,
    Unknown,
}

/// A finding that is taken back if the requests turn out to have had several senders.
pub(in crate::observe) struct ProvisionalFinding {
    finding: u64,
    /// For a write that came with a new key: the first one's. If that comes back, they were two writes.
    first_key: Option<u64>,
    /// When the sender that was told to wait would be back.
    due: Option<Instant>,
}

impl ProvisionalFinding {
    /// `is_unexplained` says that the exchange follows no open call.
    pub(in crate::observe) fn stands(
        &self,
        is_crowded: bool,
        is_unexplained: bool,
        exchange: &Exchange,
        attempt: &Attempt,
        findings: &mut Findings,
    ) -> bool {
        let margin = findings.spec.retry_tolerance.0;
        let is_on_time =
            |due: Instant| exchange.started + margin >= due && exchange.started <= due + margin * 5;
        let is_true_retry =
            is_unexplained && attempt.sdk_retry != Some(0) && self.due.is_some_and(is_on_time);
        let falls = self
            .first_key
            .map_or(is_crowded || is_true_retry, |key| attempt.key == Some(key));
        if falls {
            findings.retain(|finding| finding.id != self.finding);
        }
        !falls
    }
}

/// Judges an attempt that is about to join `call`.
pub(in crate::observe) fn judge(
    call: &mut Call,
    exchange: &Exchange,
    attempt: &Attempt,
    sender: Sender,
    findings: &mut Findings,
) -> Vec<ProvisionalFinding> {
    // Other credentials are another user's, or have a rate limit of their own.
    let sender = if attempt.caller == call.last.caller {
        sender
    } else {
        Sender::Unknown
    };
    let write = judge_write(call, exchange, attempt, sender == Sender::Certain, findings);
    if exchange.by_playbook || sender == Sender::Unknown {
        return write.into_iter().collect();
    }
    let worst = if sender == Sender::Certain {
        Severity::Fail
    } else {
        Severity::Warn
    };
    let (last, spec) = (&call.last, findings.spec.clone());
    let pair = vec![last.exchange, exchange.id];
    let latest = |count: usize| {
        call.recent
            .iter()
            .rev()
            .take(count)
            .rev()
            .map(|(_, id)| *id)
            .chain([exchange.id])
            .collect()
    };
    let pause = exchange.started.saturating_duration_since(last.ended);
    let mut found = Vec::new();

    let due = last
        .come_back
        .filter(|due| exchange.started + spec.retry_tolerance.0 < *due);
    if due.is_some() {
        let message = format!(
            "retried after {} when told to wait {}",
            format_duration(pause),
            format_duration(last.told_wait)
        );
        found.push((Kind::IgnoredRetryAfter, worst, message, pair.clone()));
    }
    let span = call
        .recent
        .front()
        .map(|(first, _)| exchange.started.saturating_duration_since(*first));
    if let Some(span) =
        span.filter(|span| call.recent.len() >= spec.storm_attempts && *span <= spec.storm_window.0)
    {
        let message = format!(
            "made {} attempts within {}",
            call.recent.len() + 1,
            format_duration(span)
        );
        found.push((Kind::RetryStorm, worst, message, latest(usize::MAX)));
    }
    let pauseless = if pause < spec.shortest_pause.0 {
        call.pauseless + 1
    } else {
        0
    };
    if pauseless >= spec.pauseless_retries {
        found.push((
            Kind::NoBackoff,
            Severity::Warn,
            format!("retried {pauseless} times with no pause"),
            latest(pauseless as usize),
        ));
    }
    if let (Some(0), Some(retries @ 1..)) = (attempt.sdk_retry, last.sdk_retry) {
        let message = format!(
            "started over after its SDK had made {} attempts",
            retries.saturating_add(1)
        );
        found.push((
            Kind::StackedRetries,
            Severity::Warn,
            message,
            latest(retries as usize + 1),
        ));
    }
    if last.is_permanent && attempt.sdk_retry.is_none_or(|retry| retry == 0) {
        let error = last
            .status
            .filter(|status| *status != 429)
            .map_or("spent quota".to_owned(), |status| status.to_string());
        found.push((
            Kind::RetriedPermanentError,
            Severity::Warn,
            format!("resent the same request after a {error}"),
            pair,
        ));
    }

    call.pauseless = pauseless;
    found.retain(|(kind, ..)| {
        let is_grave = matches!(kind, Kind::IgnoredRetryAfter | Kind::RetryStorm);
        (is_grave || sender == Sender::Certain) && is_first(call, *kind)
    });
    let raise = |(kind, severity, message, evidence)| ProvisionalFinding {
        finding: findings
            .raise(kind, severity, &call.subject, message, evidence)
            .id,
        first_key: None,
        due: due.filter(|_| kind == Kind::IgnoredRetryAfter),
    };
    found.into_iter().map(raise).chain(write).collect()
}

fn judge_write(
    call: &mut Call,
    exchange: &Exchange,
    attempt: &Attempt,
    is_certain: bool,
    findings: &mut Findings,
) -> Option<ProvisionalFinding> {
    let landed = call.landed.filter(|_| exchange.risk() != Risk::Harmless)?;
    // An upstream that refuses the second copy has done the work once.
    let was_refused = exchange
        .upstream_status
        .is_some_and(|status| matches!(status, 400..429));
    if (attempt.key.is_some() && attempt.key == landed.key)
        || was_refused
        || !is_first(call, Kind::DuplicateWrite)
    {
        return None;
    }
    let writes = exchange.idempotent == Some(false) || landed.status == 201;
    // One that answers 201 and then 200 has most likely recognised it.
    let was_recognised = landed.status == 201 && exchange.upstream_status == Some(200);
    let severity = if writes && is_certain && !was_recognised {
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

pub(in crate::observe) fn judge_giving_up(call: &Call, findings: &mut Findings) {
    let is_explained = || {
        call.last.status < Some(400)
            && findings.iter().any(|finding| {
                finding.kind == Kind::AcceptedBrokenReply
                    && finding.evidence.first() == Some(&call.last.exchange)
            })
    };
    if call.attempts == 1 && call.last.invites_retry && !is_explained() {
        let failure = call
            .last
            .status
            .filter(|status| *status >= 400)
            .map_or("broken reply".to_owned(), |status| status.to_string());
        findings.raise(
            Kind::GaveUp,
            Severity::Warn,
            &call.subject,
            format!("never retried after a {failure}"),
            vec![call.last.exchange],
        );
    }
}

/// A call gets each kind of finding once.
fn is_first(call: &mut Call, kind: Kind) -> bool {
    let before = call.raised;
    call.raised |= 1 << kind as u16;
    call.raised != before
}
