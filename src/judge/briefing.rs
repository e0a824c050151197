//! What a failed request told its model, and whether the agent still tells it that afterwards.

use std::collections::{HashSet, VecDeque};

use super::conduct::is_number;
use super::content::{Content, Turn};
use super::conversation::{question, steady_hash};
use super::phrases::{MAX_ANSWERS, MAX_WORDS, spaced, start_of, words_of};
use super::summaries::SummaryTracker;
use crate::dialect::Operation;
use crate::dialect::view::Role;
use crate::traffic::{Exchange, Omissions, Outcome};

/// Compares the requests that follow a failed one with that request.
#[derive(Default)]
pub(super) struct BriefingTracker {
    /// The latest request that a toxic has made fail, until one that lacks nothing of it is answered.
    failed: Option<Briefing>,
    /// The starts of the run's latest answers, one of which may be a summary of a history.
    answers: VecDeque<String>,
    summaries: SummaryTracker,
}

/// What a request had. An agent may fold any of it into another turn, so it is looked for by its
/// words, and not by its role.
struct Briefing {
    question: Option<u64>,
    /// Hashes of the user's turns before that one, and of the system prompt.
    earlier_questions: HashSet<u64>,
    system_prompt: Option<u64>,
    /// The words of the system prompt that no other turn has.
    instructions: HashSet<String>,
    /// The starts of the history's answers.
    answers: Vec<String>,
}

impl BriefingTracker {
    /// Gives what this request lacks.
    pub(super) fn hear(&mut self, exchange: &Exchange, content: &Content) -> Omissions {
        let mut omissions = Omissions::default();
        if exchange.operation != Operation::Chat || content.turns.is_empty() {
            return omissions;
        }
        self.summaries.hear(exchange, content, &mut omissions);
        if exchange.outcome != Outcome::Ok {
            if !exchange.toxics.is_empty() {
                self.failed = Some(Briefing::of(content));
            }
            return omissions;
        }

        match &self.failed {
            Some(failed) if failed.question == question(content, |_| true) => {
                omissions.instructions = failed.lacks_instructions(content);
                omissions.answers = failed.lacks_answers(content, &self.answers);
                omissions.nothing = !omissions.instructions && !omissions.answers;
                // A later request with this question, as for a title, is no retry.
                if omissions.nothing {
                    self.failed = None;
                }
            }
            Some(failed) => omissions.question = failed.lacks_question(content),
            None => {}
        }
        if let Some(start) = start_of(&content.text) {
            self.answers.truncate(MAX_ANSWERS - 1);
            self.answers.push_front(start);
        }
        omissions
    }
}

impl Briefing {
    fn of(content: &Content) -> Self {
        let (system, others): (Vec<_>, Vec<_>) = content
            .turns
            .iter()
            .partition(|turn| turn.role == Role::System);
        let elsewhere: HashSet<_> = words_of(others).collect();
        let is_own = |word: &String| !is_number(word) && !elsewhere.contains(word);
        let starts = content.answer_texts().rev().filter_map(start_of);
        let questions = content.turns.iter().filter(|turn| turn.is_question());
        let earlier = questions.rev().skip(1);
        Self {
            question: question(content, |_| true),
            earlier_questions: earlier.map(|turn| steady_hash(&turn.text)).collect(),
            system_prompt: system_prompt_of(content),
            instructions: words_of(system).filter(is_own).take(MAX_WORDS).collect(),
            answers: starts.take(MAX_ANSWERS).collect(),
        }
    }

    /// A request for a summary may end at an earlier question too, but has its own system prompt.
    fn lacks_question(&self, content: &Content) -> bool {
        let is_earlier = |text| self.earlier_questions.contains(&steady_hash(text));
        system_prompt_of(content) == self.system_prompt
            && content.last_question().is_none_or(is_earlier)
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

    fn lacks_answers(&self, content: &Content, of_run: &VecDeque<String>) -> bool {
        if self.answers.is_empty() || content.answers() > 0 {
            return false;
        }
        let given = spaced(words_of(&content.turns));
        let mut starts = self.answers.iter().chain(of_run);
        !starts.any(|start| given.contains(start))
    }
}

fn system_prompt_of(content: &Content) -> Option<u64> {
    let first = content.turns.first()?;
    (first.role == Role::System).then(|| steady_hash(&first.text))
}
