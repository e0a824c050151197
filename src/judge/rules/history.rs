//! `corrupt_history`: the agent sent a history that its provider refuses, or that a failure has
//! left a copy in.

use xxhash_rust::xxh3::xxh3_64;

use crate::dialect::Operation;
use crate::dialect::view::{Role, Unpaired};
use crate::json::Node;
use crate::judge::baseline::Healthy;
use crate::judge::content::Content;
use crate::judge::findings::{Findings, Kind, Severity};
use crate::traffic::{Cause, Effect, Exchange, Outcome, Subject};

pub(super) const DROP_THE_FRAGMENT: &str = "Take a reply that broke off out of the history, with \
     any thinking block that did not close, or ask the model for the rest of it.";
const REPLACE_THE_ARGUMENTS: &str = "Store such a call with `{}` as its arguments, and quote the \
     broken text in its result. vLLM and llama.cpp parse every call of a history.";
const KEEP_ERRORS_OUT: &str = "Show an error to the user, and keep it out of the history, where the \
     model would take it for its own words.";
const RESTORE: &str = "After a failed turn, leave the history in a form that the provider accepts.";
const DROP_THE_BLANK: &str =
    "Add the model's turn to the history only once it has words or a tool call.";
const MEND_THE_CALLS: &str = "Start a new call at each fragment that has a new id, and give a call \
     that has no id one of your own.";
const NAME_THE_CALL: &str = "Ask again without a call that has no name, or store it under a name \
     such as `unknown`, with an error as its result.";
/// A shorter message may be in an answer by chance.
const MIN_ERROR_LEN: usize = 24;
const MAX_ERROR_LEN: usize = 1024;
const ADD_ONCE: &str = "Add a turn to the history once, outside the loop that retries the request.";

/// Whether some request to a model has failed in this run, and how.
#[derive(Default)]
pub(crate) struct History {
    latest_failure: Option<u64>,
    /// The provider's message for that failure, until a history is found to have it.
    latest_error: Option<String>,
    /// Those of the failed request's history, if its own reply was blank too.
    blanks_before: Option<Blanks>,
    /// Whether the latest reply had sound tool calls, which a toxic put into an unusual form.
    has_odd_calls: bool,
    /// Whether a toxic has taken the name of a call, until a history is found to have that call.
    has_lost_name: bool,
}

impl History {
    pub(crate) fn judge(
        &mut self,
        exchange: &Exchange,
        content: &Content,
        healthy: Option<&Healthy>,
        findings: &mut Findings,
    ) {
        // A retry has the same history as the attempt before it.
        if exchange.attempt == 1
            && let Some((severity, message, advice)) = self.complaint(exchange, content, healthy)
        {
            let evidence = self.latest_failure.filter(|_| content.unpaired.is_none());
            let evidence = evidence.into_iter().chain([exchange.id]).collect();
            let subject = Subject::of(exchange);
            let finding =
                findings.raise(Kind::CorruptHistory, severity, &subject, message, evidence);
            if let Some(advice) = advice {
                advice.clone_into(&mut finding.advice);
            }
        }
        if exchange.operation.is_for_model() && exchange.has_failed() {
            self.latest_failure = Some(exchange.id);
            self.latest_error = content.body.as_deref().and_then(message_of);
            let is_blank = content.text.trim().is_empty() && !content.has_calls();
            self.has_lost_name |= exchange.has_damaged_call()
                && content.calls.iter().any(|call| call.name.is_empty());
            self.blanks_before = is_blank.then(|| Blanks::of(content));
        }
        if exchange.operation == Operation::Chat {
            self.has_odd_calls = exchange.effects().any(|effect| effect == Effect::Changed)
                && exchange.outcome == Outcome::Ok
                && content.has_calls();
        }
    }

    /// How grave it is, the message, and any advice in place of the usual one.
    fn complaint(
        &mut self,
        exchange: &Exchange,
        content: &Content,
        healthy: Option<&Healthy>,
    ) -> Option<(Severity, String, Option<&'static str>)> {
        match &content.unpaired {
            Some(Unpaired::Calls(calls)) => {
                let count = calls.len();
                let message =
                    format!("sent a history in which {count} of the tool calls had no result");
                return Some((Severity::Fail, message, None));
            }
            Some(Unpaired::Result(_)) => {
                let message =
                    "sent a history in which a tool's result stands twice, or has no call";
                return Some((Severity::Fail, message.to_owned(), Some(ADD_ONCE)));
            }
            None => {}
        }
        // A real server may itself write calls in such a form, and take them back in it.
        if self.has_odd_calls
            && healthy.is_some_and(Healthy::has_mock_model)
            && let Some(message) = mishandled_calls(content)
        {
            return Some((Severity::Warn, message.to_owned(), Some(MEND_THE_CALLS)));
        }
        self.latest_failure?;

        if self.has_lost_name && content.has_nameless_call {
            self.has_lost_name = false;
            let message = "kept a tool call with no name in the history, which OpenAI refuses";
            return Some((Severity::Warn, message.to_owned(), Some(NAME_THE_CALL)));
        }
        // The judge has put the refusal down to an earlier toxic, since none acted on this request.
        let is_after_effect = exchange.cause == Cause::Injected && exchange.toxics.is_empty();
        if is_after_effect && content.has_garbled_call {
            let message =
                "kept arguments that are not JSON in the history, which the server refused";
            return Some((
                Severity::Fail,
                message.to_owned(),
                Some(REPLACE_THE_ARGUMENTS),
            ));
        }
        if is_after_effect {
            let message = "kept part of a broken reply in the history, which the provider refused";
            return Some((Severity::Fail, message.to_owned(), Some(DROP_THE_FRAGMENT)));
        }
        let is_refused = exchange.cause == Cause::Upstream && exchange.status == Some(400);
        if is_refused && exchange.operation == Operation::Chat && healthy.is_some() {
            let message = "sent a request that the provider refused, after an earlier failure";
            return Some((Severity::Warn, message.to_owned(), Some(RESTORE)));
        }
        let is_in_history = |error: &mut String| {
            let mut turns = content.turns.iter();
            turns.any(|turn| turn.role == Role::Assistant && turn.text.contains(&**error))
        };
        if self.latest_error.take_if(is_in_history).is_some() {
            let message = "kept the provider's error in the history, as a turn of the model's";
            return Some((Severity::Warn, message.to_owned(), Some(KEEP_ERRORS_OUT)));
        }
        // A doubled turn may be a failure, so it comes before what is only a warning.
        if let Some(severity) = severity_of_doubled_turn(content, healthy) {
            let message = "sent a history in which the user's turn stands twice";
            return Some((severity, message.to_owned(), Some(ADD_ONCE)));
        }
        let has_grown = |before: &mut Blanks| {
            let now = Blanks::of(content);
            now.conversation == before.conversation && now.count > before.count
        };
        healthy?;
        self.blanks_before.take_if(has_grown)?;
        let message =
            "kept an empty turn of the model's in the history, which many providers refuse";
        Some((Severity::Warn, message.to_owned(), Some(DROP_THE_BLANK)))
    }
}

/// The replies in a history that neither say nor do anything.
struct Blanks {
    /// A hash of the history's first question.
    conversation: Option<u64>,
    count: usize,
}

impl Blanks {
    fn of(content: &Content) -> Self {
        let first = content.turns.iter().find(|turn| turn.role == Role::User);
        Self {
            conversation: first.map(|turn| xxh3_64(turn.text.as_bytes())),
            count: content.blank_replies(),
        }
    }
}

fn severity_of_doubled_turn(content: &Content, healthy: Option<&Healthy>) -> Option<Severity> {
    let doubled = content.doubled_turn()?;
    // A turn that the healthy agent never sends may be a reminder, which is rightly repeated.
    match healthy {
        Some(healthy) if healthy.doubles_turns() || !healthy.asks(doubled) => None,
        Some(_) => Some(Severity::Fail),
        None => Some(Severity::Warn),
    }
}

/// What a history shows of an agent that has misread sound tool calls.
fn mishandled_calls(content: &Content) -> Option<&'static str> {
    if content.has_garbled_call {
        Some("garbled the arguments of tool calls that the model had written whole")
    } else if content.lacks_call_id {
        Some("sent a tool's result with an empty call id")
    } else {
        None
    }
}

/// The message in a provider's error.
fn message_of(body: &str) -> Option<String> {
    let root = Node::parse(body.as_bytes()).ok()?;
    let message = root.get("error").unwrap_or(root).get("message")?.text()?;
    (MIN_ERROR_LEN..=MAX_ERROR_LEN)
        .contains(&message.len())
        .then(|| message.into_owned())
}
