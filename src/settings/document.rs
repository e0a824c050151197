//! Reads a YAML or JSON file into a value, and remembers the line of every key.
//!
//! This uses serde-saphyr where serde_yaml would be usual. serde_yaml cannot say which line a list
//! item is on, lets a repeated key win in silence, ignores merge keys, and sets no limit on
//! aliases.

use std::collections::HashMap;
use std::fmt;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

use super::invalid::{Invalid, Step};
use super::text::whole_number;

const MAX_FILE_SIZE: u64 = 16 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub(crate) struct FileError {
    path: PathBuf,
    line: Option<u64>,
    message: String,
}

pub(crate) struct Document {
    value: Value,
    path: PathBuf,
    lines: HashMap<Vec<Step>, u64>,
}

impl FileError {
    /// For a file that is missing or empty: says how to get one.
    pub(crate) fn or_else(self, remedy: &str) -> Self {
        let is_absent = matches!(self.message.as_str(), "no such file" | "is empty");
        Self {
            message: if is_absent {
                format!("{}: {remedy}", self.message)
            } else {
                self.message
            },
            ..self
        }
    }
}

/// Refuses a file of another kind, or of a newer format, before its keys are complained of one by
/// one.
pub(crate) fn check_version(value: &Value, kind: &str, known: u64) -> Result<(), Invalid> {
    match whole_number(&value["version"]) {
        Some(version) if (1..=known).contains(&version) => Ok(()),
        Some(version @ 1..) => Err(Invalid::new(format!(
            "this {kind} is of version {version}, and this toxiagent reads up to {known}: \
             upgrade toxiagent"
        ))
        .at("version")),
        _ => Err(Invalid::new(format!(
            "this is not a {kind}: it needs `\"version\": {known}`"
        ))),
    }
}

pub(crate) fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    let refuse = |message| FileError {
        path: path.to_owned(),
        line: None,
        message,
    };
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE + 1).read_to_end(&mut bytes));
    match read {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(refuse("no such file".to_owned()))
        }
        Err(error) => Err(refuse(format!("cannot be read: {error}"))),
        Ok(length) if length as u64 > MAX_FILE_SIZE => {
            Err(refuse(format!("is over {} MiB", MAX_FILE_SIZE >> 20)))
        }
        Ok(_) => Ok(bytes),
    }
}

impl Document {
    pub(crate) fn parse(path: &Path, bytes: &[u8]) -> Result<Self, FileError> {
        let refuse = |line, message| FileError {
            path: path.to_owned(),
            line,
            message,
        };
        let (text, _, undecodable) = encoding_rs::UTF_8.decode(bytes);
        if let Some(position) = text.find(|c| c == '\0' || (undecodable && c == '\u{fffd}')) {
            let line = text[..position].matches('\n').count() as u64 + 1;
            return Err(refuse(
                Some(line),
                "this is not UTF-8 text: save the file as UTF-8".to_owned(),
            ));
        }
        // No snippets: the lines around a mistake may hold a token.
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false, leading_zero_numbers_as_strings: true };
        let tree: Tree = serde_saphyr::from_str_with_options(&text, options).map_err(|error| {
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let line = error.location().map(|location| location.line());
            // The parser blames a tab on the line before it.
            let first = line.unwrap_or(1).saturating_sub(1) as usize;
            let tabbed = text.lines().zip(1..).skip(first);
            match tabbed
                .take(2)
                .find(|(content, _)| content.trim_start_matches(' ').starts_with('\t'))
            {
                Some((_, line)) => refuse(
                    Some(line),
                    "this line is indented with a tab: use spaces".to_owned(),
                ),
                None if text
                    .lines()
                    .skip(first.saturating_sub(1))
                    .take(3)
                    .any(|content| content.contains('\u{a0}')) =>
                {
                    refuse(
                        line,
                        "there is a no-break space here, as in text copied from a web page: use \
                         a plain one"
                            .to_owned(),
                    )
                }
                None => refuse(line, with_hint(&message)),
            }
        })?;
        let mut lines = HashMap::new();
        match tree.into_value(&mut Vec::new(), &mut lines) {
            Value::Null => Err(refuse(None, "is empty".to_owned())),
            value => Ok(Self {
                value,
                path: path.to_owned(),
                lines,
            }),
        }
    }

    /// `read` makes something of the value, and its error gets the file and the line.
    pub(crate) fn read<T>(
        mut self,
        read: impl FnOnce(Value) -> Result<T, Invalid>,
    ) -> Result<T, FileError> {
        read(self.value.take()).map_err(|invalid| self.locate(&invalid))
    }

    /// Points at the key that is wrong, or for one that is missing, at the nearest above it.
    fn locate(&self, invalid: &Invalid) -> FileError {
        let line = (1..=invalid.path.len())
            .rev()
            .find_map(|length| self.lines.get(&invalid.path[..length]));
        FileError {
            path: self.path.clone(),
            line: Some(line.copied().unwrap_or(1)),
            message: invalid.to_string(),
        }
    }
}

/// Adds the fix for the slips that YAML's own errors explain badly.
fn with_hint(message: &str) -> String {
    let message = message
        .rsplit_once(" at line ")
        .map_or(message, |(cause, _)| cause);
    let hint = match message {
        _ if message.contains("duplicate") => "keep one of them",
        _ if message.contains("unknown value") => {
            "define the anchor first, or put a value that starts with `*` in quotes"
        }
        _ if message.contains("budget") || message.contains("limit") => {
            "the file is too large once its aliases are expanded"
        }
        _ if message.contains("multiple") => "remove the `---` between them",
        _ => "check the indentation, and put a value with `: `, `#`, braces or `*` in quotes",
    };
    format!("{message}: {hint}")
}

enum Tree {
    Scalar(Value),
    List(Vec<Spanned<Self>>),
    Map(Vec<(Spanned<String>, Self)>),
}

impl Tree {
    fn into_value(self, place: &mut Vec<Step>, lines: &mut HashMap<Vec<Step>, u64>) -> Value {
        let mut descend = |step, line, tree: Self| {
            place.push(step);
            lines.insert(place.clone(), line);
            let value = tree.into_value(place, lines);
            place.pop();
            value
        };
        match self {
            Self::Scalar(value) => value,
            Self::List(items) => items
                .into_iter()
                .enumerate()
                .map(|(index, item)| descend(index.into(), item.referenced.line(), item.value))
                .collect(),
            Self::Map(members) => {
                let members = members.into_iter().map(|(key, tree)| {
                    (
                        key.value.clone(),
                        descend(Step::Key(key.value), key.defined.line(), tree),
                    )
                });
                members.collect::<Map<_, _>>().into()
            }
        }
    }
}

impl<'de> Deserialize<'de> for Tree {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TreeVisitor)
    }
}

struct TreeVisitor;

macro_rules! visit_scalars {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E: de::Error>(self, value: $type) -> Result<Tree, E> {
            Ok(Tree::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for TreeVisitor {
    type Value = Tree;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E: de::Error>(self) -> Result<Tree, E> {
        Ok(Tree::Scalar(Value::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Tree, E> {
        self.visit_unit()
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Tree, A::Error> {
        std::iter::from_fn(|| members.next_entry().transpose())
            .collect::<Result<_, _>>()
            .map(Tree::Map)
    }
}
