//! Runs a toxic's edit over a generation request.

use serde_json::Value;

use super::action::Flow;
use super::activation::Activation;
use crate::dialect::ModelDialect;
use crate::dialect::view::Prompt;
use crate::json::{Edits, Node};
use crate::traffic::{Damage, EditedPrompt, Effect, Request, Skip};

/// `edit` gives the journal's detail. A request that cannot be edited goes on as it came, and
/// counts a skip.
pub(crate) async fn edit_prompt(
    mut activation: Activation,
    mut request: Request,
    edit: impl for<'a> FnOnce(&Prompt<'a>, &mut Edits<'a>) -> Result<Value, Skip>,
) -> Flow {
    let editing = async {
        // Asked before the body is read, to hold no upload in vain, and after, when the body has
        // had its say.
        request.context.dialect().model().ok_or(Skip::NotChat)?;
        let content = request.content().await?;
        let unconfirmed = || Node::parse(&content).map_or_else(Skip::from, |_| Skip::NotChat);
        let model = request.context.dialect().model().ok_or_else(unconfirmed)?;
        let edited = edited(model, &content, edit)?;
        request.check_unsealed()?;
        if !request
            .context
            .memory()
            .has_room_for(edited.body.len().saturating_sub(content.len()))
        {
            return Err(Skip::TooLarge);
        }
        Ok(edited)
    };
    match editing.await {
        Ok(edited) => {
            request.set_content(edited.body);
            if let Some(digest) = edited.digest {
                // The first toxic to edit it is the one that has seen what the client sent.
                request.head.extensions.get_or_insert(EditedPrompt {
                    digest,
                    toxic: activation.toxic.name.clone(),
                    r#type: activation.toxic.r#type,
                });
            }
            activation.applied(Effect::Corrupted(Damage::Content), edited.detail);
        }
        Err(reason) => activation.skip(reason),
    }
    Flow::Continue(request)
}

pub(crate) struct Edited {
    pub(crate) body: String,
    detail: Value,
    /// Of the turns before the edit, where the provider may bind its thinking to the edited ones.
    digest: Option<u128>,
}

/// Fails if the provider would refuse the result, since that would look like the agent's fault.
pub(crate) fn edited(
    dialect: &dyn ModelDialect,
    original: &[u8],
    edit: impl for<'a> FnOnce(&Prompt<'a>, &mut Edits<'a>) -> Result<Value, Skip>,
) -> Result<Edited, Skip> {
    let prompt = dialect
        .prompt(Node::parse(original)?)
        .map_err(|_| Skip::NotChat)?;
    let mut edits = Edits::new(original);
    let detail = edit(&prompt, &mut edits)?;
    let body = edits.apply();
    if body.as_bytes() == original {
        return Err(Skip::NothingToChange);
    }
    let after = dialect.prompt(Node::parse(body.as_bytes())?);
    if let Some(objection) = prompt.objection_to(&after.map_err(|_| Skip::WouldBeRefused)?) {
        return Err(objection.into());
    }
    let digest = dialect.binds_thinking().then(|| prompt.digest(usize::MAX));
    Ok(Edited {
        body,
        detail,
        digest,
    })
}
