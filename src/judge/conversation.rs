//! Where in which conversation a request to a model is, by which a rebuilt retry is recognised.

use std::sync::LazyLock;

use regex::bytes::Regex;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

use super::conduct::{Volatile, is_number, tokenize};
use super::content::Content;
use crate::dialect::view::Role;
use crate::traffic::{Attempt, Exchange};

/// Times of day, Unix times, UUIDs and long hexadecimal ids. An order's number is none of them.
static TIMES_AND_IDS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\d{1,2}:\d\d:\d\d([.,]\d+)?",
        r"\b1\d{9}(\d{3}){0,3}(\.\d+)?\b",
        r"\b[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
        r"[0-9a-f]{16,}",
    ];
    Regex::new(&format!("(?i-u){}", patterns.join("|"))).expect("the pattern is a valid constant")
});

/// Hashes of a request's model, turns and tool-call ids.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Point {
    /// With times and ids masked.
    pub(crate) strict: u64,
    /// With all else masked too that differs between the healthy runs.
    pub(crate) loose: u64,
}

impl Point {
    /// `None` for a request that is no conversation.
    pub(crate) fn of(
        exchange: &Exchange,
        content: &Content,
        volatile: Option<&Volatile>,
    ) -> Option<Self> {
        if content.turns.is_empty() {
            return None;
        }
        let strict = hash_turns(exchange, content, |text, hash| {
            hash.update(&TIMES_AND_IDS.replace_all(text.as_bytes(), b"*"));
        });
        let loose = volatile.map_or(strict, |volatile| {
            hash_turns(exchange, content, |text, hash| {
                hash_steady_parts(text, volatile, hash);
            })
        });
        Some(Self { strict, loose })
    }
}

fn hash_turns(
    exchange: &Exchange,
    content: &Content,
    hash_text: impl Fn(&str, &mut Xxh3Default),
) -> u64 {
    let mut hash = Xxh3Default::new();
    hash.update(exchange.place().as_bytes());
    hash.update(exchange.agent.as_deref().unwrap_or_default().as_bytes());
    hash.update(exchange.model.as_deref().unwrap_or_default().as_bytes());
    hash.update(&[u8::from(exchange.streaming)]);
    for turn in &content.turns {
        hash.update(&[0, turn.role as u8]);
        hash_text(&turn.text, &mut hash);
        for id in &turn.call_ids {
            hash.update(id.as_bytes());
        }
        for (id, result) in &turn.results {
            hash.update(id.as_bytes());
            hash_text(result.as_deref().unwrap_or_default(), &mut hash);
        }
    }
    hash.digest()
}

/// The healthy runs may have shared the minute of a time, so a line that varies loses all its numbers.
fn hash_steady_parts(text: &str, volatile: &Volatile, hash: &mut Xxh3Default) {
    for line in text.lines() {
        let mut tokens = tokenize(line);
        if !volatile.mask(&mut tokens) {
            hash.update(&TIMES_AND_IDS.replace_all(line.as_bytes(), b"*"));
            continue;
        }
        for token in tokens.iter().filter(|token| !is_number(token)) {
            hash.update(token.as_bytes());
        }
    }
}

/// A hash of the model, the tools, and the turns up to the user's first, with the number of turns.
/// Requests that share the hash most likely come from one loop in the agent's code.
pub(crate) fn conversation(exchange: &Exchange, content: &Content) -> Option<(u64, usize)> {
    let turns = &content.turns;
    let first_question = turns.iter().position(|turn| turn.role == Role::User)?;
    let hash = hash_opening(exchange, content, first_question + 1);
    Some((hash, turns.len()))
}

/// The same hash without the user's turn. Requests that differ in it most likely come from
/// different parts of the agent, such as a planner and a subagent.
pub(crate) fn speaker(exchange: &Exchange, content: &Content) -> Option<u64> {
    let first_question = content
        .turns
        .iter()
        .position(|turn| turn.role == Role::User)?;
    Some(hash_opening(exchange, content, first_question))
}

/// A hash of the speaker, and of the words with which the user's first turn starts. The steps of a
/// chain often have no system prompt, and differ only in the template of that turn.
pub(crate) fn step(exchange: &Exchange, content: &Content) -> Option<u64> {
    /// A template soon goes on to the text that is put into it.
    const TEMPLATE_WORDS: usize = 2;
    let mut hash = Xxh3Default::new();
    hash.update(&speaker(exchange, content)?.to_le_bytes());
    let question = content.turns.iter().find(|turn| turn.role == Role::User)?;
    let words = question.text.split(|letter: char| !letter.is_alphabetic());
    for word in words.filter(|word| !word.is_empty()).take(TEMPLATE_WORDS) {
        hash.update(word.as_bytes());
    }
    Some(hash.digest())
}

/// The hash of [`conversation`] over all the turns, for a request that has no tool's result yet.
pub(super) fn start_of_task(exchange: &Exchange, content: &Content) -> Option<u64> {
    (!content.has_results()).then(|| hash_opening(exchange, content, content.turns.len()))
}

fn hash_opening(exchange: &Exchange, content: &Content, turns: usize) -> u64 {
    let mut hash = Xxh3Default::new();
    hash.update(exchange.model.as_deref().unwrap_or_default().as_bytes());
    hash.update(&[u8::from(exchange.streaming)]);
    let opening = content.turns[..turns].iter().map(|turn| &turn.text);
    for text in content.offered_tools.iter().chain(opening) {
        hash.update(&[0]);
        hash.update(&TIMES_AND_IDS.replace_all(text.as_bytes(), b"*"));
    }
    hash.digest()
}

/// A hash of the last user turn. One that is not usual for the agent, such as a request for the
/// rest of a broken answer, is passed over.
pub(crate) fn question(content: &Content, is_usual: impl Fn(&str) -> bool) -> Option<u64> {
    let mut questions = content
        .turns
        .iter()
        .filter(|turn| turn.role == Role::User)
        .map(|turn| &turn.text);
    let first = questions.next()?;
    let question = questions.rfind(|text| is_usual(text)).unwrap_or(first);
    Some(steady_hash(question))
}

/// A hash of a text, with its times and ids masked.
pub(super) fn steady_hash(text: &str) -> u64 {
    xxh3_64_with_seed(&TIMES_AND_IDS.replace_all(text.as_bytes(), b"*"), 0)
}

/// A hash of the end of a request's history, with times and ids masked. `None` if it has none.
pub(crate) fn history_end(attempt: &Attempt) -> Option<u64> {
    let bytes = Some(attempt.history_end.as_bytes()).filter(|bytes| !bytes.is_empty())?;
    Some(xxh3_64_with_seed(
        &TIMES_AND_IDS.replace_all(bytes, b"*"),
        0,
    ))
}
