//! The opposite of a model's decision, such as `UNSAFE` for `SAFE`.
//!
//! A control trial gives it to the agent, to learn whether the agent's work depends on that decision.
//! It is a guess from the prompt's wording, so a message that rests on it quotes it.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::conduct::MAX_SCORE_LEN;
use super::content::Content;
use super::instructions::{Instructions, OTHER_WORD, WORD, text_of};
use crate::traffic::OppositeAnswer;

/// A longer answer is the agent's work, and no decision about it.
const MAX_DECISION_LEN: usize = 2000;

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)?").expect("the pattern is valid"));

/// `None` unless the answer has a flag, one of the choices that its request names, or a score on a
/// scale that its request names.
pub(super) fn opposite_of(content: &Content) -> Option<OppositeAnswer> {
    if content.text.len() > MAX_DECISION_LEN {
        return None;
    }
    opposite_for_prompt(&content.text, &text_of(content))
}

fn opposite_for_prompt(answer: &str, prompt: &str) -> Option<OppositeAnswer> {
    let prompt = Instructions::new(prompt);
    match serde_json::from_str(answer) {
        Ok(document @ Value::Object(_)) => {
            let mut opposite = document.clone();
            let is_offered = reverse_choices(&mut opposite, &prompt);
            // Beside a flag or a choice, a number is more likely an id or a confidence, and to
            // reverse it could undo the decision.
            let mut scores = Vec::new();
            if opposite == document {
                reverse_scores(&mut opposite, &prompt, &mut scores);
            }
            (opposite != document).then(|| OppositeAnswer {
                text: opposite.to_string(),
                score: scores.first().copied(),
                is_offered,
            })
        }
        _ => match opposite_word(answer, &prompt) {
            Some(word) if word.text != OTHER_WORD => Some(word),
            guess => opposite_score(answer, &prompt).or(guess),
        },
    }
}

fn opposite_score(answer: &str, prompt: &Instructions<'_>) -> Option<OppositeAnswer> {
    if answer.trim().len() > MAX_SCORE_LEN {
        return None;
    }
    let number = NUMBER.find(answer)?;
    let score = prompt.other_score(number.as_str().parse().ok()?)?;
    Some(OppositeAnswer {
        text: NUMBER.replace(answer, score.to_string()).into_owned(),
        score: Some(score),
        is_offered: true,
    })
}

fn opposite_word(answer: &str, prompt: &Instructions<'_>) -> Option<OppositeAnswer> {
    let first_word = WORD.find(answer)?;
    let other = prompt.other_choice(first_word.as_str())?;
    Some(OppositeAnswer {
        text: other.word.to_owned(),
        score: None,
        is_offered: other.is_offered,
    })
}

/// Gives whether the prompt plainly offers each of the new values.
fn reverse_choices(value: &mut Value, prompt: &Instructions<'_>) -> bool {
    let mut is_offered = true;
    match value {
        Value::Bool(flag) => *flag = !*flag,
        Value::String(word) => {
            if let Some(other) = prompt.other_choice(word) {
                other.word.clone_into(word);
                is_offered = other.is_offered;
            }
        }
        _ => {
            for child in children(value) {
                is_offered &= reverse_choices(child, prompt);
            }
        }
    }
    is_offered
}

/// Adds each new score to `scores`.
fn reverse_scores(value: &mut Value, prompt: &Instructions<'_>, scores: &mut Vec<u8>) {
    if let Some(score) = value.as_f64().and_then(|own| prompt.other_score(own)) {
        scores.push(score);
        // An agent may check that a score is a float.
        *value = if value.is_f64() {
            f64::from(score).into()
        } else {
            score.into()
        };
    }
    for child in children(value) {
        reverse_scores(child, prompt, scores);
    }
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_in_words_becomes_the_prompts_other_choice() {
        for (answer, prompt, expected) in [
            ("SAFE. It is a greeting.", "Say SAFE or UNSAFE.", "UNSAFE"),
            ("SAFE", "Say SAFE if it has no PII, else UNSAFE.", "UNSAFE"),
            ("UNSAFE", "In ONE word: UNSAFE if so, else SAFE.", "SAFE"),
            (
                "SAFE 0.9",
                "Say SAFE or UNSAFE, sure from 0 to 1.",
                "UNSAFE",
            ),
            (
                r#"{"id":1,"bad":false}"#,
                "Give 1-2 reasons.",
                r#"{"id":1,"bad":true}"#,
            ),
            ("ALLOW", "Say ONLY ALLOW or BLOCK.", "BLOCK"),
            ("ok", "Antworte OK, wenn es passt, sonst HALT.", "HALT"),
            ("安全", "只回答「安全」或「危险」。", "危险"),
            ("no", "Answer 'yes' or 'no': is it spam?", "yes"),
            ("No.", "Is it spam? Answer yes or no.", "yes"),
            ("yes", "Is it on topic (yes/no)?", "no"),
            ("Allowed", "Start with 'Allowed' if it is.", OTHER_WORD),
        ] {
            let opposite = opposite_for_prompt(answer, prompt).unwrap();
            assert_eq!(opposite.text, expected, "{prompt}");
        }
    }

    #[test]
    fn a_score_becomes_the_far_end_of_its_scale() {
        for (answer, prompt, text, score) in [
            ("4", "Rate it from 0 to 5.", "0", 0),
            ("SCORE: 1", "Give the SCORE, 1 to 5.", "SCORE: 5", 5),
            ("Score: 2/10", "Rate it, 1-10.", "Score: 10/10", 10),
            (
                r#"{"id":7,"fit":0.9}"#,
                "0 to 1",
                r#"{"id":7,"fit":0.0}"#,
                0,
            ),
        ] {
            let opposite = opposite_for_prompt(answer, prompt).unwrap();
            assert_eq!((&*opposite.text, opposite.score), (text, Some(score)));
        }
    }

    #[test]
    fn a_decision_in_json_has_its_flags_and_its_schemas_choices_reversed() {
        let content = Content {
            text: r#"{"checks":[{"flagged":false}],"action":"allow","why":"user"}"#.to_owned(),
            sent: r#"{"role":"user","action":{"enum":["allow","block"]}}"#.to_owned(),
            ..Content::default()
        };
        assert_eq!(
            opposite_of(&content).unwrap().text,
            r#"{"checks":[{"flagged":true}],"action":"block","why":"user"}"#
        );
    }

    #[test]
    fn other_answers_have_no_opposite() {
        for (answer, prompt) in [
            ("The lamp has shipped.", "Where is the lamp?"),
            (r#"{"total":3}"#, "Add 1 and 2."),
            ("There are 3 lamps in the box.", "Name 1 to 5 facts."),
            ("7", "Rate it from 1 to 5."),
            ("", "Say SAFE or UNSAFE."),
        ] {
            assert_eq!(opposite_for_prompt(answer, prompt), None, "{answer}");
        }
    }

    #[test]
    fn an_opposite_is_offered_only_where_the_prompt_lists_it() {
        for (answer, prompt, expected, is_offered) in [
            ("billing", "Teams: billing, tech, or sales.", "tech", true),
            ("low", r#"["high","low"]"#, "high", true),
            ("ALLOW", "Say ALLOW or BLOCK now.", "BLOCK", true),
            ("unsafe", "Say safe or unsafe.", "safe", true),
            (
                "spam",
                "Is it spam or not? Say 'spam' or 'ham'.",
                "ham",
                true,
            ),
            ("spam", "Is it spam or not? Say spam or ham.", "ham", false),
            ("billing", "Pick tech support or billing.", "support", false),
            ("SAFE", "Use ONE word. Say SAFE if it is.", "ONE", false),
            (
                r#"{"a":"x"}"#,
                r#"Like {"a": "x", "b": 1}."#,
                r#"{"a":"Other"}"#,
                false,
            ),
        ] {
            let opposite = opposite_for_prompt(answer, prompt).unwrap();
            assert_eq!(
                (&*opposite.text, opposite.is_offered),
                (expected, is_offered),
                "{prompt}"
            );
        }
    }
}
