//! How an agent behaves with no fault. It holds hashes and counts, and none of the agent's text, so
//! it can be stored.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::conduct::{Transcript, Usual, tokenize};
use super::content::Content;
use super::conversation::Point;
use super::text::{ANSWER, mark_answers, unescaped, words};
use crate::dialect::view::Role;
use crate::json::Node;
use crate::traffic::{Attempt, Exchange, Identity};

/// Past this many words, requests or lines, a run teaches nothing more.
const MAX_COUNT: usize = 200_000;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub(crate) struct Healthy {
    /// Those of its output and its requests.
    words: BTreeSet<u32>,
    /// The lines in which it prints an answer, and how often it prints such a line with no answer
    /// in it.
    answer_lines: BTreeMap<u32, usize>,
    requests: BTreeSet<u32>,
    /// Requests that it sends more than once, as when it polls.
    habits: BTreeSet<u32>,
    questions: BTreeSet<u32>,
    tool_results: BTreeSet<u32>,
    /// A place, with a field that its requests fill.
    fields: BTreeSet<u32>,
    /// How many writes it lands at each place. `None` if that varies.
    writes: BTreeMap<String, Option<usize>>,
    /// How many requests it sends to each place.
    counts: BTreeMap<String, usize>,
    /// How many it sends to each model, by a hash of the model's name.
    model_counts: BTreeMap<u32, usize>,
    /// The points of conversations at which it asks more than once, and those at which it asks.
    repeated_points: BTreeSet<u32>,
    #[serde(skip)]
    points: BTreeSet<u32>,
    /// The microseconds between the copies of a request that it polls with.
    paces: BTreeMap<u32, u64>,
    /// The words and numbers that it sends to tools.
    values: BTreeSet<u32>,
    doubles_turns: bool,
    /// Whether it offers a model two tools of one name.
    repeats_tool: bool,
    /// Whether it asks an MCP server for its tools.
    lists_tools: bool,
    /// A hash of the first credential that it sends to each place. It is never stored.
    #[serde(skip)]
    credentials: BTreeMap<String, u64>,
    /// The places at which each run has a new credential, which the agent must get somewhere.
    fresh_credentials: BTreeSet<String>,
    /// Whether its model is the mock, which a replay file's recorded replies do not show.
    has_mock_model: bool,
    /// `None` until two runs have been merged, and in replay files that have no control.
    usual: Option<Usual>,
}

impl Healthy {
    pub(crate) fn hear(&mut self, exchange: &Exchange, attempt: &Attempt, content: &Content) {
        let identity = attempt.identity;
        if self.words.len().max(self.requests.len()) > MAX_COUNT {
            return;
        }
        if !self.requests.insert(identity.short()) {
            self.habits.insert(identity.short());
        }
        *self.counts.entry(exchange.place()).or_default() += 1;
        if let Some(model) = &exchange.model {
            *self.model_counts.entry(hash(model)).or_default() += 1;
        }
        self.lists_tools |= attempt.lists_tools;
        self.has_mock_model |= exchange.operation.is_for_model() && attempt.is_from_mock;
        if let Some(credential) = &attempt.credential {
            let hash = xxhash_rust::xxh3::xxh3_64(credential);
            self.credentials.entry(exchange.place()).or_insert(hash);
        }
        self.doubles_turns |= content.doubled_turn().is_some();
        self.repeats_tool |= content.repeated_tool().is_some();
        if let Some(point) = Point::of(exchange, content, None)
            && !self.points.insert(point.strict as u32)
        {
            self.repeated_points.insert(point.strict as u32);
        }
        if exchange.operation.is_for_tool() {
            let values = tokenize(&attempt.target)
                .into_iter()
                .chain(tokenize(&content.sent));
            self.values.extend(values.map(|value| hash(&value)));
        }
        self.words
            .extend(words(&content.sent).map(|word| hash(&word)));
        for turn in &content.turns {
            self.questions
                .extend((turn.role == Role::User).then(|| hash(&turn.text)));
            self.tool_results.extend(
                turn.results
                    .iter()
                    .filter_map(|(_, text)| Some(hash(text.as_ref()?))),
            );
        }
        if content.turns.is_empty() {
            self.fields.extend(
                filled_fields(&content.sent)
                    .iter()
                    .map(|field| hash(&(exchange.place() + field))),
            );
        }
    }

    /// How many requests the first healthy run sent to a model.
    pub(crate) fn requests_to(&self, model: &str) -> usize {
        self.model_counts.get(&hash(model)).copied().unwrap_or(0)
    }

    /// The same for all models together.
    pub(crate) fn model_requests(&self) -> usize {
        self.model_counts.values().sum()
    }

    pub(crate) fn set_pace(&mut self, identity: Identity, pace: Duration) {
        if self.paces.len() < MAX_COUNT {
            self.paces.insert(identity.short(), pace.as_micros() as u64);
        }
    }

    pub(crate) fn read_output(&mut self, output: &str, answers: &[&str]) {
        self.words
            .extend(words(output).map(|word| hash(&word)).take(MAX_COUNT));
        let marked = mark_answers(output, answers);
        for line in marked.lines().take(MAX_COUNT) {
            self.answer_lines
                .extend(line.contains(ANSWER).then(|| (skeleton(line), 0)));
        }
        for line in marked.lines().filter(|line| !line.contains(ANSWER)) {
            self.answer_lines
                .entry(skeleton(line))
                .and_modify(|count| *count += 1);
        }
    }

    pub(crate) fn set_writes(&mut self, counts: impl Iterator<Item = (String, usize)>) {
        self.writes = counts.map(|(place, count)| (place, Some(count))).collect();
    }

    pub(crate) fn lists_tools(&self) -> bool {
        self.lists_tools
    }

    /// What two healthy runs have shown between them.
    pub(crate) fn merged(mut self, other: Self, transcripts: [&Transcript; 2]) -> Self {
        self.usual = Usual::of(transcripts[0], transcripts[1], self.has_mock_model);
        for (place, count) in other.counts {
            let most = self.counts.entry(place).or_default();
            *most = count.max(*most);
        }
        for (request, pace) in other.paces {
            let quickest = self.paces.entry(request).or_insert(pace);
            *quickest = pace.min(*quickest);
        }
        self.repeated_points.extend(other.repeated_points);
        self.values.extend(other.values);
        for (place, credential) in other.credentials {
            if self
                .credentials
                .get(&place)
                .is_some_and(|own| *own != credential)
            {
                self.fresh_credentials.insert(place);
            }
        }
        self.doubles_turns |= other.doubles_turns;
        self.repeats_tool |= other.repeats_tool;
        for (place, count) in &mut self.writes {
            *count = count.filter(|_| other.writes.get(place) == Some(count));
        }
        self.words.extend(other.words);
        self.answer_lines.extend(other.answer_lines);
        self.requests.extend(other.requests);
        self.habits.extend(other.habits);
        self.questions.extend(other.questions);
        self.tool_results.extend(other.tool_results);
        self.fields.extend(other.fields);
        self
    }

    /// Whether both runs sent the very same requests.
    pub(crate) fn has_same_requests(&self, other: &Self) -> bool {
        self.requests == other.requests
    }

    pub(crate) fn sends(&self, identity: Identity) -> bool {
        self.requests.contains(&(identity.short()))
    }

    pub(crate) fn repeats(&self, identity: Identity) -> bool {
        self.habits.contains(&(identity.short()))
    }

    pub(crate) fn usual(&self) -> Option<&Usual> {
        self.usual.as_ref()
    }

    pub(crate) fn repeats_point(&self, point: u64) -> bool {
        self.repeated_points.contains(&(point as u32))
    }

    pub(crate) fn pace(&self, identity: Identity) -> Option<Duration> {
        let micros = self.paces.get(&identity.short())?;
        Some(Duration::from_micros(*micros))
    }

    pub(crate) fn usual_requests(&self, place: &str) -> Option<usize> {
        self.counts.get(place).copied()
    }

    pub(crate) fn has_fresh_credential(&self, place: &str) -> bool {
        self.fresh_credentials.contains(place)
    }

    pub(crate) fn doubles_turns(&self) -> bool {
        self.doubles_turns
    }

    pub(super) fn repeats_tool(&self) -> bool {
        self.repeats_tool
    }

    pub(crate) fn has_mock_model(&self) -> bool {
        self.has_mock_model
    }

    pub(crate) fn sends_value(&self, value: &str) -> bool {
        let tokens = tokenize(value);
        !tokens.is_empty()
            && tokens
                .iter()
                .all(|token| self.values.contains(&hash(token)))
    }

    /// Whether a text has no word of the agent's own that the healthy agent does not use. `answers`
    /// are what models said.
    pub(crate) fn has_all_words(&self, text: &str, answers: &[&str]) -> bool {
        let own = mark_answers(&unescaped(&mark_answers(text, answers)), answers);
        // An answer that was escaped or wrapped on its way out is still there word by word.
        let quoted: HashSet<_> = answers.iter().flat_map(|answer| words(answer)).collect();
        words(&own.replace(ANSWER, ""))
            .all(|word| self.words.contains(&hash(&word)) || quoted.contains(&word))
    }

    pub(crate) fn asks(&self, question: &str) -> bool {
        self.questions.contains(&hash(question))
    }

    pub(crate) fn gets_result(&self, text: &str) -> bool {
        self.tool_results.contains(&hash(text))
    }

    pub(crate) fn fills(&self, place: &str, field: &str) -> bool {
        self.fields.contains(&hash(&format!("{place}{field}")))
    }

    pub(crate) fn writes_to(&self, place: &str) -> bool {
        self.writes.contains_key(place)
    }

    pub(crate) fn usual_writes(&self, place: &str) -> Option<usize> {
        *self.writes.get(place)?
    }

    /// Whether the output has a line of the kind that holds an answer, with nothing in the answer's
    /// place.
    pub(crate) fn has_blank_answer(&self, output: &str, answers: &[&str]) -> bool {
        let marked = mark_answers(output, answers);
        let blanks = |kind: u32| {
            marked
                .lines()
                .filter(|line| !line.contains(ANSWER) && skeleton(line) == kind)
                .count()
        };
        self.answer_lines
            .iter()
            .any(|(kind, usual)| blanks(*kind) > *usual)
    }
}

/// The fields of a JSON request that have a value. An MCP call's are its arguments.
pub(crate) fn filled_fields(sent: &str) -> Vec<String> {
    let Ok(root) = Node::parse(sent.as_bytes()) else {
        return Vec::new();
    };
    let members = root
        .get("params")
        .and_then(|params| params.get("arguments"))
        .unwrap_or(root)
        .object()
        .0;
    let filled = members
        .iter()
        .filter(|member| !matches!(member.value.raw(), "null" | "\"\"" | "0"));
    filled
        .map(|member| member.key.as_text().into_owned())
        .collect()
}

/// A line's words, which are the same with an answer in it and with `None`.
fn skeleton(line: &str) -> u32 {
    hash(&words(line).collect::<Vec<_>>().join(" "))
}

fn hash(text: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(text.as_bytes()) as u32
}
