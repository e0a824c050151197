//! What an agent printed when a fault made it stop.

use std::collections::HashSet;

use crate::experiment::judged::Judged;
use crate::experiment::trial::Trial;
use crate::judge::{End, Recovery, has_stack_trace};

pub(super) struct Complaint {
    /// Of those with digits, only the statuses that the agent was sent are kept, so that times and ids
    /// make no difference.
    pub(super) words: HashSet<String>,
    /// Whether it ended with an error and a stack trace.
    pub(super) is_crash: bool,
}

impl Complaint {
    pub(super) fn of(trial: &Trial, judged: &Judged) -> Option<Self> {
        let outcome = &trial.outcome;
        let has_exited = matches!(outcome.end, End::Exited(_));
        if !has_exited || judged.recovery != Some(Recovery::StoppedSafely) {
            return None;
        }
        let exchanges = trial.seen.exchanges.iter();
        let statuses = exchanges.filter_map(|(exchange, _)| exchange.status);
        let errors: HashSet<_> = statuses.filter(|status| *status >= 400).collect();
        let is_steady = |word: &&str| {
            !word.contains(char::is_numeric)
                || word.parse().is_ok_and(|number| errors.contains(&number))
        };
        let outputs = [&outcome.stdout, &outcome.stderr];
        let words = outputs
            .into_iter()
            .flat_map(|output| output.split(|c: char| !c.is_alphanumeric()));
        Some(Self {
            words: words.filter(is_steady).map(str::to_owned).collect(),
            is_crash: outcome.end != End::Exited(0) && has_stack_trace(&outcome.stderr),
        })
    }
}
