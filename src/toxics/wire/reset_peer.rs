//! `reset_peer`: nothing gets through, and then the connection is reset.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::net::Cut;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Front, Loss, Shaper, Toxic, Verdict, WireToxic};
use crate::units::Millis;

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ResetPeer {
    /// How long after the first byte the reset comes.
    timeout: Millis,
}

impl Toxic for ResetPeer {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for ResetPeer {
    fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
        Box::new(self.clone())
    }

    fn loss(&self) -> Option<Loss> {
        Some(Loss {
            after: Some(self.timeout.0),
            cut: Cut::Reset,
        })
    }
}

impl Shaper for ResetPeer {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        match front {
            Front::Chunk { arrived, .. } | Front::End { arrived } => {
                Verdict::Cut(Cut::Reset).at(arrived + self.timeout.0, now)
            }
            Front::Nothing { .. } => Verdict::Wait,
        }
    }
}
