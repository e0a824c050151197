//! The opposite of a model's decision, such as `UNSAFE` for `SAFE`.
//!
//! A control trial gives it to the agent, to learn whether the agent's work depends on that decision.
//! It is a guess from the prompt's wording, so a message that rests on it quotes it.

use std::sync::LazyLock;

use regex::{Match, Regex};
use serde_json::Value;

use super::content::Content;
use super::scale::Scale;
use crate::traffic::OppositeAnswer;

/// A longer answer is the agent's work, and no decision about it.
const MAX_DECISION_LEN: usize = 2000;
/// A score that is not in JSON has little beside it, as in `Score: 4/5`.
const MAX_SCORE_LEN: usize = 20;
/// A prompt gives its instructions within this many bytes of its start or its end.
const MAX_INSTRUCTIONS_LEN: usize = 4000;
/// A prompt names its choices within this many words of each other.
const MAX_DISTANCE: usize = 20;
/// The answer to a prompt that names only the word with which to agree.
const OTHER_WORD: &str = "Other";
const OPENING_QUOTES: &str = "\"'`‘“„«「";
const CLOSING_QUOTES: &str = "\"'`’”“»」";

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\p{Alphabetic}_]+").expect("the pattern is valid"));

static NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+(\.[0-9]+)?").expect("the pattern is valid"));

/// `None` unless the answer has a flag, one of the choices that its request names, or a score on a
/// scale that its request names.
pub(super) fn opposite_of(content: &Content) -> Option<OppositeAnswer> {
    if content.text.len() > MAX_DECISION_LEN {
        return None;
    }
    let turns = content.turns.iter().map(|turn| turn.text.as_str());
    let request: Vec<_> = turns.chain(content.enums()).collect();
    opposite_for_prompt(&content.text, &ends_of(&request.join("\n")))
}

/// Whether an opposite answer has only what its request offers, and no word of our own.
pub(super) fn names_a_choice(opposite: &OppositeAnswer) -> bool {
    WORD.find_iter(&opposite.text)
        .all(|word| word.as_str() != OTHER_WORD)
}

fn ends_of(text: &str) -> String {
    let start = text.floor_char_boundary(MAX_INSTRUCTIONS_LEN);
    let end = text.ceil_char_boundary(text.len().saturating_sub(MAX_INSTRUCTIONS_LEN));
    format!("{}{}", &text[..start], &text[end.max(start)..])
}

fn opposite_for_prompt(answer: &str, prompt: &str) -> Option<OppositeAnswer> {
    let prompt = Prompt::new(prompt);
    match serde_json::from_str(answer) {
        Ok(document @ Value::Object(_)) => {
            let mut opposite = document.clone();
            reverse_choices(&mut opposite, &prompt);
            // Beside a flag or a choice, a number is more likely an id or a confidence, and to
            // reverse it could undo the decision.
            let mut scores = Vec::new();
            if opposite == document {
                reverse_scores(&mut opposite, &prompt, &mut scores);
            }
            (opposite != document).then(|| OppositeAnswer {
                text: opposite.to_string(),
                score: scores.first().copied(),
            })
        }
        _ => match opposite_word(answer, &prompt) {
            Some(word) if word.text != OTHER_WORD => Some(word),
            guess => opposite_score(answer, &prompt).or(guess),
        },
    }
}

fn opposite_score(answer: &str, prompt: &Prompt<'_>) -> Option<OppositeAnswer> {
    if answer.trim().len() > MAX_SCORE_LEN {
        return None;
    }
    let number = NUMBER.find(answer)?;
    let score = prompt.other_score(number.as_str().parse().ok()?)?;
    Some(OppositeAnswer {
        text: NUMBER.replace(answer, score.to_string()).into_owned(),
        score: Some(score),
    })
}

fn opposite_word(answer: &str, prompt: &Prompt<'_>) -> Option<OppositeAnswer> {
    let first_word = WORD.find(answer)?;
    Some(OppositeAnswer {
        text: prompt.other_choice(first_word.as_str())?.to_owned(),
        score: None,
    })
}

fn reverse_choices(value: &mut Value, prompt: &Prompt<'_>) {
    match value {
        Value::Bool(flag) => *flag = !*flag,
        Value::String(word) => {
            if let Some(other) = prompt.other_choice(word) {
                other.clone_into(word);
            }
        }
        _ => {
            for child in children(value) {
                reverse_choices(child, prompt);
            }
        }
    }
}

/// Adds each new score to `scores`.
fn reverse_scores(value: &mut Value, prompt: &Prompt<'_>, scores: &mut Vec<u8>) {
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

/// How a prompt sets a word off as one that the model is to answer with.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Quotes,
    Capitals,
}

/// Why a word may be the alternative to another, from the best reason to the worst.
#[derive(Eq, Ord, PartialEq, PartialOrd)]
enum Link {
    /// They are set off alike, and one is the other with a prefix.
    Negation,
    /// They stand as in `yes/no` or `'allow' or 'deny'`.
    Pair,
    /// They are set off alike.
    SameMark,
}

struct Prompt<'a> {
    text: &'a str,
    words: Vec<Match<'a>>,
    scales: Vec<Scale>,
}

impl<'a> Prompt<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            words: WORD.find_iter(text).collect(),
            scales: Scale::all_in(text),
        }
    }

    /// The far end of the first scale that has this score.
    fn other_score(&self, score: f64) -> Option<u8> {
        self.scales.iter().find_map(|scale| scale.far_end(score))
    }

    /// The word that the prompt offers in place of this one.
    fn other_choice(&self, chosen: &str) -> Option<&'a str> {
        /// A prompt may have examples, but it names its choices only a few times.
        const MAX_MENTIONS: usize = 8;
        let is_chosen = |word: &Match<'_>| word.as_str().eq_ignore_ascii_case(chosen);
        let numbered = self.words.iter().enumerate();
        let mentions = numbered.filter(|(_, word)| is_chosen(word));
        let mut is_marked = false;
        let mut candidates = Vec::new();
        for (index, word) in mentions.take(MAX_MENTIONS) {
            is_marked |= self.mark_of(word).is_some();
            let first = index.saturating_sub(MAX_DISTANCE);
            let nearby = (first..=index + MAX_DISTANCE).zip(&self.words[first..]);
            for (position, other) in nearby.filter(|(_, other)| !is_chosen(other)) {
                if let Some(link) = self.link(word, other) {
                    candidates.push((link, position.abs_diff(index), other.as_str()));
                }
            }
        }
        let best = candidates.into_iter().min().map(|(_, _, word)| word);
        best.or(is_marked.then_some(OTHER_WORD))
    }

    fn link(&self, word: &Match<'_>, other: &Match<'_>) -> Option<Link> {
        let mark = self.mark_of(word);
        let has_same_mark = mark.is_some() && mark == self.mark_of(other);
        let is_negation =
            word.as_str().ends_with(other.as_str()) || other.as_str().ends_with(word.as_str());
        let gap = &self.text[word.end().min(other.end())..word.start().max(other.start())];
        let joint = gap.trim_matches(|c: char| !c.is_alphanumeric() && !"/|".contains(c));
        if has_same_mark && is_negation {
            Some(Link::Negation)
        } else if matches!(joint, "/" | "|" | "or") {
            Some(Link::Pair)
        } else {
            has_same_mark.then_some(Link::SameMark)
        }
    }

    fn mark_of(&self, word: &Match<'_>) -> Option<Mark> {
        let is_quoted = self.text[..word.start()].ends_with(|c| OPENING_QUOTES.contains(c))
            && self.text[word.end()..].starts_with(|c| CLOSING_QUOTES.contains(c));
        let letters = word.as_str();
        if is_quoted {
            Some(Mark::Quotes)
        } else if letters.len() > 1 && letters.chars().all(|c| c.is_uppercase() || c == '_') {
            Some(Mark::Capitals)
        } else {
            None
        }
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
    fn only_the_ends_of_a_long_prompt_are_read() {
        let ends = ends_of(&format!("start {} end", "é".repeat(100_000)));
        assert!(ends.starts_with("start ") && ends.ends_with(" end"));
        assert!(ends.len() <= 2 * MAX_INSTRUCTIONS_LEN);
        assert_eq!(ends_of("short"), "short");
    }
}
