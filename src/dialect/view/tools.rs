//! The tools that a request offers, and the calls and results in its history.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use super::texts::{joined, texts_in};
use crate::json::{Edits, Kind, Node};

/// How a tool is declared, and so how its calls are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum ToolKind {
    #[default]
    Function,
    /// One of Chat Completions' older `functions`, whose calls have no id and come one at a time.
    LegacyFunction,
    /// Its input is any text.
    Custom,
    /// The provider defines it, so the request has no schema for it.
    BuiltIn,
}

#[derive(Clone, Debug)]
pub(crate) struct ToolCall<'a> {
    /// The tool's name, in formats whose calls have no id.
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: Cow<'a, str>,
    /// JSON, unless the call is damaged or its tool takes any text.
    pub(crate) arguments: Cow<'a, str>,
    pub(crate) kind: ToolKind,
}

impl ToolCall<'_> {
    /// Whether its arguments start as an object, and do not parse.
    pub(crate) fn is_garbled(&self) -> bool {
        self.arguments.starts_with('{') && Node::parse(self.arguments.as_bytes()).is_err()
    }
}

pub(crate) struct ToolResult<'a> {
    /// Of the call that it answers. Empty answers any.
    pub(crate) id: Cow<'a, str>,
    /// A string, a list of parts, or an object.
    pub(crate) content: Option<Node<'a>>,
    pub(crate) is_error: bool,
    /// Whether the format takes only a list of `text` and `json` blocks, and no bare string.
    needs_blocks: bool,
}

pub(crate) struct Tool<'a> {
    pub(crate) name: Cow<'a, str>,
    pub(crate) schema: Option<Node<'a>>,
    pub(crate) kind: ToolKind,
}

pub(crate) enum ToolChoice<'a> {
    Auto,
    None,
    Required,
    Named(Cow<'a, str>),
}

impl<'a> ToolCall<'a> {
    pub(in crate::dialect) fn read(
        id: Option<Node<'a>>,
        name: Option<Node<'a>>,
        arguments: Option<Node<'a>>,
    ) -> Self {
        let text = |node: Option<Node<'a>>| node.map(Node::as_text).unwrap_or_default();
        Self {
            id: text(id),
            name: text(name),
            arguments: arguments.map_or("{}".into(), Node::as_text),
            kind: ToolKind::Function,
        }
    }

    /// For formats that carry arguments as an object. What is not one, because it was cut, becomes
    /// an empty one.
    pub(in crate::dialect) fn arguments_as_object(&self) -> Value {
        serde_json::from_str::<Map<_, _>>(&self.arguments)
            .unwrap_or_default()
            .into()
    }
}

impl<'a> ToolResult<'a> {
    pub(in crate::dialect) fn new(id: Cow<'a, str>, content: Option<Node<'a>>) -> Self {
        Self {
            id,
            content,
            is_error: false,
            needs_blocks: false,
        }
    }

    pub(in crate::dialect) fn flagged(self, is_error: bool) -> Self {
        Self { is_error, ..self }
    }

    pub(in crate::dialect) fn in_blocks(self) -> Self {
        Self {
            needs_blocks: true,
            ..self
        }
    }

    pub(crate) fn text(&self) -> String {
        if let Some(object) = self.as_object() {
            return object.raw().to_owned();
        }
        let mut parts = texts_in(self.content);
        if let Some(blocks) = self.content.filter(|_| self.needs_blocks) {
            parts.extend(blocks.iter_items().filter_map(|block| block.get("json")));
        }
        // Cohere takes a result as documents too.
        let blocks = self.content.into_iter().flat_map(Node::iter_items);
        parts.extend(blocks.filter_map(|block| block.get("document")?.get("data")));
        joined(&parts)
    }

    /// A format that wants an object gets any other text inside one.
    pub(crate) fn set(&self, edits: &mut Edits<'a>, text: &str) {
        let Some(content) = self.content else {
            return;
        };
        let is_object = Node::parse(text.as_bytes()).is_ok_and(|new| new.kind() == Kind::Object);
        match self.as_object() {
            Some(object) if is_object => edits.replace(object, text),
            Some(object) => {
                let key = if text.starts_with("Error") {
                    "error"
                } else {
                    "output"
                };
                edits.replace(object, json!({key: text}).to_string());
            }
            // A block's text may not be blank.
            None if self.needs_blocks && text.trim().is_empty() => edits.replace(content, "[]"),
            None if self.needs_blocks => {
                edits.replace(content, json!([{"text": text}]).to_string());
            }
            None => edits.set_text(content, text),
        }
    }

    fn as_object(&self) -> Option<Node<'a>> {
        self.content
            .filter(|content| content.kind() == Kind::Object)
    }
}

impl<'a> Tool<'a> {
    pub(in crate::dialect) fn read(declaration: Node<'a>, schema_keys: &[&str]) -> Option<Self> {
        let declaration = declaration.object();
        Some(Self {
            name: declaration.text("name")?,
            schema: schema_keys.iter().find_map(|key| declaration.get(key)),
            kind: ToolKind::Function,
        })
    }

    pub(in crate::dialect) fn of_kind(self, kind: ToolKind) -> Self {
        Self { kind, ..self }
    }

    /// Most built-in tools have a type, and no name.
    pub(in crate::dialect) fn built_in(declaration: Node<'a>) -> Self {
        let declaration = declaration.object();
        let name = declaration.text("name").or(declaration.text("type"));
        Self {
            name: name.unwrap_or_default(),
            schema: None,
            kind: ToolKind::BuiltIn,
        }
    }
}

impl<'a> ToolChoice<'a> {
    pub(in crate::dialect) fn read(mode: Option<Cow<'a, str>>, name: Option<Cow<'a, str>>) -> Self {
        match (mode.map(|mode| mode.to_ascii_lowercase()).as_deref(), name) {
            (Some("none"), _) => Self::None,
            (_, Some(name)) => Self::Named(name),
            (Some("required" | "any"), _) => Self::Required,
            _ => Self::Auto,
        }
    }
}
