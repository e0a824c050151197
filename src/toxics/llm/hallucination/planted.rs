//! The list of the changes that a hallucination has made.

use crate::traffic::Planted;

/// Further changes are made, but not listed.
const MAX_RECORDED: usize = 32;

pub(super) fn note_change(planted: &mut Vec<Planted>, change: Planted) {
    if planted.len() < MAX_RECORDED {
        planted.push(change);
    }
}
