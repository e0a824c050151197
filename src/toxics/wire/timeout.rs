//! `timeout`: nothing gets through, and then the connection closes.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::net::Cut;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Front, Loss, Shaper, Toxic, Verdict, WireToxic};
use crate::units::{Millis, Span};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Timeout {
    /// How long to hang before closing. 0 never closes.
    timeout: Millis,
}

impl Toxic for Timeout {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl Timeout {
    fn after(&self) -> Option<Duration> {
        Some(self.timeout.0).filter(|after| !after.is_zero())
    }
}

impl WireToxic for Timeout {
    fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
        Box::new(BlackHole {
            after: self.after(),
            quiet_since: Instant::now(),
        })
    }

    fn loss(&self) -> Option<Loss> {
        Some(Loss {
            after: self.after(),
            cut: Cut::Close,
        })
    }

    fn acts_on_handshake(&self) -> bool {
        true
    }

    fn closes_when_removed(&self) -> bool {
        true
    }
}

struct BlackHole {
    after: Option<Duration>,
    quiet_since: Instant,
}

impl Shaper for BlackHole {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        match (front, self.after) {
            (Front::Chunk { arrived, .. }, _) => {
                self.quiet_since = arrived;
                Verdict::Discard
            }
            (Front::End { .. }, _) => Verdict::Cut(Cut::Close),
            (Front::Nothing { .. }, Some(after)) => {
                Verdict::Cut(Cut::Close).at(self.quiet_since + after, now)
            }
            (Front::Nothing { .. }, None) => Verdict::Wait,
        }
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({"after": self.after.map(Span)}))
    }
}
