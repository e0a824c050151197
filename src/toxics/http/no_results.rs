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

#[derive(Clone, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct NoResults {
    /// What an MCP result says in its text. Its structured content is emptied as ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
    /// Leaves the lists of an HTTP tool's reply out, as many APIs do with an empty one.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    omit: bool,
}

impl Toxic for NoResults {
    fn build(self) -> Result<Action, Invalid> {
        if self.omit && self.note.is_some() {
            return Err(Invalid::new(
                "`omit` is for an HTTP tool and `note` for an MCP tool, so give only one of them",
            ));
        }
        let edit = move |activation: &mut Activation, body: &[u8]| self.edit(activation, body);
        Ok(Action::Reply(Box::new(ResultEdit(edit))))
    }
}

impl NoResults {
    fn edit(&self, activation: &mut Activation, body: &[u8]) -> Result<String, Skip> {
        let note = self.note.as_deref();
        let edited = match activation.context.dialect().replies() {
            // A client may check an MCP result against the schema that the server has listed.
            Some(_) if self.omit => return Err(Skip::NotInDialect),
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
            None if self.omit => without_lists(body)?,
            None => emptied(body)?,
        };
        if edited.as_bytes() == body {
            return Err(Skip::NothingToChange);
        }
        activation.applied(Effect::Corrupted(Damage::FailedTool), json!({}));
        Ok(edited)
    }
}

fn without_lists(result: &[u8]) -> Result<String, Skip> {
    let mut edits = Edits::new(result);
    omit_lists(Node::parse(result)?, &mut edits);
    Ok(edits.apply())
}

fn omit_lists<'a>(node: Node<'a>, edits: &mut Edits<'a>) {
    if node.kind() != Kind::Object {
        return;
    }
    edits.retain(node, |_, value| value.kind() != Kind::Array);
    for member in node.iter_members() {
        omit_lists(member.value, edits);
    }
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
    use super::{emptied, without_lists};

    #[test]
    fn only_the_lists_that_are_fields_can_be_left_out() {
        for (result, expected) in [
            (r#"{"hits":[1],"tags":[]}"#, "{}"),
            (
                r#"{"ids":[1],"page":{"n":1,"hits":[{"a":[2]}]},"note":"two words"}"#,
                r#"{"page":{"n":1},"note":"two words"}"#,
            ),
            (r#"[{"tags":[1]}]"#, r#"[{"tags":[1]}]"#),
        ] {
            assert_eq!(without_lists(result.as_bytes()).as_deref(), Ok(expected));
        }
    }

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
