//! Runs a toxic's edit over a generation request.

use serde_json::Value;

use super::action::Flow;
use super::activation::Activation;
use crate::dialect::ModelDialect;
use crate::dialect::view::Prompt;
use crate::json::{Edits, Node};
use crate::traffic::{Damage, Effect, Request, Skip};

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
        let (body, detail) = edited(model, &content, edit)?;
        if !request
            .context
            .memory()
            .has_room_for(body.len().saturating_sub(content.len()))
        {
            return Err(Skip::TooLarge);
        }
        Ok((body, detail))
    };
    match editing.await {
        Ok((body, detail)) => {
            request.set_content(body);
            activation.applied(Effect::Corrupted(Damage::Content), detail);
        }
        Err(reason) => activation.skip(reason),
    }
    Flow::Continue(request)
}

pub(crate) fn edited(
    dialect: &dyn ModelDialect,
    body: &[u8],
    edit: impl for<'a> FnOnce(&Prompt<'a>, &mut Edits<'a>) -> Result<Value, Skip>,
) -> Result<(String, Value), Skip> {
    let prompt = dialect
        .prompt(Node::parse(body)?)
        .map_err(|_| Skip::NotChat)?;
    let mut edits = Edits::new(body);
    let detail = edit(&prompt, &mut edits)?;
    Some((edits.apply(), detail))
        .filter(|(edited, _)| edited.as_bytes() != body)
        .ok_or(Skip::NothingToChange)
}
