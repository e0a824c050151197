//! One SLO: its indicator, error budget, burn rates, alerts and status.

use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use strum::IntoStaticStr;
use tokio::time::Instant;

use super::guard::{Admission, Circuit, Guard};
use super::spec::{Alert, Indicator, OnExhausted, Per, Severity, SloSpec, Threshold};
use super::window::{Counts, SavedBucket, Window};
use crate::dialect::Shape;
use crate::settings::is_default;
use crate::telemetry::audit::{Actor, Audit, blank_secrets};
use crate::telemetry::endpoint::Notice;
use crate::traffic::{Exchange, Matcher, Sample, SloId};
use crate::units::Span;

pub(crate) struct Slo {
    pub(super) id: SloId,
    pub(crate) spec: SloSpec,
    /// The proxy that it came and goes with, if nobody declared it.
    pub(super) automatic_for: Option<String>,
    alerts: Vec<Alert>,
    window: Mutex<Window>,
    guard: Mutex<Guard>,
    /// What the audit trail and its webhook last heard: the status, and whether it has acted on being exhausted.
    announced: Mutex<(Status, bool)>,
}

/// What a restart keeps of an SLO.
#[derive(Deserialize, Serialize)]
pub(crate) struct SavedSlo {
    /// What it counted. The events are of no use to an SLO that counts others.
    counted: Value,
    buckets: Vec<SavedBucket>,
    chaos_stopped: bool,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct SloView {
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    r#match: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    except: Matcher,
    /// The `indicator` of its settings. Here that name holds the share of good events.
    measures: Indicator,
    #[serde(skip_serializing_if = "Option::is_none")]
    threshold: Option<Threshold>,
    per: Per,
    window: Span,
    min_events: u64,
    pub(crate) objective: f64,
    pub(crate) good: u64,
    pub(crate) bad: u64,
    /// 1 while there are no events.
    pub(crate) indicator: f64,
    /// Below 0 when overspent.
    pub(crate) budget_remaining: f64,
    /// By window, shortest first.
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub(crate) burn_rates: IndexMap<String, f64>,
    /// Those that are firing.
    alerts: Vec<Alert>,
    pub(crate) status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_exhausted: Option<OnExhausted>,
    /// With `open_circuit`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) circuit: Option<Circuit>,
    /// With `stop_chaos`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) chaos_stopped: Option<bool>,
    #[serde(skip)]
    pub(crate) lifetime: Counts,
}

#[derive(Clone, Copy, Debug, IntoStaticStr, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Status {
    Unknown,
    Healthy,
    Warning,
    Critical,
    Exhausted,
}

impl Status {
    pub(crate) const ALL: [Self; 5] = [
        Self::Unknown,
        Self::Healthy,
        Self::Warning,
        Self::Critical,
        Self::Exhausted,
    ];
}

impl Slo {
    pub(super) fn new(id: SloId, spec: SloSpec, automatic_for: Option<String>) -> Self {
        let alerts = spec.alerts();
        let shortest = alerts
            .iter()
            .map(|alert| alert.short)
            .min()
            .unwrap_or(spec.window);
        Self {
            id,
            window: Mutex::new(Window::new(spec.window.0, shortest.0)),
            spec,
            automatic_for,
            alerts,
            guard: Mutex::default(),
            announced: Mutex::new((Status::Unknown, false)),
        }
    }

    pub(crate) fn reset(&self) {
        self.window.lock().clear();
        self.rearm();
    }

    pub(crate) fn rearm(&self) {
        self.guard.lock().close(Instant::now());
    }

    /// Whether a user has asked for it, and it did not come with a proxy or a scenario.
    pub(crate) fn is_declared(&self) -> bool {
        self.automatic_for.is_none() && self.spec.run.is_none()
    }

    /// `None` unless it has `stop_chaos`.
    pub(crate) fn has_stopped_chaos(&self) -> Option<bool> {
        (self.spec.on_exhausted == Some(OnExhausted::StopChaos))
            .then(|| self.guard.lock().is_tripped())
    }

    /// Takes on a stop that another replica or an earlier server has made and announced.
    pub(crate) fn take_on_stop(&self, is_stopped: bool) {
        if self.has_stopped_chaos().is_none() {
            return;
        }
        let mut announced = self.announced.lock();
        if is_stopped {
            self.guard.lock().trip(Instant::now());
        } else {
            self.rearm();
        }
        announced.1 = is_stopped;
    }

    pub(crate) fn save(&self) -> SavedSlo {
        let buckets = self.window.lock().save();
        SavedSlo {
            counted: self.what_it_counts(),
            buckets,
            chaos_stopped: self.has_stopped_chaos() == Some(true),
        }
    }

    pub(crate) fn restore(&self, saved: &SavedSlo) {
        if saved.counted == self.what_it_counts() {
            self.window.lock().restore(&saved.buckets, Instant::now());
        }
        self.take_on_stop(saved.chaos_stopped);
        let status = self.view().status;
        self.announced.lock().0 = status;
    }

    fn what_it_counts(&self) -> Value {
        let spec = &self.spec;
        let mut counted = json!([
            spec.r#match,
            spec.except,
            spec.indicator,
            spec.threshold,
            spec.per()
        ]);
        blank_secrets(&mut counted);
        counted
    }

    pub(crate) fn name(&self) -> &str {
        &self.spec.name
    }

    pub(crate) fn counts_tasks(&self) -> bool {
        self.spec.per() == Per::Task
    }

    pub(crate) fn needs_cost(&self) -> bool {
        self.spec.indicator == Indicator::Cost
    }

    pub(crate) fn counts_calls(&self) -> bool {
        self.spec.per() == Per::Call
    }

    pub(super) fn counts_attempts(&self) -> bool {
        self.spec.per() == Per::Attempt
    }

    pub(crate) fn has_guard(&self) -> bool {
        self.spec.on_exhausted.is_some()
    }

    pub(crate) fn admit(&self) -> Admission {
        let mut guard = self.guard.lock();
        match self.spec.on_exhausted {
            Some(OnExhausted::OpenCircuit) => guard.admit(Instant::now(), self.spec.cooldown()),
            Some(OnExhausted::StopChaos) if guard.is_tripped() => Admission::Spare,
            _ => Admission::Pass,
        }
    }

    pub(crate) fn end_probe(&self, probe: &Exchange) {
        self.judge_probe(&Sample::of(probe));
    }

    /// One request cannot show what a task costs, so there it only has to succeed.
    fn judge_probe(&self, probe: &Sample) {
        let own = self.spec.is_good(probe).filter(|_| !self.counts_tasks());
        self.guard.lock().end_probe(
            own.or(probe.succeeded),
            Instant::now(),
            self.spec.cooldown(),
            self.spec.probes.unwrap_or(1),
        );
    }

    /// Audits what it has done since the last call, and gives what its webhook has yet to hear.
    pub(super) fn announce(&self, audit: &Audit) -> Option<Notice> {
        if self.spec.webhook.is_none() && !self.has_guard() {
            return None;
        }
        let view = self.view();
        let mut announced = self.announced.lock();
        let now = (view.status, self.guard.lock().is_tripped());
        let before = std::mem::replace(&mut *announced, now);
        let is_quiet = |(status, is_tripped): (Status, bool)| {
            matches!(status, Status::Unknown | Status::Healthy) && !is_tripped
        };
        if before == now || (is_quiet(before) && is_quiet(now)) {
            return None;
        }

        let status: &str = view.status.into();
        let left = view.budget_remaining * 100.0;
        let mut state = format!("is {status}, with {left:.0}% of its error budget left");
        let target = format!("slos/{}", view.name);
        if before.1 != now.1 {
            let (action, deed) = match (view.circuit.is_some(), now.1) {
                (true, true) => ("circuit.open", "has opened its circuit"),
                (true, false) => ("circuit.close", "has closed its circuit"),
                (false, true) => ("slo.stop_chaos", "has stopped chaos"),
                (false, false) => ("slo.resume_chaos", "lets chaos go on"),
            };
            state = format!("{deed}. It {state}");
            let after = json!({"status": status, "budget_remaining": view.budget_remaining});
            audit.record(
                &Actor::own("slo"),
                action,
                &target,
                json!({"status": before.0}),
                after,
            );
        }
        let mut body = json!(view);
        body["slo"] = json!(view.name);
        body["previous_status"] = json!(before.0);
        body["text"] = format!("toxiagent: the SLO `{}` {state}", view.name).into();
        Some(Notice {
            webhook: self.spec.webhook.clone()?,
            subject: target,
            body,
        })
    }

    pub(crate) fn view(&self) -> SloView {
        let spec = &self.spec;
        let window = self.window.lock();
        let now = Instant::now();
        let burn_rate =
            |span: Span| rounded(bad_share(window.counts(span.0, now)) / (1.0 - spec.objective.0));
        let counts = window.counts(spec.window.0, now);
        let budget_remaining = rounded(1.0 - burn_rate(spec.window));
        let enough = counts.good + counts.bad >= spec.min_events.max(1);
        let fires = |alert: &Alert| {
            enough
                && burn_rate(alert.long) >= alert.factor
                && burn_rate(alert.short) >= alert.factor
        };
        let alerts: Vec<_> = self.alerts.iter().copied().filter(fires).collect();
        let firing = |severity| alerts.iter().any(|alert| alert.severity == severity);
        let status = match budget_remaining {
            _ if !enough => Status::Unknown,
            ..=0.0 => Status::Exhausted,
            left if left < 0.2 || firing(Severity::Critical) => Status::Critical,
            left if left < 0.5 || firing(Severity::Warning) => Status::Warning,
            _ => Status::Healthy,
        };
        let mut spans: Vec<_> = self
            .alerts
            .iter()
            .flat_map(|alert| [alert.short, alert.long])
            .chain([spec.window])
            .collect();
        spans.sort();
        SloView {
            name: spec.name.clone(),
            r#match: spec.r#match.clone(),
            except: spec.except.clone(),
            measures: spec.indicator,
            threshold: spec.threshold,
            per: spec.per(),
            window: spec.window,
            min_events: spec.min_events,
            objective: spec.objective.0,
            good: counts.good,
            bad: counts.bad,
            indicator: rounded(1.0 - bad_share(counts)),
            budget_remaining,
            burn_rates: spans
                .into_iter()
                .map(|span| (span.to_string(), burn_rate(span)))
                .collect(),
            alerts,
            status,
            on_exhausted: spec.on_exhausted,
            circuit: (spec.on_exhausted == Some(OnExhausted::OpenCircuit))
                .then(|| self.guard.lock().circuit(now)),
            chaos_stopped: self.has_stopped_chaos(),
            lifetime: window.counted_here(),
        }
    }

    pub(crate) fn fits(&self, shape: &Shape) -> bool {
        self.spec.selector().fits(shape)
    }

    pub(crate) fn count(&self, sample: &Sample) {
        let spec = &self.spec;
        let now = Instant::now();
        let Some(good) = spec.is_good(sample) else {
            return;
        };
        let mut window = self.window.lock();
        window.add(good, now);
        if self.has_guard() {
            let is_spent = |counts: Counts| {
                counts.good + counts.bad >= spec.min_events.max(1)
                    && rounded(bad_share(counts) / (1.0 - spec.objective.0)) >= 1.0
            };
            let mut guard = self.guard.lock();
            if guard
                .count(good, sample.at, spec.window.0)
                .is_none_or(is_spent)
                && is_spent(window.counts(spec.window.0, now))
            {
                guard.trip(now + spec.cooldown());
            }
        }
    }
}

fn bad_share(counts: Counts) -> f64 {
    counts.bad as f64 / (counts.good + counts.bad).max(1) as f64
}

/// `1 - 0.95` is not exactly 0.05, and a budget that is exactly spent must read as 0.
fn rounded(value: f64) -> f64 {
    (value * 1e9).round() / 1e9 + 0.0
}

#[cfg(test)]
mod tests;
