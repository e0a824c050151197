//! A toxic on the command line: `TYPE[:key=value,…]`.

use serde_json::{Map, Value};

use super::engine::ToxicSpec;
use crate::settings::{self, Invalid, set_dotted, typed};

pub(crate) fn parse_shorthand(text: &str) -> Result<ToxicSpec, Invalid> {
    let (r#type, mut rest) = text.split_once(':').unwrap_or((text, ""));
    if r#type.contains(['=', ',']) {
        return Err(Invalid::new(
            "write the type, a colon, then the settings: `error:status=503`",
        ));
    }
    let mut spec = Map::from_iter([("type".to_owned(), r#type.trim().into())]);
    while !rest.trim().is_empty() {
        let Some((key, tail)) = split_key(rest) else {
            return Err(Invalid::new(format!(
                "`{}` is not `key=value`",
                rest.trim()
            )));
        };
        let (value, following) = split_value(key, tail);
        if value == "" && !tail.starts_with('"') {
            return Err(Invalid::new("has no value").at(key));
        }
        let key = match key.to_ascii_lowercase().split('.').next() {
            Some(
                "name" | "stream" | "toxicity" | "enabled" | "match" | "except" | "when" | "ttl"
                | "seed" | "attributes",
            ) => key.to_owned(),
            _ => format!("attributes.{key}"),
        };
        set_dotted(&mut spec, &key, 3, value)?;
        rest = following;
    }
    settings::read(&spec.into())
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, tail) = text.split_once('=')?;
    let key = key.trim();
    (!key.is_empty()
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)))
    .then_some((key, tail.trim_start()))
}

/// A value is JSON if it is quoted or bracketed. Otherwise it runs up to the next `,key=`, so it
/// may hold commas.
fn split_value<'a>(key: &str, text: &'a str) -> (Value, &'a str) {
    let is_pattern = key.ends_with(".body") || key == "path";
    if text.starts_with('"') || (text.starts_with(['[', '{']) && !is_pattern) {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        if let Some(Ok(value)) = values.next() {
            let after = text[values.byte_offset()..].trim_start();
            if let Some(following) = after.strip_prefix(',').or(after.is_empty().then_some("")) {
                return (value, following);
            }
        }
    }
    let ends_value = |comma: &usize| {
        split_key(&text[comma + 1..]).is_some() || text[comma + 1..].trim().is_empty()
    };
    let (value, following) = match text
        .match_indices(',')
        .map(|(comma, _)| comma)
        .find(ends_value)
    {
        Some(comma) => (text[..comma].trim(), &text[comma + 1..]),
        None => (text.trim(), ""),
    };
    // These keys take lists, and a comma in one of their values would otherwise never match.
    let takes_list = key == "when.nth"
        || (matches!(key.split_once('.'), Some(("match" | "except", name)) if !name.contains('.'))
            && !is_pattern);
    let bracketed = value
        .strip_prefix('[')
        .and_then(|value| value.strip_suffix(']'))
        .filter(|_| key.contains('.') && !is_pattern);
    let items = bracketed.or(Some(value).filter(|_| takes_list && value.contains(',')));
    match items {
        Some(items) => (
            items.split(',').map(|item| typed(item.trim())).collect(),
            following,
        ),
        None => (typed(value), following),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn keys_find_their_place_and_values_their_type() {
        let spec = parse_shorthand(
            r#"error:status=503, toxicity=30%,match.path=/v1/chat/*,match.header.x.y=1,match.method=get, PUT,when.nth=[2,3],message=Slow, please,body={"a":[1,2]},match.body=[0-9],"#,
        );
        let spec = json!(spec.unwrap());
        assert_eq!(
            spec["attributes"],
            json!({"status": 503, "message": "Slow, please", "body": {"a": [1, 2]}})
        );
        assert_eq!(
            spec["match"],
            json!({
                "method": ["GET", "PUT"],
                "path": "/v1/chat/*",
                "header": {"x.y": "1"},
                "body": "[0-9]",
            })
        );
        assert_eq!(
            (&spec["toxicity"], &spec["when"]),
            (&json!(0.3), &json!({"nth": [2, 3]}))
        );
    }

    #[test]
    fn mistakes_are_named() {
        let error = |text| parse_shorthand(text).unwrap_err().to_string();
        assert_eq!(error("error:503"), "`503` is not `key=value`");
        assert_eq!(
            error("error:status=1,status=2"),
            "attributes.status: is given twice: keep one"
        );
        assert!(error("error,status=503").contains("a colon"));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn any_text_survives_as_a_quoted_value(text in "[a-z=,:\"\\[\\]{}é .\\\\]{0,12}") {
            let spec =
                parse_shorthand(&format!("error:message={},status=503", json!(text))).unwrap();
            prop_assert_eq!(
                Value::from(spec.attributes),
                json!({"message": text, "status": 503})
            );
            // Unquoted it may mean anything, but must not panic.
            let _ = parse_shorthand(&format!("error:a.b={text}"));
        }
    }
}
