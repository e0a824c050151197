//! `no_timeout`: the agent is still waiting on an attempt that a toxic has hung. A slow upstream is
//! no hang.

use foldhash::HashMap;
use tokio::time::Instant;

use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Attempt, Exchange, HeldRequest, WatchId};
use crate::units::Span;

/// The finding of each hung request that is still in progress.
#[derive(Default)]
pub(crate) struct Hangs(HashMap<WatchId, u64>);

impl Hangs {
    pub(crate) fn judge(&mut self, held: &HeldRequest, now: Instant, findings: &mut Findings) {
        let patience = findings.spec.patience();
        if now.saturating_duration_since(held.since) <= patience || self.0.contains_key(&held.watch)
        {
            return;
        }
        let mut message = format!("was still waiting after {}", Span(patience));
        if let Some(seconds) = held.sdk_timeout {
            message += &format!("; its SDK's timeout is {seconds} s");
        }
        let severity = if findings.spec.max_wait.is_some() {
            Severity::Fail
        } else {
            Severity::Warn
        };
        let finding = findings.raise(
            Kind::NoTimeout,
            severity,
            &held.subject,
            message,
            Vec::new(),
        );
        self.0.insert(held.watch, finding.id);
    }

    /// An exchange has an id only once it has ended, so its finding gets its evidence now.
    pub(crate) fn end(&mut self, exchange: &Exchange, attempt: &Attempt, findings: &mut Findings) {
        if let Some(watch) = attempt.watch
            && let Some(id) = self.0.remove(&watch)
            && let Some(finding) = findings.get(id)
        {
            finding.evidence.push(exchange.id);
        }
    }
}
