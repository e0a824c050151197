//! Settings that come as text, from a command line or the environment.

use serde_json::{Map, Value};

use super::invalid::Invalid;

/// Gives a type to text from a command line or the environment, where no spelling is lost by it.
pub(crate) fn typed(text: &str) -> Value {
    match serde_json::from_str(text) {
        Ok(value @ (Value::Number(_) | Value::Bool(_))) if value.to_string().as_str() == text => {
            value
        }
        _ => Value::from(text),
    }
}

/// Sets a dotted key such as `match.header.x-team`. Past `depth` parts, dots belong to the last
/// name.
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

/// Quotes text for a POSIX shell, if it needs it.
pub(crate) fn shell_word(text: &str) -> String {
    if !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-./:=@,+".contains(c))
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

/// A whole number, quoted or not. YAML needs the quotes around a variable inside `{…}`.
pub(crate) fn whole_number(value: &Value) -> Option<u64> {
    value
        .as_u64()
        .or_else(|| value.as_str()?.trim().parse().ok())
}
