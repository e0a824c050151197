//! `limit_time`: all flows as usual, and is cut after a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::net::Cut;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Front, Shaper, Toxic, Verdict, WireToxic};
use crate::units::Span;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LimitTime {
    /// Counted from when the toxic came onto the connection, or from an HTTP message's head.
    time: Span,
}

impl Default for LimitTime {
    fn default() -> Self {
        Self {
            time: Span::seconds(1),
        }
    }
}

impl Toxic for LimitTime {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for LimitTime {
    fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
        Box::new(Deadline(Instant::now() + self.time.0))
    }
}

struct Deadline(Instant);

impl Shaper for Deadline {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        match front {
            Front::Chunk { .. } | Front::End { .. } if now < self.0 => Verdict::Pass,
            _ => Verdict::Cut(Cut::Close).at(self.0, now),
        }
    }
}
