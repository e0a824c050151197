//! `slow_close`: data passes, and the end comes late.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::Invalid;
use crate::toxics::engine::{Action, Front, Shaper, Toxic, Verdict};
use crate::units::Millis;

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SlowClose {
    delay: Millis,
}

impl Toxic for SlowClose {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::stateless(self))
    }
}

impl Shaper for SlowClose {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        match front {
            Front::End { arrived } => Verdict::Pass.at(arrived + self.delay.0, now),
            _ => Verdict::Pass,
        }
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({"delay_ms": self.delay}))
    }

    fn delays_end(&self) -> bool {
        true
    }
}
