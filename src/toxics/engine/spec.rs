//! A toxic as it is written, in the config file and in the admin API alike.

use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::when::When;
use crate::settings::{self, Invalid, Within, is_default, set_dotted};
use crate::traffic::{Matcher, RunId, Selector};
use crate::units::{Rate, Span};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
#[schemars(transform = tie_attributes_to_type)]
pub(crate) struct ToxicSpec {
    /// Unique within its proxy. By default `<type>_<stream>`.
    #[serde(default)]
    pub(crate) name: String,
    #[schemars(with = "TypeName")]
    pub(crate) r#type: String,
    /// `downstream` (towards the client) or `upstream`.
    #[serde(default = "downstream")]
    pub(crate) stream: String,
    /// The chance of firing on each matching request, or TCP connection.
    #[serde(default = "always")]
    pub(crate) toxicity: Rate,
    #[serde(default)]
    #[schemars(with = "AnyAttributes")]
    pub(crate) attributes: Map<String, Value>,
    #[serde(default = "settings::yes")]
    pub(crate) enabled: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) r#match: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) except: Matcher,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) when: When,
    /// The toxic is removed this long after it was added, or after this was last set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ttl: Option<Span>,
    /// Decides this toxic's draws, in place of the server's seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) seed: Option<u64>,
    /// A scenario's toxic ends with it, so no other replica may keep a copy.
    #[serde(skip)]
    pub(crate) is_local: bool,
    /// The run of a scenario whose scope it keeps to.
    #[serde(skip)]
    pub(crate) run: Option<RunId>,
}

/// A change to a toxic. `attributes` are merged in; `match`, `except` and `when` are replaced.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct ToxicPatch {
    pub(crate) toxicity: Option<Rate>,
    pub(crate) attributes: Map<String, Value>,
    pub(crate) enabled: Option<bool>,
    pub(crate) r#match: Option<Matcher>,
    pub(crate) except: Option<Matcher>,
    pub(crate) when: Option<When>,
    pub(crate) ttl: Option<Span>,
    pub(crate) seed: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Direction {
    Upstream,
    Downstream,
}

impl ToxicSpec {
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
            run: None,
        }
        .reaches_proxy(name)
    }

    /// Moves attributes like `"match.path"`, from clients that can send nothing but attributes, to
    /// their own keys.
    pub(crate) fn lift_flat_attributes(&mut self) -> Result<(), Invalid> {
        let mut lifted = Map::new();
        for (key, value) in std::mem::take(&mut self.attributes) {
            match key.split_once('.') {
                Some(("match" | "except" | "when", _)) => {
                    set_dotted(&mut lifted, &key, 3, value).within("attributes")?;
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

/// The schema of `type`, which lists every type and then every preset. The catalog of toxics
/// implements it.
pub(crate) enum TypeName {}

/// The schema of `attributes`, which lists those of every type, in the same order.
pub(crate) enum AnyAttributes {}

/// Turns the list of all types' attributes into one condition for each type.
fn tie_attributes_to_type(schema: &mut Schema) {
    let Some(attributes) = schema.pointer_mut("/properties/attributes") else {
        return;
    };
    let listed = std::mem::replace(attributes, json!({"type": "object"}));
    let names = schema
        .pointer("/properties/type/enum")
        .and_then(Value::as_array);
    let pairs = names
        .into_iter()
        .flatten()
        .zip(listed["anyOf"].as_array().into_iter().flatten());
    let conditions = pairs
        .map(|(name, attributes)| {
            let is_type = json!({"properties": {"type": {"const": name}}});
            json!({"if": is_type, "then": {"properties": {"attributes": attributes}}})
        })
        .collect();
    schema.insert("allOf".to_owned(), conditions);
}
