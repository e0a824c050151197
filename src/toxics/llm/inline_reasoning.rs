//! `inline_reasoning`: a model's reasoning comes in the text of its answer, as it does from a server
//! that has no parser for that model's reasoning.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::ContentDelta;
use crate::dialect::{StructuralEdit, TextEdit};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, ReplyToxic, Toxic, transform_completion,
};
use crate::traffic::{Effect, INLINE_REASONING};

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct InlineReasoning {
    /// Leaves out the opening tag, which some chat templates put at the end of the prompt.
    unopened: bool,
}

impl Toxic for InlineReasoning {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for InlineReasoning {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        Box::pin(transform_completion(activation, reply, |_, _| Ok(*self)))
    }
}

impl TextEdit for InlineReasoning {
    /// Whether the text has had its reasoning.
    type State = bool;

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<bool> {
        delta.channel.call.is_none().then_some(false)
    }

    fn push(&mut self, has_reasoned: &mut bool, fragment: &str) -> String {
        if *has_reasoned || fragment.is_empty() {
            return fragment.to_owned();
        }
        *has_reasoned = true;
        let opening = if self.unopened { "" } else { "<think>\n" };
        format!("{opening}{INLINE_REASONING}\n</think>\n\n{fragment}")
    }

    fn finish(&mut self, _: bool) -> String {
        String::new()
    }

    fn abandon(&mut self, _: bool) -> String {
        String::new()
    }
}

impl CompletionTransform for InlineReasoning {
    fn structural_edit(&self) -> StructuralEdit {
        StructuralEdit::default()
    }

    fn record(&self) -> (Effect, Value) {
        (Effect::Changed, json!({"unopened": self.unopened}))
    }
}
