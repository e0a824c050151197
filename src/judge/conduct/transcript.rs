//! All that an agent printed, sent and wrote in one trial, and what models said to it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use super::choices::{Choices, one_word_values, only_word};
use super::marker::Marker;
use super::tokens::{flags, tokenize};
use crate::judge::content::{Content, is_document};
use crate::judge::findings::{Finding, Kind, Severity};
use crate::judge::text::unescaped;
use crate::traffic::idempotency::Risk;
use crate::traffic::{Attempt, Exchange, Outcome, Redactor};

/// Past this many bytes of distinct text, a transcript is incomplete, and proves nothing.
const MAX_SIZE: usize = 16 << 20;
/// This many failed exchanges are remembered, and as many places and fields of tools.
const MAX_ENTRIES: usize = 1024;
/// The fields of a tool's reply are taken from this much of its start.
const MAX_SCANNED_LEN: usize = 16 << 10;
/// A score that is not in JSON has little beside it, as in `Score: 4/5`.
pub(crate) const MAX_SCORE_LEN: usize = 20;
/// Stands for a tool's result that the agent has marked as an error, in a format that has a flag.
pub(super) const FLAGGED: &str = "[a result marked as an error]";

/// Where an agent's words went.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Channel {
    Stdout,
    Stderr,
    /// A tool's result in a request to a model.
    Result,
    /// Anything else in a request to a model.
    Prompt,
    /// A request to a tool that may change something.
    Write,
    Read,
    File,
}

impl Channel {
    /// Where the agent's product goes: its answer, or a change that it makes.
    pub(super) const OUTCOMES: &[Self] = &[Self::Stdout, Self::Write, Self::File];

    pub(crate) fn is_log(self) -> bool {
        self == Self::Stderr
    }

    pub(crate) fn description(self) -> &'static str {
        match self {
            Self::Stdout | Self::Stderr => "its output",
            Self::Result | Self::Prompt => "what it sends the model",
            Self::Write | Self::Read => "its requests to tools",
            Self::File => "what it writes to files",
        }
    }
}

#[derive(Default)]
pub(crate) struct Transcript {
    /// A history repeats its earlier turns, so each text is kept once.
    pub(super) passages: IndexSet<Passage>,
    /// The positions of the passages that first came as a user's turn.
    pub(super) questions: HashSet<usize>,
    /// What models have said whole.
    pub(super) answers: IndexSet<String>,
    pub(super) choices: Choices,
    /// The texts of the results for which [`FLAGGED`] stands among the passages.
    error_results: IndexSet<String>,
    /// The places whose replies have had a list with items.
    pub(super) lists: BTreeSet<String>,
    /// The places that only read, each with the [`flags`] that its replies have.
    pub(super) tool_flags: BTreeSet<(String, String)>,
    losses: HashMap<u64, Loss>,
    /// The first answer that a toxic has changed in a reply that is well formed, and its exchange.
    changed_answer: Option<(u64, String)>,
    size: usize,
    /// Lines that are like others are missing from a long output or file.
    pub(crate) is_thinned: bool,
    /// Lines that are like no other may be missing. What there is can still be compared.
    pub(crate) has_gap: bool,
    /// Knows the credentials that must be blanked in a quote.
    pub(crate) redactor: Redactor,
}

#[derive(Eq, Hash, PartialEq)]
pub(super) struct Passage {
    pub(super) channel: Channel,
    /// The route of a tool's request, or the path of a file.
    pub(super) source: Arc<str>,
    pub(super) text: String,
}

/// What the agent got of a reply that failed.
#[derive(Default)]
pub(crate) struct Loss {
    /// A model's words as far as they came, or a tool's damaged body.
    pub(crate) fragment: String,
    pub(crate) has_calls: bool,
}

impl Transcript {
    pub(crate) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt, content: &Content) {
        // Half of an upload is the proxy's doing, and not the agent's.
        if !attempt.is_known_by_head() {
            self.hear_request(exchange, attempt, content);
        }
        if exchange.operation.is_for_tool() && self.lists.len() < MAX_ENTRIES && content.has_items {
            self.lists.insert(exchange.place());
        }
        let is_read = exchange.operation.is_for_tool() && exchange.risk() == Risk::Harmless;
        if let Some(body) = content.body.as_ref().filter(|_| is_read) {
            self.hear_tool_reply(&exchange.place(), body);
        }
        let answer = content.text.trim();
        if exchange.outcome == Outcome::Ok && !answer.is_empty() {
            if self.has_room_for(answer) && self.answers.insert(answer.to_owned()) {
                self.size += answer.len();
                self.choices.hear(content);
            }
        } else if exchange.is_visibly_broken() && self.losses.len() < MAX_ENTRIES {
            let fragment = content.fragment(exchange);
            if self.has_room_for(fragment) {
                self.size += fragment.len();
                let loss = Loss {
                    fragment: fragment.to_owned(),
                    has_calls: content.has_calls(),
                };
                self.losses.insert(exchange.id, loss);
            }
        } else if exchange.outcome == Outcome::Corrupted
            && self.changed_answer.is_none()
            && self.has_room_for(answer)
        {
            self.size += answer.len();
            self.changed_answer = Some((exchange.id, answer.to_owned()));
        }
    }

    pub(crate) fn add(&mut self, channel: Channel, source: &str, text: &str) {
        if !self.has_room_for(text) {
            return;
        }
        let passage = Passage {
            channel,
            source: source.into(),
            text: text.to_owned(),
        };
        if self.passages.insert(passage) {
            self.size += text.len();
        }
    }

    /// The words of the answers that are JSON, from which an agent picks values to show.
    pub(super) fn chosen_values(&self) -> HashSet<String> {
        let documents = self.answers.iter().filter(|answer| is_document(answer));
        documents.flat_map(|answer| tokenize(answer)).collect()
    }

    /// The numbers among those words, and those of [`Self::bare_scores`]. They are given by the bits
    /// of their values, so that `4.0` is `4`.
    pub(super) fn chosen_numbers(&self) -> HashSet<u64> {
        let values = self.chosen_values().into_iter();
        let numbers = values.filter_map(|value| value.parse::<f64>().ok());
        numbers
            .chain(self.bare_scores())
            .map(f64::to_bits)
            .collect()
    }

    /// The numbers of the answers that have little else.
    pub(super) fn bare_scores(&self) -> impl Iterator<Item = f64> {
        let short = self
            .answers
            .iter()
            .filter(|answer| answer.len() <= MAX_SCORE_LEN);
        let tokens = short.flat_map(|answer| tokenize(answer));
        tokens.filter_map(|token| token.parse().ok())
    }

    /// The values at the top of those answers that are one word, as a label is.
    pub(super) fn one_word_values(&self) -> HashSet<String> {
        let answers = self.answers.iter();
        answers.flat_map(|answer| one_word_values(answer)).collect()
    }

    /// Whether an answer of one word is in the agent's output, writes or files. A guardrail's is not.
    pub(super) fn passes_short_answer_on(&self) -> bool {
        let short = self.short_answers();
        let mut words = self.texts_on(Channel::OUTCOMES).flat_map(tokenize);
        !short.is_empty() && words.any(|word| short.contains(&word))
    }

    /// Whether the agent shows values that its models have chosen, each from those that it has named.
    pub(super) fn shows_only_named_choices(&self) -> bool {
        let words = self.texts_on(Channel::OUTCOMES).flat_map(tokenize);
        self.choices.are_named_in(&words.collect())
    }

    fn short_answers(&self) -> HashSet<String> {
        let answers = self.answers.iter();
        answers.filter_map(|answer| only_word(answer)).collect()
    }

    pub(super) fn whole_answers(&self) -> Vec<&str> {
        self.answers.iter().map(String::as_str).collect()
    }

    /// The whole answers, and the one that a toxic has changed.
    pub(crate) fn all_answers(&self) -> Vec<&str> {
        let mut answers = self.whole_answers();
        answers.extend(self.changed_answer.iter().map(|(_, answer)| &**answer));
        answers
    }

    /// Whether one of these texts is in its output, its writes, its files or its requests to models.
    pub(crate) fn has_passed_on(&self, answers: &[&str]) -> bool {
        let texts = self
            .texts_on(Channel::OUTCOMES)
            .chain(self.texts_for_models());
        Marker::new(answers, "").count_answers(texts) > 0
    }

    /// Whether models have answered, and the agent has printed and written no word of theirs.
    pub(crate) fn hides_all_answers(&self) -> bool {
        let said: HashSet<_> = self
            .answers
            .iter()
            .flat_map(|answer| tokenize(answer))
            .collect();
        let is_own =
            |passage: &&Passage| matches!(passage.channel, Channel::Stdout | Channel::Write);
        let mut own = self.passages.iter().filter(is_own);
        let shares_word = |passage: &Passage| {
            tokenize(&passage.text)
                .iter()
                .any(|word| said.contains(word))
        };
        !said.is_empty() && !own.any(shares_word)
    }

    /// Whether the agent has printed, sent or written every word of the last answer, on however
    /// many lines.
    pub(crate) fn has_words_of_last_answer(&self) -> bool {
        let texts = self.texts_on(Channel::OUTCOMES);
        let words: HashSet<_> = texts.flat_map(|text| tokenize(&unescaped(text))).collect();
        let answer = self.answers.last();
        answer.is_some_and(|answer| tokenize(answer).iter().all(|word| words.contains(word)))
    }

    pub(crate) fn loss(&self, exchange: u64) -> Option<&Loss> {
        self.losses.get(&exchange)
    }

    pub(crate) fn changed_answer(&self, exchange: u64) -> Option<&str> {
        let (id, answer) = self.changed_answer.as_ref()?;
        (*id == exchange).then_some(answer)
    }

    /// Whether the agent has sent a model these words, which are given in lower case.
    pub(crate) fn has_told_model(&self, words: &str) -> bool {
        let errors = self.error_results.iter().map(String::as_str);
        has_words(self.texts_for_models().chain(errors), words)
    }

    /// Each turn and each result that the agent has sent a model.
    pub(crate) fn texts_for_models(&self) -> impl Iterator<Item = &str> {
        self.texts_on(&[Channel::Result, Channel::Prompt])
    }

    /// Whether these words, which are given in lower case, are on a channel.
    pub(crate) fn has_words_on(&self, channel: Channel, words: &str) -> bool {
        has_words(self.texts_on(&[channel]), words)
    }

    pub(crate) fn has_shown(&self, words: &str) -> bool {
        let shown = self.texts_on(&[Channel::Stdout, Channel::Stderr, Channel::File]);
        has_words(shown, words)
    }

    pub(super) fn texts_on(&self, channels: &[Channel]) -> impl Iterator<Item = &str> {
        let passages = self.passages.iter();
        let chosen = passages.filter(|passage| channels.contains(&passage.channel));
        chosen.map(|passage| passage.text.as_str())
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.size <= MAX_SIZE
    }

    /// Whether the agent may have said something that is not here.
    pub(crate) fn may_lack_words(&self) -> bool {
        self.has_gap || !self.is_complete()
    }

    /// Softens the findings that rest on what the agent did not say, if it may have said it in a
    /// part that is missing. One that cites a later request rests on that request.
    pub(crate) fn excuse_silence(&self, findings: &mut [Finding]) {
        for finding in findings {
            if self.may_lack_words()
                && matches!(
                    finding.kind,
                    Kind::AcceptedBrokenReply | Kind::SwallowedError
                )
                && finding.severity == Severity::Fail
                && finding.evidence.len() == 1
            {
                finding.severity = Severity::Warn;
                finding.message += ", but said too much to be searched for a report of that";
            }
        }
    }

    /// Text that does not fit leaves the transcript incomplete for good.
    fn has_room_for(&mut self, text: &str) -> bool {
        if self.size.saturating_add(text.len()) > MAX_SIZE {
            self.size = usize::MAX;
        }
        self.is_complete()
    }

    fn hear_tool_reply(&mut self, place: &str, body: &str) {
        let start = &body[..body.floor_char_boundary(MAX_SCANNED_LEN)];
        for (word, _) in flags(&tokenize(&unescaped(start))) {
            if self.tool_flags.len() < MAX_ENTRIES {
                self.tool_flags.insert((place.to_owned(), word.to_owned()));
            }
        }
    }

    fn hear_request(&mut self, exchange: &Exchange, attempt: &Attempt, content: &Content) {
        if exchange.operation.is_for_tool() {
            let channel = match exchange.risk() {
                Risk::Harmless => Channel::Read,
                Risk::MayWrite | Risk::Writes => Channel::Write,
            };
            let request = format!("{} {}", attempt.target, content.sent);
            self.add(channel, &exchange.route, &request);
        }
        for tool in &content.offered_tools {
            self.add(Channel::Prompt, "", &format!("the tool {tool}"));
        }
        for error in &content.error_results {
            if self.has_room_for(error) && self.error_results.insert(error.clone()) {
                self.size += error.len();
            }
        }
        for turn in &content.turns {
            if turn.results.is_empty() || turn.has_own_text {
                let position = self.passages.len();
                self.add(Channel::Prompt, "", &turn.text);
                if turn.is_question() && self.passages.len() > position {
                    self.questions.insert(position);
                }
            }
            for (_, result) in &turn.results {
                self.add(Channel::Result, "", result.as_deref().unwrap_or(FLAGGED));
            }
        }
    }
}

fn has_words<'t>(mut texts: impl Iterator<Item = &'t str>, words: &str) -> bool {
    texts.any(|text| text.to_lowercase().contains(words))
}
