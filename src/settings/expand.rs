//! `${NAME}` and `${NAME:-default}` in a config's values. `$${` is a literal `${`.
//!
//! It runs on parsed values, so whatever a variable holds stays one value.

use std::cell::Cell;

use serde_json::Value;

use super::invalid::{Invalid, Within};
use super::text::typed;

type Lookup<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(crate) fn expand_variables(value: &mut Value) -> Result<(), Invalid> {
    expand(value, &|name| std::env::var(name).ok())
}

/// Whether expanding this value would read the environment.
pub(crate) fn reads_variables(value: &Value) -> bool {
    let has_read = Cell::new(false);
    let lookup = |_: &str| {
        has_read.set(true);
        None
    };
    // A mistake stops the real expansion at the same place, before it has read anything more.
    let _ = expand(&mut value.clone(), &lookup);
    has_read.get()
}

fn expand(value: &mut Value, lookup: Lookup<'_>) -> Result<(), Invalid> {
    match value {
        Value::Array(items) => items
            .iter_mut()
            .enumerate()
            .try_for_each(|(index, item)| expand(item, lookup).within(index)),
        Value::Object(members) => members
            .iter_mut()
            .try_for_each(|(key, member)| expand(member, lookup).within(key.as_str())),
        Value::String(text) if text.contains("${") => {
            let expanded = expand_text(text, lookup)?;
            *value = if expanded.is_empty() {
                Value::Null
            } else {
                typed(&expanded)
            };
            Ok(())
        }
        _ => Ok(()),
    }
}

fn expand_text(mut text: &str, lookup: Lookup<'_>) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${"]);
            text = rest;
            continue;
        }
        let (inside, after) = rest
            .split_once('}')
            .ok_or("`${` is not closed: add `}`, or write `$${` for the characters themselves")?;
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(name, default)| (name, Some(default)));
        if name.is_empty()
            || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            || inside.contains("${")
        {
            return Err("write a variable as `${NAME}` or `${NAME:-default}`".to_owned());
        }
        let found = lookup(name).filter(|found| !found.is_empty() || default.is_none());
        let value = found.as_deref().or(default).ok_or_else(|| {
            format!("the variable {name} is not set: set it, or write `${{{name}:-default}}`")
        })?;
        expanded.extend([before, value]);
        text = after;
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn expanded(mut value: Value) -> Result<Value, String> {
        let lookup = |name: &str| {
            [("SEED", "42"), ("EMPTY", ""), ("ODD", "a: [${SEED}")]
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| value.to_string())
        };
        expand(&mut value, &lookup)
            .map(|()| value)
            .map_err(|invalid| invalid.to_string())
    }

    #[test]
    fn variables_become_values_and_never_syntax() {
        let value = json!([
            "${SEED}",
            "${EMPTY:-http://a:1}/v${SEED}",
            "${ODD}",
            "$${SEED} costs $5",
            "${NONE:-}"
        ]);
        assert_eq!(
            expanded(value),
            Ok(json!([
                42,
                "http://a:1/v42",
                "a: [${SEED}",
                "${SEED} costs $5",
                null
            ]))
        );
    }

    #[test]
    fn an_unset_variable_is_named() {
        assert!(
            expanded(json!({"a": ["${NONE}"]}))
                .unwrap_err()
                .starts_with("a[0]: the variable NONE is not set")
        );
        assert!(
            expanded(json!("${SEED"))
                .unwrap_err()
                .contains("not closed")
        );
    }
}
