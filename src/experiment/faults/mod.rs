//! The faults that `check` and `explore` try: where each applies, for how long, and what a sound
//! agent does.

mod catalog;
pub(super) mod modes;
mod needs;

use std::time::Duration;

use crate::judge::Expects;
use crate::settings::unknown_name;
use catalog::FAULTS;
pub(super) use needs::Needs;

/// Its name is a toxic's, or a preset's.
#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) name: &'static str,
    pub(super) needs: Needs,
    /// How many attempts it hits. `None` for all.
    pub(super) hits: Option<u64>,
    pub(super) expects: Expects,
    /// Only a model that reads its tools' results can react to it, and only `--verify` can say how well.
    pub(super) needs_real_model: bool,
    /// Only some servers and models do this, so it gives a warning at worst.
    pub(crate) is_quirk: bool,
    pub(super) aim: Aim,
    /// The fault that this one is a variant of, and what the agent has to do about that one before
    /// a trial of this one can show anything new.
    pub(super) follows: Option<(&'static str, Gate)>,
    /// It has no counterpart on standard input, or another fault is its counterpart there.
    pub(super) needs_http: bool,
    /// For a fault whose verdict no finding explains: how a message ends, and the advice.
    pub(super) wording: Option<(&'static str, &'static str)>,
}

/// Which of the requests to one place get a fault.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Aim {
    /// The first, the last, and those of other speakers.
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
pub(super) enum Gate {
    /// The agent passes, or stops with a message of its own.
    Handles,
    /// The agent tries again, or finds another way.
    GetsOver,
}

/// Waiting ends an outage. It does not end these, and each has a remedy of its own.
pub(super) const PERMANENT: [&str; 5] = [
    "quota",
    "credentials_expire",
    "context_overflow",
    "model_not_found",
    "payment_required",
];

/// How long `slow_reply` makes the agent wait.
const SLOW_REPLY: Duration = Duration::from_secs(6);

impl Fault {
    pub(crate) fn named(name: &str) -> Result<&'static Self, String> {
        let wanted = name.trim().replace('-', "_");
        let names = Vec::from_iter(FAULTS.iter().map(|fault| fault.name));
        FAULTS
            .iter()
            .find(|fault| fault.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| unknown_name("fault", name, &names))
    }

    /// Those of `only`, or all if it is empty, less those of `skip`.
    pub(crate) fn select(only: &[&Self], skip: &[&Self]) -> Vec<&'static Self> {
        let is_in =
            |list: &[&Self], fault: &Self| list.iter().any(|other| other.name == fault.name);
        FAULTS
            .iter()
            .filter(|fault| (only.is_empty() || is_in(only, fault)) && !is_in(skip, fault))
            .collect()
    }

    pub(super) fn is_variant(&self) -> bool {
        self.follows.is_some()
    }

    /// Why it cannot be tried with a real or recorded model.
    pub(super) fn reason_for_mock(&self) -> Option<&'static str> {
        match (self.needs, self.expects) {
            (Needs::KnownChat, _) => {
                Some("needs the mock, since a provider may refuse that form in a history")
            }
            (_, Expects::Trimming) | (Needs::ToolCalls | Needs::CalledTool, Expects::Limit) => {
                Some("needs the mock, since it could spend very many tokens")
            }
            _ => None,
        }
    }

    /// Whether it closes a connection that lasts, so that no answer can come on it any more.
    pub(super) fn closes_session(&self) -> bool {
        matches!(self.needs, Needs::StdioPoints | Needs::WebSocket)
    }

    /// Whether it asks the agent to wait for longer than `patience`, which the user has forbidden.
    pub(super) fn outlasts(&self, patience: Duration) -> bool {
        self.name == "slow_reply" && patience <= SLOW_REPLY
    }
}
