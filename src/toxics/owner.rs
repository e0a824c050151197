//! Who has added a toxic.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub(crate) enum Owner {
    /// The config file, or a flag of `serve`.
    #[default]
    Config,
    /// A caller of the admin API, by the name of its token.
    Caller(String),
    Scenario(String),
    /// An experiment with `--attach`.
    Experiment,
    /// A replica that is too old to say more.
    Replica,
}
