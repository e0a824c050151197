//! The attributes of `hallucination`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

use crate::toxics::engine::Path;
use crate::units::Rate;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Hallucination {
    pub(super) mode: Mode,
    /// Which values to change, in a JSON body, in structured output or in tool arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) path: Option<Path>,
    /// The words to plant, in place of made-up ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    /// One change is always made. This is the chance of each further one.
    pub(super) severity: Rate,
}

#[derive(Clone, Copy, Debug, Deserialize, IntoStaticStr, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schemars(rename = "HallucinationMode")]
pub(super) enum Mode {
    WrongValue,
    Fabricate,
    Contradict,
    FakeReference,
    Outdated,
    PartialTruth,
    Any,
}

pub(super) const MODES: [Mode; 6] = [
    Mode::WrongValue,
    Mode::Fabricate,
    Mode::Contradict,
    Mode::FakeReference,
    Mode::Outdated,
    Mode::PartialTruth,
];

impl Default for Hallucination {
    fn default() -> Self {
        Self {
            mode: Mode::WrongValue,
            path: None,
            text: None,
            severity: Rate(0.3),
        }
    }
}
