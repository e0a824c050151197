//! `noop`: changes nothing. Its counts show what a matcher would hit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::Invalid;
use crate::toxics::engine::{Action, Front, Shaper, Toxic, Verdict};

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Noop {}

impl Toxic for Noop {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::stateless(self))
    }
}

impl Shaper for Noop {
    fn decide(&mut self, _: Front, _: Instant) -> Verdict {
        Verdict::Pass
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({}))
    }
}
