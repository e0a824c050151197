//! Reads settings into their types, with errors that name the field and the fix.
//!
//! The config file, the admin API and the command line all become a JSON value first and then pass
//! through here, so they accept the same spellings and give the same errors.

mod document;
mod expand;
mod invalid;
mod reader;

use std::borrow::Cow;
use std::ops::Deref;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

pub(crate) use document::{Document, FileError, check_version, read_file};
pub(crate) use expand::expand_variables;
pub(crate) use invalid::{Invalid, Step, Within, unknown_name};
pub(crate) use reader::{read, read_tolerantly};

/// One value, or a list of them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct OneOrMany<T>(Vec<T>);

impl<T> OneOrMany<T> {
    pub(crate) fn one(value: T) -> Self {
        Self(vec![value])
    }

    pub(crate) fn many(values: Vec<T>) -> Self {
        Self(values)
    }
}

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match Value::deserialize(deserializer)? {
            Value::Array(values) if values.is_empty() => {
                return Err(de::Error::custom(
                    "an empty list matches nothing: add a value, or remove the key",
                ));
            }
            Value::Array(values) => values,
            value => vec![value],
        };
        values
            .iter()
            .map(read)
            .collect::<Result<_, _>>()
            .map(Self)
            .map_err(de::Error::custom)
    }
}

impl<T: Serialize> Serialize for OneOrMany<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [one] => one.serialize(serializer),
            many => many.serialize(serializer),
        }
    }
}

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let item = generator.subschema_for::<T>();
        json_schema!({"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]})
    }
}

/// Gives a type to text from a command line or the environment, where no spelling is lost by it.
pub(crate) fn typed(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(value @ (Value::Number(_) | Value::Bool(_))) if value.to_string().as_str() == text => {
            value
        }
        _ => Value::from(text),
    }
}

/// Sets a dotted key such as `match.header.x-team`. Past `depth` parts, dots belong to the last name.
pub(crate) fn set_dotted(
    root: &mut Map<String, Value>,
    key: &str,
    depth: usize,
    value: Value,
) -> Result<(), Invalid> {
    let repeated = || Invalid::new("is given twice: keep one").at(key);
    let mut names = key.splitn(depth, '.').peekable();
    let mut map = root;
    while let Some(name) = names.next() {
        let slot = map.entry(name).or_insert(Value::Null);
        if names.peek().is_none() {
            if !slot.is_null() {
                return Err(repeated());
            }
            *slot = value;
            break;
        }
        if slot.is_null() {
            *slot = Value::Object(Map::new());
        }
        map = slot.as_object_mut().ok_or_else(repeated)?;
    }
    Ok(())
}

/// Refuses a blank name, and one with characters that would garble a terminal or a log.
pub(crate) fn check_name(name: &str) -> Result<(), Invalid> {
    const MAX_NAME_LEN: usize = 256;
    if name.trim().is_empty() || name.len() > MAX_NAME_LEN || name.contains(char::is_control) {
        return Err(Invalid::new(format!(
            "a name is 1 to {MAX_NAME_LEN} bytes, with no control characters"
        ))
        .at("name"));
    }
    Ok(())
}

/// Refuses the second use of a name in a list.
pub(crate) fn check_unique<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<(), Invalid> {
    let mut seen = std::collections::HashSet::new();
    for (index, name) in names.into_iter().enumerate() {
        if !seen.insert(name) {
            return Err(Invalid::new(format!("`{name}` is used twice: rename one"))
                .at("name")
                .at(index));
        }
    }
    Ok(())
}

/// For `skip_serializing_if`.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// For `serde(default)` on switches that start on.
pub(crate) fn yes() -> bool {
    true
}

/// Quotes text for a POSIX shell, if it needs it.
pub(crate) fn shell_word(text: &str) -> String {
    match !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./:=@,+".contains(c))
    {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
