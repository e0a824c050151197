//! What is kept of a healthy run, to show beside the trials that went wrong.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use xxhash_rust::xxh3::xxh3_64;

use super::output::Output;
use crate::experiment::timeline::Step;
use crate::experiment::trial::Trial;
use crate::experiment::workdir::Change;
use crate::judge::{ProcessOutcome, without_terminal_codes};
use crate::traffic::{Identity, Outcome};

pub(in crate::experiment) struct HealthyRun {
    pub(in crate::experiment) output: Output,
    /// All of it, where `output` has only its ends.
    pub(super) stdout: String,
    pub(super) files: Vec<Change>,
    pub(super) offered_tools: IndexSet<String>,
    /// A hash of each line that it printed, wrote or sent.
    lines: HashSet<u64>,
    /// The kinds of the lines that it printed, which leave out their numbers.
    kinds: HashSet<u64>,
    /// The reply to each of its requests.
    replies: HashMap<Identity, String>,
}

impl HealthyRun {
    pub(in crate::experiment) fn of(trial: &Trial) -> Self {
        let printed = [&trial.outcome.stdout, &trial.outcome.stderr];
        let printed = printed.map(|text| without_terminal_codes(text));
        let mut texts: Vec<&str> = printed.iter().map(String::as_str).collect();
        texts.extend(trial.files.iter().map(|file| file.text.as_str()));
        let mut replies = HashMap::new();
        for (exchange, traits) in &trial.seen.exchanges {
            let Some(words) = trial.seen.conversation.words_of(exchange.id) else {
                continue;
            };
            texts.push(&words.sent);
            if let Some(reply) = words
                .got
                .as_ref()
                .filter(|_| exchange.outcome == Outcome::Ok)
            {
                replies
                    .entry(traits.identity)
                    .or_insert_with(|| reply.clone());
            }
        }
        Self {
            output: Output::of("The healthy run", &trial.outcome, &trial.log),
            stdout: printed[0].clone(),
            files: trial.files.clone(),
            offered_tools: trial.seen.record.tools.offered.clone(),
            lines: texts.into_iter().flat_map(str::lines).map(hash).collect(),
            kinds: printed
                .iter()
                .flat_map(|text| text.lines())
                .map(kind)
                .collect(),
            replies,
        }
    }

    pub(super) fn has_line(&self, line: &str) -> bool {
        self.lines.contains(&hash(line))
    }

    /// Where another run says why it stopped. What this run prints too, as it cleans up, is no reason.
    pub(in crate::experiment) fn last_words_of(&self, outcome: &ProcessOutcome) -> String {
        let unusual = outcome.last_words_without(|line| self.kinds.contains(&kind(line)));
        if unusual.is_empty() {
            return outcome.last_words();
        }
        unusual
    }

    /// A toxic that answers by itself, or that cuts a stream, leaves no whole true reply behind.
    /// This run's reply to the same request then stands for it.
    pub(in crate::experiment) fn lend_replies(&self, trial: &Trial, timeline: &mut [Step]) {
        let exchanges = trial.seen.exchanges.iter();
        let identities: HashMap<_, _> = exchanges
            .map(|(exchange, traits)| (exchange.id, traits.identity))
            .collect();
        for step in timeline {
            let is_damaged = !step.toxics.is_empty() && step.outcome != Outcome::Ok;
            if let Some(words) = step.words.as_mut().filter(|_| is_damaged)
                && (words.changes.reply.is_none() || words.changes.partial)
            {
                let reply = identities.get(&step.id).and_then(|id| self.replies.get(id));
                words.healthy_reply = reply.cloned();
            }
        }
    }
}

fn hash(line: &str) -> u64 {
    xxh3_64(line.trim().as_bytes())
}

fn kind(line: &str) -> u64 {
    hash(&line.replace(|character: char| character.is_ascii_digit(), ""))
}
