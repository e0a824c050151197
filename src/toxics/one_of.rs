//! `one_of`: takes one draw, and on a hit fires one of several toxics.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::engine::{Action, Toxic, ToxicSpec};
use super::installed::Installed;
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
        let choices = self
            .toxics
            .into_iter()
            .enumerate()
            .map(|(index, spec)| choice(spec).within(index));
        choices
            .collect::<Result<_, _>>()
            .within("toxics")
            .map(Action::Choice)
    }
}

fn choice(spec: ToxicSpec) -> Result<Installed, Invalid> {
    let own = [
        ("toxicity", spec.toxicity != Rate::ALWAYS),
        ("when", !is_default(&spec.when)),
        ("enabled", !spec.enabled),
    ];
    if let Some((key, _)) = own.iter().find(|(_, is_set)| *is_set) {
        return Err(
            Invalid::new("cannot be set on one of several toxics that share a draw").at(*key),
        );
    }
    let toxic = Installed::new(spec, None)?;
    match *toxic.action {
        Action::Choice(_) => {
            Err(Invalid::new("cannot be `one_of` again: list its toxics here").at("type"))
        }
        _ => Ok(toxic),
    }
}
