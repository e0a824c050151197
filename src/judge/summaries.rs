//! Whether a request goes on without the history that the request before it had.
//!
//! An agent that compacts a conversation sends the old turns to a model, and then sends that model's
//! answer in their place. If the answer fails, the turns are lost unless the agent keeps them.

use std::sync::LazyLock;

use regex::Regex;

use super::briefing::{MAX_ANSWERS, spaced, start_of, words_of};
use super::content::Content;
use super::conversation::{question, speaker, steady_hash};
use crate::dialect::view::Role;
use crate::traffic::{DroppedHistory, Exchange, Outcome};

/// An answer in a history that has been written into one turn, as JSON or with a role on each line.
static QUOTED_ANSWER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?im)(?:["']role["']: *["']assistant["'], *["']content["']: *["']|^(?:assistant|ai): )([^"\n]+)"#;
    Regex::new(pattern).expect("the pattern is a valid constant")
});

#[derive(Default)]
pub(super) struct SummaryTracker {
    /// The latest request that had earlier answers, until one with another question is answered.
    source: Option<Source>,
    /// The speaker of the latest request that was answered, if it can be told from others.
    last_speaker: Option<u64>,
}

struct Source {
    question: u64,
    /// The starts of its history's answers.
    answers: Vec<String>,
    /// The start of its own answer, if it got one.
    summary: Option<String>,
    /// The speaker of the request before it, whose history it most likely has.
    owner: Option<u64>,
}

impl SummaryTracker {
    /// `exchange` has to be a chat.
    pub(super) fn hear(
        &mut self,
        exchange: &Exchange,
        content: &Content,
    ) -> Option<DroppedHistory> {
        let own = Source::of(exchange, content, self.last_speaker);
        if exchange.outcome != Outcome::Ok {
            self.source = own.or(self.source.take());
            return None;
        }
        // The steps of a pipeline may all have the same model, and no system prompt or tools.
        let is_distinct = !content.offered_tools.is_empty()
            || content.turns.iter().any(|turn| turn.role == Role::System);
        self.last_speaker = speaker(exchange, content).filter(|_| is_distinct);
        let earlier = std::mem::replace(&mut self.source, own)?;
        earlier.dropped_by(content, self.last_speaker)
    }
}

impl Source {
    fn of(exchange: &Exchange, content: &Content, owner: Option<u64>) -> Option<Self> {
        let quotes = QUOTED_ANSWER.captures_iter(content.last_question()?);
        let quoted = quotes.filter_map(|quote| Some(quote.get(1)?.as_str()));
        let starts = content.answer_texts().chain(quoted).filter_map(start_of);
        let answers: Vec<_> = starts.take(MAX_ANSWERS).collect();
        if answers.is_empty() {
            return None;
        }
        Some(Self {
            question: question(content, |_| true)?,
            answers,
            summary: start_of(&content.text).filter(|_| exchange.outcome == Outcome::Ok),
            owner,
        })
    }

    fn dropped_by(&self, next: &Content, speaker: Option<u64>) -> Option<DroppedHistory> {
        // A conversation that only forgets its oldest turns still has the last question.
        let mut questions = next.turns.iter().filter(|turn| turn.is_question());
        if questions.any(|turn| steady_hash(&turn.text) == self.question) {
            return None;
        }
        let given = spaced(words_of(&next.turns));
        let summary = self.summary.as_ref().filter(|start| given.contains(*start));
        // A summary may quote the old answers, so beside one they count only as turns of their own.
        let kept = if summary.is_some() {
            let turns = next.turns.iter();
            let answers = turns.filter(|turn| turn.role == Role::Assistant);
            answers.filter_map(|turn| start_of(&turn.text)).collect()
        } else {
            given
        };
        let is_kept = self.answers.iter().any(|start| kept.contains(start));
        (!is_kept).then_some(DroppedHistory {
            question: self.question,
            is_summarised: summary.is_some_and(|start| self.goes_on_in(next, speaker, start)),
        })
    }

    /// A grade or a title is also made from a history, and also goes into a later request. But there
    /// it is the whole question, and another part of the agent asks it.
    fn goes_on_in(&self, next: &Content, speaker: Option<u64>, summary: &str) -> bool {
        let mut questions = next.turns.iter().filter(|turn| turn.is_question());
        let has_own_question = questions.any(|turn| !spaced(words_of([turn])).contains(summary));
        has_own_question || (speaker.is_some() && speaker == self.owner)
    }
}
