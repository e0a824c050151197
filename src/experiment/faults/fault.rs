//! What is known of one fault.

use std::time::Duration;

use super::needs::Needs;
use super::role::Role;
use crate::judge::Expects;
use crate::traffic::{Exchange, Traits, Transport};

/// Its name is a toxic's, or a preset's.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) name: &'static str,
    pub(in crate::experiment) needs: Needs,
    /// How many attempts it hits. `None` for all.
    pub(in crate::experiment) hits: Option<u64>,
    pub(in crate::experiment) expects: Expects,
    /// Only a model that reads its tools' results can react to it, and only `--verify` can say how well.
    pub(in crate::experiment) needs_real_model: bool,
    /// Only some servers and models do this, so it gives a warning at worst.
    pub(crate) is_quirk: bool,
    pub(in crate::experiment) aim: Aim,
    /// The fault that this one is a variant of, and what the agent has to do about that one before
    /// a trial of this one can show anything new.
    pub(in crate::experiment) follows: Option<(&'static str, Gate)>,
    pub(in crate::experiment) role: Option<Role>,
    /// It has no counterpart on standard input, or another fault is its counterpart there.
    pub(in crate::experiment) needs_http: bool,
    /// For a fault whose verdict no finding explains: how a message ends, and the advice.
    pub(in crate::experiment) wording: Option<(&'static str, &'static str)>,
    /// Set if a stack trace is a warning, even where the agent is right to stop.
    pub(in crate::experiment) crash_advice: Option<&'static str>,
    /// Where the healthy answer is a decision, it gets a control with the opposite one.
    pub(in crate::experiment) withholds_decision: bool,
}

/// Which of the requests to one place get a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::experiment) enum Aim {
    /// The first, the last, and those of other steps of the agent.
    Ends,
    /// The code that handles it is the same for each step of one loop, and a fault like it is tried
    /// at both ends. So of one conversation, the last request is enough, with the one before the
    /// user's last question.
    OncePerConversation,
    Last,
    /// The last request after which the conversation goes on with a new question.
    BeforeQuestion,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::experiment) enum Gate {
    /// The agent passes, or stops with a message of its own.
    Handles,
    /// The agent tries again, or finds another way.
    GetsOver,
    /// The same after a timeout so short that the usual few attempts fit into one trial.
    TimesOutSoon,
}

/// The longest wait that opens [`Gate::TimesOutSoon`]. It leaves room for a timeout of 5 s.
pub(in crate::experiment) const SHORT_TIMEOUT: Duration = Duration::from_millis(5500);

/// How long `slow_reply` makes the agent wait.
const SLOW_REPLY: Duration = Duration::from_secs(6);

impl Fault {
    /// `nth` says which request to its place the exchange is.
    pub(in crate::experiment) fn applies_to(
        &self,
        exchange: &Exchange,
        traits: &Traits,
        nth: u64,
    ) -> bool {
        let is_ruled_out = self.needs_http && traits.transport == Transport::Stdio;
        !is_ruled_out && self.needs.is_met_by(exchange, traits, nth)
    }

    /// Why it was not tried.
    pub(in crate::experiment) fn lack(&self) -> &'static str {
        match self.aim {
            Aim::BeforeQuestion => "no conversation has a second question",
            _ => self.needs.lack(),
        }
    }

    pub(in crate::experiment) fn is_variant(&self) -> bool {
        self.follows.is_some()
    }

    /// Why it cannot be tried with a real or recorded model.
    pub(in crate::experiment) fn reason_for_mock(&self) -> Option<&'static str> {
        match (self.needs, self.expects) {
            (needs, _) if needs.is_for_odd_history() => {
                Some("needs the mock, since a provider may refuse that form in a history")
            }
            (Needs::ToolListForMock, _) => {
                Some("needs the mock, since a provider may refuse the added tool")
            }
            (_, Expects::Trimming) | (Needs::ToolCalls | Needs::CalledTool, Expects::Limit) => {
                Some("needs the mock, since it could spend very many tokens")
            }
            _ => None,
        }
    }

    /// Whether it closes a connection that lasts, so that no answer can come on it any more.
    pub(in crate::experiment) fn closes_session(&self) -> bool {
        matches!(self.needs, Needs::StdioPoints | Needs::WebSocket)
    }

    /// Whether it asks the agent to wait for longer than `patience`, which the user has forbidden.
    pub(in crate::experiment) fn outlasts(&self, patience: Duration) -> bool {
        self.role == Some(Role::Slow) && patience <= SLOW_REPLY
    }
}
