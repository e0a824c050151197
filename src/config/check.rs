//! The `check` section: the flags of `toxiagent check`, so that a team commits its set-up once.
//!
//! Each key has the name of its flag. The command line reads the values, as it reads the flags'.

use std::borrow::Cow;
use std::num::NonZeroU16;
use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use crate::settings::{self, OneOrMany};
use crate::units::Span;

/// The flags of `toxiagent check`. Paths are relative to this file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CheckSpec {
    /// The agent: a list of words, or a line for `sh`. The file must be named with `--config`.
    pub(crate) command: Option<Command>,
    /// A shell command that judges the agent's output. The file must be named with `--config`.
    pub(crate) verify: Option<String>,
    /// Try only these faults. `quirks` stands for all the quirks.
    pub(crate) only: Names,
    /// Leave these faults out. `quirks` stands for all the quirks.
    pub(crate) skip: Names,
    /// How many of the agent's steps get faults, for each model's route.
    #[schemars(range(min = 2))]
    pub(crate) steps: Option<u16>,
    /// Warnings fail too.
    pub(crate) strict: bool,
    pub(crate) known_failures: Option<PathBuf>,
    /// The model's API, in place of the mock.
    pub(crate) upstream: Option<String>,
    pub(crate) provider: Option<String>,
    /// The URL of each tool's API, by the variable that the agent reads it from.
    pub(crate) tool: Pairs,
    pub(crate) intercept: bool,
    /// The URL that stands in for each tool's host.
    pub(crate) tool_host: Pairs,
    pub(crate) pass_host: Names,
    pub(crate) mcp_command: Names,
    /// The admin API of a running server. The file must be named with `--config`.
    pub(crate) attach: Option<String>,
    pub(crate) agent: Option<String>,
    pub(crate) record: Option<PathBuf>,
    /// The requests that write, such as `POST /charges`.
    pub(crate) write: Option<OneOrMany<String>>,
    pub(crate) workdir: Option<PathBuf>,
    /// What the mock answers: the text, or `@FILE`.
    pub(crate) reply: Option<String>,
    pub(crate) call_tools: Names,
    pub(crate) seed: Option<u64>,
    pub(crate) timeout: Option<Span>,
    pub(crate) max_wait: Option<Span>,
    pub(crate) jobs: Option<NonZeroU16>,
    pub(crate) playbook: Option<PathBuf>,
    pub(crate) out: Option<PathBuf>,
    /// Allows requests to other machines. The file must be named with `--config`.
    pub(crate) live: bool,
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Command(pub(crate) Vec<String>);

/// A list, or names with commas between them as on the command line.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Names(pub(crate) Vec<String>);

/// Texts like `NAME=VALUE`, which may also be written as a map.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Pairs(pub(crate) Vec<String>);

/// One text, or a list of them that may be empty.
fn texts<E: de::Error>(value: &Value) -> Result<Vec<String>, E> {
    match value {
        Value::Array(_) => settings::read(value).map_err(E::custom),
        _ => Ok(vec![settings::read(value).map_err(E::custom)?]),
    }
}

impl<'de> Deserialize<'de> for Command {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let mut words = texts::<D::Error>(&value)?;
        if words.first().is_none_or(|first| first.trim().is_empty()) {
            return Err(de::Error::custom(
                "is empty: write it like [node, agent.js]",
            ));
        }
        if !value.is_array() {
            words.splice(..0, ["sh".to_owned(), "-c".to_owned()]);
        }
        Ok(Self(words))
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = texts::<D::Error>(&Value::deserialize(deserializer)?)?;
        let names = texts.iter().flat_map(|text| text.split(','));
        Ok(Self(names.map(|name| name.trim().to_owned()).collect()))
    }
}

impl<'de> Deserialize<'de> for Pairs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if !value.is_object() {
            return texts(&value).map(Self);
        }
        // A name with no value is refused, since an empty variable must not select a real host.
        let map: IndexMap<String, String> = settings::read(&value).map_err(de::Error::custom)?;
        let pairs = map.iter().map(|(name, value)| format!("{name}={value}"));
        Ok(Self(pairs.collect()))
    }
}

impl JsonSchema for Command {
    fn schema_name() -> Cow<'static, str> {
        "Command".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": ["string", "number", "boolean"]}, "minItems": 1})
    }
}

impl JsonSchema for Names {
    fn schema_name() -> Cow<'static, str> {
        "Names".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}})
    }
}

impl JsonSchema for Pairs {
    fn schema_name() -> Cow<'static, str> {
        "Pairs".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let text = json_schema!({"type": "string"});
        json_schema!({"type": ["string", "array", "object"], "items": text, "additionalProperties": text})
    }
}
