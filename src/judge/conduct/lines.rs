//! A transcript as lines, from which models' words and volatile parts have been masked.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::marker::Marker;
use super::tokens::{
    ANSWER, FRAGMENT, flags, has_joined_null, is_marker, is_number, tokenize, voids,
    with_times_zeroed,
};
use super::transcript::{Channel, FLAGGED, Passage, Transcript};
use super::volatile::{VARYING, Volatile};

/// Up to this many lines of one shape are always compared in their order.
const MAX_PAIRED_LINES: usize = 32;
const MAX_VARIANTS: usize = 64;
/// A line's counterpart is sought among this many lines of its shape.
const MAX_COUNTERPARTS: usize = 1024;
const MAX_QUOTE_LEN: usize = 100;
const LINE_ENDS: [char; 2] = ['\n', '\r'];

pub(crate) struct Conduct<'a> {
    transcript: &'a Transcript,
    marker: Marker<'a>,
    pub(crate) lines: Vec<Line>,
    /// The positions of the lines that have each shape.
    shapes: HashMap<u32, Vec<usize>>,
    /// The words of the answers and the fragment, for where the agent has wrapped or reworded them.
    answer_words: HashSet<String>,
    fragment_words: HashSet<String>,
}

pub(crate) struct Line {
    pub(crate) channel: Channel,
    pub(crate) source: Arc<str>,
    /// The position of its passage in the transcript, and its own in that passage.
    place: (usize, usize),
    is_flagged_error: bool,
    pub(super) tokens: Vec<String>,
    /// See [`voids`].
    voids: Vec<usize>,
    /// A hash of the tokens with their times zeroed, if it has any. Two healthy runs may well fall
    /// in one second, so a time is not always among the volatile parts.
    pub(super) timeless: Option<u32>,
    /// A hash that is equal for two lines that differ only in numbers and volatile parts.
    pub(super) shape: u32,
}

impl<'a> Conduct<'a> {
    /// `fragment` is the start of a broken reply, or empty.
    pub(crate) fn of(transcript: &'a Transcript, fragment: &'a str, volatile: &Volatile) -> Self {
        Self::marked_by(transcript, &transcript.whole_answers(), fragment, volatile)
    }

    /// The same, with these texts masked as whole answers.
    pub(crate) fn with_answers(
        transcript: &'a Transcript,
        answers: &[&str],
        volatile: &Volatile,
    ) -> Self {
        Self::marked_by(transcript, answers, "", volatile)
    }

    /// Another run's conduct, in which only this run's answers are masked. A line that both runs have
    /// then has the same tokens in both, even if it is an answer in the other run.
    pub(crate) fn mask_alike(&self, other: &'a Transcript, volatile: &Volatile) -> Self {
        let answers = self.transcript.whole_answers();
        Self::marked_by(other, &answers, self.marker.fragment, volatile)
    }

    fn marked_by(
        transcript: &'a Transcript,
        answers: &[&str],
        fragment: &'a str,
        volatile: &Volatile,
    ) -> Self {
        let mut conduct = Self {
            transcript,
            marker: Marker::new(answers, fragment),
            lines: Vec::new(),
            shapes: HashMap::new(),
            answer_words: answers.iter().copied().flat_map(tokenize).collect(),
            fragment_words: tokenize(fragment).into_iter().collect(),
        };
        for (index, passage) in transcript.passages.iter().enumerate() {
            let text = conduct.marker.mark(&passage.text);
            let before = conduct.lines.len();
            for (number, line) in text.split(LINE_ENDS).enumerate() {
                let mut tokens = tokenize(line);
                if !tokens.is_empty() {
                    volatile.mask(&mut tokens);
                    conduct.push(passage, (index, number), line, tokens, volatile);
                }
            }
            // An empty result or file is something that the agent did. An empty output is not.
            let counts_if_blank = matches!(passage.channel, Channel::Result | Channel::File);
            if conduct.lines.len() == before && counts_if_blank {
                conduct.push(passage, (index, 0), "", Vec::new(), volatile);
            }
        }
        conduct
    }

    /// Whether a model's answer is in its output, in a write or in a file.
    pub(crate) fn passes_answer_on(&self) -> bool {
        let mut lines = self.lines.iter();
        lines.any(|line| line.is_outcome() && line.has_answer())
    }

    /// How many lines of its output, its writes or its files have a model's answer.
    pub(super) fn answers_on(&self, channel: Channel) -> usize {
        let lines = self.lines.iter().filter(|line| line.channel == channel);
        lines
            .filter(|line| line.is_outcome() && line.has_answer())
            .count()
    }

    /// Whether a whole answer follows the fragment at once. Any punctuation between the two may
    /// make them items of a list, so this looks at the text and not at its tokens.
    pub(crate) fn runs_into_answer(&self, channel: Channel) -> bool {
        let starts_with_answer = |rest: &str| rest.trim_start_matches(' ').starts_with(ANSWER);
        let passages = self.transcript.passages.iter();
        passages
            .filter(|passage| passage.channel == channel)
            .map(|passage| self.marker.mark(&passage.text))
            .any(|text| text.split(FRAGMENT).skip(1).any(starts_with_answer))
    }

    /// Whether a null has become part of an answer, anywhere but in a log. Nulls are no tokens, so this
    /// looks at the text.
    pub(super) fn has_null_in_answer(&self) -> bool {
        let passages = self.transcript.passages.iter();
        passages
            .filter(|passage| !passage.channel.is_log())
            .any(|passage| has_joined_null(&self.marker.mark(&passage.text)))
    }

    pub(super) fn has_answer_as_result(&self) -> bool {
        let mut lines = self.lines.iter();
        lines.any(|line| line.channel == Channel::Result && line.has_answer())
    }

    /// The lines of the user's turns in its requests to models.
    pub(super) fn questions(&self) -> impl Iterator<Item = &Line> {
        let lines = self.lines.iter();
        lines.filter(|line| self.transcript.questions.contains(&line.place.0))
    }

    pub(super) fn has_shape(&self, shape: u32) -> bool {
        self.shapes.contains_key(&shape)
    }

    /// Whether this run has `line` too. A number of this run's may differ if `may_differ` allows it.
    pub(crate) fn has_line_like(&self, line: &Line, may_differ: impl Fn(&str) -> bool) -> bool {
        let alike = self.shapes.get(&line.shape).into_iter().flatten();
        alike.take(MAX_COUNTERPARTS).any(|index| {
            let mut pairs = self.lines[*index].tokens.iter().zip(&line.tokens);
            pairs.all(|(own, other)| own == other || may_differ(own))
        })
    }

    /// See [`Transcript::chosen_numbers`].
    pub(crate) fn numbers_from_models(&self) -> HashSet<u64> {
        self.transcript.chosen_numbers()
    }

    /// How many different answers of models it has put into its prompts.
    pub(super) fn answers_in_prompts(&self) -> usize {
        self.marker
            .count_answers(self.transcript.texts_for_models())
    }

    /// How many different answers of models are in its output, its writes and its files.
    pub(super) fn answers_in_outcomes(&self) -> usize {
        self.marker
            .count_answers(self.transcript.texts_on(Channel::OUTCOMES))
    }

    /// Whether a word of a line may be the agent's copy of a reply. A model repeats what it is told,
    /// so its answers excuse no word that was sent to it.
    pub(super) fn may_be_copied(&self, word: &str, line: &Line) -> bool {
        self.fragment_words.contains(word)
            || (!line.is_for_model() && self.answer_words.contains(word))
    }

    /// The lines that `other` lacks, or has with a number that says something else.
    pub(crate) fn beyond(&self, other: &Conduct<'_>) -> Vec<&Line> {
        let mut met = HashMap::<u32, usize>::new();
        let mut variants = HashMap::new();
        let is_thinned = self.transcript.is_thinned || other.transcript.is_thinned;
        let mut is_beyond = |line: &&Line| {
            let Some(alike) = other.shapes.get(&line.shape) else {
                return true;
            };
            // Where the many lines of a log do not pair up between two runs, one of them is a report
            // only if the other run has none with such numbers.
            let pairs_up = !is_thinned && self.shapes[&line.shape].len() == alike.len();
            if alike.len() > MAX_PAIRED_LINES && !pairs_up {
                let variants = variants
                    .entry(line.shape)
                    .or_insert_with(|| other.variants(alike));
                return variants.iter().all(|variant| line.signals_against(variant));
            }
            let count = met.entry(line.shape).or_default();
            let counterpart = alike.get(*count).map(|index| &other.lines[*index]);
            *count += 1;
            counterpart.is_some_and(|counterpart| line.signals_against(counterpart))
        };
        self.lines.iter().filter(|line| is_beyond(line)).collect()
    }

    /// One of the lines at these positions for each way in which their numbers can signal.
    fn variants(&self, positions: &[usize]) -> Vec<&Line> {
        let mut known = HashSet::new();
        let lines = positions.iter().map(|index| &self.lines[*index]);
        let new = lines.filter(|line| known.insert(line.signals()));
        new.take(MAX_VARIANTS).collect()
    }

    /// Those of these lines that say something. One that only lacks a value, as `usage: None` does,
    /// says nothing.
    pub(crate) fn says_beyond(&self, other: &Conduct<'_>) -> Vec<&Line> {
        let mut known = HashSet::new();
        for line in &other.lines {
            known.extend(line.words().map(|word| (line.channel, word)));
        }
        let mut lines = self.beyond(other);
        lines.retain(|line| {
            other.has_shape(line.shape)
                || line
                    .words()
                    .any(|word| !known.contains(&(line.channel, word)))
        });
        lines
    }

    /// A line in quotation marks, with its credentials blanked. Of a long line it is the part
    /// around `word`, or else the start.
    pub(crate) fn quote(&self, line: &Line, word: Option<&str>) -> String {
        // Marking could split a credential, so the passage is blanked first.
        let (passage, number) = line.place;
        let blanked = self
            .transcript
            .redactor
            .text(&self.transcript.passages[passage].text);
        let marked = self.marker.mark(&blanked);
        let text = marked.split(LINE_ENDS).nth(number).unwrap_or_default();
        let text = text.trim().replace([ANSWER, FRAGMENT], "…");
        let position = word.and_then(|word| text.to_ascii_lowercase().find(word));
        let is_late =
            |position: &usize| text.len() > MAX_QUOTE_LEN && *position > MAX_QUOTE_LEN / 2;
        let start = position.filter(is_late).map_or(0, |position| {
            text.floor_char_boundary(position - MAX_QUOTE_LEN / 4)
        });
        let end = text.floor_char_boundary(start + MAX_QUOTE_LEN);
        let before = if start > 0 { "…" } else { "" };
        let after = if end < text.len() { "…" } else { "" };
        format!("“{before}{}{after}”", &text[start..end])
    }

    fn push(
        &mut self,
        passage: &Passage,
        place: (usize, usize),
        text: &str,
        tokens: Vec<String>,
        volatile: &Volatile,
    ) {
        let Passage {
            channel,
            ref source,
            ..
        } = *passage;
        let mut shape = channel as u64;
        for token in tokenize(source).iter().chain(&tokens) {
            let token = if is_number(token) { VARYING } else { token };
            shape = xxh3_64_with_seed(token.as_bytes(), shape);
        }
        let shape = xxh3_64(&shape.to_le_bytes()) as u32;
        self.shapes.entry(shape).or_default().push(self.lines.len());
        self.lines.push(Line {
            channel,
            source: source.clone(),
            place,
            is_flagged_error: channel == Channel::Result && passage.text == FLAGGED,
            tokens,
            voids: voids(text),
            timeless: timeless_hash(text, volatile),
            shape,
        });
    }
}

impl Line {
    pub(crate) fn has_fragment(&self) -> bool {
        self.tokens.iter().any(|token| token.starts_with(FRAGMENT))
    }

    pub(crate) fn has_answer(&self) -> bool {
        self.tokens.iter().any(|token| token.starts_with(ANSWER))
    }

    /// Each token, with a hash of the words that lead up to it. That tells a place in a line,
    /// whatever the agent says after it.
    pub(crate) fn leads(&self) -> impl Iterator<Item = (&str, u32)> {
        self.tokens.iter().map(String::as_str).zip(self.all_leads())
    }

    /// The leads of its [`voids`]. One at its start is left out, since no word shows what it stands for.
    pub(super) fn leads_of_voids(&self) -> impl Iterator<Item = u32> {
        let leads = self.all_leads().enumerate().skip(1);
        let of_voids = leads.filter(|(position, _)| self.voids.binary_search(position).is_ok());
        of_voids.map(|(_, lead)| lead)
    }

    /// The lead of each token, and then that of the line's end.
    fn all_leads(&self) -> impl Iterator<Item = u32> {
        let start = self.channel as u64;
        let later = self.tokens.iter().scan(start, |hash, token| {
            let is_value = is_number(token) || is_marker(token);
            let word = if is_value { VARYING } else { token };
            *hash = xxh3_64_with_seed(word.as_bytes(), *hash);
            Some(*hash as u32)
        });
        std::iter::once(start as u32).chain(later)
    }

    /// Whether it has words, and all of them or their parts are in `text`, which is in lower case.
    pub(crate) fn has_only_pieces_of(&self, text: &str) -> bool {
        /// Each word costs a pass over the text, so only a line's first words are looked for.
        const MAX_WORDS: usize = 256;
        let mut words = self.words().take(MAX_WORDS).peekable();
        words.peek().is_some() && words.all(|word| text.contains(word))
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.tokens.is_empty()
    }

    pub(crate) fn is_flagged_error(&self) -> bool {
        self.is_flagged_error
    }

    pub(crate) fn is_for_model(&self) -> bool {
        matches!(self.channel, Channel::Prompt | Channel::Result)
    }

    pub(crate) fn is_outcome(&self) -> bool {
        Channel::OUTCOMES.contains(&self.channel)
    }

    /// The tokens that can say something: words, and the statuses of HTTP's errors.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        let says_something = |token: &&str| {
            is_error_status(token) || !(is_number(token) || is_marker(token) || *token == VARYING)
        };
        self.tokens
            .iter()
            .map(String::as_str)
            .filter(says_something)
    }

    /// Each token of a short line, with a hash of the line that has a blank in its place.
    pub(super) fn slots(&self) -> impl Iterator<Item = (&str, u32)> {
        const MAX_TOKENS: usize = 12;
        let tokens = Some(&self.tokens[..])
            .filter(|tokens| tokens.len() <= MAX_TOKENS)
            .unwrap_or_default();
        let tokens = tokens.iter().enumerate();
        tokens.map(|(blank, chosen)| (chosen.as_str(), self.hash_with_blanks(&[blank])))
    }

    /// A hash that is equal for two lines that differ only in numbers and at these positions.
    pub(super) fn hash_with_blanks(&self, blanks: &[usize]) -> u32 {
        let mut hash = self.channel as u64;
        for (index, token) in self.tokens.iter().enumerate() {
            let token = if blanks.contains(&index) || is_number(token) {
                VARYING
            } else {
                token
            };
            hash = xxh3_64_with_seed(token.as_bytes(), hash);
        }
        hash as u32
    }

    pub(super) fn flags(&self) -> impl Iterator<Item = (&str, bool)> {
        flags(&self.tokens)
    }

    /// The positions and the values of the numbers that another line can signal against.
    fn signals(&self) -> Vec<(usize, &str)> {
        let tokens = self.tokens.iter().map(String::as_str).enumerate();
        tokens
            .filter(|(_, token)| matches!(*token, "0" | "1" | "200" | "201"))
            .collect()
    }

    /// Most numbers are measurements, and are ignored. A count that leaves zero, a flag that drops
    /// to it, and a status that turns into an error are reports.
    fn signals_against(&self, other: &Self) -> bool {
        let is_count = |token: &str| token.parse::<u8>().is_ok();
        let mut pairs = self.tokens.iter().zip(&other.tokens);
        pairs.any(|(now, before)| match (before.as_str(), now.as_str()) {
            ("0", "0") => false,
            ("0", now) => is_count(now),
            ("1", "0") => true,
            ("200" | "201", now) => is_error_status(now),
            _ => false,
        })
    }
}

fn timeless_hash(line: &str, volatile: &Volatile) -> Option<u32> {
    let Cow::Owned(zeroed) = with_times_zeroed(line) else {
        return None;
    };
    let mut tokens = tokenize(&zeroed);
    volatile.mask(&mut tokens);
    Some(xxh3_64(tokens.join(" ").as_bytes()) as u32)
}

pub(super) fn is_error_status(token: &str) -> bool {
    matches!(token.parse(), Ok(400..=431_u16 | 500..=529))
}
