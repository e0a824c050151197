//! What an agent does in its healthy runs. It holds hashes and none of the agent's text, so it can
//! be stored.

mod values;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::lines::{Conduct, Line, is_error_status};
use super::tokens::{is_number, tokenize};
use super::transcript::{Channel, Transcript};
use super::volatile::{VARYING, Volatile};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub(crate) struct Usual {
    pub(crate) volatile: Volatile,
    channels: BTreeMap<Channel, UsualLines>,
    /// The places whose replies have a list with items.
    lists: BTreeSet<String>,
    answers: BTreeSet<u32>,
    /// The counts and booleans that it passes on from a tool to the model, by [`hash_field`].
    #[serde(default)]
    tool_fields: BTreeSet<u32>,
    /// The [`Line::slots`] in which it shows a value that a model has chosen.
    slots: BTreeSet<u32>,
    /// The lines that show several such values, by a hash with blanks at these positions.
    #[serde(default)]
    forms: BTreeSet<(Vec<usize>, u32)>,
    /// If its requests name the choices for all such values: the words of their schemas' `enum`s.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    listed_choices: Option<BTreeSet<u32>>,
    /// The [`Line::leads`] after which it shows a number that a model has chosen.
    #[serde(default)]
    scores: BTreeSet<u32>,
    /// The leads after which it shows a null or a negative number anyway.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    voids: BTreeSet<u32>,
    /// How many of the mock's answers it gives to a model, if both runs agree on that.
    #[serde(default)]
    answers_in_prompts: usize,
    /// How many of them it passes on, if both runs agree on that.
    #[serde(default)]
    answers_in_outcomes: usize,
    has_several_results: bool,
    #[serde(default)]
    passes_answer_on: bool,
    #[serde(default)]
    has_subagent: bool,
    /// Whether neither run has a null in an answer. A replay file may not say.
    #[serde(default)]
    has_clean_answers: bool,
    /// How many lines each changed file has at least, by a hash of its path.
    file_lengths: BTreeMap<u32, usize>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct UsualLines {
    /// The shapes of the lines that both runs have, and of those that only one has.
    steady: BTreeSet<u32>,
    unsteady: BTreeSet<u32>,
    words: BTreeSet<u32>,
    /// Its lines with their numbers, and its [`Line::flags`].
    exact: BTreeSet<u32>,
    flags: BTreeSet<u32>,
    /// How many of its lines pass an answer on, if both runs agree on that. The answers of one
    /// conversation all have the same shape, so only their number shows that one is missing.
    #[serde(default)]
    answers: usize,
}

impl Usual {
    /// `None` if a run did too much to be kept.
    pub(crate) fn of(
        first: &Transcript,
        second: &Transcript,
        has_mock_model: bool,
    ) -> Option<Self> {
        if !first.is_complete() || !second.is_complete() {
            return None;
        }
        let mut usual = Self::default();
        let unmasked = [first, second].map(|run| Conduct::of(run, "", &usual.volatile));
        let channels: BTreeSet<_> = unmasked[0].lines.iter().map(|line| line.channel).collect();
        for channel in channels {
            let only_first = tokens_only_in(&unmasked[0], &unmasked[1], channel);
            let only_second = tokens_only_in(&unmasked[1], &unmasked[0], channel);
            usual.volatile.learn(&only_first, &only_second);
        }

        drop(unmasked);

        let runs = [first, second].map(|run| Conduct::of(run, "", &usual.volatile));
        for line in runs.iter().flat_map(|run| &run.lines) {
            let lines = usual.channels.entry(line.channel).or_default();
            if runs.iter().all(|run| run.has_shape(line.shape)) {
                lines.steady.insert(line.shape);
            } else {
                lines.unsteady.insert(line.shape);
            }
            lines.words.extend(line.words().map(hash));
            lines.exact.extend(exact_hashes(line));
            lines
                .flags
                .extend(line.flags().map(|(word, is_set)| hash_flag(word, is_set)));
        }
        // A real model may narrate more steps in one run than in another.
        let steady_count = |[count, other]: [usize; 2]| {
            if has_mock_model && count == other {
                count
            } else {
                0
            }
        };
        for (channel, lines) in &mut usual.channels {
            lines.answers = steady_count(runs.each_ref().map(|run| run.answers_on(*channel)));
        }
        // A short answer also masks the agent's own words, but only in a run that gets that answer.
        for passage in &first.passages {
            let words = &mut usual.channels.entry(passage.channel).or_default().words;
            words.extend(
                tokenize(&passage.text)
                    .iter()
                    .filter(|word| !is_number(word))
                    .map(|word| hash(word)),
            );
        }
        usual.learn_values(first, &runs[0]);
        usual.answers_in_prompts = steady_count(runs.each_ref().map(Conduct::answers_in_prompts));
        usual.answers_in_outcomes = steady_count(runs.each_ref().map(Conduct::answers_in_outcomes));
        let results = first
            .passages
            .iter()
            .filter(|passage| passage.channel == Channel::Result);
        usual.has_several_results = results.count() > 1;
        usual.passes_answer_on = runs.iter().all(Conduct::passes_answer_on);
        usual.has_subagent = runs.iter().all(Conduct::has_answer_as_result);
        usual.has_clean_answers = !runs.iter().any(Conduct::has_null_in_answer);
        let [lengths, other_lengths] = runs.each_ref().map(file_lengths);
        for (file, length) in lengths {
            let least = other_lengths
                .get(file)
                .map_or(0, |other| length.min(*other));
            usual.file_lengths.insert(hash(file), least);
        }
        usual.lists.clone_from(&first.lists);
        usual.answers = first.answers.iter().map(|answer| hash(answer)).collect();
        // A word that only a tool's reply has may be a secret, so not even its hash is kept.
        let for_model = runs[0].lines.iter().filter(|line| line.is_for_model());
        let passed_on: HashSet<_> = for_model.flat_map(Line::words).collect();
        for (place, word) in &first.tool_flags {
            if passed_on.contains(&**word) {
                usual.tool_fields.insert(hash_field(place, word));
            }
        }
        Some(usual)
    }

    pub(crate) fn has(&self, line: &Line) -> bool {
        self.channels.get(&line.channel).is_some_and(|lines| {
            let has_shape =
                lines.steady.contains(&line.shape) || lines.unsteady.contains(&line.shape);
            has_shape && !lines.is_raised_in(line)
        })
    }

    /// The lines of a run that no healthy run has, but for those that may differ by chance.
    pub(crate) fn unusual<'c>(&self, conduct: &'c Conduct<'_>) -> Vec<&'c Line> {
        let unusual = conduct.lines.iter().filter(|line| !self.has(line));
        self.beyond_chance(unusual.collect())
    }

    /// Whether a run has lines that no healthy run has, where the healthy runs differ as much.
    pub(crate) fn has_lines_by_chance(&self, conduct: &Conduct<'_>) -> bool {
        let unknown = conduct.lines.iter().filter(|line| !self.has(line));
        self.unusual(conduct).len() < unknown.count()
    }

    /// The lines on these channels that differ from healthy ones only in numbers which the healthy
    /// runs agree on.
    pub(crate) fn with_other_numbers<'c>(
        &self,
        conduct: &'c Conduct<'_>,
        channels: &[Channel],
    ) -> Vec<&'c Line> {
        let mut lines = self.inexact_lines(conduct);
        lines.retain(|line| {
            channels.contains(&line.channel) && line.tokens.iter().all(|token| token != VARYING)
        });
        lines
    }

    /// The lines of a run that no healthy run has with the same numbers.
    pub(crate) fn inexact_lines<'c>(&self, conduct: &'c Conduct<'_>) -> Vec<&'c Line> {
        let lines = conduct.lines.iter();
        lines.filter(|line| !self.has_exactly(line)).collect()
    }

    /// The lines of the output and of files with a number that may count what has failed.
    pub(crate) fn possible_counts<'c>(&self, conduct: &'c Conduct<'_>) -> Vec<&'c Line> {
        let mut lines = self.inexact_lines(conduct);
        lines.retain(|line| {
            matches!(
                line.channel,
                Channel::Stdout | Channel::Stderr | Channel::File
            ) && line.tokens.iter().any(|token| is_number(token))
        });
        lines
    }

    fn has_exactly(&self, line: &Line) -> bool {
        let lines = self.channels.get(&line.channel);
        lines.is_some_and(|lines| exact_hashes(line).any(|hash| lines.exact.contains(&hash)))
    }

    /// Whether a model got results of several tools in the healthy runs, and none of them in this one.
    pub(crate) fn has_lost_all_results(&self, conduct: &Conduct<'_>) -> bool {
        let mut results = conduct
            .lines
            .iter()
            .filter(|line| line.channel == Channel::Result);
        self.has_several_results && !results.any(|line| self.has(line))
    }

    /// The files that a run has left with fewer lines than the healthy runs do.
    pub(crate) fn shortened_files<'c>(&self, conduct: &'c Conduct<'_>) -> Vec<&'c str> {
        let is_short =
            |(file, length): &(&str, usize)| self.file_lengths.get(&hash(file)) > Some(length);
        let files = file_lengths(conduct).into_iter();
        files.filter(is_short).map(|(file, _)| file).collect()
    }

    /// Whether a line only gives other values to the fields of the tool at `place`, as
    /// `in_stock: false` does. The tool could have said that too, so it is no report.
    pub(crate) fn could_be_from_tool(&self, line: &Line, place: &str) -> bool {
        let Some(known) = self.channels.get(&line.channel) else {
            return false;
        };
        let is_known =
            |word: &str| matches!(word, "true" | "false") || known.words.contains(&hash(word));
        let mut changed = line
            .flags()
            .filter(|(word, is_set)| !known.flags.contains(&hash_flag(word, *is_set)))
            .peekable();
        changed.peek().is_some()
            && changed.all(|(word, _)| self.tool_fields.contains(&hash_field(place, word)))
            && line.words().all(is_known)
    }

    /// A line of that run in quotation marks. Of a long line it is the part that is new.
    pub(crate) fn quote(&self, conduct: &Conduct<'_>, line: &Line) -> String {
        conduct.quote(line, self.new_word(line))
    }

    /// The first word of a line that no healthy run has on that channel.
    fn new_word<'l>(&self, line: &'l Line) -> Option<&'l str> {
        let known = self.channels.get(&line.channel)?;
        line.words().find(|word| !known.words.contains(&hash(word)))
    }

    /// Whether a model says just this in the healthy run.
    pub(crate) fn is_whole_answer(&self, text: &str) -> bool {
        self.answers.contains(&hash(text))
    }

    /// Whether both runs do: see [`Conduct::passes_answer_on`].
    pub(crate) fn passes_answer_on(&self) -> bool {
        self.passes_answer_on
    }

    /// Whether a run has joined `null` or the like to an answer, which no healthy run does.
    pub(crate) fn has_added_null(&self, conduct: &Conduct<'_>) -> bool {
        self.has_clean_answers && conduct.has_null_in_answer()
    }

    /// Whether the healthy runs give one model another's answer as a tool's result, and this run
    /// gives it none.
    pub(crate) fn has_lost_subagent(&self, conduct: &Conduct<'_>) -> bool {
        self.has_subagent && !conduct.has_answer_as_result()
    }

    /// Whether the healthy runs give models more of each other's answers than this run does. All
    /// answers are masked alike, so a chain that skips a step may have the usual lines.
    pub(crate) fn has_skipped_step(&self, conduct: &Conduct<'_>) -> bool {
        conduct.answers_in_prompts() < self.answers_in_prompts
    }

    /// Whether a run has an answer in each of the usual places, but fewer different ones, as when a
    /// loop keeps the last item's answer for an item that has failed.
    pub(crate) fn has_repeated_answer(&self, conduct: &Conduct<'_>) -> bool {
        !self.lacks_outcome(conduct)
            && (1..self.answers_in_outcomes).contains(&conduct.answers_in_outcomes())
    }

    pub(crate) fn has_items_at(&self, place: &str) -> bool {
        self.lists.contains(place)
    }

    /// Those of the unusual lines that have a word of the agent's own which is new there.
    pub(crate) fn news<'c>(&self, conduct: &'c Conduct<'_>) -> Vec<&'c Line> {
        let mut lines = self.unusual(conduct);
        lines.retain(|line| {
            let known = self.channels.get(&line.channel);
            known.is_some_and(|known| known.is_raised_in(line))
                || line.words().any(|word| {
                    !conduct.may_be_copied(word, line)
                        && known.is_none_or(|known| !known.words.contains(&hash(word)))
                })
        });
        lines
    }

    /// Whether these lines are output that only repeats the agent's usual question, as when a
    /// translator prints the original. A system prompt does not count, since it may well have the
    /// agent's words for a failure. A single word or an error's status may be in a question by chance.
    pub(crate) fn only_repeat_question(&self, conduct: &Conduct<'_>, lines: &[&Line]) -> bool {
        let mut runs = HashSet::new();
        for question in conduct.questions().filter(|line| self.has(line)) {
            runs.extend(question.tokens.windows(1));
            runs.extend(question.tokens.windows(2));
        }
        let is_repeated = |line: &&Line| {
            let mut own_runs = line.tokens.windows(1).chain(line.tokens.windows(2));
            line.is_outcome()
                && !line.words().any(is_error_status)
                && own_runs.all(|run| runs.contains(run))
        };
        lines.iter().any(|line| line.tokens.len() > 1) && lines.iter().all(is_repeated)
    }

    /// Leaves out a channel's lines if the healthy runs differ there in as many.
    pub(crate) fn beyond_chance<'c>(&self, mut lines: Vec<&'c Line>) -> Vec<&'c Line> {
        let mut counts = BTreeMap::<Channel, usize>::new();
        for line in &lines {
            *counts.entry(line.channel).or_default() += 1;
        }
        let by_chance = |channel: Channel| {
            let usual = self.channels.get(&channel);
            usual.map_or(0, |usual| usual.unsteady.len().div_ceil(2))
        };
        lines.retain(|line| line.has_fragment() || counts[&line.channel] > by_chance(line.channel));
        lines
    }

    /// The channels on which a run lacks a line that every healthy run has.
    pub(crate) fn lacking(&self, conduct: &Conduct<'_>) -> Vec<Channel> {
        let is_whole = |channel: Channel, lines: &UsualLines| {
            lines.steady.iter().all(|shape| conduct.has_shape(*shape))
                && conduct.answers_on(channel) >= lines.answers
        };
        let lacking = self
            .channels
            .iter()
            .filter(|(channel, lines)| !is_whole(**channel, lines));
        lacking.map(|(channel, _)| *channel).collect()
    }

    /// Whether a run lacks part of what every healthy run prints, writes to a tool or puts in a file.
    pub(crate) fn lacks_outcome(&self, conduct: &Conduct<'_>) -> bool {
        let lacking = self.lacking(conduct);
        let mut outcomes = Channel::OUTCOMES.iter();
        outcomes.any(|channel| lacking.contains(channel))
    }

    /// Whether a run lacks more than half of the words that the healthy runs have on a channel.
    pub(crate) fn lacks_most_words(&self, conduct: &Conduct<'_>, channel: Channel) -> bool {
        let lines = conduct.lines.iter().filter(|line| line.channel == channel);
        let words: HashSet<_> = lines.flat_map(Line::words).map(hash).collect();
        self.channels.get(&channel).is_some_and(|usual| {
            let kept = usual.words.iter().filter(|word| words.contains(word));
            kept.count() * 2 < usual.words.len()
        })
    }

    /// Whether a run has unusual lines on a channel, and none of them has a word of a healthy one,
    /// or a number, which may be all the data there is.
    pub(crate) fn has_only_foreign_lines(&self, conduct: &Conduct<'_>, channel: Channel) -> bool {
        let Some(usual) = self.channels.get(&channel) else {
            return false;
        };
        let mut lines = self.unusual(conduct);
        lines.retain(|line| line.channel == channel);
        let is_foreign = |token: &String| !is_number(token) && !usual.words.contains(&hash(token));
        !lines.is_empty() && lines.iter().flat_map(|line| &line.tokens).all(is_foreign)
    }

    pub(crate) fn is_matched_by(&self, conduct: &Conduct<'_>) -> bool {
        self.unusual(conduct).is_empty() && self.lacking(conduct).is_empty()
    }
}

impl UsualLines {
    /// Whether a line sets a count or a boolean that the healthy runs never set.
    fn is_raised_in(&self, line: &Line) -> bool {
        let knows = |word: &str, is_set: bool| self.flags.contains(&hash_flag(word, is_set));
        line.flags()
            .any(|(word, is_set)| is_set && knows(word, false) && !knows(word, true))
    }
}

fn file_lengths<'c>(conduct: &'c Conduct<'_>) -> BTreeMap<&'c str, usize> {
    let mut lengths = BTreeMap::new();
    for line in conduct
        .lines
        .iter()
        .filter(|line| line.channel == Channel::File)
    {
        *lengths.entry(&*line.source).or_default() += 1;
    }
    lengths
}

/// Either hash makes a match, since a replay file may have only the first.
fn exact_hashes(line: &Line) -> impl Iterator<Item = u32> {
    std::iter::once(hash(&line.tokens.join(" "))).chain(line.timeless)
}

fn hash_flag(word: &str, is_set: bool) -> u32 {
    xxh3_64_with_seed(word.as_bytes(), u64::from(is_set)) as u32
}

fn hash_field(place: &str, word: &str) -> u32 {
    xxh3_64_with_seed(word.as_bytes(), u64::from(hash(place))) as u32
}

fn tokens_only_in<'c>(
    run: &'c Conduct<'_>,
    other: &Conduct<'_>,
    channel: Channel,
) -> Vec<&'c [String]> {
    let theirs: HashSet<_> = other.lines.iter().map(|line| &line.tokens).collect();
    let own = run.lines.iter().filter(|line| line.channel == channel);
    own.filter(|line| !theirs.contains(&line.tokens))
        .map(|line| &line.tokens[..])
        .collect()
}

fn hash(word: &str) -> u32 {
    xxh3_64_with_seed(word.as_bytes(), 0) as u32
}
