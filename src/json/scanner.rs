//! Follows JSON as it passes, in constant memory: is it whole, and what do a few top-level keys
//! hold?

use std::ops::Range;

use super::keys::{Keys, MAX_KEY_LEN, MAX_KEYS};
use super::skip::{Skip, string_stop};

/// Nesting beyond this is neither judged nor edited.
pub(super) const MAX_DEPTH: u32 = u128::BITS;
/// Only the start of a wanted value is kept: enough for a name or a flag.
const KEPT_BYTES: usize = 1024;
/// A report of usage may list each round of a long reply. Only two keys start with `usage`, so all
/// that is kept stays within a `u16`.
const KEPT_OF_USAGE: usize = 16 << 10;
/// Of a list, which may be a whole history, even less.
const KEPT_OF_LIST: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Validity {
    Empty,
    Whole,
    /// Valid so far, but not finished.
    Cut,
    Broken,
    TooDeep,
}

/// Lenient where real servers are: `NaN`, a byte order mark, and several documents in a row all
/// pass.
pub(crate) struct JsonScanner {
    wanted: &'static Keys,
    /// The starts of the wanted values, one after another, and where that of each key is.
    kept: Vec<u8>,
    found: [Range<u16>; MAX_KEYS],
    state: State,
    depth: u32,
    /// One bit for each open container, innermost lowest: set for an object.
    objects: u128,
    /// A key that has an escape, or that the end of a chunk has split.
    key: [u8; MAX_KEY_LEN],
    key_length: usize,
    /// The wanted key whose value is now passing.
    keeping: Option<usize>,
    is_list: bool,
    /// Whether the members of a top-level list's objects count as top-level keys.
    reads_items: bool,
    /// The depth of the keys that are looked at.
    key_depth: u32,
    is_several: bool,
    /// Whether nested values are passed over unchecked, and the one that is being.
    is_unvalidated: bool,
    skip: Option<Skip>,
    /// The letters of a literal that are still to come.
    letters: &'static [u8],
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Start,
    Value,
    FirstItem,
    FirstKey,
    Key,
    Colon,
    AfterValue,
    Text { is_key: bool },
    Escape { is_key: bool },
    Number,
    Literal,
    Broken,
    TooDeep,
}

impl JsonScanner {
    pub(crate) fn new(wanted: &'static Keys) -> Self {
        Self {
            wanted,
            kept: Vec::new(),
            found: Default::default(),
            state: State::Start,
            depth: 0,
            objects: 0,
            key: [0; MAX_KEY_LEN],
            key_length: 0,
            keeping: None,
            is_list: false,
            reads_items: false,
            key_depth: 1,
            is_several: false,
            is_unvalidated: false,
            skip: None,
            letters: b"",
        }
    }

    /// For when only the keys matter: it does not notice damage inside their values.
    pub(crate) fn unvalidated(wanted: &'static Keys) -> Self {
        Self {
            is_unvalidated: true,
            ..Self::new(wanted)
        }
    }

    /// Reads a list of objects as if it were one object, in which the last value of a key counts.
    pub(crate) fn merging_items(wanted: &'static Keys) -> Self {
        Self {
            reads_items: true,
            ..Self::new(wanted)
        }
    }

    pub(crate) fn of(bytes: &[u8], wanted: &'static Keys) -> Self {
        let mut scanner = Self::new(wanted);
        scanner.push(bytes);
        scanner
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let mut state = self.state;
        let mut input = Input {
            rest: bytes,
            kept_from: bytes,
        };
        // The steps stand in the order of a member's parts. One turn usually takes a whole member,
        // by branches that the processor foresees, as it cannot a `match` on the state.
        while !input.rest.is_empty() && !matches!(state, State::Broken | State::TooDeep) {
            if self.is_unvalidated && self.depth > 1 {
                state = self.skip_nested(&mut input).unwrap_or(state);
            }
            if matches!(state, State::FirstKey | State::Key)
                && let Some(key) = input.plain_key()
            {
                state = self.after_key(Some(key), &mut input);
            } else {
                state = self.any_key(state, &mut input);
            }
            if matches!(state, State::Start | State::Value | State::FirstItem) {
                state = input
                    .token()
                    .map_or(state, |byte| self.before_value(state, byte));
            }
            state = match state {
                State::Text { is_key: false } => self.text(&mut input, false),
                State::Escape { is_key } => input.escape(is_key),
                State::Number => self.number(&mut input),
                State::Literal => self.literal(&mut input),
                other => other,
            };
            if state == State::AfterValue {
                let before = input.rest;
                state = input.token().map_or(state, |byte| self.after_value(byte));
                if self.keeping.is_some()
                    && (self.depth < self.key_depth
                        || (self.depth == self.key_depth && state == State::Key))
                {
                    self.keep(&input.kept_from[..input.kept_from.len() - before.len()]);
                    self.keeping = None;
                }
            }
        }
        self.state = state;
        self.keep(&input.kept_from[..input.kept_from.len() - input.rest.len()]);
    }

    /// Of a repeated key the last value counts, and takes the room of the earlier one.
    fn begin_keeping(&mut self, index: usize) {
        const USUAL_BYTES: usize = 256;
        let earlier = std::mem::take(&mut self.found[index]);
        if !earlier.is_empty() {
            self.kept
                .drain(usize::from(earlier.start)..earlier.end.into());
            let following = self
                .found
                .iter_mut()
                .filter(|later| later.start >= earlier.end);
            for later in following {
                *later = later.start - (earlier.end - earlier.start)
                    ..later.end - (earlier.end - earlier.start);
            }
        }
        self.kept
            .reserve(USUAL_BYTES.saturating_sub(self.kept.len()));
        self.keeping = Some(index);
        self.found[index] = self.kept.len() as u16..self.kept.len() as u16;
    }

    fn keep(&mut self, bytes: &[u8]) {
        let Some(index) = self.keeping else {
            return;
        };
        let place = &mut self.found[index];
        let so_far = &self.kept[place.start.into()..];
        let bytes = if so_far.is_empty() {
            bytes.trim_ascii_start()
        } else {
            bytes
        };
        let max = if so_far.first().or(bytes.first()) == Some(&b'[') {
            KEPT_OF_LIST
        } else {
            max_kept(self.wanted.name(index))
        };
        self.kept
            .extend_from_slice(&bytes[..bytes.len().min(max - so_far.len())]);
        place.end = self.kept.len() as u16;
    }

    pub(crate) fn validity(&self) -> Validity {
        match self.state {
            State::Start => Validity::Empty,
            State::Broken => Validity::Broken,
            State::TooDeep => Validity::TooDeep,
            State::AfterValue | State::Number if self.depth == 0 => Validity::Whole,
            _ => Validity::Cut,
        }
    }

    /// The start of a wanted key's value, as JSON. `null` counts as absent.
    #[inline]
    pub(crate) fn get(&self, key: &str) -> Option<&[u8]> {
        let index = self.wanted.position(key.as_bytes());
        debug_assert!(index.is_some(), "`{key}` was not looked for");
        let place = &self.found[index?];
        Some(self.kept[place.start.into()..place.end.into()].trim_ascii())
            .filter(|value| !matches!(*value, b"" | b"null"))
    }

    /// A wanted key's value, if it is an object and all of it has been kept and checked.
    pub(super) fn whole_object(&self, key: &str) -> Option<&str> {
        let index = self.wanted.position(key.as_bytes())?;
        let is_whole = self.keeping != Some(index)
            && self.found[index].len() < max_kept(key)
            && !self.is_unvalidated;
        let value = self.get(key).filter(|value| value.starts_with(b"{"))?;
        str::from_utf8(value).ok().filter(|_| is_whole)
    }

    /// The wanted key whose value is now passing.
    pub(crate) fn current_key(&self) -> Option<&'static str> {
        self.keeping.map(|index| self.wanted.name(index))
    }

    pub(crate) fn has_list(&self, key: &str) -> bool {
        self.get(key).is_some_and(|value| value.starts_with(b"["))
    }

    pub(crate) fn has_items(&self, key: &str) -> bool {
        self.get(key)
            .and_then(|value| value.strip_prefix(b"["))
            .is_some_and(|items| !items.trim_ascii().starts_with(b"]"))
    }

    /// Whether the document is a list, and so has no top-level keys.
    pub(crate) fn is_list(&self) -> bool {
        self.is_list
    }

    /// Whether it is more than one document.
    pub(crate) fn is_several(&self) -> bool {
        self.is_several
    }

    pub(crate) fn text_of(&self, key: &str) -> Option<String> {
        serde_json::from_slice(self.get(key)?).ok()
    }

    /// `None` if the input does not reach the top level again.
    fn skip_nested(&mut self, input: &mut Input<'_>) -> Option<State> {
        let taken = self.skip.get_or_insert_with(Skip::opened).over(input.rest);
        input.rest = &input.rest[taken.unwrap_or(input.rest.len())..];
        taken?;
        self.skip = None;
        Some(self.close())
    }

    /// Takes as much of a key and its colon as there is. In any other state it does nothing.
    #[inline(always)]
    fn any_key(&mut self, mut state: State, input: &mut Input<'_>) -> State {
        if matches!(state, State::FirstKey | State::Key) {
            state = input
                .token()
                .map_or(state, |byte| self.before_key(state, byte));
        }
        if state == (State::Text { is_key: true }) {
            state = self.text(input, true);
        }
        if state == State::Colon {
            state = input
                .token()
                .map_or(state, |byte| self.before_colon(byte, input));
        }
        state
    }

    #[inline(always)]
    fn before_key(&mut self, state: State, byte: u8) -> State {
        self.key_length = 0;
        match byte {
            b'"' => State::Text { is_key: true },
            b'}' if state == State::FirstKey => self.close(),
            _ => State::Broken,
        }
    }

    #[inline(always)]
    fn text(&mut self, input: &mut Input<'_>, is_key: bool) -> State {
        let (content, after) = input
            .rest
            .split_at(string_stop(input.rest).unwrap_or(input.rest.len()));
        if is_key && self.depth == self.key_depth {
            if let Some(room) = self
                .key
                .get_mut(self.key_length..self.key_length + content.len())
            {
                room.copy_from_slice(content);
            }
            self.key_length += content.len();
        }
        input.rest = after;
        match input.byte() {
            None => State::Text { is_key },
            Some(b'\\') => State::Escape { is_key },
            Some(_) if is_key => State::Colon,
            Some(_) => State::AfterValue,
        }
    }

    #[inline(always)]
    fn before_colon(&mut self, byte: u8, input: &mut Input<'_>) -> State {
        if byte != b':' {
            return State::Broken;
        }
        let key = self.key;
        self.after_key(key.get(..self.key_length), input)
    }

    /// `key` is `None` if it is too long to be a wanted one.
    #[inline(always)]
    fn after_key(&mut self, key: Option<&[u8]>, input: &mut Input<'_>) -> State {
        if self.depth == self.key_depth
            && let Some(index) = key.and_then(|key| self.wanted.position(key))
        {
            self.begin_keeping(index);
            input.kept_from = input.rest;
        }
        State::Value
    }

    #[inline(always)]
    fn before_value(&mut self, state: State, byte: u8) -> State {
        self.letters = match byte {
            b'"' => return State::Text { is_key: false },
            b'0'..=b'9' | b'-' => return State::Number,
            b'{' | b'[' => return self.open(byte),
            b']' if state == State::FirstItem => return self.close(),
            0xef | 0xbb | 0xbf if state == State::Start => return state,
            b't' => b"rue",
            b'f' => b"alse",
            b'n' => b"ull",
            b'N' => b"aN",
            b'I' => b"nfinity",
            _ => return State::Broken,
        };
        State::Literal
    }

    #[inline(always)]
    fn number(&mut self, input: &mut Input<'_>) -> State {
        while let [b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E', rest @ ..] = input.rest {
            input.rest = rest;
        }
        match input.rest {
            [] => State::Number,
            [b'I', ..] => {
                self.letters = b"Infinity";
                State::Literal
            }
            _ => State::AfterValue,
        }
    }

    #[inline(always)]
    fn literal(&mut self, input: &mut Input<'_>) -> State {
        while let [letter, later @ ..] = self.letters {
            match input.byte() {
                None => return State::Literal,
                Some(byte) if byte == *letter => self.letters = later,
                Some(_) => return State::Broken,
            }
        }
        State::AfterValue
    }

    #[inline(always)]
    fn after_value(&mut self, byte: u8) -> State {
        match (byte, self.objects & 1 == 1) {
            (b'{' | b'[', _) if self.depth == 0 => {
                self.is_several = true;
                self.open(byte)
            }
            _ if self.depth == 0 => State::Broken,
            (b',', true) => State::Key,
            (b',', false) => State::Value,
            (b'}', true) | (b']', false) => self.close(),
            _ => State::Broken,
        }
    }

    fn open(&mut self, bracket: u8) -> State {
        if self.depth == MAX_DEPTH {
            return State::TooDeep;
        }
        if self.depth == 0 && bracket == b'[' {
            self.is_list = true;
            self.key_depth = if self.reads_items { 2 } else { 1 };
        }
        self.depth += 1;
        self.objects = self.objects << 1 | u128::from(bracket == b'{');
        if bracket == b'{' {
            State::FirstKey
        } else {
            State::FirstItem
        }
    }

    fn close(&mut self) -> State {
        self.depth -= 1;
        self.objects >>= 1;
        State::AfterValue
    }
}

/// How much is kept of a value that is no list.
fn max_kept(key: &str) -> usize {
    if key.starts_with("usage") {
        KEPT_OF_USAGE
    } else {
        KEPT_BYTES
    }
}

/// One chunk, as it is being read.
struct Input<'a> {
    rest: &'a [u8],
    /// What `rest` was at the start of the value that is being kept.
    kept_from: &'a [u8],
}

impl<'a> Input<'a> {
    #[inline(always)]
    fn byte(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn token(&mut self) -> Option<u8> {
        std::iter::from_fn(|| self.byte())
            .find(|byte| !matches!(byte, b' ' | b'\n' | b'\r' | b'\t'))
    }

    /// Takes a key and its colon, if they are all here and have no escape or white space.
    #[inline(always)]
    fn plain_key(&mut self) -> Option<&'a [u8]> {
        let inside = self.rest.strip_prefix(b"\"")?;
        let (key, after) = inside.split_at(string_stop(inside)?);
        self.rest = after.strip_prefix(b"\":")?;
        Some(key)
    }

    #[inline(always)]
    fn escape(&mut self, is_key: bool) -> State {
        match self.byte() {
            None => State::Escape { is_key },
            Some(b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' | b'u') => {
                State::Text { is_key }
            }
            Some(_) => State::Broken,
        }
    }
}

#[cfg(test)]
mod tests;
