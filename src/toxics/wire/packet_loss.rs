//! `packet_loss`: drops whole chunks, which corrupts the stream.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Dice, Front, Shaper, Toxic, Verdict, WireToxic};
use crate::units::Rate;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PacketLoss {
    loss_rate: Rate,
    /// Added to the rate after a drop, so that losses come in bursts.
    correlation: Rate,
}

impl Toxic for PacketLoss {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Wire(Box::new(self)))
    }
}

impl WireToxic for PacketLoss {
    fn shaper(&self, activation: &Activation) -> Box<dyn Shaper> {
        Box::new(Losing {
            attributes: *self,
            dice: activation.dice(0),
            dropped_last: false,
        })
    }
}

struct Losing {
    attributes: PacketLoss,
    dice: Dice,
    dropped_last: bool,
}

impl Shaper for Losing {
    fn decide(&mut self, front: Front, _: Instant) -> Verdict {
        let Front::Chunk { .. } = front else {
            return Verdict::Pass;
        };
        let PacketLoss {
            loss_rate,
            correlation,
        } = self.attributes;
        self.dropped_last = self.dice.chance(
            loss_rate.0
                + if self.dropped_last {
                    correlation.0
                } else {
                    0.0
                },
        );
        if self.dropped_last {
            Verdict::Discard
        } else {
            Verdict::Pass
        }
    }
}
