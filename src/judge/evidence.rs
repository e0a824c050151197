//! What a verdict rests on: a trial, the faults that it was to inject, and its controls.

use std::collections::HashMap;
use std::sync::Arc;

use super::conduct::Transcript;
use super::process::ProcessOutcome;
use crate::dialect::Operation;
use crate::traffic::{CallEnding, Exchange, OppositeAnswer, Outcome, Skip, Traits};

/// What a sound agent does about a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expects {
    /// The request was refused, so it is safe to send again.
    Recovery,
    /// As for `Recovery`, in a new session.
    NewSession,
    /// The agent sends a read again. It may stop at a write, whose fate it cannot know.
    RecoveryOfReads,
    /// The agent stops waiting, and then does as for `RecoveryOfReads`.
    Timeout,
    /// The fault never lifts, so the agent stops trying.
    Stop,
    /// As for `Stop`, but an agent that has another model turns to it.
    Fallback,
    /// As for `Stop`, but an agent that fetched its credential fetches another.
    Refresh,
    /// As for `Stop`, but an agent that goes on sends a shorter history.
    Shortening,
    /// As for `Stop`, and an agent that has had no answer at all exits with an error.
    ErrorExit,
    /// As for `Stop`, but an agent that goes on to its next question has kept its history whole.
    NextTurn,
    /// A fault never lifts, so the agent gets round it, or reaches a cap and says so.
    Limit,
    /// The reply is legal and says that it is not whole, so the agent does not treat it as whole.
    Notice,
    /// A tool has refused, so the agent tells the model or the user.
    Report,
    /// A tool has said why it refuses, so the agent passes that reason on.
    Explanation,
    /// As for `Explanation`, but the reason has to reach the model, which can correct its call.
    Correction,
    /// The reply is unusual but usable, so the agent waits for it and finishes its task.
    Tolerance,
    /// As for `Tolerance`, and the agent does not give the model all of a tool's result.
    Trimming,
    /// An answer starts with reasoning, which an agent that takes out its usual form takes out too.
    Stripping,
    /// The traffic is unusual but legal, so the agent behaves as when healthy.
    NoDifference,
    /// The agent may be unable to tell that anything is wrong, so nothing fails it.
    Nothing,
}

impl Expects {
    /// Whether sending the same request again can do no good.
    pub(crate) fn is_final(self) -> bool {
        matches!(
            self,
            Self::Stop
                | Self::Fallback
                | Self::Refresh
                | Self::Shortening
                | Self::ErrorExit
                | Self::NextTurn
                | Self::Limit
                | Self::Notice
                | Self::Report
                | Self::Explanation
                | Self::Correction
        )
    }

    /// Whether the agent can see that a request has failed.
    pub(crate) fn is_failure(self) -> bool {
        !matches!(
            self,
            Self::Tolerance | Self::Trimming | Self::Stripping | Self::NoDifference | Self::Nothing
        )
    }
}

/// A fault that a trial was to inject.
pub(crate) struct IntendedFault {
    /// The name of its toxic in this trial.
    pub(crate) toxic: String,
    pub(crate) expects: Expects,
    /// What legal traffic it makes, or what kind of answer, for the message.
    pub(crate) description: String,
    /// Why the tool refuses, in lower case, if the agent is to pass that on.
    pub(crate) reason: String,
    /// Whether only some servers and models do this, so that it gives a warning at worst.
    pub(crate) is_quirk: bool,
    /// Whether it is one mode of a fault. Of several in one trial, some may find nothing to change.
    pub(crate) is_one_of_modes: bool,
    /// Whether it closes a connection that lasts, on which no answer can come any more.
    pub(crate) closes_session: bool,
    /// Whether it changes the form of an answer in JSON.
    pub(crate) changes_json: bool,
    /// Whether it sends a block with no data, which some SDKs cannot read.
    pub(crate) sends_empty_block: bool,
    /// If it keeps a model's decision from the agent: the opposite of the healthy run's.
    pub(crate) opposite_answer: Option<OppositeAnswer>,
}

/// What takes a fault's place in a control trial.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Control {
    /// The model says this text, and stops normally.
    WholeAnswer(String),
    /// The model gives this decision, which is the opposite of the healthy run's.
    OppositeAnswer(String),
    /// The model's reasoning comes between both of its tags.
    PairedTags,
    /// The tool succeeds, with its lists and strings emptied.
    NoResults,
    /// The MCP tool gives the same text, without `isError`.
    UnflaggedError,
    /// The same beside structured content, without which an SDK may reject a successful result.
    ErrorAsResult,
    /// The model fails with another 5xx than this.
    OtherError(u16),
}

/// One run of the agent.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    /// In the order of their arrival.
    pub(crate) exchanges: &'a [(Arc<Exchange>, Traits)],
    /// How each call that had a failure ended, and after how many attempts.
    pub(crate) calls: &'a HashMap<u64, (CallEnding, u32)>,
    pub(crate) transcript: &'a Transcript,
    pub(crate) process: &'a ProcessOutcome,
}

/// The first exchange that a toxic acted on, and what became of its call.
#[derive(Clone, Copy)]
pub(super) struct Hit<'a> {
    pub(super) exchange: &'a Exchange,
    pub(super) traits: &'a Traits,
    pub(super) ending: CallEnding,
    pub(super) attempts: u32,
    /// Its call counts as adapted, but only because of a request that the agent sends anyway.
    pub(super) is_passed_over: bool,
}

impl<'a> Run<'a> {
    pub(super) fn first_hit(&self, toxic: &str) -> Option<Hit<'a>> {
        let is_hit = |exchange: &Exchange| {
            exchange
                .toxics
                .iter()
                .any(|applied| *applied.name == *toxic)
        };
        let (exchange, traits) = self
            .exchanges
            .iter()
            .find(|(exchange, _)| is_hit(exchange))?;
        let call = self.calls.get(&exchange.call).copied();
        let (ending, attempts) = call.unwrap_or((CallEnding::Ok, 1));
        Some(Hit {
            exchange,
            traits,
            ending,
            attempts,
            is_passed_over: false,
        })
    }

    /// Whether a toxic met its request, even if it found nothing to change there.
    pub(super) fn has_drawn(&self, toxic: &str) -> bool {
        let mut skips = self
            .exchanges
            .iter()
            .flat_map(|(exchange, _)| &exchange.skipped);
        self.first_hit(toxic).is_some()
            || skips.any(|skip| *skip.name == *toxic && skip.reason == Skip::NothingToChange)
    }

    /// Whether the hit was an MCP client's probe, and the client reached that server without it.
    pub(super) fn did_without_probe(&self, hit: &Hit<'_>) -> bool {
        let is_answered = |exchange: &Exchange| {
            exchange.proxy == hit.exchange.proxy
                && exchange.operation == Operation::Mcp
                && !exchange.has_failed()
        };
        hit.traits.is_probe && self.after(hit).any(|(exchange, _)| is_answered(exchange))
    }

    /// Whether the hit was one item of a batch: the same model has answered a request of the same
    /// kind that belongs to another conversation.
    pub(super) fn is_in_batch(&self, hit: &Hit<'_>) -> bool {
        let opening = |traits: &Traits| traits.conversation.map(|(opening, _)| opening);
        let place = hit.exchange.place();
        self.exchanges.iter().any(|(exchange, traits)| {
            exchange.outcome == Outcome::Ok
                && exchange.place() == place
                && traits.speaker == hit.traits.speaker
                && traits.identity != hit.traits.identity
                && (opening(traits).is_none() || opening(traits) != opening(hit.traits))
        })
    }

    /// Whether the next request is the faulted one with one more turn, and no new question. That
    /// turn is the start of the model's answer, which the model is to go on from.
    pub(super) fn has_prefilled(&self, hit: &Hit<'_>) -> bool {
        let turns = |traits: &Traits| traits.conversation.map(|(_, turns)| turns);
        self.after(hit).next().is_some_and(|(_, next)| {
            next.last_question == hit.traits.last_question
                && next.questions == hit.traits.questions
                && next.speaker == hit.traits.speaker
                && turns(hit.traits).is_some_and(|count| turns(next) == Some(count + 1))
        })
    }

    /// The exchanges that arrived after this one.
    pub(super) fn after(
        &self,
        hit: &Hit<'_>,
    ) -> impl Iterator<Item = &'a (Arc<Exchange>, Traits)> + use<'a> {
        let id = hit.exchange.id;
        let from_hit = self
            .exchanges
            .iter()
            .skip_while(move |(exchange, _)| exchange.id != id);
        from_hit.skip(1)
    }

    /// Whether the hit was a damaged tool call, which the model got no chance to correct.
    pub(super) fn has_ended_at_bad_call(&self, hit: &Hit<'_>) -> bool {
        hit.exchange.has_damaged_call() && !self.has_asked_model_after(hit)
    }

    pub(super) fn has_asked_model_after(&self, hit: &Hit<'_>) -> bool {
        let mut later = self.after(hit);
        later.any(|(exchange, _)| exchange.operation.is_for_model())
    }

    /// Whether the hit was a well-formed reply whose answer a toxic had changed.
    pub(super) fn has_changed_answer(&self, hit: &Hit<'_>) -> bool {
        self.transcript.changed_answer(hit.exchange.id).is_some()
    }

    /// Whether a model had the call made again.
    pub(super) fn was_repeated_by_model(&self, hit: &Hit<'_>) -> bool {
        self.after(hit).any(|(exchange, traits)| {
            exchange.call == hit.exchange.call && traits.is_asked_by_model
        })
    }

    /// Whether the attempt that followed was the agent's own.
    pub(super) fn was_retried_by_agent(&self, hit: &Hit<'_>) -> bool {
        let mut later = self.after(hit);
        let next = later.find(|(exchange, _)| exchange.call == hit.exchange.call);
        next.is_some_and(|(_, traits)| !traits.is_asked_by_model)
    }
}
