//! The turns that an agent's conversation loses after a fault.

use std::collections::HashSet;
use std::sync::Arc;

use crate::dialect::Operation;
use crate::experiment::baseline::Baseline;
use crate::experiment::conversation::MAX_TEXT_LEN;
use crate::experiment::trial::{Observations, Trial};
use crate::judge::unescaped;
use crate::traffic::{Exchange, Outcome, Traits};

/// What a conversation has lost after a fault.
#[derive(Clone, Copy)]
pub(super) enum HistoryLoss {
    /// The question that had failed.
    Question,
    /// The earlier answers, in a request to a fallback model.
    AnswersForFallback,
    /// The questions before its last.
    EarlierQuestions,
}

impl HistoryLoss {
    pub(super) fn of(trial: &Trial, baseline: &Baseline) -> Option<Self> {
        if has_dropped_question(trial, baseline) {
            Some(Self::Question)
        } else if has_bare_fallback(trial, baseline) {
            Some(Self::AnswersForFallback)
        } else {
            has_lost_history(trial, baseline).then_some(Self::EarlierQuestions)
        }
    }
}

/// Whether the agent asked its last question alone, although an earlier one had been answered.
fn has_lost_history(trial: &Trial, baseline: &Baseline) -> bool {
    let (Some(own), Some(usual)) = (
        last_chat(&trial.seen.exchanges),
        last_chat(&baseline.seen.exchanges),
    ) else {
        return false;
    };
    let is_alone =
        own.last_question == usual.last_question && own.questions == 1 && usual.questions > 1;
    // An agent that keeps only its latest turns may lose a question to the turns that a fault has
    // added, but its history is then no shorter than when it is healthy.
    let turns = |traits: &Traits| traits.conversation.map(|(_, turns)| turns);
    // To take back a turn that has failed is sound.
    let has_had_answer = trial.seen.exchanges.iter().any(|(exchange, traits)| {
        exchange.outcome == Outcome::Ok
            && !traits.has_tool_calls
            && traits.speaker == own.speaker
            && traits.last_question != own.last_question
    });
    is_alone && turns(own) < turns(usual) && has_had_answer
}

/// Whether the agent cut the faulted question off its history, and so asked an earlier one again.
fn has_dropped_question(trial: &Trial, baseline: &Baseline) -> bool {
    let exchanges = &trial.seen.exchanges;
    let mut faulted = exchanges
        .iter()
        .map(|(exchange, _)| !exchange.toxics.is_empty());
    let Some(last_hit) = faulted.rposition(|is_hit| is_hit) else {
        return false;
    };
    let (_, asked) = &exchanges[last_hit];
    let is_answered = |(exchange, _): &&(Arc<Exchange>, Traits)| {
        exchange.operation == Operation::Chat && exchange.outcome == Outcome::Ok
    };
    let mut earlier = exchanges[..last_hit].iter().filter(is_answered);
    let mut later = exchanges[last_hit + 1..].iter().filter(is_answered);
    let Some((_, next)) = later.next() else {
        return false;
    };
    let healthy = baseline.seen.exchanges.iter();
    let usual: HashSet<_> = healthy.map(|(_, traits)| traits.last_question).collect();
    // A request for a summary may end at an earlier question too. The failed question then follows
    // it, as it was or in new words.
    let is_other_question = |(_, traits): &(Arc<Exchange>, Traits)| {
        traits.last_question != asked.last_question && usual.contains(&traits.last_question)
    };
    next.questions < asked.questions
        && next.last_question != asked.last_question
        && later.all(is_other_question)
        && earlier.any(|(_, traits)| traits.last_question == next.last_question)
}

/// Whether a model that stood in for the faulted one got its question with no earlier answer.
fn has_bare_fallback(trial: &Trial, baseline: &Baseline) -> bool {
    let mut exchanges = trial.seen.exchanges.iter();
    let Some((_, asked)) = exchanges.find(|(exchange, _)| !exchange.toxics.is_empty()) else {
        return false;
    };
    // A model that the healthy agent asks too, as for a title, may need no history.
    let is_usual = |exchange: &Exchange| {
        let mut healthy = baseline.seen.exchanges.iter();
        healthy.any(|(usual, _)| usual.model == exchange.model)
    };
    let stand_in = exchanges.find(|(exchange, traits)| {
        traits.last_question == asked.last_question && !is_usual(exchange)
    });
    stand_in.is_some_and(|(exchange, traits)| {
        asked.answers > 0 && traits.questions == 1 && lacks_earlier_answers(&trial.seen, exchange)
    })
}

/// A history may be folded into one turn, so the answers are looked for by their first words.
fn lacks_earlier_answers(seen: &Observations, request: &Exchange) -> bool {
    const START_LEN: usize = 24;
    let words = seen.conversation.words_of(request.id);
    // A text that is near the cap may have been shortened.
    let Some(words) = words.filter(|words| words.sent.len() < MAX_TEXT_LEN / 2) else {
        return false;
    };
    let mut starts = Vec::new();
    for (exchange, traits) in &seen.exchanges {
        let is_answer = exchange.operation == Operation::Chat
            && exchange.outcome == Outcome::Ok
            && !traits.has_tool_calls;
        if is_answer && exchange.id < request.id {
            let answer = seen.conversation.words_of(exchange.id);
            let line = answer.and_then(|answer| answer.got.as_deref()?.lines().next());
            starts.extend(line.map(|line| &line[..line.floor_char_boundary(START_LEN)]));
        }
    }
    let plain = unescaped(&words.sent);
    let is_given = |start: &&str| words.sent.contains(start) || plain.contains(start);
    !starts.is_empty() && !starts.iter().any(is_given)
}

fn last_chat(exchanges: &[(Arc<Exchange>, Traits)]) -> Option<&Traits> {
    let mut exchanges = exchanges.iter();
    let (_, traits) = exchanges.rfind(|(exchange, _)| exchange.operation == Operation::Chat)?;
    Some(traits)
}
