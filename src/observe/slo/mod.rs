//! Service level objectives: the indicator, the error budget, burn rates, alerts and status.

mod spec;
mod window;

use std::sync::Arc;

use arc_swap::ArcSwap;
use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use strum::IntoStaticStr;
use tokio::time::Instant;

pub(crate) use spec::SloSpec;

use crate::dialect::Shape;
use crate::settings::is_default;
use crate::traffic::{Cause, Effect, Exchange, Matcher, Outcome, Request};
use crate::units::Span;
use spec::{Alert, Indicator, Per, Severity};
use window::{Counts, Window};

#[derive(Default)]
pub(crate) struct Slos {
    /// Traffic reads it without a lock. Changes are made one at a time, by the admin runtime.
    list: ArcSwap<Vec<Arc<Slo>>>,
}

pub(crate) struct Slo {
    spec: SloSpec,
    /// The proxy that it came and goes with, if nobody declared it.
    automatic_for: Option<String>,
    alerts: Vec<Alert>,
    window: Mutex<Window>,
}

#[derive(JsonSchema, Serialize)]
pub(crate) struct SloView {
    pub(crate) name: String,
    #[serde(default, skip_serializing_if = "is_default")]
    r#match: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    except: Matcher,
    per: Per,
    window: Span,
    min_events: u64,
    pub(super) objective: f64,
    good: u64,
    bad: u64,
    /// 1 while there are no events.
    pub(super) indicator: f64,
    /// Below 0 when overspent.
    pub(super) budget_remaining: f64,
    /// By window, shortest first.
    #[schemars(with = "std::collections::BTreeMap<String, f64>")]
    pub(super) burn_rates: IndexMap<String, f64>,
    /// Those that are firing.
    alerts: Vec<Alert>,
    pub(super) status: Status,
    #[serde(skip)]
    pub(super) lifetime: Counts,
}

#[derive(Clone, Copy, Debug, IntoStaticStr, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Status {
    Unknown,
    Healthy,
    Warning,
    Critical,
    Exhausted,
}

impl Status {
    pub(super) const ALL: [Self; 5] = [Self::Unknown, Self::Healthy, Self::Warning, Self::Critical, Self::Exhausted];
}

impl Slos {
    /// Adds a checked SLO, in place of any that has its name.
    pub(crate) fn put(&self, spec: SloSpec) -> Arc<Slo> {
        let slo = Arc::new(Slo::new(spec, None));
        self.edit(|other| other.spec.name != slo.spec.name, vec![slo.clone()]);
        slo
    }

    pub(crate) fn remove(&self, name: &str) {
        self.edit(|slo| slo.spec.name != name, Vec::new());
    }

    /// Gives each of `proxies` its automatic SLO, and takes it from all others.
    pub(crate) fn keep_automatic(&self, proxies: &[String]) {
        let missing = proxies
            .iter()
            .map(|proxy| (SloSpec::automatic(proxy), proxy))
            .filter(|(spec, _)| self.get(&spec.name).is_none());
        let added = missing.map(|(spec, proxy)| Arc::new(Slo::new(spec, Some(proxy.clone())))).collect();
        self.edit(|slo| slo.automatic_for.as_ref().is_none_or(|proxy| proxies.contains(proxy)), added);
    }

    pub(crate) fn get(&self, name: &str) -> Option<Arc<Slo>> {
        self.list.load().iter().find(|slo| slo.spec.name == name).cloned()
    }

    pub(crate) fn views(&self) -> Vec<SloView> {
        self.list.load().iter().map(|slo| slo.view()).collect()
    }

    /// Beside each is whether that is certain yet. It is not for a body that was too large to hold.
    pub(super) async fn covering(&self, request: &mut Request) -> Vec<(Arc<Slo>, bool)> {
        let mut covering = Vec::new();
        for slo in self.list.load_full().iter() {
            match slo.spec.selector().selects(request).await {
                Some(false) => {}
                selected => covering.push((slo.clone(), selected.is_some())),
            }
        }
        covering
    }

    fn edit(&self, keep: impl Fn(&Slo) -> bool, added: Vec<Arc<Slo>>) {
        self.list.store(Arc::new(self.list.load().iter().filter(|slo| keep(slo)).cloned().chain(added).collect()));
    }
}

impl Slo {
    fn new(spec: SloSpec, automatic_for: Option<String>) -> Self {
        let alerts = spec.alerts();
        let shortest = alerts.iter().map(|alert| alert.short).min().unwrap_or(spec.window);
        Self { window: Mutex::new(Window::new(spec.window.0, shortest.0)), spec, automatic_for, alerts }
    }

    pub(crate) fn reset(&self) {
        self.window.lock().clear();
    }

    pub(crate) fn view(&self) -> SloView {
        let (spec, window, now) = (&self.spec, self.window.lock(), Instant::now());
        let burn_rate = |span: Span| rounded(bad_share(window.counts(span.0, now)) / (1.0 - spec.objective.0));
        let counts = window.counts(spec.window.0, now);
        let budget_remaining = rounded(1.0 - burn_rate(spec.window));
        let enough = counts.good + counts.bad >= spec.min_events.max(1);
        let fires =
            |alert: &Alert| enough && burn_rate(alert.long) >= alert.factor && burn_rate(alert.short) >= alert.factor;
        let alerts: Vec<_> = self.alerts.iter().copied().filter(fires).collect();
        let firing = |severity| alerts.iter().any(|alert| alert.severity == severity);
        let status = match budget_remaining {
            _ if !enough => Status::Unknown,
            ..=0.0 => Status::Exhausted,
            left if left < 0.2 || firing(Severity::Critical) => Status::Critical,
            left if left < 0.5 || firing(Severity::Warning) => Status::Warning,
            _ => Status::Healthy,
        };
        let mut spans: Vec<_> =
            self.alerts.iter().flat_map(|alert| [alert.short, alert.long]).chain([spec.window]).collect();
        spans.sort();
        SloView {
            name: spec.name.clone(),
            r#match: spec.r#match.clone(),
            except: spec.except.clone(),
            per: spec.per,
            window: spec.window,
            min_events: spec.min_events,
            objective: spec.objective.0,
            good: counts.good,
            bad: counts.bad,
            indicator: rounded(1.0 - bad_share(counts)),
            budget_remaining,
            burn_rates: spans.into_iter().map(|span| (span.to_string(), burn_rate(span))).collect(),
            alerts,
            status,
            lifetime: window.lifetime,
        }
    }

    pub(super) fn fits(&self, shape: &Shape) -> bool {
        self.spec.selector().fits(shape)
    }

    pub(super) fn count(&self, exchange: &Exchange) {
        let good = match self.spec.indicator {
            Indicator::Success => succeeded(exchange),
        };
        if let Some(good) = good {
            self.window.lock().add(good, Instant::now());
        }
    }
}

/// `None` for what is the caller's own doing, and so is not counted.
fn succeeded(exchange: &Exchange) -> Option<bool> {
    let harmed = exchange.cause == Cause::Injected
        || exchange.toxics.iter().any(|toxic| !matches!(toxic.effect, Effect::Delayed | Effect::Changed));
    match (exchange.outcome, exchange.status) {
        (Outcome::Ok, _) => Some(true),
        (Outcome::Corrupted | Outcome::Dropped, _) | (Outcome::Error, Some(408 | 429 | 500..)) => Some(false),
        (Outcome::Error | Outcome::Cancelled, _) => harmed.then_some(false),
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
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};
    use tokio::time::advance;

    use super::*;

    fn slo(mut settings: Value) -> Slo {
        settings["name"] = "test".into();
        Slo::new(crate::settings::read(&settings).unwrap(), None)
    }

    fn add(slo: &Slo, good: usize, bad: usize) {
        (0..good + bad).for_each(|index| slo.window.lock().add(index < good, Instant::now()));
    }

    #[tokio::test(start_paused = true)]
    async fn one_bad_in_a_thousand() {
        let slo = slo(json!({"objective": 0.95}));
        add(&slo, 999, 1);
        let view = slo.view();
        assert_eq!((view.indicator, view.budget_remaining, view.status), (0.999, 0.98, Status::Healthy));
        assert_eq!(json!(view.burn_rates), json!({"1m": 0.02, "5m": 0.02, "1h": 0.02}));
    }

    #[tokio::test(start_paused = true)]
    async fn the_status_follows_the_budget_which_recovers_as_the_window_moves() {
        let slo = slo(json!({"objective": 0.95, "alerts": []}));
        add(&slo, 9, 0);
        assert_eq!(slo.view().status, Status::Unknown);
        add(&slo, 86, 0);
        let statuses = [1, 2, 1, 1].map(|bad| {
            add(&slo, 0, bad);
            slo.view().status
        });
        assert_eq!(statuses, [Status::Healthy, Status::Warning, Status::Critical, Status::Exhausted]);
        assert_eq!(slo.view().budget_remaining.to_string(), "0");

        advance(Duration::from_secs(3599)).await;
        add(&slo, 100, 0);
        assert_eq!(slo.view().budget_remaining, 0.5);
        advance(Duration::from_secs(120)).await;
        let view = slo.view();
        assert_eq!((view.good, view.bad, view.budget_remaining, view.lifetime.bad), (100, 0, 1.0, 5));
    }

    #[tokio::test(start_paused = true)]
    async fn an_alert_needs_both_of_its_windows() {
        let slo = slo(json!({"objective": 0.95}));
        add(&slo, 10_000, 0);
        advance(Duration::from_secs(600)).await;
        add(&slo, 90, 10);
        assert_eq!((slo.view().status, slo.view().alerts.len()), (Status::Warning, 1));
        add(&slo, 0, 80);
        assert_eq!((slo.view().status, slo.view().alerts.len()), (Status::Critical, 2));
        advance(Duration::from_secs(62)).await;
        assert_eq!((slo.view().status, slo.view().burn_rates["5m"]), (Status::Healthy, 10.0));
    }

    #[test]
    fn default_alerts_scale_with_the_window() {
        let pairs = |window| {
            slo(json!({"window": window}))
                .alerts
                .iter()
                .map(|a| format!("{} {} {}", a.factor, a.long, a.short))
                .collect::<Vec<_>>()
        };
        assert_eq!(pairs("30d"), ["14.4 1h 5m", "6 6h 30m", "3 1d 2h", "1 3d 6h"]);
        assert_eq!(pairs("2m"), ["10 10s 5s", "2 10s 5s"]);
    }
}
