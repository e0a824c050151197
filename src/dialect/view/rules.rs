//! What a provider refuses in a request, beyond calls and results that do not pair.

use super::prompt::{Prompt, Role, Turn};
use super::tools::ToolChoice;

/// Why a provider would refuse an edit of a request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Objection {
    /// A signed thinking block follows the edit.
    SignedHistory,
    BrokenRule,
}

impl Prompt<'_> {
    /// What it asks for that cannot be done.
    pub(crate) fn contradiction(&self) -> Option<&'static str> {
        match &self.tool_choice {
            _ if self.max_tokens == Some(0) && !self.rules.allows_no_output => {
                Some("The token limit must be 1 or more.")
            }
            // The provider may hold the tools.
            _ if self.is_stored || (self.continues && self.tools.is_empty()) => None,
            ToolChoice::Required if self.tools.is_empty() => {
                Some("'tool_choice' is only allowed when 'tools' are specified.")
            }
            ToolChoice::Named(name) if self.tools.iter().all(|tool| tool.name != *name) => {
                Some("'tool_choice' names a tool that is not in 'tools'.")
            }
            _ => None,
        }
    }

    /// Only a rule that this prompt keeps is held against `edited`.
    pub(crate) fn objection_to(&self, edited: &Prompt<'_>) -> Option<Objection> {
        let signed = edited.turns.iter().rposition(Turn::is_signed);
        let is_unchanged = |index: usize| {
            let own = self.turns.get(index);
            own.is_some_and(|own| own.node.raw() == edited.turns[index].node.raw())
        };
        if signed.is_some_and(|last| !(0..=last).all(is_unchanged)) {
            return Some(Objection::SignedHistory);
        }
        let mut rules = self.kept_rules().into_iter().zip(edited.kept_rules());
        let is_broken = rules.any(|(before, after)| before && !after);
        is_broken.then_some(Objection::BrokenRule)
    }

    /// Whether it keeps each rule that an edit can break.
    fn kept_rules(&self) -> [bool; 4] {
        let mut results = self.turns.iter().flat_map(|turn| &turn.results);
        [
            self.unpaired().is_none(),
            !self.rules.needs_json_word || self.has_json_word(),
            !self.rules.system_follows_user || self.has_system_in_place(),
            results.all(|result| !result.is_error || !result.text().is_empty()),
        ]
    }

    /// Only what the turns say counts, and not an image's base64 or a key.
    fn has_json_word(&self) -> bool {
        let has_word = |text: &str| text.to_ascii_lowercase().contains("json");
        self.listed_turns().any(|turn| {
            has_word(&turn.text()) || turn.results.iter().any(|result| has_word(&result.text()))
        })
    }

    /// A system prompt may stand outside the history.
    fn listed_turns(&self) -> impl Iterator<Item = &Turn<'_>> {
        let turns = self.turns.iter();
        turns.filter(|turn| self.history.contains(turn.node))
    }

    fn has_system_in_place(&self) -> bool {
        let mut before = Role::Assistant;
        for turn in self.listed_turns() {
            match (before, turn.role) {
                (Role::Assistant, Role::System) | (Role::System, Role::User) => return false,
                (_, role) => before = role,
            }
        }
        true
    }
}

impl Turn<'_> {
    fn is_signed(&self) -> bool {
        let mut thoughts = self.thoughts.iter();
        thoughts.any(|thought| !thought.signature.is_empty())
    }
}
