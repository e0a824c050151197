//! What a toxic says that it did, for the journal and the findings.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(untagged)]
pub(crate) enum Detail {
    /// Apart, since a JSON object for each change would cost more than making the changes.
    Lie {
        mode: Cow<'static, str>,
        planted: Vec<Planted>,
    },
    /// It comes last, because it reads any JSON.
    Any(Value),
}

/// One change that a hallucination made.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Planted {
    /// `None` for words that were added.
    pub(crate) was: Option<String>,
    pub(crate) now: String,
}

impl Detail {
    pub(crate) fn planted(&self) -> &[Planted] {
        match self {
            Self::Any(_) => &[],
            Self::Lie { planted, .. } => planted,
        }
    }
}

impl From<Value> for Detail {
    fn from(value: Value) -> Self {
        Self::Any(value)
    }
}
