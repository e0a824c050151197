//! Keeps a toxic's edit of a prompt in place for the rest of its conversation, where it has to be.
//!
//! Newer Claude models bind a thinking block to all that precedes it. The client never learns of an
//! edit, so it sends that block back after the unedited turns, and the provider would refuse every
//! later request. So the edited turns are remembered under the block's signature, and put back
//! into each request that has the block. That outlasts the toxic, as the conversation does.

use std::sync::Arc;

use serde_json::json;

use super::payloads;
use crate::dialect::ModelDialect;
use crate::dialect::view::Prompt;
use crate::json::{Edits, Node};
use crate::net::body::Response;
use crate::traffic::{Applied, BoundEdit, EditedPrompt, Effect, Request, RequestContext};

/// Puts an earlier edit back if the request needs one. Gives the request's own edit, if it has one.
pub(in crate::proxy) async fn restore(request: &mut Request) -> Option<BoundEdit> {
    let context = request.context.clone();
    let model = binding_model(&context)?;
    if context.resources.bound_edits.is_in_use() {
        let content = Box::pin(request.content()).await.ok()?;
        if let Some((restored, origin)) = with_earlier_edit(&context, model, &content) {
            request.set_content(restored);
            context.toxics.add_lasting(Applied {
                name: origin.toxic,
                r#type: origin.r#type,
                effect: Effect::Changed,
                detail: json!({"kept_for_thinking": true}).into(),
            });
        }
    }
    let origin = request.head.extensions.remove::<EditedPrompt>()?;
    let content = request.buffered_content()?.as_ref().ok()?;
    let prompt = model.prompt(Node::parse(content).ok()?).ok()?;
    let opening = prompt.to_opening();
    Some(BoundEdit { origin, opening })
}

/// Remembers the edit if its reply has a signed thinking block.
pub(in crate::proxy) fn remember(
    edit: BoundEdit,
    reply: Response,
    context: &RequestContext,
) -> Response {
    let Some(model) = binding_model(context) else {
        return reply;
    };
    let resources = context.resources.clone();
    let mut unbound = Some(edit);
    payloads::watch(reply, context, move |payload| {
        if unbound.is_some()
            && let Some(signature) = model.view(payload).signatures.first()
            && let Some(edit) = unbound.take()
        {
            let size = edit.opening.size();
            resources
                .bound_edits
                .insert(&signature.as_text(), edit, size);
        }
    })
}

fn binding_model(context: &RequestContext) -> Option<&'static dyn ModelDialect> {
    context
        .dialect()
        .model()
        .filter(|model| model.binds_thinking())
}

fn with_earlier_edit(
    context: &RequestContext,
    model: &dyn ModelDialect,
    content: &[u8],
) -> Option<(String, EditedPrompt)> {
    let prompt = model.prompt(Node::parse(content).ok()?).ok()?;
    let (count, edit) = latest_edit(context, &prompt)?;
    // A client that has changed its history itself gets the provider's own answer to that.
    if prompt.digest(count) != edit.origin.digest {
        return None;
    }
    let mut edits = Edits::new(content);
    prompt.reopen(&mut edits, count, &edit.opening);
    Some((edits.apply(), edit.origin.clone()))
}

/// The latest edit has all earlier ones in it. It comes with the number of turns that it replaces.
fn latest_edit(context: &RequestContext, prompt: &Prompt<'_>) -> Option<(usize, Arc<BoundEdit>)> {
    let edits = &context.resources.bound_edits;
    prompt
        .turns
        .iter()
        .enumerate()
        .rev()
        .find_map(|(index, turn)| {
            let edit = edits.get(&turn.thoughts.first()?.signature)?;
            Some((index, edit))
        })
}
