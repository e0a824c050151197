//! A JSON document that is read in place, as slices of its own text.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserializer, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::keys::Keys;
use super::scanner::{JsonScanner, MAX_DEPTH, Validity};
use super::skip::value_length;

/// One value of a document: a slice of the document's text, known to be valid JSON.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Node<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Kind {
    Object,
    Array,
    String,
    Number,
    Bool,
    Null,
}

/// An object's members, in order.
#[derive(Default)]
pub(crate) struct Object<'a>(pub(crate) Vec<Member<'a>>);

pub(crate) struct Member<'a> {
    pub(crate) key: Node<'a>,
    pub(crate) value: Node<'a>,
}

impl<'a> Node<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> Result<Self, JsonError> {
        let text = str::from_utf8(bytes).map_err(|_| JsonError::InvalidUtf8)?;
        let raw: &RawValue = serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|_| JsonError::NotJson)?;
        // Walks over a document recurse, so its depth is checked once, here.
        let may_be_deep = memchr::memchr2_iter(b'{', b'[', bytes)
            .nth(MAX_DEPTH as usize)
            .is_some();
        if may_be_deep
            && JsonScanner::of(raw.get().as_bytes(), Keys::NONE).validity() == Validity::TooDeep
        {
            Err(JsonError::TooDeep)
        } else {
            Ok(Self(raw.get()))
        }
    }

    /// The object under one of a scanner's keys. The scanner has checked it, so it is not parsed again,
    /// and may hold a `NaN`.
    pub(crate) fn object_in(scanner: &'a JsonScanner, key: &str) -> Option<Self> {
        scanner.whole_object(key).map(Self)
    }

    pub(crate) fn raw(self) -> &'a str {
        self.0
    }

    pub(crate) fn kind(self) -> Kind {
        match self.0.as_bytes().first() {
            Some(b'{') => Kind::Object,
            Some(b'[') => Kind::Array,
            Some(b'"') => Kind::String,
            Some(b't' | b'f') => Kind::Bool,
            Some(b'n') => Kind::Null,
            _ => Kind::Number,
        }
    }

    /// Empty unless this is an object.
    pub(crate) fn object(self) -> Object<'a> {
        Object(self.iter_members().collect())
    }

    /// Like [`Self::object`], but it builds no list.
    pub(crate) fn iter_members(self) -> impl Iterator<Item = Member<'a>> {
        let mut parts = self.parts('{');
        std::iter::from_fn(move || {
            Some(Member {
                key: parts.next()?,
                value: parts.next()?,
            })
        })
    }

    /// Like [`Self::items`], but it builds no list.
    pub(crate) fn iter_items(self) -> impl Iterator<Item = Self> {
        self.parts('[')
    }

    /// Empty unless this is an array.
    pub(crate) fn items(self) -> Vec<Self> {
        self.parts('[').collect()
    }

    /// The keys and values just inside the bracket, if it starts with that one. It is valid, so
    /// nothing is checked again.
    fn parts(self, bracket: char) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(bracket).unwrap_or_default();
        std::iter::from_fn(move || {
            let start = rest
                .bytes()
                .position(|byte| !matches!(byte, b',' | b':') && !byte.is_ascii_whitespace())?;
            let part;
            (part, rest) =
                rest[start..].split_at_checked(value_length(&rest.as_bytes()[start..])?)?;
            Some(Self(part))
        })
    }

    pub(crate) fn children(self) -> Vec<Self> {
        match self.kind() {
            Kind::Object => self
                .object()
                .0
                .into_iter()
                .map(|member| member.value)
                .collect(),
            _ => self.items(),
        }
    }

    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.object().get(key)
    }

    /// A lone surrogate reads as replacement characters.
    pub(crate) fn text(self) -> Option<Cow<'a, str>> {
        let inner = self.0.strip_prefix('"')?.strip_suffix('"')?;
        if !inner.contains('\\') {
            return Some(Cow::Borrowed(inner));
        }
        serde_json::Deserializer::from_str(self.0)
            .deserialize_bytes(LossyText)
            .ok()
            .map(Cow::Owned)
    }

    /// For a key. Few have an escape, so few need decoding.
    fn is_text(self, text: &str) -> bool {
        let Some(inner) = self.0.as_bytes().get(1..self.0.len() - 1) else {
            return false;
        };
        // An escape is longer than what it stands for.
        if inner.len() < text.len() {
            return false;
        }
        // Two texts that differ before any backslash differ however they are decoded.
        let mut pairs = inner.iter().zip(text.as_bytes());
        match pairs.find(|(own, other)| own != other || **own == b'\\') {
            Some((b'\\', _)) => self.text().is_some_and(|own| own == text),
            Some(_) => false,
            None => inner.len() == text.len(),
        }
    }

    /// A string's text, or any other value's JSON.
    pub(crate) fn as_text(self) -> Cow<'a, str> {
        self.text().unwrap_or(Cow::Borrowed(self.0))
    }

    pub(crate) fn count(self) -> Option<u64> {
        self.0.parse().ok()
    }

    pub(crate) fn is_true(self) -> bool {
        self.0 == "true"
    }

    /// JSON of another type that a careless server might send for it.
    pub(crate) fn as_other_type(self) -> String {
        self.text().map_or_else(
            || Value::from(self.0).to_string(),
            |text| text.chars().count().to_string(),
        )
    }

    /// Whether `other` is this very value or lies inside it.
    pub(crate) fn contains(self, other: Self) -> bool {
        let outer = self.0.as_bytes().as_ptr_range();
        let inner = other.0.as_bytes().as_ptr_range();
        outer.start <= inner.start && inner.end <= outer.end
    }

    /// Where `inner`, which this value contains, starts in its text.
    pub(crate) fn offset_of(self, inner: Self) -> usize {
        inner.0.as_ptr().addr() - self.0.as_ptr().addr()
    }

    /// A tree for reading only: it does not keep the spelling of numbers.
    pub(crate) fn to_value(self) -> Value {
        serde_json::from_str(self.0).unwrap_or_else(|_| match self.kind() {
            Kind::Object => {
                let name = |member: &Member<'_>| member.key.text().unwrap_or_default().into_owned();
                self.object()
                    .0
                    .iter()
                    .map(|member| (name(member), member.value.to_value()))
                    .collect()
            }
            Kind::Array => self.items().into_iter().map(Self::to_value).collect(),
            _ => self.text().map_or(Value::Null, Value::from),
        })
    }
}

impl<'a> Object<'a> {
    /// `null` counts as absent. Of repeated keys the last wins, as in Python and JavaScript.
    pub(crate) fn get(&self, key: &str) -> Option<Node<'a>> {
        self.get_even_null(key)
            .filter(|value| value.kind() != Kind::Null)
    }

    pub(crate) fn get_even_null(&self, key: &str) -> Option<Node<'a>> {
        Some(self.0.iter().rfind(|member| member.key.is_text(key))?.value)
    }

    pub(crate) fn text(&self, key: &str) -> Option<Cow<'a, str>> {
        self.get(key)?.text()
    }

    pub(crate) fn items(&self, key: &str) -> Vec<Node<'a>> {
        self.get(key).map(Node::items).unwrap_or_default()
    }

    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).map(Node::object).unwrap_or_default()
    }
}

struct LossyText;

impl Visitor<'_> for LossyText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

/// Why bytes cannot be read as a JSON document.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub(crate) enum JsonError {
    #[error("it is not JSON")]
    NotJson,
    #[error("it is not UTF-8")]
    InvalidUtf8,
    #[error("it is nested too deeply")]
    TooDeep,
    /// A JSONPath filter would need a tree of more of the document than is allowed.
    #[error("it is too large for this path")]
    TooLarge,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_compared_as_it_is_decoded() {
        let object = Node::parse(br#"{"m\u006fdel":1,"a\\n":2,"a\n":3,"models":4}"#).unwrap();
        let found = ["model", "a\\n", "a\n", "mode"].map(|key| object.get(key).map(Node::raw));
        assert_eq!(found, [Some("1"), Some("2"), Some("3"), None]);
    }

    #[test]
    fn a_scanner_gives_only_an_object_that_it_has_whole() {
        let has_object = |text: &str| {
            let scanner = JsonScanner::of(text.as_bytes(), &const { Keys::new(&["a"]) });
            Node::object_in(&scanner, "a").is_some()
        };
        assert!(has_object(r#"{"a": {"b": 12} }"#));
        assert!(!has_object(r#"{"a": {"b": 12"#));
        assert!(!has_object(r#"{"a": {"b": 12]}"#));
        assert!(!has_object(r#"{"a": [1]}"#));
        assert!(!has_object(&format!(
            r#"{{"a": {{"b": "{}"}}}}"#,
            "x".repeat(2000)
        )));
    }

    #[test]
    fn unreadable_input_names_its_cause() {
        let deep = "[".repeat(100_000) + &"]".repeat(100_000);
        assert_eq!(
            Node::parse(deep.as_bytes()).unwrap_err(),
            JsonError::TooDeep
        );
        assert_eq!(
            Node::parse(b"\"\xff\"").unwrap_err(),
            JsonError::InvalidUtf8
        );
        assert_eq!(Node::parse(b"{").unwrap_err(), JsonError::NotJson);
    }
}
