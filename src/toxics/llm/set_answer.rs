//! `set_answer`: the model says the given text, and stops as it does at the end of any answer.
//!
//! `check` uses it to deliver the start of a broken reply as a whole one.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::ContentDelta;
use crate::dialect::{Ending, StructuralEdit, TextEdit};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, ReplyToxic, Toxic, transform_completion,
};
use crate::traffic::{Damage, Effect};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SetAnswer {
    text: String,
}

impl Toxic for SetAnswer {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for SetAnswer {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let replacing = Replacing {
            text: self.text.clone(),
            sent: 0,
            has_begun: false,
        };
        Box::pin(transform_completion(activation, reply, |_, _| {
            Ok(replacing)
        }))
    }
}

/// Sends the new text in fragments as long as the upstream's, so that a stream keeps its pace.
struct Replacing {
    text: String,
    sent: usize,
    /// Whether the reply has had a text for the new one to take the place of.
    has_begun: bool,
}

impl Replacing {
    fn take(&mut self, length: usize) -> String {
        let start = self.sent;
        self.sent = self.text.ceil_char_boundary(start.saturating_add(length));
        self.text[start..self.sent].to_owned()
    }
}

impl TextEdit for Replacing {
    type State = ();

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<()> {
        delta.channel.call.is_none().then_some(())
    }

    fn push(&mut self, (): &mut (), fragment: &str) -> String {
        self.has_begun |= !fragment.is_empty();
        self.take(fragment.len())
    }

    fn finish(&mut self, (): ()) -> String {
        self.take(if self.has_begun { usize::MAX } else { 0 })
    }

    fn abandon(&mut self, (): ()) -> String {
        String::new()
    }
}

impl CompletionTransform for Replacing {
    fn structural_edit(&self) -> StructuralEdit {
        StructuralEdit {
            drops_calls: true,
            text: (!self.has_begun).then(|| self.text.clone()),
            ending: Some(Ending::Stop),
            // A control that is not delivered would leave a trial with nothing to be compared to.
            is_unconditional: true,
            ..StructuralEdit::default()
        }
    }

    fn record(&self) -> (Effect, Value) {
        let detail = json!({"bytes": self.text.len()});
        (Effect::Corrupted(Damage::Content), detail)
    }
}
