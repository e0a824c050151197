//! The places in an agent's lines at which two healthy runs differ, as at a random name.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::tokens::{is_marker, is_number};

/// Stands for a token at such a place.
pub(super) const VARYING: &str = "*";
/// Of the lines that only one run has, this many are paired with those of the other.
const MAX_PAIRED: usize = 256;

/// A place is known by the length of its line and by the tokens before it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Volatile(BTreeSet<u32>);

impl Volatile {
    /// Learns from the lines that only the first run has, and those that only the second has.
    pub(super) fn learn(&mut self, first: &[&[String]], second: &[&[String]]) {
        let mut unpaired: Vec<_> = second.iter().take(MAX_PAIRED).collect();
        for line in first.iter().take(MAX_PAIRED) {
            let Some(index) = unpaired.iter().position(|other| are_alike(line, other)) else {
                continue;
            };
            let mut place = Place::at_start_of(line);
            for (token, other) in line.iter().zip(*unpaired.remove(index)) {
                if token != other {
                    self.0.insert(place.key());
                }
                place.advance(token, self.0.contains(&place.key()));
            }
        }
    }

    /// Replaces the tokens at volatile places, and says whether there were any.
    pub(crate) fn mask(&self, line: &mut [String]) -> bool {
        let mut place = Place::at_start_of(line);
        let mut has_masked = false;
        for token in line {
            let is_volatile = self.0.contains(&place.key()) && !is_marker(token);
            place.advance(token, is_volatile);
            if is_volatile {
                VARYING.clone_into(token);
                has_masked = true;
            }
        }
        has_masked
    }
}

/// Whether two lines are one template with other values in it.
fn are_alike(line: &[String], other: &[String]) -> bool {
    let is_fixed = |(a, b): &(&String, &String)| a == b || (is_number(a) && is_number(b));
    line.len() == other.len() && line.iter().zip(other).filter(is_fixed).count() * 2 >= line.len()
}

struct Place(u64);

impl Place {
    fn at_start_of(line: &[String]) -> Self {
        Self(line.len() as u64)
    }

    fn key(&self) -> u32 {
        xxh3_64_with_seed(b"", self.0) as u32
    }

    fn advance(&mut self, token: &str, is_volatile: bool) {
        let is_value = is_volatile || is_number(token) || is_marker(token);
        let token = if is_value { VARYING } else { token };
        self.0 = xxh3_64_with_seed(token.as_bytes(), self.0);
    }
}
