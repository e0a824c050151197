//! Finds a toxic by its `type`, and builds it from its attributes.

use schemars::{Schema, SchemaGenerator};
use serde_json::Value;

use super::spec::Direction;
use super::{Action, REGISTRY, Toxic};
use crate::settings::{self, Invalid, unknown_name};
use crate::traffic::Inside;

pub(super) struct Entry {
    pub(super) name: &'static str,
    pub(super) classic: bool,
    pub(super) build: Build,
    pub(super) schema: fn(&mut SchemaGenerator) -> Schema,
}

pub(super) struct Built {
    pub(super) action: Action,
    /// With their defaults filled in.
    pub(super) attributes: Value,
    pub(super) inside: Option<Inside>,
}

/// Unknown keys go into the list, if there is one.
type Build = fn(&Value, Direction, Option<&mut Vec<Invalid>>) -> Result<Built, Invalid>;

impl Entry {
    pub(super) const fn of<T: Toxic>(name: &'static str) -> Self {
        let schema = SchemaGenerator::subschema_for::<T>;
        Self {
            name,
            classic: T::CLASSIC,
            build: build::<T>,
            schema,
        }
    }

    pub(super) fn find(name: &str) -> Result<&'static Self, Invalid> {
        let wanted = name.trim().replace('-', "_");
        REGISTRY
            .iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| {
                let names: Vec<_> = REGISTRY
                    .iter()
                    .map(|entry| entry.name)
                    .chain(super::presets::names())
                    .collect();
                Invalid::new(unknown_name("toxic type", name, &names)).at("type")
            })
    }
}

fn build<T: Toxic>(
    attributes: &Value,
    direction: Direction,
    ignored: Option<&mut Vec<Invalid>>,
) -> Result<Built, Invalid> {
    let toxic: T = match ignored {
        Some(ignored) => settings::read_tolerantly(attributes, ignored)?,
        None => settings::read(attributes)?,
    };
    let complete = serde_json::to_value(&toxic).map_err(|error| error.to_string())?;
    Ok(Built {
        inside: toxic.inside(),
        action: toxic.build_for(direction)?,
        attributes: complete,
    })
}
