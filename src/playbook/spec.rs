//! A playbook as it is written.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use http::HeaderMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::settings::{Invalid, OneOrMany, Within, is_default};
use crate::traffic::{Matcher, reply_headers};
use crate::units::{Rate, Span};

pub(super) const VERSION: u64 = 1;
const MAX_ATTEMPTS: u32 = 100;

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PlaybookSpec {
    version: u64,
    /// The first that matches the request and the failure is used.
    pub(crate) rules: Vec<Rule>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) r#match: Matcher,
    pub(crate) on: OneOrMany<Trouble>,
    pub(crate) strategy: Strategy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) backoff: Option<Backoff>,
    /// The first pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delay: Option<Span>,
    /// No pause is longer. A longer `Retry-After` is passed on to the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_delay: Option<Span>,
    /// Up to this share is taken off each pause.
    #[serde(skip_serializing_if = "Option::is_none")]
    jitter: Option<Rate>,
    /// Of the whole call, the first included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_attempts: Option<u32>,
    /// For a stream's head, or all of any other reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempt_timeout: Option<Span>,
    /// For `fallback`: another model, another upstream, or both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) upstream: Option<String>,
    /// That upstream's own credentials. The request's never reach it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    /// What `learn` saw. It changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) evidence: Option<Evidence>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Evidence {
    /// Calls that met such a failure.
    pub(crate) trials: u64,
    pub(crate) recovered: u64,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Strategy {
    FailFast,
    Retry,
    /// As `retry`, where the reply does not say how long to wait.
    WaitRetryAfter,
    Fallback,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Backoff {
    Fixed,
    Linear,
    Exponential,
}

/// A failure, as a client sees it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(try_from = "Value", into = "String")]
pub(crate) enum Trouble {
    Status(u16),
    /// In a rule: every status with this first digit.
    Class(u16),
    /// No reply came: the attempt timed out, or the connection closed.
    Timeout,
    Reset,
    /// A success status over a body that is cut, is not JSON, or is not a model's answer.
    Malformed,
}

impl PlaybookSpec {
    pub(crate) fn new(rules: Vec<Rule>) -> Self {
        Self {
            version: VERSION,
            rules,
        }
    }

    pub(crate) fn check(&self) -> Result<(), Invalid> {
        self.rules
            .iter()
            .enumerate()
            .try_for_each(|(index, rule)| rule.check().within(index))
            .within("rules")
    }
}

impl Rule {
    pub(crate) fn new(r#match: Matcher, on: Vec<Trouble>, strategy: Strategy) -> Self {
        Self {
            r#match,
            on: OneOrMany::many(on),
            strategy,
            backoff: None,
            delay: None,
            max_delay: None,
            jitter: None,
            max_attempts: None,
            attempt_timeout: None,
            model: None,
            upstream: None,
            headers: BTreeMap::new(),
            evidence: None,
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        self.r#match.check(&[]).within("match")?;
        let stops = self.strategy == Strategy::FailFast;
        let falls_back = self.strategy == Strategy::Fallback;
        let pauses = [
            ("backoff", self.backoff.is_some()),
            ("delay", self.delay.is_some()),
            ("max_delay", self.max_delay.is_some()),
            ("jitter", self.jitter.is_some()),
            ("max_attempts", self.max_attempts.is_some()),
        ];
        let targets = [
            ("model", self.model.is_some()),
            ("upstream", self.upstream.is_some()),
        ];
        if let Some((key, _)) = pauses.iter().find(|(_, is_set)| *is_set && stops) {
            return Err(Invalid::new("has no meaning for `fail_fast`").at(*key));
        }
        match targets.iter().find(|(_, is_set)| *is_set) {
            Some((key, _)) if !falls_back => {
                return Err(Invalid::new("needs `\"strategy\": \"fallback\"`").at(*key));
            }
            None if falls_back => {
                return Err(
                    Invalid::new("needs a `model` or an `upstream` to fall back to").at("strategy"),
                );
            }
            _ => {}
        }
        if !self.headers.is_empty() && self.upstream.is_none() {
            return Err(Invalid::new(
                "are sent only to a fallback `upstream`: add `upstream` to this rule, or \
                 remove `headers`",
            )
            .at("headers"));
        }
        if !(1..=MAX_ATTEMPTS).contains(&self.attempts()) {
            return Err(
                Invalid::new(format!("must be from 1 to {MAX_ATTEMPTS}")).at("max_attempts")
            );
        }
        if self
            .attempt_timeout
            .is_some_and(|timeout| timeout.0.is_zero())
        {
            return Err(Invalid::new("must be above 0").at("attempt_timeout"));
        }
        reply_headers(&self.headers).map(drop).within("headers")
    }

    pub(super) fn covers(&self, trouble: Trouble) -> bool {
        self.on.iter().any(|on| {
            *on == trouble
                || matches!((on, trouble), (Trouble::Class(class), Trouble::Status(status)) if status / 100 == *class)
        })
    }

    pub(super) fn attempts(&self) -> u32 {
        self.max_attempts
            .unwrap_or(if self.strategy == Strategy::FailFast {
                1
            } else {
                3
            })
    }

    pub(super) fn credentials(&self) -> HeaderMap {
        reply_headers(&self.headers).unwrap_or_default()
    }

    /// The pause after this many failed attempts, or `None` if it would be too long. `luck` is from
    /// 0 to 1.
    pub(super) fn pause(
        &self,
        failures: u32,
        told: Option<Duration>,
        luck: f64,
    ) -> Option<Duration> {
        let max_len = self.max_delay.unwrap_or(Span::seconds(30)).0;
        if let Some(told) = told.filter(|_| self.strategy == Strategy::WaitRetryAfter) {
            return (told <= max_len).then_some(told);
        }
        let first = self.delay.map_or(
            if self.strategy == Strategy::Fallback {
                0.0
            } else {
                0.1
            },
            |delay| delay.0.as_secs_f64(),
        );
        let factor = match self.backoff.unwrap_or(Backoff::Exponential) {
            Backoff::Fixed => 1.0,
            Backoff::Linear => f64::from(failures),
            Backoff::Exponential => 2_f64.powf(f64::from(failures - 1)),
        };
        let jitter = self.jitter.map_or(0.25, |jitter| jitter.0);
        Some(Duration::from_secs_f64(
            (first * factor).min(max_len.as_secs_f64()) * (1.0 - jitter * luck),
        ))
    }
}

impl TryFrom<Value> for Trouble {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let text = value
            .as_str()
            .map_or_else(|| value.to_string(), |text| text.trim().to_lowercase());
        match (text.as_str(), text.parse()) {
            (_, Ok(status @ 400..600)) => Ok(Self::Status(status)),
            ("4xx", _) => Ok(Self::Class(4)),
            ("5xx", _) => Ok(Self::Class(5)),
            ("timeout", _) => Ok(Self::Timeout),
            ("reset", _) => Ok(Self::Reset),
            ("malformed", _) => Ok(Self::Malformed),
            _ => Err(format!(
                "`{text}` is not a failure: use a status from 400 to 599, `4xx`, `5xx`, \
                 `timeout`, `reset` or `malformed`"
            )),
        }
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "{status}"),
            Self::Class(class) => write!(f, "{class}xx"),
            Self::Timeout => f.write_str("timeout"),
            Self::Reset => f.write_str("reset"),
            Self::Malformed => f.write_str("malformed"),
        }
    }
}

impl From<Trouble> for String {
    fn from(trouble: Trouble) -> Self {
        trouble.to_string()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pauses_grow_as_the_backoff_says() {
        let pauses = |strategy, backoff, told: Option<u64>| {
            let rule: Rule = crate::settings::read(&json!({
                "on": 503,
                "strategy": strategy,
                "backoff": backoff,
                "delay": "1s",
                "max_delay": "5s",
            }))
            .unwrap();
            [(1, 0.0), (2, 0.0), (3, 0.0), (4, 1.0)].map(|(failures, luck)| {
                rule.pause(failures, told.map(Duration::from_secs), luck)
                    .map_or(0, |pause| pause.as_millis())
            })
        };
        assert_eq!(pauses("retry", "fixed", Some(2)), [1000, 1000, 1000, 750]);
        assert_eq!(pauses("retry", "linear", None), [1000, 2000, 3000, 3000]);
        assert_eq!(
            pauses("wait_retry_after", "exponential", None),
            [1000, 2000, 4000, 3750]
        );
        assert_eq!(pauses("wait_retry_after", "fixed", Some(2)), [2000; 4]);
        assert_eq!(pauses("wait_retry_after", "fixed", Some(6)), [0; 4]);
    }
}
