//! Makes up a value that is valid for a JSON Schema.

use regex_syntax::hir::{Class, Hir, HirKind};
use serde_json::{Map, Value};

use crate::units::plain_number;

/// Past this depth only what is required is filled in, which ends a recursive schema.
const GENEROUS_DEPTH: usize = 6;
/// A schema comes from the client, so the work and the output that it can cause are bounded.
const MAX_DEPTH: usize = 64;
const MAX_STEPS: usize = 20_000;
const MAX_TEXT_LEN: usize = 2_000;

pub(super) fn example(schema: &Value) -> Value {
    Maker {
        root: schema,
        steps: 0,
    }
    .make(schema, "value", 0, 0)
}

struct Maker<'a> {
    root: &'a Value,
    steps: usize,
}

/// The schemas that one value must satisfy together. The first that has a keyword decides it.
struct Rules<'a>(Vec<&'a Value>);

impl<'a> Rules<'a> {
    fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.0.iter().filter_map(move |schema| schema.get(keyword))
    }

    fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all(keyword).next()
    }

    fn number(&self, keyword: &str) -> Option<f64> {
        self.get(keyword)?.as_f64()
    }

    fn count(&self, keyword: &str) -> Option<usize> {
        self.number(keyword).map(|count| count as usize)
    }
}

impl<'a> Maker<'a> {
    /// `nth` makes the items of one list differ.
    fn make(&mut self, schema: &'a Value, name: &str, nth: usize, depth: usize) -> Value {
        let mut rules = Rules(Vec::new());
        self.gather(schema, depth, depth > GENEROUS_DEPTH, &mut rules);
        if rules.0.is_empty() {
            return Value::Null;
        }
        let choices = rules
            .get("enum")
            .and_then(Value::as_array)
            .filter(|choices| !choices.is_empty());
        if let Some(fixed) = rules
            .get("const")
            .or_else(|| choices.map(|choices| &choices[nth % choices.len()]))
        {
            self.steps += fixed.to_string().len() / MAX_TEXT_LEN;
            return fixed.clone();
        }
        let declared = match rules.get("type") {
            Some(Value::Array(types)) => {
                choose(types, depth > GENEROUS_DEPTH, |name| name == "null")
            }
            other => other,
        };
        match declared
            .and_then(Value::as_str)
            .map(str::to_ascii_lowercase)
            .as_deref()
        {
            Some("null") => Value::Null,
            Some("boolean") => Value::Bool(nth.is_multiple_of(2)),
            Some("integer") => number(&rules, 1.0, 3.0 + nth as f64),
            Some("number") => number(&rules, 0.0, 12.5 + nth as f64),
            Some("array") => self.list(&rules, name, depth),
            Some("object") => self.object(&rules, nth, depth),
            None if rules.get("properties").is_some() => self.object(&rules, nth, depth),
            None if rules.get("items").is_some() => self.list(&rules, name, depth),
            _ => {
                self.steps += rules
                    .get("pattern")
                    .and_then(Value::as_str)
                    .map_or(0, |pattern| {
                        pattern.len() * (1 + rules.count("minLength").unwrap_or(0).min(256)) / 16
                    });
                text(&rules, name, nth).into()
            }
        }
    }

    fn gather(&mut self, schema: &'a Value, depth: usize, minimal: bool, rules: &mut Rules<'a>) {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return;
        }
        rules.0.push(schema);
        let list = |keyword| {
            schema
                .get(keyword)
                .and_then(Value::as_array)
                .map_or(&[][..], Vec::as_slice)
        };
        let referenced = schema
            .get("$ref")
            .and_then(|target| self.root.pointer(target.as_str()?.strip_prefix('#')?));
        let chosen = ["anyOf", "oneOf"].map(|keyword| {
            let ends_here = |option: &&Value| {
                minimal && option.get("$ref").is_none() && option["type"] != "object"
            };
            list(keyword)
                .iter()
                .find(ends_here)
                .or_else(|| choose(list(keyword), minimal, |option| option["type"] == "null"))
        });
        let parts = referenced
            .into_iter()
            .chain(list("allOf"))
            .chain(chosen.into_iter().flatten());
        for part in parts {
            self.gather(part, depth + 1, minimal, rules);
        }
    }

    fn object(&mut self, rules: &Rules<'a>, nth: usize, depth: usize) -> Value {
        let required: Vec<_> = rules
            .all("required")
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let declared = rules
            .all("properties")
            .filter_map(Value::as_object)
            .flatten()
            .map(|(key, schema)| (key.as_str(), schema));
        let wanted = declared.filter(|(key, _)| depth <= GENEROUS_DEPTH || required.contains(key));
        let undeclared = rules
            .get("additionalProperties")
            .unwrap_or(&Value::Bool(true));
        let mut object = Map::new();
        for (key, schema) in wanted.chain(required.iter().map(|key| (*key, undeclared))) {
            if !object.contains_key(key) && self.steps <= MAX_STEPS {
                self.steps += key.len() / MAX_TEXT_LEN;
                object.insert(key.to_owned(), self.make(schema, key, nth, depth + 1));
            }
        }
        object.into()
    }

    fn list(&mut self, rules: &Rules<'a>, name: &str, depth: usize) -> Value {
        let fixed = rules
            .get("prefixItems")
            .or(rules.get("items"))
            .and_then(Value::as_array)
            .map_or(&[][..], Vec::as_slice);
        let items = rules.get("items").unwrap_or(&Value::Bool(true));
        let usual = match depth {
            _ if !fixed.is_empty() => fixed.len(),
            ..=2 if rules.get("uniqueItems").is_none() => 2,
            _ => usize::from(depth <= GENEROUS_DEPTH),
        };
        let length = usual
            .min(rules.count("maxItems").unwrap_or(usize::MAX))
            .max(rules.count("minItems").unwrap_or(0));
        (0..length)
            .map_while(|nth| {
                (self.steps <= MAX_STEPS)
                    .then(|| self.make(fixed.get(nth).unwrap_or(items), name, nth, depth + 1))
            })
            .collect()
    }
}

/// The first option that is not null, or when the value is to be `minimal`, the null.
fn choose(options: &[Value], minimal: bool, is_null: impl Fn(&Value) -> bool) -> Option<&Value> {
    options
        .iter()
        .find(|option| is_null(option) == minimal)
        .or(options.first())
}

/// The allowed value nearest to `usual`. A `step` of 0 allows any fraction.
fn number(rules: &Rules<'_>, step: f64, usual: f64) -> Value {
    let step = rules
        .number("multipleOf")
        .filter(|multiple| *multiple > 0.0 && (step == 0.0 || multiple.fract() == 0.0))
        .unwrap_or(step);
    let above = rules.number("exclusiveMinimum");
    let below = rules.number("exclusiveMaximum");
    let least = rules.number("minimum");
    let max = rules.number("maximum");
    let fits = |n: &f64| {
        above.is_none_or(|b| *n > b)
            && below.is_none_or(|b| *n < b)
            && least.is_none_or(|b| *n >= b)
            && max.is_none_or(|b| *n <= b)
    };
    let low = least.or(above);
    let high = max.or(below);
    let near = [
        Some(usual),
        low.zip(high).map(|(low, high)| low.midpoint(high)),
        low.map(|low| low + 1.0),
        high.map(|high| high - 1.0),
    ];
    let on_steps = |n: f64| {
        if step > 0.0 {
            [0.0, 1.0, -1.0].map(|off| ((n / step).round() + off) * step)
        } else {
            [n; 3]
        }
    };
    plain_number(
        near.into_iter()
            .flatten()
            .flat_map(on_steps)
            .find(fits)
            .unwrap_or(usual),
    )
}

fn text(rules: &Rules<'_>, name: &str, nth: usize) -> String {
    let shortest = rules.count("minLength").unwrap_or(0).min(MAX_TEXT_LEN);
    if let Some(pattern) = rules.get("pattern").and_then(|pattern| {
        regex_syntax::parse(pattern.as_str().filter(|text| text.len() <= MAX_TEXT_LEN)?).ok()
    }) {
        let spell = |extra| {
            let mut text = String::new();
            spell(&pattern, extra, &mut text);
            text
        };
        let mut spellings = (0..=shortest.min(256) as u32).map(spell);
        return spellings
            .find(|text| text.chars().count() >= shortest)
            .unwrap_or_else(|| spell(0));
    }
    let day = 1 + nth % 28;
    let usual = match rules
        .get("format")
        .and_then(Value::as_str)
        .unwrap_or_default()
    {
        "date" => format!("2025-03-{day:02}"),
        "date-time" => format!("2025-03-{day:02}T09:30:00Z"),
        "time" => format!("09:{day:02}:00Z"),
        "duration" => format!("P{day}D"),
        "email" => format!("user{day}@example.com"),
        "hostname" => format!("host{day}.example.com"),
        "uri" | "url" | "uri-reference" => format!("https://example.com/{day}"),
        "ipv4" => format!("192.0.2.{day}"),
        "ipv6" => format!("2001:db8::{day}"),
        "uuid" | "uuid4" => format!("3f2b8c1e-5d4a-4e6f-9a7b-0c1d2e3f4a{day:02}"),
        _ => format!("{name:.64}-{}", 101 + nth),
    };
    let length = usual
        .chars()
        .count()
        .min(rules.count("maxLength").unwrap_or(usize::MAX))
        .max(shortest);
    usual
        .chars()
        .chain(std::iter::repeat('x'))
        .take(length)
        .collect()
}

/// Writes a string that `pattern` matches, with each repetition made up to `extra` longer than it
/// must be.
fn spell(pattern: &Hir, extra: u32, out: &mut String) {
    match pattern.kind() {
        HirKind::Empty | HirKind::Look(_) => {}
        HirKind::Literal(literal) => out.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let allows = |c: &char| {
                class
                    .iter()
                    .any(|range| (range.start()..=range.end()).contains(c))
            };
            out.extend(
                ['a', '1', 'A']
                    .into_iter()
                    .find(allows)
                    .or(class.iter().next().map(|range| range.start())),
            );
        }
        HirKind::Class(Class::Bytes(class)) => {
            out.extend(class.iter().next().map(|range| char::from(range.start())));
        }
        HirKind::Repetition(repetition) => {
            let mut once = String::new();
            spell(&repetition.sub, extra, &mut once);
            let times = repetition
                .min
                .max(1)
                .saturating_add(extra)
                .min(repetition.max.unwrap_or(u32::MAX)) as usize;
            out.push_str(
                &once.repeat(times.min(MAX_TEXT_LEN.saturating_sub(out.len()) / once.len().max(1))),
            );
        }
        HirKind::Capture(capture) => spell(&capture.sub, extra, out),
        HirKind::Concat(parts) => {
            for part in parts {
                spell(part, extra, out);
            }
        }
        HirKind::Alternation(options) => {
            for option in options.iter().take(1) {
                spell(option, extra, out);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_that_explodes_stays_small() {
        let endless = json!({
            "type": "array",
            "minItems": 1e18,
            "items": {"allOf": [{"$ref": "#"}, {"$ref": "#"}]},
        });
        assert!(example(&endless).to_string().len() < 1_000_000);
        assert!(
            example(&json!({"pattern": "((a{1000}){1000}){1000}", "minLength": 1e18}))
                .to_string()
                .len()
                < 10_000
        );
        assert!(example(&json!({"$ref": "#"})).is_string());
    }
}
