//! `odd_reply`: the same answer, in a form that only some servers send.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::ContentDelta;
use crate::dialect::{Oddity, StructuralEdit, TextEdit};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, ReplyToxic, Toxic, transform_completion,
};
use crate::traffic::Effect;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OddReply {
    mode: Oddity,
}

impl Toxic for OddReply {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for OddReply {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        Box::pin(transform_completion(activation, reply, |_, _| Ok(*self)))
    }
}

/// The words stay as they are.
impl TextEdit for OddReply {
    type State = ();

    fn open(&mut self, _: &ContentDelta<'_>) -> Option<()> {
        None
    }

    fn push(&mut self, (): &mut (), fragment: &str) -> String {
        fragment.to_owned()
    }

    fn finish(&mut self, (): ()) -> String {
        String::new()
    }

    fn abandon(&mut self, (): ()) -> String {
        String::new()
    }
}

impl CompletionTransform for OddReply {
    fn structural_edit(&self) -> StructuralEdit {
        StructuralEdit {
            oddity: Some(self.mode),
            ..StructuralEdit::default()
        }
    }

    fn record(&self) -> (Effect, Value) {
        (Effect::Changed, json!({"mode": self.mode}))
    }
}
