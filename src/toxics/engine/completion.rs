//! Runs a toxic over a model's reply in three steps: the toxic reads the reply, its words are
//! rewritten, and its structure is edited.

use http::HeaderMap;
use serde_json::Value;

use super::activation::Activation;
use super::edit::transform_reply;
use super::output::OutputQueue;
use super::transform::{EventTransform, Scope};
use crate::dialect::view::ReplyView;
use crate::dialect::{
    ModelDialect, ParsedEvent, Rewriter, StructuralEdit, StructuralEditor, TextEdit,
};
use crate::json::{Edits, Node};
use crate::net::body::Response;
use crate::traffic::{Effect, Skip};

/// One activation's change to a model's reply.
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

/// Runs a [`CompletionTransform`] over a reply. `plan` makes it for the reply's dialect, or says
/// why there is none.
pub(crate) async fn transform_completion<T: CompletionTransform>(
    mut activation: Activation,
    reply: Response,
    plan: impl FnOnce(&Activation, &'static dyn ModelDialect) -> Result<T, Skip>,
) -> Response {
    let model = activation.context.dialect().model().ok_or(Skip::NotChat);
    let pipeline = model.and_then(|model| {
        Ok(CompletionPipeline {
            model,
            transform: plan(&activation, model)?,
            rewriter: Rewriter::new(model, activation.context.limits().event.0),
            editor: StructuralEditor::new(model),
            is_holding_back: false,
        })
    });
    match pipeline {
        Ok(pipeline) => transform_reply(activation, reply, pipeline).await,
        Err(reason) => {
            activation.skip(reason);
            reply
        }
    }
}

struct CompletionPipeline<T: CompletionTransform> {
    model: &'static dyn ModelDialect,
    transform: T,
    rewriter: Rewriter<T::State>,
    editor: StructuralEditor,
    /// Words have been held back, and the transform has yet to say that it has changed them.
    is_holding_back: bool,
}

impl<T: CompletionTransform> CompletionPipeline<T> {
    fn record(&self, activation: &mut Activation) {
        let (effect, detail) = self.transform.record();
        activation.applied(effect, detail);
    }

    /// Why it has changed nothing, if there is more to say than that.
    fn excuse(&self) -> Option<Skip> {
        let is_refused = self.editor.is_called_off();
        is_refused
            .then_some(Skip::WouldBeRefused)
            .or(self.transform.excuse())
    }
}

impl<T: CompletionTransform> EventTransform for CompletionPipeline<T> {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        let root = Node::parse(body)?;
        let view = self.model.view(root);
        let mut edits = Edits::new(body);
        self.transform.read(&view, &mut edits);
        self.rewriter.whole(&mut self.transform, &view, &mut edits);
        let rewritten = edits.apply_if_any();

        let root = match &rewritten {
            Some(rewritten) => Node::parse(rewritten.as_bytes())?,
            None => root,
        };
        let restructured = self.editor.whole(&self.transform.structural_edit(), root);
        let Some(edited) = restructured.or(rewritten) else {
            return Err(self.excuse().unwrap_or(Skip::NothingToChange));
        };
        self.record(activation);
        Ok(edited)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let mut edits = Edits::new(event.payload.unwrap_or_default());
        self.transform.read(event.view(), &mut edits);

        let structural_edit = self.transform.structural_edit();
        let mut is_rewritten = false;
        let mut is_restructured = false;
        self.rewriter
            .event(&mut self.transform, event, edits, &mut |rewritten| {
                is_rewritten |= rewritten.new_payload.is_some();
                let root = match rewritten.new_payload {
                    Some(payload) => Node::parse(payload.as_bytes()).ok(),
                    None => event.root(),
                };
                match root
                    .and_then(|root| self.editor.event(&structural_edit, rewritten.event, root))
                {
                    Some(events) => {
                        is_restructured = true;
                        output.send(&events);
                    }
                    None => rewritten.write(output.bytes()),
                }
            });

        // Words that are only held back may yet leave unchanged, so the transform has to say that
        // it has begun. If it then drops them, no later event is rewritten.
        let excuse = self.excuse();
        let is_rewritten = is_rewritten || self.is_holding_back;
        self.is_holding_back = is_rewritten && excuse.is_some();
        if is_restructured || (is_rewritten && excuse.is_none()) {
            self.record(activation);
        } else if let Some(reason) = excuse {
            activation.skip(reason);
        }
    }

    fn finish(&mut self, _: &mut Activation, output: &mut OutputQueue) {
        self.rewriter
            .abandon(&mut self.transform, &mut |held| held.write(output.bytes()));
    }
}

/// Lets the first half of a text through, without knowing its length: it falls behind at half the
/// speed.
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

/// What a provider makes of an object whose text was cut in half: the members that were complete by
/// then.
pub(crate) fn complete_members(object: &str) -> String {
    let mut edits = Edits::new(object.as_bytes());
    if let Ok(root) = Node::parse(object.as_bytes()) {
        edits.retain(root, |_, value| {
            root.offset_of(value) + value.raw().len() <= object.len() / 2
        });
    }
    edits.apply()
}
