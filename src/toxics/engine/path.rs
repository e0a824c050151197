//! The `path` attribute, which aims a toxic at part of a JSON document.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{JsonPath, Node};
use crate::traffic::Skip;

/// The parser backtracks, at a cost that multiplies with each level of brackets.
const MAX_DEPTH: i32 = 4;
const MAX_PATH_LEN: usize = 512;

/// A JSONPath (RFC 9535), such as `$.items[*].price`. The leading `$.` may be left out.
#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(try_from = "String", into = "String")]
#[schemars(rename = "JsonPath")]
pub(crate) struct Path {
    text: String,
    parsed: Arc<JsonPath>,
}

impl Path {
    /// Whether it searches at any depth.
    pub(crate) fn descends(&self) -> bool {
        self.parsed.descends()
    }

    /// The selected values in document order. There is at least one.
    pub(crate) fn select<'a>(&self, root: Node<'a>) -> Result<Vec<Node<'a>>, Skip> {
        let mut nodes = Vec::new();
        self.for_each(root, &mut |node| nodes.push(node))?;
        Ok(nodes)
    }

    /// Like [`Self::select`], but it builds no list.
    pub(crate) fn for_each<'a>(
        &self,
        root: Node<'a>,
        visit: &mut dyn FnMut(Node<'a>),
    ) -> Result<(), Skip> {
        let mut is_found = false;
        self.parsed.for_each(root, &mut |node| {
            is_found = true;
            visit(node);
        })?;
        if is_found {
            Ok(())
        } else {
            Err(Skip::PathNotFound)
        }
    }
}

impl TryFrom<String> for Path {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let mut depths = text.chars().scan(0, |depth, c| {
            *depth = 0.max(*depth + i32::from("[(".contains(c)) - i32::from("])".contains(c)));
            Some(*depth)
        });
        if text.len() > MAX_PATH_LEN || depths.any(|depth| depth > MAX_DEPTH) {
            return Err(format!(
                "a path has at most {MAX_PATH_LEN} bytes and {MAX_DEPTH} levels of brackets"
            ));
        }
        let rooted = match text.trim() {
            path if path.starts_with('$') => path.to_owned(),
            path if path.starts_with(['.', '[']) => format!("${path}"),
            path => format!("$.{path}"),
        };
        match JsonPath::parse(&rooted) {
            Ok(parsed) => Ok(Self {
                text,
                parsed: Arc::new(parsed),
            }),
            Err(error) => Err(format!(
                "`{text}` is not a JSONPath like `$.items[0].price` ({error})"
            )),
        }
    }
}

impl From<Path> for String {
    fn from(path: Path) -> Self {
        path.text
    }
}
