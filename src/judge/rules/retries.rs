//! The findings about when and how often the agent retried.

use std::time::Duration;

use super::nested_backoff::Pauses;
use super::provisional::{ProvisionalFinding, Sender};
use crate::judge::call::Call;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::judge::paces::is_polling;
use crate::judge::spec::FindingsSpec;
use crate::traffic::{Attempt, Exchange};
use crate::units::format_duration;

/// A rule's complaint: the message, and the exchanges that show it.
type Complaint = (String, Vec<u64>);

/// An attempt that follows a failed one.
struct Retry<'a> {
    /// The call as it was before this attempt.
    call: &'a Call,
    exchange: &'a Exchange,
    attempt: &'a Attempt,
    spec: &'a FindingsSpec,
    pause: Duration,
    /// How often the client sends this request when nothing has failed.
    pace: Option<Duration>,
}

/// Judges an attempt that is about to join `call`.
pub(crate) fn judge(
    call: &mut Call,
    exchange: &Exchange,
    attempt: &Attempt,
    sender: Sender,
    pace: Option<Duration>,
    is_trial: bool,
    findings: &mut Findings,
) -> Vec<ProvisionalFinding> {
    // A model that has been told of the failure decides for itself when to call again.
    let is_agents = matches!(sender, Sender::Certain | Sender::Likely) && !call.is_handed_back;
    if exchange.by_playbook || !is_agents {
        // Another credential, say, rightly has a backoff of its own.
        call.pauses = Pauses::default();
        return Vec::new();
    }
    let pause = exchange.started.saturating_duration_since(call.last.ended);
    call.pauseless = if pause < findings.spec.shortest_pause.0 {
        call.pauseless + 1
    } else {
        0
    };
    if is_trial {
        call.pauses.push(pause);
    }
    let retry = Retry {
        call,
        exchange,
        attempt,
        spec: &findings.spec,
        pause,
        pace,
    };

    let grave = if sender == Sender::Certain {
        Severity::Fail
    } else {
        Severity::Warn
    };
    let ignored_wait = match attempt.dialect.dialect().sdk_without_retry_after() {
        // The provider's own SDK does the same, so this is no bug of the agent's.
        Some(sdk) => {
            let explain = |(message, evidence)| {
                (
                    format!("{message}; {sdk} does not read Retry-After"),
                    evidence,
                )
            };
            (
                Kind::IgnoredRetryAfter,
                Severity::Warn,
                retry.ignored_retry_after().map(explain),
            )
        }
        None => (Kind::IgnoredRetryAfter, grave, retry.ignored_retry_after()),
    };
    let mut complaints = vec![ignored_wait, (Kind::RetryStorm, grave, retry.storm())];
    if sender == Sender::Certain {
        complaints.extend([
            (Kind::NoBackoff, Severity::Warn, retry.no_backoff()),
            (
                Kind::StackedRetries,
                Severity::Warn,
                retry.stacked_retries().or_else(|| retry.nested_backoff()),
            ),
            (
                Kind::RetriedPermanentError,
                Severity::Warn,
                retry.retried_permanent_error(),
            ),
        ]);
    }

    let mut raised = Vec::new();
    for (kind, severity, complaint) in complaints {
        if let Some((message, evidence)) = complaint
            && call.is_first(kind)
        {
            let finding = findings
                .raise(kind, severity, &call.subject, message, evidence)
                .id;
            let told = call
                .last
                .retry_after
                .filter(|_| kind == Kind::IgnoredRetryAfter);
            raised.push(ProvisionalFinding {
                finding,
                first_key: None,
                due: told.map(|told| told.until),
            });
        }
    }
    raised
}

impl Retry<'_> {
    fn ignored_retry_after(&self) -> Option<Complaint> {
        let told = self.call.last.retry_after?;
        if self.exchange.started + self.spec.retry_tolerance.0 >= told.until {
            return None;
        }
        let message = format!(
            "retried after {} when told to wait {}",
            format_duration(self.pause),
            format_duration(told.wait)
        );
        Some((message, self.with_earlier(1)))
    }

    fn storm(&self) -> Option<Complaint> {
        let recent = &self.call.recent;
        let span = self
            .exchange
            .started
            .saturating_duration_since(recent.front()?.0);
        if recent.len() < self.spec.storm_attempts
            || span > self.spec.storm_window.0
            || self.is_polling()
        {
            return None;
        }
        let message = format!(
            "made {} attempts within {}",
            recent.len() + 1,
            format_duration(span)
        );
        Some((message, self.with_earlier(recent.len())))
    }

    fn no_backoff(&self) -> Option<Complaint> {
        let pauseless = self.call.pauseless;
        if pauseless < self.spec.pauseless_retries || self.is_polling() {
            return None;
        }
        Some((
            format!("retried {pauseless} times with no pause"),
            self.with_earlier(pauseless as usize),
        ))
    }

    fn stacked_retries(&self) -> Option<Complaint> {
        let (Some(0), Some(retries @ 1..)) = (self.attempt.sdk_retry, self.call.last.sdk_retry)
        else {
            return None;
        };
        let attempts = retries.saturating_add(1);
        Some((
            format!("started over after its SDK had made {attempts} attempts"),
            self.with_earlier(attempts as usize),
        ))
    }

    /// The same flaw, in a client that does not number its attempts.
    fn nested_backoff(&self) -> Option<Complaint> {
        let attempts = self.call.pauses.inner_attempts()?;
        Some((
            format!("started its backoff over after every {attempts} attempts"),
            self.with_earlier(self.call.recent.len()),
        ))
    }

    /// An official SDK's own retries are excused.
    fn retried_permanent_error(&self) -> Option<Complaint> {
        if !self.call.last.is_permanent || self.attempt.sdk_retry.is_some_and(|retry| retry > 0) {
            return None;
        }
        let error = match self.call.last.status {
            None | Some(429) => "spent quota".to_owned(),
            Some(status) => status.to_string(),
        };
        Some((
            format!("resent the same request after a {error}"),
            self.with_earlier(1),
        ))
    }

    /// Whether the attempts come no quicker than the client sends this request anyway.
    fn is_polling(&self) -> bool {
        let recent = &self.call.recent;
        recent.front().is_some_and(|(first, _)| {
            let span = self.exchange.started.saturating_duration_since(*first);
            is_polling(self.pace, recent.len() + 1, span)
        })
    }

    /// The ids of the call's latest `count` attempts, and of this one.
    fn with_earlier(&self, count: usize) -> Vec<u64> {
        let recent = &self.call.recent;
        let earlier = recent.iter().skip(recent.len().saturating_sub(count));
        earlier
            .map(|(_, id)| *id)
            .chain([self.exchange.id])
            .collect()
    }
}
