//! `slicer`: cuts chunks into small pieces, with a pause after each.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, Dice, Front, Shaper, TIMER_SLACK, Toxic, Verdict, WireToxic,
};
use crate::units::Micros;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Slicer {
    /// In bytes. 0 leaves chunks whole.
    average_size: u64,
    /// How many bytes a piece may be larger or smaller.
    size_variation: u64,
    /// In microseconds.
    delay: Micros,
}

impl Toxic for Slicer {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for Slicer {
    fn shaper(&self, activation: &Activation) -> Box<dyn Shaper> {
        Box::new(Slicing {
            attributes: *self,
            dice: activation.dice(0),
            free_at: Instant::now(),
        })
    }
}

struct Slicing {
    attributes: Slicer,
    dice: Dice,
    free_at: Instant,
}

impl Shaper for Slicing {
    fn decide(&mut self, front: Front, now: Instant) -> Verdict {
        let Front::Chunk { length, .. } = front else {
            return Verdict::Pass;
        };
        if now < self.free_at {
            return Verdict::WaitUntil(self.free_at);
        }
        let Slicer {
            average_size,
            size_variation,
            delay,
        } = self.attributes;
        self.free_at = if now <= self.free_at + TIMER_SLACK {
            self.free_at
        } else {
            now
        } + delay.0;
        let size = average_size as f64 + size_variation as f64 * (2.0 * self.dice.unit() - 1.0);
        Verdict::PassPart(if average_size == 0 && size_variation == 0 {
            length
        } else {
            size.round() as usize
        })
    }

    fn detail(&self) -> Option<Value> {
        Some(json!({"average_size": self.attributes.average_size}))
    }
}
