//! `limit_data`: closes once a number of bytes have passed.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use crate::net::Cut;
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Front, Shaper, Toxic, Verdict};
use crate::units::Size;

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct LimitData {
    /// Counted from when the toxic came onto the connection, or from the start of an HTTP body.
    bytes: Size,
}

impl Toxic for LimitData {
    const CLASSIC: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::stateless(self))
    }
}

impl Shaper for LimitData {
    fn decide(&mut self, front: Front, _: Instant) -> Verdict {
        let limit = self.bytes.0 as u64;
        match front {
            Front::Chunk { passed, .. } if passed < limit => {
                Verdict::PassPart((limit - passed) as usize)
            }
            Front::Nothing { passed } if passed == 0 || passed < limit => Verdict::Wait,
            Front::End { .. } => Verdict::Pass,
            _ => Verdict::Cut(Cut::Close),
        }
    }
}
