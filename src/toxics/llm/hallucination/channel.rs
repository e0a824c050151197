//! Edits one text as its fragments come: a reply's words, or one tool call's arguments.
//!
//! Prose flows on, a word behind at most. JSON waits until it is complete, since the choice of
//! which values to change needs all of them. The result does not depend on where the fragments were
//! cut.

use super::document::{self, Limits};
use super::enums::Enums;
use super::plan::Hallucination;
use super::prose::Prose;
use crate::json::{JsonScanner, Keys, Node, Validity};
use crate::toxics::engine::Dice;
use crate::traffic::Planted;

pub(super) struct ChannelEditor {
    plan: Hallucination,
    dice: Dice,
    kind: TextKind,
    enums: Enums,
    max_held: usize,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum TextKind {
    Words,
    /// They have to stay JSON.
    Arguments,
    /// The input of a tool that takes any text, such as a query or a patch. Its values may change,
    /// but a sentence more would only break it.
    FreeInput,
}

enum State {
    /// Only white space so far.
    Undecided,
    Json(String, Box<JsonScanner>),
    Prose(Box<Prose>),
    Done,
}

impl ChannelEditor {
    pub(super) fn new(plan: Hallucination, dice: Dice, kind: TextKind, max_held: usize) -> Self {
        Self {
            plan,
            dice,
            kind,
            enums: Enums::default(),
            max_held,
            state: State::Undecided,
        }
    }

    pub(super) fn keeping_to(self, enums: Enums) -> Self {
        Self { enums, ..self }
    }

    /// Takes the next fragment, and gives what may be sent in its place.
    pub(super) fn push(&mut self, text: &str, planted: &mut Vec<Planted>) -> String {
        match &mut self.state {
            State::Done => text.to_owned(),
            State::Prose(prose) => prose.push(text, &mut self.dice, planted),
            State::Undecided => {
                let content = text.trim_start();
                match content.chars().next() {
                    None => return text.to_owned(),
                    Some('{' | '[') => {
                        self.state =
                            State::Json(String::new(), Box::new(JsonScanner::new(Keys::NONE)));
                    }
                    Some(_) => self.treat_as_prose(),
                }
                text[..text.len() - content.len()].to_owned() + &self.push(content, planted)
            }
            State::Json(held, scanner) => {
                // A document can only end at a closing bracket.
                let mut parts = text.split_inclusive(['}', ']']);
                while scanner.validity() == Validity::Empty
                    || (scanner.validity() == Validity::Cut && held.len() <= self.max_held)
                {
                    let Some(part) = parts.next() else {
                        return String::new();
                    };
                    scanner.push(part.as_bytes());
                    held.push_str(part);
                }
                let held = std::mem::take(held);
                let validity = scanner.validity();
                let rest = parts.collect::<String>();
                self.state = State::Done;
                if validity == Validity::Whole
                    && let Some(edited) = self.edit_document(held.as_bytes(), planted)
                {
                    return edited + &rest;
                }
                // Prose may open with a bracket too, as a link or a checklist does.
                if validity == Validity::Broken || (validity == Validity::Whole && held == "[ ]") {
                    self.treat_as_prose();
                }
                self.push(&(held + &rest), planted)
            }
        }
    }

    /// Gives all that is still held, and whatever is to be added at the end.
    pub(super) fn finish(&mut self, planted: &mut Vec<Planted>) -> String {
        match std::mem::replace(&mut self.state, State::Done) {
            State::Undecided | State::Done => String::new(),
            State::Json(unfinished, _) => unfinished,
            State::Prose(prose) => prose.finish(&mut self.dice, planted),
        }
    }

    /// Gives what is held, unchanged.
    pub(super) fn into_held(self) -> String {
        match self.state {
            State::Undecided | State::Done => String::new(),
            State::Json(held, _) => held,
            State::Prose(prose) => prose.token,
        }
    }

    fn edit_document(&mut self, json: &[u8], planted: &mut Vec<Planted>) -> Option<String> {
        let limits = Limits {
            envelope: None,
            enums: &self.enums,
        };
        let root = Node::parse(json).ok()?;
        document::edit(&self.plan, json, root, &limits, &mut self.dice, planted).ok()
    }

    fn treat_as_prose(&mut self) {
        let prose = match self.kind {
            // With a schema, a text that is no object or list is itself one of a set.
            _ if self.plan.path.is_some() || !self.enums.is_empty() => None,
            TextKind::Arguments => None,
            TextKind::Words => Some(Prose::for_reply(&self.plan)),
            TextKind::FreeInput => Some(Prose::for_value(self.plan.mode, self.plan.severity.0)),
        };
        self.state = prose.map_or(State::Done, |prose| State::Prose(Box::new(prose)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::super::plan::{MODES, Mode};
    use super::*;

    fn edit(mode: Mode, seed: u64, fragments: &[&str]) -> String {
        let plan = Hallucination {
            mode,
            ..Hallucination::default()
        };
        let mut editor = ChannelEditor::new(plan, Dice::seeded(seed), TextKind::Words, 1 << 20);
        let mut planted = Vec::new();
        let edited = fragments
            .iter()
            .map(|fragment| editor.push(fragment, &mut planted))
            .collect::<String>()
            + &editor.finish(&mut planted);
        assert_eq!(
            planted.is_empty(),
            edited == fragments.concat(),
            "the journal must agree with the edit: {edited}"
        );
        edited
    }

    fn shape(value: &Value) -> Value {
        match value {
            Value::Object(members) => members
                .iter()
                .map(|(key, value)| (key.clone(), shape(value)))
                .collect(),
            Value::Array(items) => items.iter().map(shape).collect(),
            Value::Number(number) => json!(if number.is_f64() { "float" } else { "integer" }),
            Value::String(_) => json!("string"),
            Value::Bool(_) => json!("boolean"),
            Value::Null => Value::Null,
        }
    }

    fn document() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            any::<bool>().prop_map(Value::from),
            any::<i32>().prop_map(Value::from),
            (-1e9..1e9_f64).prop_map(Value::from),
            "(Paris|2024-02-29|ord_17|it is late|shipped|https://a\\.example|\"é\\}| ){0,3}"
                .prop_map(Value::from),
        ];
        let value = leaf.prop_recursive(2, 8, 3, |inner| {
            prop::collection::vec(inner, 1..3).prop_map(Value::from)
        });
        prop::collection::vec(("[a-c]|name", value), 1..4).prop_map(Value::from_iter)
    }

    #[test]
    fn words_flow_while_a_number_waits_for_its_last_digit() {
        let mut editor = ChannelEditor::new(
            Hallucination::default(),
            Dice::seeded(1),
            TextKind::Words,
            99,
        );
        let mut planted = Vec::new();
        assert_eq!(editor.push("Hello", &mut planted), "Hello");
        assert_eq!(editor.push(", that costs 1", &mut planted), ", that costs ");
        let rest = editor.push("25 euros", &mut planted);
        assert!(rest != "125 euros" && rest.ends_with("25 euros"), "{rest}");
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(300))]

        #[test]
        fn prose_always_differs_and_the_cuts_do_not_matter(
            text in "(Yes|\\[see\\]|日本)( |, |\\. |\n|is|not|can|12|3\\.5|2026-01-31|Paris|Ada|é|日本|true){0,12}",
            mode in prop::sample::select(&MODES[..]),
            seed in 0..1000_u64,
        ) {
            let whole = edit(mode, seed, &[&text]);
            prop_assert_ne!(&whole, &text);
            let characters: Vec<_> = text.split_inclusive(|_| true).collect();
            prop_assert_eq!(edit(mode, seed, &characters), whole);
        }

        #[test]
        fn json_keeps_its_shape(
            document in document(),
            mode in prop::sample::select(&MODES[..]),
            seed in 0..1000_u64,
        ) {
            let text = document.to_string();
            let whole = edit(mode, seed, &[&text]);
            let edited: Value = serde_json::from_str(&whole).unwrap();
            prop_assert_eq!(shape(&edited), shape(&document));
            prop_assert!(
                edited != document
                    || !matches!(
                        mode,
                        Mode::WrongValue | Mode::Fabricate | Mode::PartialTruth
                    )
            );
            prop_assert_eq!(
                edit(
                    mode,
                    seed,
                    &text.split_inclusive(|_| true).collect::<Vec<_>>()
                ),
                whole
            );
        }
    }
}
