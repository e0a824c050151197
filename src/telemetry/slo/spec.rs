//! An SLO as it is written, and the alerts that it has by default.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::settings::{self, Invalid, Within, check_addressable_name};
use crate::telemetry::endpoint::Webhook;
use crate::traffic::{Matcher, RunId, Sample, Selector};
use crate::units::{Rate, Span};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SloSpec {
    pub(crate) name: String,
    #[serde(default)]
    pub(super) r#match: Matcher,
    #[serde(default)]
    pub(super) except: Matcher,
    #[serde(default)]
    pub(super) indicator: Indicator,
    /// The most that is good: a duration for `latency` and `first_token`, and dollars for `cost`.
    pub(super) threshold: Option<Threshold>,
    /// The share of events that should be good.
    #[serde(default = "default_objective")]
    pub(super) objective: Rate,
    /// By default `attempt`, or for the `task` indicator, `task`.
    per: Option<Per>,
    #[serde(default = "default_window")]
    pub(super) window: Span,
    /// With fewer events than this in the window, the status is `unknown`.
    #[serde(default = "default_min_events")]
    pub(super) min_events: u64,
    /// In place of the defaults, which scale with the window.
    alerts: Option<Vec<Alert>>,
    pub(super) on_exhausted: Option<OnExhausted>,
    /// For `open_circuit`: how long it stays open before a probe. By default 10 s.
    cooldown: Option<Span>,
    /// For `open_circuit`: how many probes in a row must succeed. By default 1.
    pub(super) probes: Option<u32>,
    /// A URL that gets a POST whenever the status or the circuit changes.
    pub(crate) webhook: Option<Webhook>,
    /// The run of a scenario that it comes and goes with, and whose traffic it counts.
    #[serde(skip)]
    pub(crate) run: Option<RunId>,
}

#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Threshold {
    Dollars(f64),
    Time(Span),
}

impl<'de> Deserialize<'de> for Threshold {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let dollars = value
            .as_f64()
            .or_else(|| value.as_str()?.trim().trim_start_matches('$').parse().ok());
        dollars
            .map_or_else(
                || settings::read(&value).map(Self::Time),
                |dollars| Ok(Self::Dollars(dollars)),
            )
            .map_err(de::Error::custom)
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OnExhausted {
    StopChaos,
    OpenCircuit,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Indicator {
    #[default]
    Success,
    Latency,
    FirstToken,
    Cost,
    Integrity,
    Task,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Per {
    #[default]
    Attempt,
    /// What the agent got after its retries.
    Call,
    Task,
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
    pub(super) fn automatic(proxy: &str, per: Per) -> Self {
        Self {
            name: format!(
                "{proxy}-{}",
                if per == Per::Call {
                    "calls"
                } else {
                    "attempts"
                }
            ),
            r#match: Matcher::for_proxy(proxy),
            except: Matcher::default(),
            indicator: Indicator::Success,
            objective: default_objective(),
            per: Some(per),
            threshold: None,
            window: default_window(),
            min_events: default_min_events(),
            alerts: None,
            on_exhausted: None,
            cooldown: None,
            probes: None,
            webhook: None,
            run: None,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        check_addressable_name(&self.name)?;
        self.selector().check(&[])?;
        if self.objective.0 <= 0.0 || self.objective.0 >= 1.0 {
            return Err(Invalid::new(
                "must be above 0 and below 1, to leave a budget: try `0.99` or `99.9%`",
            )
            .at("objective"));
        }
        if self.window < Span::seconds(1) {
            return Err(Invalid::new("must be 1s or longer").at("window"));
        }
        self.check_keys_apply()?;
        if let Some(webhook) = &self.webhook {
            webhook.check().within("webhook")?;
        }
        for (index, alert) in self.alerts.iter().flatten().enumerate() {
            if alert.factor <= 0.0
                || alert.short.0.is_zero()
                || alert.short > alert.long
                || alert.long > self.window
            {
                let message = "needs a `factor` above 0, and windows in the order 0 < `short` <= \
                     `long` <= the SLO's `window`";
                return Err(Invalid::new(message).at(index).at("alerts"));
            }
        }
        Ok(())
    }

    fn check_keys_apply(&self) -> Result<(), Invalid> {
        use Indicator::{Cost, FirstToken, Latency, Task};
        let threshold = match (self.indicator, self.threshold) {
            (Latency | FirstToken, Some(Threshold::Time(_)))
            | (Cost, Some(Threshold::Dollars(0.0..))) => None,
            (Latency | FirstToken, _) => Some("this indicator needs a duration, like `2s`"),
            (Cost, _) => Some("this indicator needs an amount in dollars, like `0.05`"),
            (_, threshold) => threshold.map(|_| "is only for `latency`, `first_token` and `cost`"),
        };
        let counts_tasks = self.per() == Per::Task;
        let opens = self.on_exhausted == Some(OnExhausted::OpenCircuit);
        let wrongs = [
            ("threshold", threshold),
            (
                "per",
                (counts_tasks && !matches!(self.indicator, Task | Cost))
                    .then_some("`task` is only for the `task` and `cost` indicators"),
            ),
            (
                "per",
                (!counts_tasks && self.indicator == Task)
                    .then_some("the `task` indicator counts tasks: remove this"),
            ),
            (
                "match",
                (counts_tasks
                    && self.on_exhausted.is_none()
                    && !(self.r#match.is_empty() && self.except.is_empty()))
                .then_some(
                    "this SLO counts tasks and not requests, so `match` and `except` only pick \
                     the traffic for `on_exhausted`: remove them, or set `on_exhausted`",
                ),
            ),
            (
                "cooldown",
                self.cooldown
                    .filter(|cooldown| !opens || cooldown.0.is_zero())
                    .map(|_| "needs `on_exhausted: open_circuit`, and must be above 0"),
            ),
            (
                "probes",
                self.probes
                    .filter(|probes| !opens || *probes == 0)
                    .map(|_| "needs `on_exhausted: open_circuit`, and must be above 0"),
            ),
        ];
        wrongs
            .iter()
            .find_map(|(key, wrong)| Some(Invalid::new((*wrong)?).at(*key)))
            .map_or(Ok(()), Err)
    }

    /// `None` if the indicator has nothing to say of it. A quick failure is neither fast nor slow.
    pub(super) fn is_good(&self, sample: &Sample) -> Option<bool> {
        let is_slow =
            |wait: Duration| matches!(self.threshold, Some(Threshold::Time(max)) if wait > max.0);
        let gave_nothing_in_time = is_slow(sample.duration).then_some(false);
        match self.indicator {
            Indicator::Success | Indicator::Task => sample.succeeded,
            Indicator::Integrity if sample.is_corrupted => Some(false),
            Indicator::Integrity => sample.succeeded.filter(|succeeded| *succeeded),
            Indicator::Latency | Indicator::FirstToken if sample.is_listening => None,
            Indicator::Latency => {
                gave_nothing_in_time.or(sample.succeeded.filter(|succeeded| *succeeded))
            }
            Indicator::FirstToken => sample
                .first_token
                .map(|wait| !is_slow(wait))
                .or(gave_nothing_in_time.filter(|_| sample.is_stream)),
            Indicator::Cost => sample
                .cost
                .map(|cost| matches!(self.threshold, Some(Threshold::Dollars(max)) if cost <= max)),
        }
    }

    pub(super) fn per(&self) -> Per {
        self.per.unwrap_or(if self.indicator == Indicator::Task {
            Per::Task
        } else {
            Per::Attempt
        })
    }

    pub(crate) fn counts_tasks(&self) -> bool {
        self.per() == Per::Task
    }

    pub(super) fn cooldown(&self) -> Duration {
        self.cooldown.unwrap_or(Span::seconds(10)).0
    }

    pub(crate) fn selector(&self) -> Selector<'_> {
        Selector {
            only: &self.r#match,
            except: &self.except,
            inside: None,
            run: self.run,
        }
    }

    /// From a day up, the defaults are the SRE workbook's pairs for 30 days, scaled to the window.
    pub(super) fn alerts(&self) -> Vec<Alert> {
        use Severity::{Critical, Warning};
        const SHORTEST: Duration = Duration::from_secs(5);
        let defaults: &[_] = if self.window < Span::seconds(86_400) {
            &[(Critical, 10.0, 12, 60), (Warning, 2.0, 12, 60)]
        } else {
            &[
                (Critical, 14.4, 720, 8640),
                (Critical, 6.0, 120, 1440),
                (Warning, 3.0, 30, 360),
                (Warning, 1.0, 10, 120),
            ]
        };
        let part = |divisor: u64| {
            Span(
                Duration::from_secs(self.window.0.as_secs() / divisor)
                    .max(SHORTEST)
                    .min(self.window.0),
            )
        };
        let scaled = defaults
            .iter()
            .map(|&(severity, factor, long, short)| Alert {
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
