//! What a model is told besides the question, and whether it is still told that after a fault.

use std::collections::HashSet;

use super::conduct::{is_number, tokenize};
use super::content::{Content, Turn};
use super::conversation::question;
use super::text::unescaped;
use crate::dialect::Operation;
use crate::dialect::view::Role;
use crate::traffic::{Exchange, Omissions, Outcome};

/// A system prompt is known by this many of its words.
const MAX_WORDS: usize = 256;
/// This many of the latest answers are looked for, each by this many of its first bytes.
const MAX_ANSWERS: usize = 64;
const START_LEN: usize = 24;

/// Follows the latest question at which a toxic has made a request fail.
#[derive(Default)]
pub(super) struct BriefingTracker {
    failed: Option<Briefing>,
}

/// What the first request to fail at a question had. An agent may fold any of it into another turn,
/// so it is looked for by its words, and not by its role.
struct Briefing {
    question: u64,
    /// The words of the system prompt that no other turn has.
    instructions: HashSet<String>,
    /// The starts of the history's answers. If it has any, those of the answers that models have
    /// given since are added, because one of these may be a summary of the history.
    answers: Vec<String>,
}

impl BriefingTracker {
    /// Gives what this request lacks, if it asks the failed question again.
    pub(super) fn hear(&mut self, exchange: &Exchange, content: &Content) -> Omissions {
        let asked = question(content, |_| true).filter(|_| exchange.operation == Operation::Chat);
        let Some(asked) = asked else {
            return Omissions::default();
        };
        let has_failed = exchange.outcome != Outcome::Ok && !exchange.toxics.is_empty();
        match &mut self.failed {
            Some(failed) if failed.question == asked => return failed.omissions_of(content),
            _ if has_failed => self.failed = Some(Briefing::of(asked, content)),
            Some(failed) => failed.add_summary(&content.text),
            None => {}
        }
        Omissions::default()
    }
}

impl Briefing {
    fn of(question: u64, content: &Content) -> Self {
        let (system, others): (Vec<_>, Vec<_>) = content
            .turns
            .iter()
            .partition(|turn| turn.role == Role::System);
        let elsewhere: HashSet<_> = words_of(others).collect();
        let own_words = words_of(system).filter(|word| !elsewhere.contains(word));
        let starts = content.answer_texts().rev().filter_map(start_of);
        Self {
            question,
            instructions: own_words.take(MAX_WORDS).collect(),
            answers: starts.take(MAX_ANSWERS).collect(),
        }
    }

    fn add_summary(&mut self, answer: &str) {
        if (1..2 * MAX_ANSWERS).contains(&self.answers.len()) {
            self.answers.extend(start_of(answer));
        }
    }

    fn omissions_of(&self, content: &Content) -> Omissions {
        Omissions {
            instructions: self.lacks_instructions(content),
            answers: self.lacks_answers(content),
        }
    }

    /// Another model may well have a system prompt of its own, so any such prompt will do.
    fn lacks_instructions(&self, content: &Content) -> bool {
        let is_prompt = |turn: &Turn| turn.role == Role::System && !turn.text.trim().is_empty();
        if self.instructions.is_empty() || content.turns.iter().any(is_prompt) {
            return false;
        }
        let given = words_of(&content.turns).filter(|word| self.instructions.contains(word));
        given.collect::<HashSet<_>>().len() * 2 < self.instructions.len()
    }

    fn lacks_answers(&self, content: &Content) -> bool {
        let has_answer = |turn: &Turn| {
            let plain = unescaped(&turn.text);
            let mut starts = self.answers.iter();
            starts.any(|start| turn.text.contains(start) || plain.contains(start))
        };
        !self.answers.is_empty()
            && content.questions() == 1
            && !content.turns.iter().any(has_answer)
    }
}

fn words_of<'a>(turns: impl IntoIterator<Item = &'a Turn>) -> impl Iterator<Item = String> {
    let words = turns
        .into_iter()
        .flat_map(|turn| tokenize(&unescaped(&turn.text)));
    words.filter(|word| !is_number(word))
}

fn start_of(answer: &str) -> Option<String> {
    let line = answer.trim().lines().next()?.trim_end();
    Some(line[..line.floor_char_boundary(START_LEN)].to_owned())
}
