//! The fixed sets of values in a request's schemas, which a provider that enforces them never leaves.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::Value;

use crate::json::Node;
use crate::toxics::engine::{Activation, Dice};

/// Each value of an `enum` or a `const` as JSON, and the sets that have it.
///
/// It does not know where in a document a set applies. So a value is replaced only by one that is in
/// all of its sets, which is valid wherever the value stood.
#[derive(Clone, Default)]
pub(super) struct Enums(Arc<HashMap<String, Vec<Arc<BTreeSet<String>>>>>);

/// The enums of a request's structured output, and those of each of its tools.
#[derive(Default)]
pub(super) struct Schemas {
    output: Enums,
    tools: HashMap<String, Enums>,
}

impl Schemas {
    pub(super) fn of(activation: &Activation) -> Self {
        let read = || {
            // Most requests have no such set, and need not be parsed. Bedrock quotes its schemas.
            let has_set = |body: &&[u8]| {
                let keywords = ["\"enum", "\"const"];
                keywords
                    .iter()
                    .any(|keyword| memchr::memmem::find(body, keyword.as_bytes()).is_some())
            };
            let body = activation.prompt.as_deref().filter(has_set)?;
            let prompt = activation
                .context
                .dialect()
                .model()?
                .prompt(Node::parse(body).ok()?)
                .ok()?;
            let tools = prompt.tools.iter().filter_map(|tool| {
                Some((tool.name.to_string(), Enums::of(&tool.schema?.to_value())))
            });
            Some(Self {
                output: Enums::of(&prompt.output.schema().unwrap_or_default()),
                tools: tools.collect(),
            })
        };
        read().unwrap_or_default()
    }

    pub(super) fn of_output(&self) -> Enums {
        self.output.clone()
    }

    pub(super) fn of_tool(&self, name: Option<&str>) -> Enums {
        let enums = name.and_then(|name| self.tools.get(name));
        enums.cloned().unwrap_or_default()
    }
}

impl Enums {
    pub(super) fn of(schema: &Value) -> Self {
        let mut sets = BTreeSet::new();
        collect_sets(schema, &mut sets);
        let mut by_value = HashMap::<_, Vec<_>>::new();
        for set in sets.into_iter().map(Arc::new) {
            for value in set.iter() {
                by_value.entry(value.clone()).or_default().push(set.clone());
            }
        }
        Self(Arc::new(by_value))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn has(&self, value: Node<'_>) -> bool {
        !self.is_empty() && self.0.contains_key(&spelling(&value.to_value()))
    }

    /// Another value that may stand where `value` does, as JSON.
    pub(super) fn other_than(&self, value: Node<'_>, dice: &mut Dice) -> Option<String> {
        /// The choice is among this many values of a large set.
        const MAX_CHOICES: usize = 64;
        /// A value that is in more sets than this is left alone, which bounds the work for each.
        const MAX_SETS: usize = 64;
        let value = spelling(&value.to_value());
        let sets = self.0.get(&value).filter(|sets| sets.len() <= MAX_SETS)?;
        let smallest = sets.iter().min_by_key(|set| set.len())?;
        let is_other = |other: &&String| **other != value && *other != "null";
        let others = smallest.iter().filter(is_other).take(MAX_CHOICES);
        let others: Vec<_> = others
            .filter(|other| sets.iter().all(|set| set.contains(*other)))
            .collect();
        others
            .get(dice.below(others.len()))
            .map(|other| (*other).clone())
    }
}

/// A value as JSON. In a schema, `1.0` and `1` are the same number.
fn spelling(value: &Value) -> String {
    let json = value.to_string();
    json.strip_suffix(".0").map(str::to_owned).unwrap_or(json)
}

fn collect_sets(schema: &Value, sets: &mut BTreeSet<BTreeSet<String>>) {
    match schema {
        Value::Object(keywords) => {
            if let Some(Value::Array(values)) = keywords.get("enum") {
                sets.insert(values.iter().map(spelling).collect());
            }
            if let Some(only) = keywords.get("const") {
                sets.insert(BTreeSet::from([spelling(only)]));
            }
            for inner in keywords.values() {
                collect_sets(inner, sets);
            }
        }
        Value::Array(schemas) => {
            for inner in schemas {
                collect_sets(inner, sets);
            }
        }
        _ => {}
    }
}
