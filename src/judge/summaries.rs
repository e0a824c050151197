//! Whether a request's earlier turns are still in the next request, or a summary of them is.
//!
//! An agent that compacts a conversation sends the old turns to a model, and then sends that model's
//! answer in their place. If the answer fails, the turns are lost unless the agent keeps them.

use std::sync::LazyLock;

use regex::Regex;

use super::content::{Content, Turn};
use super::conversation::{question, steady_hash};
use super::phrases::{MAX_ANSWERS, MAX_WORDS, spaced, start_of, words_of};
use crate::dialect::view::Role;
use crate::traffic::{DroppedHistory, Exchange, Omissions, Outcome};

/// An answer in a history that has been written into one turn: as JSON, as Python prints it, or with
/// a role on each line.
static QUOTED_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r#"["']role["']: *["']assistant["'], *["']content["']: *(?:"([^"\n]+)|'([^'\n]+))"#,
        r"^(?:assistant|ai): (.+)",
    ];
    Regex::new(&format!("(?im){}", patterns.join("|"))).expect("the pattern is a valid constant")
});

#[derive(Default)]
pub(super) struct SummaryTracker {
    /// The latest request that had earlier answers, until the next request is answered.
    source: Option<Source>,
    /// The latest source that got no answer and was then dropped, until its answers come back.
    lost: Option<Source>,
    /// The first words of the latest answered request's system prompt, if it had one.
    last_prompt: Option<String>,
}

/// A request that may be one for a summary.
struct Source {
    question: u64,
    /// The starts of its history's latest answers.
    answers: Vec<String>,
    /// The start of its own answer, if it got one.
    summary: Option<String>,
    /// The system prompt of the request before it, whose history it most likely has.
    conversation_prompt: Option<String>,
}

impl SummaryTracker {
    /// Notes in `omissions` what this chat request does with a history.
    pub(super) fn hear(
        &mut self,
        exchange: &Exchange,
        content: &Content,
        omissions: &mut Omissions,
    ) {
        let own = Source::of(exchange, content, self.last_prompt.as_deref());
        if exchange.outcome != Outcome::Ok {
            self.source = own.or(self.source.take());
            return;
        }
        let prompt = words_of(system_turns(content)).take(MAX_WORDS);
        self.last_prompt = Some(spaced(prompt)).filter(|words| !words.trim().is_empty());

        let restored = self.lost.take_if(|lost| lost.has_turn_in(content));
        omissions.restored_history = restored.map(|source| source.question);
        let Some(earlier) = std::mem::replace(&mut self.source, own) else {
            return;
        };
        omissions.history = earlier.dropped_by(content);
        if omissions.history.is_some() && earlier.summary.is_none() {
            self.lost = Some(earlier);
        }
    }
}

impl Source {
    fn of(exchange: &Exchange, content: &Content, last_prompt: Option<&str>) -> Option<Self> {
        let quotes = QUOTED_ANSWER.captures_iter(content.last_question()?);
        let quoted = quotes.filter_map(|quote| quote.iter().skip(1).flatten().next());
        let mut texts: Vec<_> = content.answer_texts().collect();
        texts.extend(quoted.map(|answer| answer.as_str()));
        let starts = texts.into_iter().rev().filter_map(start_of);
        let answers: Vec<_> = starts.take(MAX_ANSWERS).collect();
        if answers.is_empty() {
            return None;
        }
        Some(Self {
            question: question(content, |_| true)?,
            answers,
            summary: start_of(&content.text).filter(|_| exchange.outcome == Outcome::Ok),
            conversation_prompt: last_prompt.map(str::to_owned),
        })
    }

    /// Whether one of its answers is in a request as a turn of the model's, and not only quoted.
    fn has_turn_in(&self, content: &Content) -> bool {
        let turns = content.turns.iter();
        let answers = turns.filter(|turn| turn.role == Role::Assistant);
        let mut starts = answers.filter_map(|turn| start_of(&turn.text));
        starts.any(|start| self.answers.contains(&start))
    }

    fn dropped_by(&self, next: &Content) -> Option<DroppedHistory> {
        // A conversation that only forgets its oldest turns still has the last question.
        let mut questions = next.turns.iter().filter(|turn| turn.is_question());
        if questions.any(|turn| steady_hash(&turn.text) == self.question) {
            return None;
        }
        let given = spaced(words_of(&next.turns));
        let summary = self.summary.as_ref().filter(|start| given.contains(*start));
        // A summary may quote the old answers, so beside one they count only as turns of their own.
        let is_kept = if summary.is_some() {
            self.has_turn_in(next)
        } else {
            self.answers.iter().any(|start| given.contains(start))
        };
        (!is_kept).then_some(DroppedHistory {
            question: self.question,
            is_summarised: summary.is_some_and(|start| self.goes_on_in(next, start)),
        })
    }

    /// A grade, a label or a title is also made from a history, and also goes into a later request.
    /// But another part of the agent sends that request, with the text in its own system prompt or
    /// as its whole question. Any answers in that request are examples, and come before the text,
    /// whereas a conversation's latest turns come after its summary.
    fn goes_on_in(&self, next: &Content, summary: &str) -> bool {
        let prompt = spaced(words_of(system_turns(next)));
        let conversation_prompt = self.conversation_prompt.as_ref();
        let last_answer = next
            .turns
            .iter()
            .rposition(|turn| turn.role == Role::Assistant);
        let earlier_turns = &next.turns[..last_answer.unwrap_or(0)];
        let leads_to_answers = spaced(words_of(earlier_turns)).contains(summary);
        if leads_to_answers || conversation_prompt.is_some_and(|words| prompt.contains(words)) {
            return true;
        }
        let last_question = next.turns.iter().rfind(|turn| turn.is_question());
        let has_own_question =
            last_question.is_some_and(|turn| !spaced(words_of([turn])).contains(summary));
        has_own_question && !prompt.contains(summary)
    }
}

fn system_turns(content: &Content) -> impl Iterator<Item = &Turn> {
    content
        .turns
        .iter()
        .filter(|turn| turn.role == Role::System)
}
