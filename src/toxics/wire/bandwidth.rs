//! `bandwidth`: limits how fast bytes pass.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, Front, Shaper, TIMER_SLACK, Toxic, Verdict, WireToxic,
};

/// A large chunk leaves in pieces that take this many milliseconds each.
const PIECE_MILLIS: u64 = 100;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Bandwidth {
    /// In KB/s, which is bytes per millisecond. 0 stalls, and loses nothing.
    rate: u64,
}

impl Toxic for Bandwidth {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for Bandwidth {
    fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
        Box::new(Throttle {
            rate: self.rate,
            free_at: Instant::now(),
        })
    }
}

struct Throttle {
    rate: u64,
    /// When the last piece was due.
    free_at: Instant,
}

impl Shaper for Throttle {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        let Front::Chunk {
            length, arrived, ..
        } = front
        else {
            return Verdict::Pass;
        };
        if self.rate == 0 {
            return Verdict::Wait;
        }
        let piece = (length as u64).min(self.rate.saturating_mul(PIECE_MILLIS));
        let start = if arrived <= self.free_at + TIMER_SLACK {
            self.free_at
        } else {
            arrived
        };
        let due = start + Duration::from_nanos(piece * 1_000_000 / self.rate);
        if due <= now {
            self.free_at = due;
        }
        Verdict::PassPart(piece as usize).at(due, now)
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({"rate": self.rate}))
    }

    /// A stall has no end of its own, so it must read on to notice that its sender has left.
    fn reads_ahead(&self) -> bool {
        self.rate == 0
    }
}
