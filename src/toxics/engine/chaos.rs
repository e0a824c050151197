//! The master switch, and the seed that all draws derive from.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::units::{Rate, plain_number};

#[derive(Clone, Copy, Debug, JsonSchema, PartialEq, Serialize)]
pub(crate) struct Chaos {
    pub(crate) enabled: bool,
    pub(crate) level: Level,
    pub(crate) seed: u64,
}

/// Multiplies every toxicity: from 0 to 10, or a percentage up to `100%`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "Value", into = "Value")]
#[schemars(extend("type" = ["number", "string"]))]
pub(crate) struct Level(pub(crate) f64);

impl Default for Level {
    fn default() -> Self {
        Self(1.0)
    }
}

impl TryFrom<Value> for Level {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let factor = value
            .as_f64()
            .or_else(|| value.as_str()?.trim().parse().ok())
            .filter(|factor| (0.0..=10.0).contains(factor));
        let level = factor.or_else(|| Rate::read(&value).ok().map(|rate| rate.0));
        level.map(Self).ok_or_else(|| {
            format!("{value} is not a level: write a factor from 0 to 10, like `0.5` or `50%`")
        })
    }
}

impl From<Level> for Value {
    fn from(level: Level) -> Self {
        plain_number(level.0)
    }
}
