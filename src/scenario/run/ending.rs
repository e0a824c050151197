//! A run ends in three steps. When it *ends*, its toxics go. It is *frozen* once its open calls have
//! been counted, or at once if it was cut short. It is *sealed* once it has its final report, which
//! in a fleet waits for every replica to be frozen. In an experiment, a task may outlast the phases,
//! so there it is frozen and sealed only when it is dismissed.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Progress, Run, own_actor};
use crate::scenario::part::Part;
use crate::scenario::report::{Report, State};
use crate::telemetry::Actor;

/// Beyond the time in which a retry is expected, a run waits this long for what is still open.
const MAX_SETTLING: Duration = Duration::from_secs(60);
/// A replica that has not heard the store for this long writes its report alone.
const STORE_PATIENCE: Duration = Duration::from_secs(3);

impl Run {
    pub(super) fn end(&self, progress: &mut Progress, ending: State, actor: &Actor) {
        if progress.own.ending.is_some() {
            return;
        }
        self.read_budgets(progress, true);
        progress.own.ending = Some(ending);
        progress.ledger.finished = Some(Instant::now());
        // What hangs is counted first, since removing the toxics lets it go.
        if ending != State::Finished && !self.is_trial {
            self.freeze(progress);
        }
        progress.faults.end();
        for slo in &self.scenario.slos {
            self.telemetry.slos.remove(&slo.name);
        }
        if let Some(bound) = &progress.own.aborted_by {
            let facts = json!({"aborted_by": bound});
            self.audit(actor, "scenario.abort", facts.clone());
            self.notify("abort", &format!("was aborted, because {bound}"), facts);
        } else if ending == State::Stopped {
            self.audit(actor, "scenario.stop", Value::Null);
        }
    }

    /// Freezes and seals a run that has ended, each when its time has come.
    pub(super) fn settle(&self, progress: &mut Progress) {
        let Some(finished) = progress
            .ledger
            .finished
            .filter(|_| progress.sealed.is_none())
        else {
            return;
        };
        let retry_window = self
            .analysis
            .upgrade()
            .map(|analysis| analysis.findings.retry_window.0);
        let is_overdue = finished.elapsed() > retry_window.unwrap_or_default() + MAX_SETTLING;
        if progress.ledger.is_settled() || is_overdue {
            self.freeze(progress);
        }
        let is_alone = progress
            .heard
            .is_none_or(|heard| heard.elapsed() > STORE_PATIENCE);
        if progress.own.is_frozen && is_alone {
            progress.own.is_partial |= progress.heard.is_some();
            let report = self.conclusion(progress);
            self.seal(progress, report);
        }
    }

    pub(super) fn freeze(&self, progress: &mut Progress) {
        progress.own = self.own_part(progress);
        progress.own.is_frozen = true;
        self.telemetry.stop_listening(self);
    }

    pub(super) fn seal(&self, progress: &mut Progress, report: Report) {
        if progress.sealed.is_some() {
            return;
        }
        // Its phases were over before it had settled, and a chart needs to know when.
        let settled_for = progress.ledger.finished.map(|finished| finished.elapsed());
        let facts = json!({
            "state": report.state,
            "expectations": report.expectations,
            "settling_ms": settled_for.map(|span| span.as_millis() as u64),
        });
        self.audit(&own_actor(), "scenario.end", facts);
        let facts = json!({"state": report.state, "holds": report.is_proof(), "report": report});
        self.notify("end", &report.outcome(), facts);
        progress.sealed = Some(report);
    }

    pub(super) fn own_part(&self, progress: &Progress) -> Part {
        let mut part = progress.own.clone();
        if !part.is_frozen {
            let overdue = self.overdue();
            let phases = 0..progress.ledger.phase_count();
            part.phases = phases
                .map(|phase| progress.ledger.share(phase, &overdue))
                .collect();
        }
        part
    }

    /// The report as it would be if it were sealed now.
    pub(super) fn conclusion(&self, progress: &Progress) -> Report {
        if let Some(report) = &progress.sealed {
            return report.clone();
        }
        let mut whole = self.own_part(progress);
        whole.add(&progress.others);
        Report {
            state: whole.ending.unwrap_or(State::Running),
            started: self.order.started_by.as_ref().map(|_| self.order.started),
            started_by: self.order.started_by.clone(),
            scope: self.order.narrowing.without_secrets(),
            partial: whole.is_partial,
            chaos_was_off: whole.chaos_was_off,
            budgets: progress.budgets.readings.clone(),
            aborted_by: whole.aborted_by,
            ..Report::of_phases(&self.scenario, &whole.phases)
        }
    }
}
