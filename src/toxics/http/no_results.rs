//! `no_results`: a tool succeeds, but has found nothing.
//!
//! `check` compares what an agent does about this with what it does about a failure of the tool.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::result_edit::ResultEdit;
use crate::dialect::view::Form;
use crate::json::{Edits, JsonError, Kind, Node};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Toxic};
use crate::traffic::{Damage, Effect, Skip};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NoResults {
    /// What an MCP result says in its text. Its structured content is emptied as ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

impl Toxic for NoResults {
    fn build(self) -> Result<Action, Invalid> {
        let edit = move |activation: &mut Activation, body: &[u8]| {
            edit(activation, body, self.note.as_deref())
        };
        Ok(Action::Reply(Box::new(ResultEdit(edit))))
    }
}

fn edit(activation: &mut Activation, body: &[u8], note: Option<&str>) -> Result<String, Skip> {
    let edited = match activation.context.dialect().replies() {
        Some(mcp) => {
            let mut edits = Edits::new(body);
            for delta in mcp.view(Node::parse(body)?).deltas {
                match note.filter(|_| delta.form != Form::Value) {
                    Some(note) => delta.set(&mut edits, note),
                    None => delta.set(&mut edits, &emptied(delta.text().as_bytes())?),
                }
            }
            edits.apply()
        }
        None if note.is_some() => return Err(Skip::NotMcp),
        None => emptied(body)?,
    };
    if edited.as_bytes() == body {
        return Err(Skip::NothingToChange);
    }
    activation.applied(Effect::Corrupted(Damage::FailedTool), json!({}));
    Ok(edited)
}

/// JSON keeps its shape, and any other text becomes empty.
fn emptied(result: &[u8]) -> Result<String, Skip> {
    let root = match Node::parse(result) {
        Ok(root) => root,
        Err(JsonError::NotJson) => return Ok(String::new()),
        Err(error) => return Err(error.into()),
    };
    // A single word, such as a status or an id, is what makes a reply valid. It goes only if
    // nothing else can.
    let mut edits = Edits::new(result);
    empty(root, false, &mut edits);
    if edits.is_empty() {
        empty(root, true, &mut edits);
    }
    Ok(edits.apply())
}

fn empty<'a>(node: Node<'a>, takes_words: bool, edits: &mut Edits<'a>) {
    match node.kind() {
        Kind::Array if node.iter_items().next().is_some() => edits.replace(node, "[]"),
        Kind::String if takes_words || node.raw().contains(' ') => edits.set_text(node, ""),
        _ => {
            for member in node.iter_members() {
                empty(member.value, takes_words, edits);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::emptied;

    #[test]
    fn lists_and_prose_are_emptied_and_single_words_only_if_there_is_nothing_else() {
        for (result, expected) in [
            (
                r#"{"status":"ok","page":{"hits":[1],"note":"two words"},"n":1}"#,
                r#"{"status":"ok","page":{"hits":[],"note":""},"n":1}"#,
            ),
            (r#"{"city":"Zürich","n":1}"#, r#"{"city":"","n":1}"#),
            ("plain text", ""),
        ] {
            assert_eq!(emptied(result.as_bytes()).as_deref(), Ok(expected));
        }
    }
}
