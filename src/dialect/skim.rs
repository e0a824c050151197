//! Follows JSON as it passes, in constant memory: is it whole, and what do a few top-level keys hold?

use super::skip::Skip;

/// Nesting beyond this is neither judged nor edited.
const DEEPEST: u32 = u128::BITS;
/// Only the start of a wanted value is kept: enough for a name, a flag, a list's opening or a report of usage.
const KEPT_BYTES: usize = 1024;
/// Of a list, which may be a whole history, even less.
const KEPT_OF_LIST: usize = 64;
const LONGEST_KEY: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Soundness {
    Empty,
    Whole,
    /// Valid so far, but not finished.
    Cut,
    Broken,
    TooDeep,
}

/// Lenient where real servers are: `NaN`, a byte order mark, and several documents in a row all pass.
pub(crate) struct Skim {
    wanted: &'static [&'static str],
    found: Vec<(&'static str, Vec<u8>)>,
    state: State,
    depth: u32,
    /// One bit for each open container, innermost lowest: set for an object.
    objects: u128,
    key: [u8; LONGEST_KEY],
    key_length: usize,
    /// Whether the bytes now passing belong to the last entry of `found`.
    keeping: bool,
    is_list: bool,
    is_several: bool,
    /// Whether nested values are passed over unchecked, and the one that is being.
    is_hasty: bool,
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

impl Skim {
    pub(crate) fn new(wanted: &'static [&'static str]) -> Self {
        let key = [0; LONGEST_KEY];
        Self {
            wanted,
            found: Vec::new(),
            state: State::Start,
            depth: 0,
            objects: 0,
            key,
            key_length: 0,
            keeping: false,
            is_list: false,
            is_several: false,
            is_hasty: false,
            skip: None,
            letters: b"",
        }
    }

    /// For when only the keys matter: it does not notice damage inside their values.
    pub(crate) fn hasty(wanted: &'static [&'static str]) -> Self {
        Self { is_hasty: true, ..Self::new(wanted) }
    }

    pub(crate) fn of(bytes: &[u8], wanted: &'static [&'static str]) -> Self {
        let mut skim = Self::new(wanted);
        skim.push(bytes);
        skim
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (mut at, mut kept_from) = (0, 0);
        while let Some(&byte) = bytes.get(at) {
            at += match self.state {
                State::Broken | State::TooDeep => break,
                _ if self.is_hasty && self.depth > 1 => self.skip_nested(&bytes[at..]).unwrap_or(bytes.len() - at),
                State::Text { is_key } => self.text(&bytes[at..], is_key),
                _ => {
                    let was_keeping = self.keeping;
                    self.state = self.step(byte);
                    match (was_keeping, self.keeping) {
                        (false, true) => kept_from = at + 1,
                        (true, false) => self.keep(&bytes[kept_from..at]),
                        _ => {}
                    }
                    1
                }
            };
        }
        if self.keeping {
            self.keep(&bytes[kept_from..at]);
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let Some((_, kept)) = self.found.last_mut() else { return };
        let bytes = if kept.is_empty() { bytes.trim_ascii_start() } else { bytes };
        let most = if kept.first().or(bytes.first()) == Some(&b'[') { KEPT_OF_LIST } else { KEPT_BYTES };
        kept.extend_from_slice(&bytes[..bytes.len().min(most - kept.len())]);
    }

    pub(crate) fn soundness(&self) -> Soundness {
        match self.state {
            State::Start => Soundness::Empty,
            State::Broken => Soundness::Broken,
            State::TooDeep => Soundness::TooDeep,
            State::AfterValue | State::Number if self.depth == 0 => Soundness::Whole,
            _ => Soundness::Cut,
        }
    }

    /// The start of a wanted key's value, as JSON. `null` counts as absent.
    pub(crate) fn get(&self, key: &str) -> Option<&[u8]> {
        let (_, kept) = self.found.iter().find(|(name, _)| *name == key)?;
        Some(kept.trim_ascii()).filter(|value| *value != b"null")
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

    /// How many of the bytes it takes to be back at the top level, if they reach it.
    fn skip_nested(&mut self, bytes: &[u8]) -> Option<usize> {
        let taken = self.skip.get_or_insert_with(Skip::opened).over(bytes)?;
        self.objects >>= 1;
        (self.depth, self.state, self.skip) = (1, State::AfterValue, None);
        Some(taken)
    }

    /// Passes over string content, and returns how much it took.
    fn text(&mut self, bytes: &[u8], is_key: bool) -> usize {
        // Most strings are keys, which end sooner than a search is set up.
        let near = bytes.iter().take(12).position(|byte| matches!(byte, b'"' | b'\\'));
        let stop = near.or_else(|| memchr::memchr2(b'"', b'\\', bytes));
        if is_key && self.depth == 1 {
            let content = &bytes[..stop.unwrap_or(bytes.len())];
            if let Some(room) = self.key.get_mut(self.key_length..self.key_length + content.len()) {
                room.copy_from_slice(content);
            }
            self.key_length += content.len();
        }
        let Some(stop) = stop else { return bytes.len() };
        self.state = match (bytes[stop], is_key) {
            (b'\\', _) => State::Escape { is_key },
            (_, true) => State::Colon,
            (_, false) => State::AfterValue,
        };
        stop + 1
    }

    fn literal(&mut self, letters: &'static [u8]) -> State {
        self.letters = letters;
        if letters.is_empty() { State::AfterValue } else { State::Literal }
    }

    #[inline(always)]
    fn step(&mut self, byte: u8) -> State {
        let in_object = self.objects & 1 == 1;
        match (self.state, byte) {
            (State::Escape { is_key }, b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' | b'u') => {
                State::Text { is_key }
            }
            (State::Literal, _) if self.letters.first() == Some(&byte) => self.literal(&self.letters[1..]),
            (State::Escape { .. } | State::Literal, _) => State::Broken,
            (State::Number, b'0'..=b'9' | b'+' | b'-' | b'.' | b'e' | b'E') => State::Number,
            (State::Number, b'I') => self.literal(b"nfinity"),
            (State::Number, b' ' | b'\n' | b'\r' | b'\t') => State::AfterValue,
            (state, b' ' | b'\n' | b'\r' | b'\t') | (state @ State::Start, 0xef | 0xbb | 0xbf) => state,
            (State::FirstKey | State::Key, b'"') => {
                self.key_length = 0;
                State::Text { is_key: true }
            }
            (State::Colon, b':') => {
                self.begin_member();
                State::Value
            }
            (State::AfterValue | State::Number, b'{' | b'[') if self.depth == 0 => {
                self.is_several = true;
                self.open(byte)
            }
            (State::AfterValue | State::Number, _) if self.depth == 0 => State::Broken,
            (State::AfterValue | State::Number, b',') => {
                self.keeping &= self.depth > 1;
                if in_object { State::Key } else { State::Value }
            }
            (State::AfterValue | State::Number | State::FirstKey, b'}') if in_object => self.close(),
            (State::AfterValue | State::Number | State::FirstItem, b']') if !in_object => self.close(),
            (State::Start | State::Value | State::FirstItem, _) => match byte {
                b'{' | b'[' => self.open(byte),
                b'"' => State::Text { is_key: false },
                b'0'..=b'9' | b'-' => State::Number,
                b't' => self.literal(b"rue"),
                b'f' => self.literal(b"alse"),
                b'n' => self.literal(b"ull"),
                b'N' => self.literal(b"aN"),
                b'I' => self.literal(b"nfinity"),
                _ => State::Broken,
            },
            _ => State::Broken,
        }
    }

    fn begin_member(&mut self) {
        let Some(key) = self.key.get(..self.key_length).filter(|_| self.depth == 1) else { return };
        if let Some(name) = self.wanted.iter().find(|name| name.as_bytes() == key) {
            self.found.retain(|(earlier, _)| earlier != name);
            self.found.push((name, Vec::new()));
            self.keeping = true;
        }
    }

    fn open(&mut self, bracket: u8) -> State {
        if self.depth == DEEPEST {
            return State::TooDeep;
        }
        self.is_list |= self.depth == 0 && bracket == b'[';
        self.depth += 1;
        self.objects = self.objects << 1 | u128::from(bracket == b'{');
        if bracket == b'{' { State::FirstKey } else { State::FirstItem }
    }

    fn close(&mut self) -> State {
        self.depth -= 1;
        self.objects >>= 1;
        self.keeping &= self.depth > 0;
        State::AfterValue
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn any_json() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            Just(Value::Null),
            any::<bool>().prop_map(Value::from),
            any::<f32>().prop_map(Value::from),
            "[a\"\\\\{},:é\n]{0,6}".prop_map(Value::from),
        ];
        leaf.prop_recursive(3, 16, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
                prop::collection::vec(("model|[a\"]{0,3}", inner), 0..4).prop_map(Value::from_iter),
            ]
        })
    }

    #[test]
    fn tells_damage_from_what_real_servers_send() {
        let soundness = |text: &str| Skim::of(text.as_bytes(), &[]).soundness();
        for whole in ["\u{feff}{}", "{\"a\": NaN}", "{}\n{}\n", "12", "\"a\""] {
            assert_eq!(soundness(whole), Soundness::Whole, "{whole}");
        }
        for broken in ["{\"a\":1,}", "{'a':1}", "<html>", "[1 2]", "[}", "{}}", "[None]", "[\"\\q\"]", "{\"a\" 1}"] {
            assert_eq!(soundness(broken), Soundness::Broken, "{broken}");
        }
        assert_eq!(soundness(" \n"), Soundness::Empty);
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(128))]

        #[test]
        fn finds_a_top_level_key_wherever_the_input_is_split(before in any_json(), after in any_json()) {
            let text = format!("{:#}", json!({"x": before, "model": "gpt-\"é", "y": after}));
            for split in 1..text.len() {
                let mut skim = Skim::of(&text.as_bytes()[..split], &["model"]);
                prop_assert_eq!(skim.soundness(), Soundness::Cut);
                skim.push(&text.as_bytes()[split..]);
                prop_assert_eq!(skim.soundness(), Soundness::Whole);
                prop_assert_eq!(skim.text_of("model"), Some("gpt-\"é".to_owned()));
            }
        }

        #[test]
        fn haste_finds_the_same_keys(history in prop::collection::vec(any_json(), 0..12), after in any_json()) {
            let text = json!({"messages": history, "x": after, "model": "m"}).to_string();
            let careful = Skim::of(text.as_bytes(), &["model", "messages"]);
            for split in 0..text.len() {
                let mut skim = Skim::hasty(&["model", "messages"]);
                skim.push(&text.as_bytes()[..split]);
                skim.push(&text.as_bytes()[split..]);
                prop_assert_eq!((skim.soundness(), skim.get("model")), (Soundness::Whole, careful.get("model")));
                prop_assert_eq!(skim.has_items("messages"), careful.has_items("messages"));
            }
        }

        #[test]
        fn never_blames_what_a_strict_parser_accepts(text in "[\\[\\]{}\",:1a \\\\]{0,10}") {
            let soundness = Skim::of(text.as_bytes(), &["a"]).soundness();
            prop_assert!(serde_json::from_str::<Value>(&text).is_err() || soundness == Soundness::Whole);
        }
    }
}
