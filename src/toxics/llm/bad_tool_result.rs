//! `bad_tool_result`: edits the newest tool result in a request.
//!
//! That reaches tools which run inside the agent's process, and never cross the proxy.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::hallucination::falsify;
use crate::json::{Edits, Node};
use crate::settings::Invalid;
use crate::toxics::engine::prompt::edit_prompt;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Inside, Request, Skip};

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BadToolResult {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BadToolResultMode")]
enum Mode {
    #[default]
    Error,
    Timeout,
    Empty,
    Malformed,
    Partial,
    WrongValue,
    Any,
}

impl Toxic for BadToolResult {
    fn inside(&self) -> Option<Inside> {
        Some(Inside::Chat)
    }

    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for BadToolResult {
    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        const MODES: [Mode; 6] = [
            Mode::Error,
            Mode::Timeout,
            Mode::Empty,
            Mode::Malformed,
            Mode::Partial,
            Mode::WrongValue,
        ];
        let mut dice = activation.dice(0);
        let toxic = activation.toxic.clone();
        let name = toxic.name.clone();
        let mode = if self.mode == Mode::Any {
            dice.pick(&MODES)
        } else {
            self.mode
        };
        let context = activation.context.clone();
        let editing = edit_prompt(activation, request, move |prompt, edits| {
            let named = prompt
                .results()
                .into_iter()
                .map(|(call, result)| (call.map(|call| &*call.name), result));
            let (tool, result) = named
                .rev()
                .find(|(tool, _)| toxic.selector().allows_tool(*tool))
                .ok_or(Skip::NothingToChange)?;
            let text = result.text();
            let half = &text[..text.floor_char_boundary(text.len() / 2)];
            let bad = match mode {
                Mode::Error | Mode::Any => {
                    "Error: the tool failed with an internal error.".to_owned()
                }
                Mode::Timeout => "Error: the tool timed out after 30 seconds.".to_owned(),
                Mode::Empty => String::new(),
                Mode::Malformed => format!("{half}\u{fffd}\u{fffd}\",:[{{"),
                Mode::Partial => first_half_of_json(&text).unwrap_or_else(|| half.to_owned()),
                Mode::WrongValue => falsify(&text, dice),
            };
            result.set(edits, &bad);
            Ok(json!({"mode": mode, "tool": tool}))
        });
        Box::pin(async move {
            let flow = editing.await;
            if matches!(mode, Mode::Error | Mode::Timeout) && context.toxics.has_applied(&name) {
                context.resources.tools.note_outcome(true);
            }
            flow
        })
    }
}

/// Still valid, with half of its items or members.
fn first_half_of_json(text: &str) -> Option<String> {
    let root = Node::parse(text.as_bytes()).ok()?;
    let mut edits = Edits::new(text.as_bytes());
    let count = root.children().len();
    edits.retain(root, |index, _| index < count / 2);
    (!edits.is_empty()).then(|| edits.apply())
}
