//! `one_of`: takes one draw, and on a hit fires one of several toxics.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::engine::{Action, Toxic, ToxicSpec};
use crate::settings::{Invalid, Within, is_default};
use crate::units::Rate;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OneOf {
    /// Each is as likely as any other whose `match` allows the request.
    toxics: Vec<ToxicSpec>,
}

impl Toxic for OneOf {
    fn build(self) -> Result<Action, Invalid> {
        if self.toxics.is_empty() {
            return Err(Invalid::new("list the toxics to choose from").at("toxics"));
        }
        for (index, spec) in self.toxics.iter().enumerate() {
            check_choice(spec).within(index).within("toxics")?;
        }
        Ok(Action::Choice(self.toxics))
    }
}

fn check_choice(spec: &ToxicSpec) -> Result<(), Invalid> {
    let own = [
        ("toxicity", spec.toxicity != Rate::ALWAYS),
        ("when", !is_default(&spec.when)),
        ("enabled", !spec.enabled),
        ("ttl", spec.ttl.is_some()),
        ("seed", spec.seed.is_some()),
    ];
    if let Some((key, _)) = own.iter().find(|(_, is_set)| *is_set) {
        return Err(Invalid::new(
            "cannot be set on a toxic that is picked at random from a list, as in \
             `one_of`, `sweep` and `learn`: remove this key",
        )
        .at(*key));
    }
    Ok(())
}
