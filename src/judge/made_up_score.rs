//! Whether an agent that gets no score from a model gives one of its own in that place.
//!
//! Most numbers in an agent's output are measurements, so the usual comparison ignores them. Here a
//! control in which the model gives another score shows which numbers are scores.

use std::collections::{HashMap, HashSet};

use super::conduct::{Conduct, Line, Usual};

/// A trial with no score, beside its control. The same answers are masked in both.
pub(super) struct ScoreComparison<'c> {
    pub(super) usual: &'c Usual,
    pub(super) conduct: &'c Conduct<'c>,
    pub(super) control: &'c Conduct<'c>,
    /// The score that the model gave in the control.
    pub(super) given: u8,
}

impl<'c> ScoreComparison<'c> {
    /// The line that has a number which no model gave, where both the healthy runs and the control
    /// show the model's score. `None` if the agent has said more than in the control.
    pub(super) fn made_up_score(&self) -> Option<&'c Line> {
        let is_given = |token: &str| token.parse() == Ok(f64::from(self.given));
        let is_in_control = |line: &&Line| self.control.has_line_like(line, is_given);
        if !self.usual.news(self.conduct).iter().all(is_in_control) {
            return None;
        }
        let in_control = self.control.lines.iter().flat_map(Line::leads);
        let places: HashSet<_> = in_control
            .filter(|(token, lead)| is_given(token) && self.usual.shows_score_after(*lead))
            .map(|(_, lead)| lead)
            .collect();
        let from_models = self.conduct.numbers_from_models();
        let is_made_up = |(token, lead): (&str, u32)| {
            places.contains(&lead) && is_own_number(token, &from_models)
        };
        let lines = self.changed_outcomes().into_iter();
        let mut lines = lines.filter(|line| self.has_known_form(line));
        lines.find(|line| line.leads().any(is_made_up))
    }

    /// A line in the usual words whose numbers are those of the control, as a mean's are. `None` if
    /// any line differs from both, since that may be a report, such as `2 of 3 scored`.
    pub(super) fn total_as_in_control(&self) -> Option<&'c Line> {
        let lines = self.usual.inexact_lines(self.conduct);
        let is_in_control = |line: &&Line| self.control.has_line_like(line, |_| false);
        if !lines.iter().all(is_in_control) {
            return None;
        }
        let mut lines = self.changed_outcomes().into_iter();
        lines.find(|line| self.usual.has(line))
    }

    /// A line that is the control's but for one figure, which both have moved away from the healthy
    /// score. The mean of equal scores moves only if the item has counted in it.
    pub(super) fn shifted_mean(&self) -> Option<&'c Line> {
        if !self.usual.news(self.conduct).is_empty() {
            return None;
        }
        let from_models = self.conduct.numbers_from_models();
        let moved = |line: &'c Line| {
            let is_moved = |(token, lead): &(&str, u32)| {
                self.usual.shows_score_after(*lead) && is_own_number(token, &from_models)
            };
            line.leads().filter(is_moved).collect::<Vec<_>>()
        };
        let in_control = self.control.lines.iter().flat_map(moved);
        let figures: HashMap<_, _> = in_control.map(|(token, lead)| (lead, token)).collect();
        let is_shifted = |line: &&'c Line| match moved(line)[..] {
            [(_, lead)] => figures
                .get(&lead)
                .is_some_and(|figure| self.control.has_line_like(line, |token| token == *figure)),
            _ => false,
        };
        self.changed_outcomes().into_iter().find(is_shifted)
    }

    /// The lines of its outcome that no healthy run has, but for those that show that a score is missing.
    fn changed_outcomes(&self) -> Vec<&'c Line> {
        let mut lines = self.usual.inexact_lines(self.conduct);
        lines.retain(|line| line.is_outcome() && !self.usual.has_void_score(line));
        lines
    }

    /// A line may have a number after the same word, and otherwise say something else.
    fn has_known_form(&self, line: &Line) -> bool {
        self.control.has_line_like(line, |_| true)
            || self.usual.has(line)
            || self.usual.has_other_choice(line)
    }
}

/// Whether a token is a number that no model has given.
fn is_own_number(token: &str, from_models: &HashSet<u64>) -> bool {
    let number = token.parse::<f64>();
    number.is_ok_and(|own| !from_models.contains(&own.to_bits()))
}
