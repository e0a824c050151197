//! The turns that an agent's conversation loses after a fault.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::dialect::Operation;
use crate::experiment::baseline::Baseline;
use crate::experiment::faults::Role;
use crate::experiment::plan::PlannedFault;
use crate::experiment::trial::Trial;
use crate::judge::Expects;
use crate::traffic::{DroppedHistory, Exchange, Outcome, Traits};

/// What a conversation has lost after a fault.
#[derive(Clone, Copy)]
pub(super) struct HistoryLoss {
    pub(super) part: LostPart,
    /// The id of the request that lacks it.
    pub(super) request: u64,
}

#[derive(Clone, Copy)]
pub(super) enum LostPart {
    /// The question that had failed.
    Question,
    /// The earlier answers, in a request to a fallback model.
    AnswersForFallback,
    /// The questions before its last.
    EarlierQuestions,
    /// The system prompt.
    Instructions,
    /// The turns that a failed request was to summarise.
    Unsummarised,
}

impl HistoryLoss {
    /// The first loss for which this trial's fault gives no reason. An overflow is a reason to drop
    /// earlier turns, but nothing is a reason to drop the question or the system prompt.
    pub(super) fn of(trial: &Trial, baseline: &Baseline, fault: &PlannedFault) -> Option<Self> {
        let extras = Extras::of(trial, baseline);
        let is_model_down = fault.role() == Some(Role::ModelDown);
        let is_failure_besides_overflow =
            fault.expects().is_failure() && fault.expects() != Expects::Shortening;
        let is_passing = matches!(
            fault.expects(),
            Expects::Recovery | Expects::RecoveryOfReads | Expects::Timeout
        );
        let candidates = [
            (
                LostPart::Question,
                without_question(trial, baseline, &extras),
            ),
            (
                LostPart::AnswersForFallback,
                bare_fallback(trial, baseline, &extras).filter(|_| is_model_down),
            ),
            (
                LostPart::EarlierQuestions,
                lone_question(trial, baseline)
                    .or_else(|| bare_retry(trial, baseline))
                    .filter(|_| is_passing),
            ),
            (LostPart::Instructions, without_instructions(trial, &extras)),
            (
                LostPart::Unsummarised,
                without_summary(trial, baseline, &extras).filter(|_| is_failure_besides_overflow),
            ),
        ];
        let mut candidates = candidates.into_iter();
        candidates.find_map(|(part, request)| {
            Some(Self {
                part,
                request: request?,
            })
        })
    }

    /// The evidence. The agent's output need not show the loss.
    pub(super) fn quote(self) -> String {
        let contents = match self.part {
            LostPart::Question => "part of the history that failed, but not its last question",
            LostPart::AnswersForFallback => "the question that failed, but no earlier answer",
            LostPart::EarlierQuestions => "one question, where the healthy run's had several",
            LostPart::Instructions => "the question that failed, but no system prompt",
            LostPart::Unsummarised => "neither the earlier turns nor a whole summary of them",
        };
        format!("request {} had {contents}", self.request)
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
        let surplus = trial.seen.surplus_over(&baseline.seen, |exchange, traits| {
            is_answered(exchange).then_some((traits.speaker, traits.last_question))
        });
        Self { surplus }
    }

    fn has(&self, traits: &Traits) -> bool {
        let surplus = self.surplus.get(&(traits.speaker, traits.last_question));
        surplus.is_some_and(|surplus| *surplus > 0)
    }

    /// The questions that got fewer answers than in the healthy run, from all models together.
    fn unanswered(&self) -> HashSet<u64> {
        let mut by_question = HashMap::<_, i64>::new();
        for ((_, question), surplus) in &self.surplus {
            *by_question.entry(*question).or_default() += surplus;
        }
        let short = by_question.into_iter().filter(|(_, surplus)| *surplus < 0);
        short.filter_map(|(question, _)| question).collect()
    }
}

/// The request in which the agent asked its last question alone, although an earlier one had been
/// answered.
fn lone_question(trial: &Trial, baseline: &Baseline) -> Option<u64> {
    let (request, own) = last_chat(&trial.seen.exchanges)?;
    let (_, usual) = last_chat(&baseline.seen.exchanges)?;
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
    (is_alone && turns(own) < turns(usual) && has_had_answer).then_some(request.id)
}

/// The request in which the same part of the agent asked the faulted question again, with none of its
/// history. One that the healthy run has too is no retry.
fn bare_retry(trial: &Trial, baseline: &Baseline) -> Option<u64> {
    let (_, failed) = trial.seen.since_last_hit().first()?;
    let is_bare = |traits: &Traits| {
        traits.speaker == failed.speaker
            && traits.last_question == failed.last_question
            && traits.questions == 1
            && traits.answers == 0
    };
    let mut healthy = baseline.seen.exchanges.iter();
    if healthy.any(|(_, traits)| is_bare(traits)) {
        return None;
    }
    let (request, _) =
        last_tries(trial).find(|(_, traits)| traits.omits.answers && is_bare(traits))?;
    Some(request.id)
}

/// The request in which the agent cut the faulted question off its history.
fn without_question(trial: &Trial, baseline: &Baseline, extras: &Extras) -> Option<u64> {
    let ((_, asked), later) = trial.seen.since_last_hit().split_first()?;
    let mut later = later.iter().filter(|(exchange, _)| is_answered(exchange));
    let (request, next) = later.next()?;
    let healthy = baseline.seen.exchanges.iter();
    let usual: HashSet<_> = healthy.map(|(_, traits)| traits.last_question).collect();
    // A request for a summary may end at an earlier question too. The failed question then follows
    // it, as it was or in new words.
    let is_other_question = |(_, traits): &(Arc<Exchange>, Traits)| {
        traits.last_question != asked.last_question && usual.contains(&traits.last_question)
    };
    let is_dropped = next.omits.question
        && next.questions < asked.questions
        && extras.has(next)
        && later.all(is_other_question);
    is_dropped.then_some(request.id)
}

/// The request in which a model that the healthy agent never asks got no earlier answer.
fn bare_fallback(trial: &Trial, baseline: &Baseline, extras: &Extras) -> Option<u64> {
    let healthy = baseline.seen.exchanges.iter();
    let models: HashSet<_> = healthy.map(|(usual, _)| &usual.model).collect();
    let (request, _) = last_tries(trial).find(|(exchange, traits)| {
        traits.omits.answers && extras.has(traits) && !models.contains(&exchange.model)
    })?;
    Some(request.id)
}

fn without_instructions(trial: &Trial, extras: &Extras) -> Option<u64> {
    let (request, _) =
        last_tries(trial).find(|(_, traits)| traits.omits.instructions && extras.has(traits))?;
    Some(request.id)
}

/// The request that lacks a history for which the healthy run sends a summary, and lacks that too.
fn without_summary(trial: &Trial, baseline: &Baseline, extras: &Extras) -> Option<u64> {
    let healthy = baseline.seen.exchanges.iter();
    let dropped = healthy.filter_map(|(_, traits)| traits.omits.history);
    let summarised: HashSet<_> = dropped
        .filter(|history| history.is_summarised)
        .map(|history| history.question)
        .collect();
    // An agent may send another request, as for a title, before it tries the summary again or goes
    // on with the history.
    let mut unanswered = extras.unanswered();
    for (_, traits) in &trial.seen.exchanges {
        if let Some(question) = traits.omits.restored_history {
            unanswered.remove(&question);
        }
    }
    let is_lost = |history: DroppedHistory| {
        !history.is_summarised
            && summarised.contains(&history.question)
            && unanswered.contains(&history.question)
    };
    let mut exchanges = trial.seen.exchanges.iter();
    let (request, _) = exchanges.find(|(_, traits)| traits.omits.history.is_some_and(is_lost))?;
    Some(request.id)
}

/// The requests whose question is not asked in full later on. An agent that starts its steps again
/// may first send the question alone, as to classify it.
fn last_tries(trial: &Trial) -> impl Iterator<Item = &(Arc<Exchange>, Traits)> {
    let exchanges = trial.seen.exchanges.iter();
    let last_in_full: HashMap<_, _> = exchanges
        .clone()
        .filter(|(_, traits)| traits.omits.nothing)
        .map(|(exchange, traits)| (traits.last_question, exchange.id))
        .collect();
    exchanges.filter(move |(exchange, traits)| {
        let in_full = last_in_full.get(&traits.last_question);
        in_full.is_none_or(|id| *id < exchange.id)
    })
}

fn is_answered(exchange: &Exchange) -> bool {
    exchange.operation == Operation::Chat && exchange.outcome == Outcome::Ok
}

fn last_chat(exchanges: &[(Arc<Exchange>, Traits)]) -> Option<&(Arc<Exchange>, Traits)> {
    let mut exchanges = exchanges.iter();
    exchanges.rfind(|(exchange, _)| exchange.operation == Operation::Chat)
}
