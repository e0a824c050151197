//! `bad_answer`: a model's answer is valid JSON, but not of the form that was asked for.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::ContentDelta;
use crate::dialect::{StructuralEdit, TextEdit};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, ReplyToxic, Toxic, transform_completion,
};
use crate::traffic::{Damage, Effect, Skip};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BadAnswer {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BadAnswerMode")]
enum Mode {
    #[default]
    MissingField,
    NullValues,
    WrongTypes,
}

impl Toxic for BadAnswer {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for BadAnswer {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        Box::pin(transform_completion(activation, reply, |activation, _| {
            Ok(Reshaping {
                mode: self.mode,
                max_held: activation.context.limits().event.0,
                has_changed: false,
            })
        }))
    }
}

struct Reshaping {
    mode: Mode,
    max_held: usize,
    has_changed: bool,
}

impl TextEdit for Reshaping {
    /// The answer so far. `None` once it has turned out to be prose, or too long to hold.
    type State = Option<String>;

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<Self::State> {
        delta.channel.call.is_none().then(|| Some(String::new()))
    }

    fn push(&mut self, state: &mut Self::State, fragment: &str) -> String {
        let Some(held) = state else {
            return fragment.to_owned();
        };
        let is_prose = held.is_empty() && !fragment.trim_start().starts_with(['{', '[']);
        if is_prose && fragment.trim().is_empty() {
            return fragment.to_owned();
        }
        held.push_str(fragment);
        if is_prose || held.len() > self.max_held {
            return state.take().unwrap_or_default();
        }
        String::new()
    }

    fn finish(&mut self, state: Self::State) -> String {
        let text = state.unwrap_or_default();
        let Ok(original) = serde_json::from_str::<Value>(&text) else {
            return text;
        };
        let mut answer = original.clone();
        self.mode.edit(&mut answer);
        if answer == original {
            return text;
        }
        self.has_changed = true;
        answer.to_string()
    }

    fn abandon(&mut self, state: Self::State) -> String {
        state.unwrap_or_default()
    }
}

impl CompletionTransform for Reshaping {
    fn structural_edit(&self) -> StructuralEdit {
        StructuralEdit::default()
    }

    fn record(&self) -> (Effect, Value) {
        let detail = json!({"mode": self.mode});
        (Effect::Corrupted(Damage::Content), detail)
    }

    fn excuse(&self) -> Option<Skip> {
        (!self.has_changed).then_some(Skip::NothingToChange)
    }
}

impl Mode {
    fn edit(self, answer: &mut Value) {
        match self {
            Self::MissingField => {
                drop_last_fields(answer);
            }
            Self::NullValues => clear_values(answer),
            Self::WrongTypes => {
                for value in children(answer) {
                    *value = retyped(value.take());
                }
            }
        }
    }
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(members) => members.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    }
}

/// The innermost objects lose their last fields, since clients mostly check only the outer one.
/// Gives whether any field was dropped.
fn drop_last_fields(value: &mut Value) -> bool {
    let mut has_dropped = false;
    for child in children(value) {
        has_dropped |= drop_last_fields(child);
    }
    if !has_dropped
        && let Value::Object(members) = value
        && let Some(last) = members.keys().next_back().cloned()
    {
        members.shift_remove(&last);
        return true;
    }
    has_dropped
}

/// The outermost objects keep their fields, and all else becomes null.
fn clear_values(answer: &mut Value) {
    let is_list = answer.is_array();
    for value in children(answer) {
        if is_list && value.is_object() {
            clear_values(value);
        } else {
            value.take();
        }
    }
}

/// The mistakes that models make: they quote a value, and mix up one item and a list of items.
fn retyped(value: Value) -> Value {
    let text_of = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    match &value {
        Value::Null => value,
        Value::String(_) => json!([value]),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().map(text_of).collect()
        }
        Value::Array(items) => {
            let texts: Vec<_> = items.iter().map(text_of).collect();
            texts.join(", ").into()
        }
        _ => text_of(&value).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edited(mode: Mode, mut answer: Value) -> Value {
        mode.edit(&mut answer);
        answer
    }

    #[test]
    fn only_the_innermost_objects_lose_a_field() {
        let answer = json!({"items": [{"a": 1, "b": 2}, {"c": 3}], "count": 2});
        let expected = json!({"items": [{"a": 1}, {}], "count": 2});
        assert_eq!(edited(Mode::MissingField, answer), expected);
        let answer = json!({"tags": ["a"], "extra": {}});
        assert_eq!(edited(Mode::MissingField, answer), json!({"tags": ["a"]}));
    }

    #[test]
    fn the_fields_of_the_outermost_objects_become_null() {
        let answer = json!([{"a": {"b": 1}, "c": [2]}, 3]);
        let expected = json!([{"a": null, "c": null}, null]);
        assert_eq!(edited(Mode::NullValues, answer), expected);
    }

    #[test]
    fn every_value_but_null_gets_another_type() {
        let answer = json!({"a": 1, "b": true, "c": "x", "d": ["x", 2], "e": [{}], "f": null});
        let expected =
            json!({"a": "1", "b": "true", "c": ["x"], "d": "x, 2", "e": ["{}"], "f": null});
        assert_eq!(edited(Mode::WrongTypes, answer), expected);
    }
}
