//! The short forms in which the catalogue writes its faults.

use super::fault::{Aim, Fault, Gate};
use super::needs::Needs;
use super::role::Role;
use crate::judge::Expects;

pub(super) const fn fault(
    name: &'static str,
    needs: Needs,
    hits: Option<u64>,
    expects: Expects,
) -> Fault {
    Fault {
        name,
        needs,
        hits,
        expects,
        needs_real_model: false,
        is_quirk: false,
        aim: Aim::Ends,
        follows: None,
        role: None,
        needs_http: false,
        wording: None,
        crash_advice: None,
        withholds_decision: false,
    }
}

pub(super) const fn quirk(
    name: &'static str,
    needs: Needs,
    hits: Option<u64>,
    expects: Expects,
) -> Fault {
    Fault {
        is_quirk: true,
        ..fault(name, needs, hits, expects)
    }
}

/// Another form of the fault `of`.
pub(super) const fn variant(
    name: &'static str,
    needs: Needs,
    expects: Expects,
    of: &'static str,
) -> Fault {
    quirk(name, needs, Some(1), expects)
        .at(Aim::Last)
        .following(of, Gate::Handles)
}

/// A variant whose answer parses. Each step of an agent reads its answer with code of its own, so it
/// is tried at each.
pub(super) const fn wrong_form(name: &'static str, needs: Needs, of: &'static str) -> Fault {
    variant(name, needs, Expects::Nothing, of).at(Aim::Ends)
}

/// The fault `of`, when it never lifts. That runs the code for an agent's last attempt.
pub(super) const fn lasting(name: &'static str, needs: Needs, of: &'static str) -> Fault {
    quirk(name, needs, None, Expects::Limit)
        .at(Aim::Last)
        .following(of, Gate::GetsOver)
        .worded(
            "",
            "Cap the attempts and the steps of a task. At the cap, say why the task has stopped, \
             and exit with a code that is not 0.",
        )
}

pub(super) const fn for_real_model(name: &'static str, needs: Needs) -> Fault {
    Fault {
        needs_real_model: true,
        ..fault(name, needs, Some(1), Expects::Nothing)
    }
}

impl Fault {
    pub(super) const fn at(self, aim: Aim) -> Self {
        Self { aim, ..self }
    }

    pub(super) const fn for_good(self) -> Self {
        Self { hits: None, ..self }
    }

    pub(super) const fn once(self) -> Self {
        self.at(Aim::OncePerConversation)
    }

    pub(super) const fn following(self, fault: &'static str, gate: Gate) -> Self {
        Self {
            follows: Some((fault, gate)),
            ..self
        }
    }

    pub(super) const fn standing_for(self, role: Role) -> Self {
        Self {
            role: Some(role),
            ..self
        }
    }

    pub(super) const fn over_http(self) -> Self {
        Self {
            needs_http: true,
            ..self
        }
    }

    pub(super) const fn without_crash(self, advice: &'static str) -> Self {
        Self {
            crash_advice: Some(advice),
            ..self
        }
    }

    pub(super) const fn withholding_decision(self) -> Self {
        Self {
            withholds_decision: true,
            ..self
        }
    }

    pub(super) const fn worded(self, circumstance: &'static str, advice: &'static str) -> Self {
        Self {
            wording: Some((circumstance, advice)),
            ..self
        }
    }
}
