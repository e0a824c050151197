//! `huge_result`: a tool's reply is long enough to fill a model's context window.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::result_edit::ResultEdit;
use crate::json::{Edits, JsonError, Kind, Node};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Toxic};
use crate::traffic::{Effect, HUGE_RESULT_FILLER, HUGE_RESULT_LEN, Skip};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HugeResult {}

impl Toxic for HugeResult {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(ResultEdit(edit))))
    }
}

fn edit(activation: &mut Activation, body: &[u8]) -> Result<String, Skip> {
    // One event is enough, so a long stream grows no more than a short one.
    if activation.is_applied() {
        return Err(Skip::NothingToChange);
    }
    let edited = match activation.context.dialect().replies() {
        Some(mcp) => {
            let view = mcp.view(Node::parse(body)?);
            let delta = view.deltas.first().ok_or(Skip::NothingToChange)?;
            let mut edits = Edits::new(body);
            delta.set(&mut edits, &padded(&delta.text())?);
            edits.apply()
        }
        None => padded(str::from_utf8(body).map_err(|_| Skip::InvalidUtf8)?)?,
    };
    activation.applied(Effect::Changed, json!({"bytes": edited.len()}));
    Ok(edited)
}

/// JSON keeps its shape, and its longest string grows. Any other text grows at its end.
fn padded(result: &str) -> Result<String, Skip> {
    let padding = HUGE_RESULT_FILLER.repeat(HUGE_RESULT_LEN.div_ceil(HUGE_RESULT_FILLER.len()));
    let root = match Node::parse(result.as_bytes()) {
        Ok(root) => root,
        Err(JsonError::NotJson) => return Ok(format!("{result}{padding}")),
        Err(error) => return Err(error.into()),
    };
    let longest = longest_string(root).ok_or(Skip::NothingToChange)?;
    let mut edits = Edits::new(result.as_bytes());
    edits.set_text(longest, &format!("{}{padding}", longest.as_text()));
    Ok(edits.apply())
}

/// Prose comes before a single word, which may be an id or a URL that the client goes on to use.
fn longest_string(node: Node<'_>) -> Option<Node<'_>> {
    if node.kind() == Kind::String {
        return Some(node);
    }
    // A client that takes only some items of a list takes the first.
    let members = node.iter_members().map(|member| member.value);
    let strings = members
        .chain(node.iter_items().take(1))
        .filter_map(longest_string);
    strings.max_by_key(|string| (string.raw().contains(' '), string.raw().len()))
}
