//! The patterns that a matcher's keys take.

use std::borrow::Cow;

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

/// Text in which `*` stands for any run of characters, `/` included, and `?` for one.
#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(from = "String", into = "String")]
#[schemars(extend("type" = ["string", "number", "boolean"]))]
pub(super) struct Glob {
    text: String,
    /// With the place of its first wildcard.
    pattern: Option<(usize, WildMatch)>,
}

impl Glob {
    /// Matches only this text, whatever characters it has.
    pub(super) fn exactly(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            pattern: None,
        }
    }

    /// The text, if it has no wildcard.
    pub(super) fn literal(&self) -> Option<&str> {
        self.pattern.is_none().then_some(&self.text)
    }

    /// What comes before the first wildcard.
    pub(super) fn literal_start(&self) -> &[u8] {
        let first = self.pattern.as_ref().map(|(first, _)| *first);
        &self.text.as_bytes()[..first.unwrap_or(self.text.len())]
    }

    pub(super) fn matches(&self, value: &str) -> bool {
        // Most values differ before the first wildcard, which is far quicker to see.
        let matches = |(literal, pattern): &(usize, WildMatch)| {
            value
                .as_bytes()
                .starts_with(&self.text.as_bytes()[..*literal])
                && pattern.matches(value)
        };
        self.pattern
            .as_ref()
            .map_or_else(|| self.text == value, matches)
    }
}

impl From<String> for Glob {
    fn from(text: String) -> Self {
        Self {
            pattern: text
                .find(['*', '?'])
                .map(|first| (first, WildMatch::new(&text))),
            text,
        }
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.text
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String")]
pub(super) struct MethodGlob(pub(super) Glob);

impl TryFrom<String> for MethodGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.trim().contains([',', ' ', '[', '|']) {
            Err(format!(
                r#"`{text}` would never match: write several methods as a list, like ["GET", "POST"]"#
            ))
        } else {
            Ok(Self(text.trim().to_ascii_uppercase().into()))
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String")]
pub(super) struct PathGlob(pub(super) Glob);

impl PathGlob {
    /// People write `/café` or `/caf%C3%A9`, and mean the same.
    pub(super) fn matches(&self, path: &str) -> bool {
        let decoded = || {
            percent_encoding::percent_decode_str(path)
                .decode_utf8()
                .unwrap_or(Cow::Borrowed(path))
        };
        self.0.matches(path) || (path.contains('%') && self.0.matches(&decoded()))
    }
}

impl TryFrom<String> for PathGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text
            .split_once('?')
            .is_some_and(|(_, query)| query.contains('='))
        {
            return Err(
                "a path pattern cannot include a query string: match the part after `?` with \
                 `query`"
                    .to_owned(),
            );
        }
        if text.starts_with(['/', '*']) {
            Ok(Self(text.into()))
        } else {
            Err(format!(
                "`{text}` would never match: a path starts with `/` or `*`"
            ))
        }
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct BodyPattern(#[schemars(with = "String")] pub(super) Regex);

impl TryFrom<String> for BodyPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        RegexBuilder::new(&text).build().map(Self).map_err(|error| {
            let error = error.to_string();
            format!(
                "`{text}` is not a regular expression ({})",
                error.lines().last().unwrap_or_default()
            )
        })
    }
}

impl From<BodyPattern> for String {
    fn from(pattern: BodyPattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for BodyPattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(try_from = "String")]
pub(super) struct HostGlob(Glob);

impl HostGlob {
    /// A pattern with no port matches the host at any port.
    pub(super) fn matches(&self, host: &str) -> bool {
        let host = host.to_lowercase();
        let name = host.rsplit_once(':').map(|(name, _)| name);
        self.0.matches(&host) || name.is_some_and(|name| self.0.matches(name))
    }
}

impl TryFrom<String> for HostGlob {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains('/') {
            return Err("a host has no scheme or path: write it like `api.openai.com`".to_owned());
        }
        let text = text.trim().to_lowercase();
        // A host is known without its scheme's default port.
        let name = [":443", ":80"]
            .iter()
            .find_map(|port| text.strip_suffix(port));
        Ok(Self(name.unwrap_or(&text).to_owned().into()))
    }
}
