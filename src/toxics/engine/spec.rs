//! A toxic as it is written, in the config file and in the admin API alike.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::when::When;
use crate::settings::{self, Invalid, Within, is_default, set_dotted};
use crate::toxics::presets;
use crate::toxics::registry::{Entry, REGISTRY};
use crate::traffic::{Matcher, Selector};
use crate::units::Rate;

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[schemars(transform = tie_attributes_to_type)]
pub(crate) struct ToxicSpec {
    /// Unique within its proxy. By default `<type>_<stream>`.
    #[serde(default)]
    pub(crate) name: String,
    #[schemars(schema_with = "type_schema")]
    pub(crate) r#type: String,
    /// `downstream` (towards the client) or `upstream`.
    #[serde(default = "downstream")]
    pub(crate) stream: String,
    /// The chance of firing on each matching request, or TCP connection.
    #[serde(default = "always")]
    pub(crate) toxicity: Rate,
    #[serde(default)]
    #[schemars(schema_with = "attributes_schema")]
    pub(crate) attributes: Map<String, Value>,
    #[serde(default = "settings::yes")]
    pub(crate) enabled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) r#match: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) except: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) when: When,
    /// A scenario's toxic ends with it, so no other replica may keep a copy.
    #[serde(skip)]
    pub(crate) is_local: bool,
}

/// A change to a toxic. `attributes` are merged in; `match`, `except` and `when` are replaced.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToxicPatch {
    toxicity: Option<Rate>,
    attributes: Map<String, Value>,
    enabled: Option<bool>,
    r#match: Option<Matcher>,
    except: Option<Matcher>,
    when: Option<When>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Upstream,
    Downstream,
}

impl ToxicSpec {
    /// Whether `type` names one of Toxiproxy's own toxics.
    pub(crate) fn is_classic(r#type: &str) -> bool {
        Entry::find(r#type).is_ok_and(|entry| entry.classic)
    }

    pub(crate) fn check_type(&self) -> Result<(), Invalid> {
        presets::find(&self.r#type).map_or_else(|| Entry::find(&self.r#type).map(drop), |_| Ok(()))
    }

    /// The name that it has if it is given none.
    pub(crate) fn default_name(&self) -> String {
        if let Some((fault, _)) = presets::find(&self.r#type) {
            return fault.to_owned();
        }
        format!(
            "{}_{}",
            Entry::find(&self.r#type).map_or(self.r#type.as_str(), |entry| entry.name),
            self.stream
        )
    }

    pub(crate) fn direction(&self) -> Result<Direction, Invalid> {
        match self.stream.to_ascii_lowercase().as_str() {
            "upstream" => Ok(Direction::Upstream),
            "downstream" => Ok(Direction::Downstream),
            _ => Err(
                Invalid::new("stream was invalid, can be either upstream or downstream")
                    .at("stream"),
            ),
        }
    }

    pub(crate) fn reaches_proxy(&self, name: &str) -> bool {
        Selector {
            only: &self.r#match,
            except: &self.except,
            inside: None,
        }
        .reaches_proxy(name)
    }

    pub(crate) fn patched(&self, patch: ToxicPatch) -> Self {
        const CLASSIC: [&str; 10] = [
            "latency",
            "jitter",
            "rate",
            "delay",
            "timeout",
            "average_size",
            "size_variation",
            "bytes",
            "loss_rate",
            "correlation",
        ];
        let mut spec = self.clone();
        for (key, value) in patch.attributes {
            // As in Toxiproxy, `null` keeps one of its attributes. It unsets any other.
            let is_classic = Self::is_classic(&self.r#type)
                && CLASSIC.iter().any(|name| name.eq_ignore_ascii_case(&key));
            if !value.is_null() || !is_classic {
                spec.attributes
                    .retain(|existing, _| !existing.eq_ignore_ascii_case(&key));
                spec.attributes.insert(key, value);
            }
        }
        spec.toxicity = patch.toxicity.unwrap_or(spec.toxicity);
        spec.enabled = patch.enabled.unwrap_or(spec.enabled);
        spec.r#match = patch.r#match.unwrap_or(spec.r#match);
        spec.except = patch.except.unwrap_or(spec.except);
        spec.when = patch.when.unwrap_or(spec.when);
        spec
    }

    /// Moves attributes like `"match.path"`, from clients that can send nothing but attributes, to their own keys.
    pub(crate) fn lift_flat_attributes(&mut self) -> Result<(), Invalid> {
        let mut lifted = Map::new();
        for (key, value) in std::mem::take(&mut self.attributes) {
            match key.split_once('.') {
                Some(("match" | "except" | "when", _)) => {
                    set_dotted(&mut lifted, &key, 3, value).within("attributes")?
                }
                _ => drop(self.attributes.insert(key, value)),
            }
        }
        overlay(&mut self.r#match, &lifted, "match")?;
        overlay(&mut self.except, &lifted, "except")?;
        overlay(&mut self.when, &lifted, "when")
    }
}

/// `base`, or else the first of `base_2`, `base_3` and so on that is not taken.
pub(crate) fn free_name(base: String, taken: impl Fn(&str) -> bool) -> String {
    let mut names =
        std::iter::once(base.clone()).chain((2..).map(|suffix| format!("{base}_{suffix}")));
    names.find(|name| !taken(name)).unwrap_or_default()
}

fn overlay<T: Serialize + serde::de::DeserializeOwned>(
    target: &mut T,
    lifted: &Map<String, Value>,
    key: &str,
) -> Result<(), Invalid> {
    if let (Some(Value::Object(additions)), Ok(Value::Object(mut merged))) =
        (lifted.get(key), serde_json::to_value(&*target))
    {
        merged.extend(additions.clone());
        *target = settings::read(&merged.into()).within(key)?;
    }
    Ok(())
}

fn downstream() -> String {
    "downstream".to_owned()
}

fn always() -> Rate {
    Rate::ALWAYS
}

fn type_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "string", "enum": REGISTRY.iter().map(|entry| entry.name).chain(presets::names()).collect::<Vec<_>>()})
}

fn attributes_schema(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({"anyOf": REGISTRY.iter().map(|entry| (entry.schema)(generator)).collect::<Vec<_>>()})
}

/// Turns the list of all types' attributes into one condition for each type.
fn tie_attributes_to_type(schema: &mut Schema) {
    let Some(attributes) = schema.pointer_mut("/properties/attributes") else {
        return;
    };
    let listed = std::mem::replace(attributes, json!({"type": "object"}));
    let conditions = REGISTRY.iter().enumerate().map(|(index, entry)| {
        let is_type = json!({"properties": {"type": {"const": entry.name}}});
        json!({"if": is_type, "then": {"properties": {"attributes": listed["anyOf"][index]}}})
    });
    schema.insert("allOf".to_owned(), conditions.collect());
}
