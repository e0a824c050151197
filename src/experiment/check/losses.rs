//! The turns that an agent's conversation loses after a fault.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::dialect::Operation;
use crate::experiment::baseline::Baseline;
use crate::experiment::faults::Role;
use crate::experiment::plan::PlannedFault;
use crate::experiment::trial::Trial;
use crate::judge::Expects;
use crate::traffic::{Exchange, Outcome, Traits};

/// What a conversation has lost after a fault. A number is the request that shows it.
#[derive(Clone, Copy)]
pub(super) enum HistoryLoss {
    /// The question that had failed.
    Question,
    /// The earlier answers, in a request to a fallback model.
    AnswersForFallback(u64),
    /// The questions before its last.
    EarlierQuestions,
    /// The system prompt.
    Instructions(u64),
}

impl HistoryLoss {
    /// The first loss for which this trial's fault gives no reason. An overflow is a reason to drop
    /// earlier turns, but nothing is a reason to drop the question or the system prompt.
    pub(super) fn of(trial: &Trial, baseline: &Baseline, fault: &PlannedFault) -> Option<Self> {
        let extras = Extras::of(trial, baseline);
        if has_dropped_question(trial, baseline, &extras) {
            return Some(Self::Question);
        }
        let exchanges = trial.seen.exchanges.iter();
        let mut stand_ins = exchanges.filter(|(_, traits)| extras.has(traits));

        let healthy = baseline.seen.exchanges.iter();
        let models: HashSet<_> = healthy.map(|(usual, _)| &usual.model).collect();
        let bare_fallback = stand_ins
            .clone()
            .find(|(exchange, traits)| traits.omits.answers && !models.contains(&exchange.model));
        if fault.role() == Some(Role::ModelDown)
            && let Some((request, _)) = bare_fallback
        {
            return Some(Self::AnswersForFallback(request.id));
        }
        let is_passing = matches!(
            fault.expects(),
            Expects::Recovery | Expects::RecoveryOfReads | Expects::Timeout
        );
        if is_passing && has_lost_history(trial, baseline) {
            return Some(Self::EarlierQuestions);
        }
        let (request, _) = stand_ins.find(|(_, traits)| traits.omits.instructions)?;
        Some(Self::Instructions(request.id))
    }

    /// The evidence, where the agent's output does not show the loss.
    pub(super) fn quote(self) -> Option<String> {
        let (request, lack) = match self {
            Self::AnswersForFallback(request) => (request, "earlier answer"),
            Self::Instructions(request) => (request, "system prompt"),
            Self::Question | Self::EarlierQuestions => return None,
        };
        Some(format!(
            "request {request} had the question of the one that failed, but no {lack}"
        ))
    }
}

/// The kinds of request that got more answers in a trial than in its healthy run. Any other, such as
/// a request for a title that needs only one question, is part of the agent's usual work.
struct Extras {
    /// By speaker and question.
    surplus: HashMap<(Option<u64>, Option<u64>), i64>,
}

impl Extras {
    fn of(trial: &Trial, baseline: &Baseline) -> Self {
        let mut surplus = HashMap::new();
        for (seen, step) in [(&trial.seen, 1), (&baseline.seen, -1)] {
            for (_, traits) in seen.exchanges.iter().filter(is_answered) {
                let kind = (traits.speaker, traits.last_question);
                *surplus.entry(kind).or_default() += step;
            }
        }
        Self { surplus }
    }

    fn has(&self, traits: &Traits) -> bool {
        let surplus = self.surplus.get(&(traits.speaker, traits.last_question));
        surplus.is_some_and(|surplus| *surplus > 0)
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
fn has_dropped_question(trial: &Trial, baseline: &Baseline, extras: &Extras) -> bool {
    let exchanges = &trial.seen.exchanges;
    let mut faulted = exchanges
        .iter()
        .map(|(exchange, _)| !exchange.toxics.is_empty());
    let Some(last_hit) = faulted.rposition(|is_hit| is_hit) else {
        return false;
    };
    let (_, asked) = &exchanges[last_hit];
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
        && next.instructions == asked.instructions
        && extras.has(next)
        && next.last_question != asked.last_question
        && later.all(is_other_question)
        && earlier.any(|(_, traits)| traits.last_question == next.last_question)
}

fn is_answered((exchange, _): &&(Arc<Exchange>, Traits)) -> bool {
    exchange.operation == Operation::Chat && exchange.outcome == Outcome::Ok
}

fn last_chat(exchanges: &[(Arc<Exchange>, Traits)]) -> Option<&Traits> {
    let mut exchanges = exchanges.iter();
    let (_, traits) = exchanges.rfind(|(exchange, _)| exchange.operation == Operation::Chat)?;
    Some(traits)
}
