//! Whether an agent that gets no score from a model gives one of its own in that place.
//!
//! Most numbers in an agent's output are measurements, so the usual comparison ignores them. Here a
//! control in which the model gives another score shows which numbers are scores.

use super::conduct::{Conduct, Line, Usual, is_number};

/// The line in which a run shows a score that no model gave it. `control` had the score `given`.
///
/// `None` if the run has any unusual line that the control lacks, since that may be its report, even
/// if it is only a count such as `2 of 3 scored`.
pub(super) fn find<'c>(
    usual: &Usual,
    conduct: &'c Conduct<'_>,
    control: &Conduct<'_>,
    given: u8,
    is_in_batch: bool,
) -> Option<&'c Line> {
    let is_given = |token: &str| token.parse() == Ok(f64::from(given));
    let mut found = None;
    for line in usual.changed(conduct) {
        let shows_score = match control.counterpart_of(line, is_given) {
            // A line in the usual words has only other numbers, as an average does.
            Some(counterpart) => counterpart.has_token(is_given) || usual.has(line),
            // A default near the healthy score comes in the healthy run's words. In a batch, the
            // number in that place may come from the other items.
            None if !is_in_batch && fills_usual_place(usual, line) => true,
            None => return None,
        };
        if line.is_outcome() && shows_score {
            found.get_or_insert(line);
        }
    }
    found
}

fn fills_usual_place(usual: &Usual, line: &Line) -> bool {
    usual.has_other_choice(line) && usual.new_word(line).is_none() && line.has_token(is_number)
}
