//! Runs a toxic over a model's reply in three steps: it reads, its words are rewritten, and its parts are recast.

use http::HeaderMap;
use serde_json::Value;

use super::activation::Activation;
use super::edit::{Editor, edit_reply};
use crate::codec::{Event, Framer};
use crate::dialect::view::ReplyView;
use crate::dialect::{ModelDialect, Rewriter, StructuralEdit, StructuralEditor, TextEdit};
use crate::json::{Edits, Node};
use crate::net::body::Response;
use crate::traffic::{Effect, Skip};

/// One hit's change to a model's reply.
pub(crate) trait CompletionTransform:
    TextEdit<State: Send + Unpin> + Send + Unpin + 'static
{
    /// Sees each payload first, and may change names and ids in it.
    fn read<'a>(&mut self, _said: &ReplyView<'a>, _edits: &mut Edits<'a>) {}

    /// What is to become of the reply's parts, as far as is known by now.
    fn structural_edit(&self) -> StructuralEdit;

    /// For the journal, once the reply has changed.
    fn record(&self) -> (Effect, Value);

    /// Why it has changed nothing, if there is more to say than that.
    fn excuse(&self) -> Option<Skip> {
        None
    }
}

/// `plan` makes the change for the reply's dialect, or says why there is none.
pub(crate) async fn transform_completion<R: CompletionTransform>(
    mut activation: Activation,
    reply: Response,
    plan: impl FnOnce(&Activation, &'static dyn ModelDialect) -> Result<R, Skip>,
) -> Response {
    let planned = activation
        .context
        .dialect()
        .model()
        .ok_or(Skip::NotChat)
        .and_then(|model| Ok((model, plan(&activation, model)?)));
    match planned {
        Ok((model, change)) => {
            let (rewriter, editor) = (
                Rewriter::new(model, activation.context.limits.event.0),
                StructuralEditor::new(model),
            );
            edit_reply(
                activation,
                reply,
                CompletionPipeline {
                    model,
                    change,
                    rewriter,
                    editor,
                },
            )
            .await
        }
        Err(reason) => {
            activation.skip(reason);
            reply
        }
    }
}

struct CompletionPipeline<R: CompletionTransform> {
    model: &'static dyn ModelDialect,
    change: R,
    rewriter: Rewriter<R::State>,
    editor: StructuralEditor,
}

impl<R: CompletionTransform> CompletionPipeline<R> {
    /// Gives the payload if reading it changed it.
    fn read(&mut self, payload: &[u8]) -> Result<Option<String>, Skip> {
        let mut edits = Edits::new(payload);
        self.change
            .read(&self.model.view(Node::parse(payload)?), &mut edits);
        Ok((!edits.is_empty()).then(|| edits.apply()))
    }

    fn record(&self, activation: &mut Activation) {
        let (effect, detail) = self.change.record();
        activation.applied(effect, detail);
    }
}

impl<R: CompletionTransform> Editor for CompletionPipeline<R> {
    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let read = self.read(body)?;
        let body = read.as_ref().map_or(body, String::as_bytes);
        let rewritten = self
            .rewriter
            .whole(&mut self.change, body, Node::parse(body)?);
        let body = rewritten.as_ref().map_or(body, String::as_bytes);
        let restructured = self
            .editor
            .whole(&self.change.structural_edit(), Node::parse(body)?);
        let edited = restructured
            .or(rewritten)
            .or(read)
            .ok_or(self.change.excuse().unwrap_or(Skip::NothingToChange))?;
        self.record(activation);
        Ok(edited)
    }

    fn event(&mut self, activation: &mut Activation, event: Event<'_>, out: &mut Vec<u8>) {
        let (mut read, mut rewritten) = (Vec::new(), Vec::new());
        match event.data().and_then(|payload| self.read(&payload).ok()?) {
            Some(payload) => event.write_with(&payload, &mut read),
            None => read.extend_from_slice(event.raw),
        }
        self.rewriter.event(
            &mut self.change,
            Event {
                raw: &read,
                ..event
            },
            &mut rewritten,
        );
        let (plan, mut has_changed) = (self.change.structural_edit(), false);
        let mut framer = Framer::new(event.framing, usize::MAX);
        let _ = framer.push(&rewritten, |event| {
            has_changed |= self.editor.event(&plan, event, out)
        });
        out.extend(framer.rest());
        // Words that are only held back may yet leave unchanged, so the change has to say that it has begun.
        if has_changed || (rewritten != event.raw && self.change.excuse().is_none()) {
            self.record(activation);
        } else if let Some(reason) = self.change.excuse() {
            activation.skip(reason);
        }
    }

    fn finish(&mut self, _: &mut Activation, out: &mut Vec<u8>) {
        self.rewriter.abandon(&mut self.change, out);
    }
}

/// Lets the first half of a text through, without knowing its length: it falls behind at half the speed.
#[derive(Default)]
pub(crate) struct FirstHalf {
    held: String,
    sent: usize,
}

impl FirstHalf {
    pub(crate) fn push(&mut self, fragment: &str) -> String {
        self.held.push_str(fragment);
        let due = (self.sent + self.held.len()) / 2;
        let sent: String = self
            .held
            .drain(..self.held.floor_char_boundary(due.saturating_sub(self.sent)))
            .collect();
        self.sent += sent.len();
        sent
    }

    pub(crate) fn held(&self) -> &str {
        &self.held
    }
}

/// What a provider makes of an object whose text was cut in half: the members that were complete by then.
pub(crate) fn complete_members(object: &str) -> String {
    let mut edits = Edits::new(object.as_bytes());
    if let Ok(root) = Node::parse(object.as_bytes()) {
        edits.retain(root, |_, value| {
            root.offset_of(value) + value.raw().len() <= object.len() / 2
        });
    }
    edits.apply()
}
