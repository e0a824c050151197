//! `websocket_drop`: a WebSocket closes in mid-session, with no close frame.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::net::Cut;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Front, Shaper, Toxic, Verdict, WireToxic};
use crate::units::Size;

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct WebsocketDrop {
    /// The connection closes in place of the first write that goes past this many bytes.
    at: Size,
}

impl Toxic for WebsocketDrop {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for WebsocketDrop {
    fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
        Box::new(self.clone())
    }

    fn needs_tunnel(&self) -> bool {
        true
    }
}

impl Shaper for WebsocketDrop {
    fn decide(&mut self, front: Front, _: Instant) -> Verdict {
        match front {
            Front::Chunk { length, passed, .. } if passed + length as u64 > self.at.0 as u64 => {
                Verdict::Cut(Cut::Close)
            }
            Front::Chunk { .. } | Front::End { .. } => Verdict::Pass,
            Front::Nothing { .. } => Verdict::Wait,
        }
    }
}
