//! An SLO as it is written, and the alerts that it has by default.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::settings::{Invalid, check_name};
use crate::traffic::{Matcher, Selector};
use crate::units::{Rate, Span};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct SloSpec {
    pub(crate) name: String,
    #[serde(default)]
    pub(super) r#match: Matcher,
    #[serde(default)]
    pub(super) except: Matcher,
    #[serde(default)]
    pub(super) indicator: Indicator,
    /// The share of events that should be good.
    #[serde(default = "default_objective")]
    pub(super) objective: Rate,
    #[serde(default)]
    pub(super) per: Per,
    #[serde(default = "default_window")]
    pub(super) window: Span,
    /// With fewer events than this in the window, the status is `unknown`.
    #[serde(default = "default_min_events")]
    pub(super) min_events: u64,
    /// In place of the defaults, which scale with the window.
    alerts: Option<Vec<Alert>>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "snake_case")]
pub(super) enum Indicator {
    #[default]
    Success,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Per {
    #[default]
    Attempt,
}

/// It fires when both of its windows burn at `factor` or faster.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Alert {
    pub(super) severity: Severity,
    pub(super) factor: f64,
    pub(super) long: Span,
    pub(super) short: Span,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Severity {
    Warning,
    Critical,
}

impl SloSpec {
    /// What an HTTP proxy gets when the config declares no SLO.
    pub(super) fn automatic(proxy: &str) -> Self {
        Self {
            name: format!("{proxy}-attempts"),
            r#match: Matcher::for_proxy(proxy),
            except: Matcher::default(),
            indicator: Indicator::Success,
            objective: default_objective(),
            per: Per::Attempt,
            window: default_window(),
            min_events: default_min_events(),
            alerts: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        check_name(&self.name)?;
        self.selector().check(&[])?;
        if self.objective.0 <= 0.0 || self.objective.0 >= 1.0 {
            return Err(
                Invalid::new("must be above 0 and below 1, to leave a budget: try `0.99` or `99.9%`").at("objective")
            );
        }
        if self.window < Span::seconds(1) {
            return Err(Invalid::new("must be 1s or longer").at("window"));
        }
        for (index, alert) in self.alerts.iter().flatten().enumerate() {
            if alert.factor <= 0.0 || alert.short.0.is_zero() || alert.short > alert.long || alert.long > self.window {
                let message =
                    "needs a `factor` above 0, and windows in the order 0 < `short` <= `long` <= the SLO's `window`";
                return Err(Invalid::new(message).at(index).at("alerts"));
            }
        }
        Ok(())
    }

    pub(super) fn selector(&self) -> Selector<'_> {
        Selector { only: &self.r#match, except: &self.except, inside: None }
    }

    /// From a day up, the defaults are the SRE workbook's pairs for 30 days, scaled to the window.
    pub(super) fn alerts(&self) -> Vec<Alert> {
        use Severity::{Critical, Warning};
        const SHORTEST: Duration = Duration::from_secs(5);
        let defaults: &[_] = match self.window < Span::seconds(86_400) {
            true => &[(Critical, 10.0, 12, 60), (Warning, 2.0, 12, 60)],
            false => &[
                (Critical, 14.4, 720, 8640),
                (Critical, 6.0, 120, 1440),
                (Warning, 3.0, 30, 360),
                (Warning, 1.0, 10, 120),
            ],
        };
        let part = |divisor: u64| {
            Span(Duration::from_secs(self.window.0.as_secs() / divisor).max(SHORTEST).min(self.window.0))
        };
        let scaled = defaults.iter().map(|&(severity, factor, long, short)| Alert {
            severity,
            factor,
            long: part(long),
            short: part(short),
        });
        self.alerts.clone().unwrap_or_else(|| scaled.collect())
    }
}

fn default_objective() -> Rate {
    Rate(0.99)
}

fn default_window() -> Span {
    Span::seconds(3600)
}

fn default_min_events() -> u64 {
    10
}
