//! What a request and its reply said, read once for the findings that need it.

use crate::codec::{Framer, Framing};
use crate::dialect::ModelDialect;
use crate::dialect::view::{Channel, Form, Prompt, Role, Unpaired};
use crate::json::{Kind, Node};
use crate::traffic::{Attempt, Bodies};

#[derive(Default)]
pub(crate) struct Content {
    /// The request's body.
    pub(crate) sent: String,
    pub(crate) turns: Vec<Turn>,
    /// The ids of calls that have no result, if the provider refuses such a history.
    pub(crate) unanswered: Option<Vec<String>>,
    /// How many times in a row the history's last call was made.
    pub(crate) repeats: usize,
    /// The reply's words, and its body if it was not a stream.
    pub(crate) text: String,
    pub(crate) body: Option<String>,
    pub(crate) calls: Vec<ReplyCall>,
}

pub(crate) struct Turn {
    pub(crate) role: Role,
    pub(crate) text: String,
    pub(crate) has_calls: bool,
    /// Each result's call id, and its text. `None` if it is marked as an error.
    pub(crate) results: Vec<(String, Option<String>)>,
}

#[derive(Default)]
pub(crate) struct ReplyCall {
    /// The tool's name, in formats whose calls have no id.
    pub(crate) id: String,
    pub(crate) name: String,
    arguments: String,
    /// Its tool was not offered, or its arguments are no object or lack a required one.
    pub(crate) is_damaged: bool,
    /// The required arguments that it does not give.
    pub(crate) lacks: Vec<String>,
}

impl Content {
    pub(crate) fn read(attempt: &Attempt) -> Self {
        let Bodies { sent, received, .. } = &attempt.bodies;
        let mut content = Self {
            sent: readable(sent),
            body: attempt
                .framing
                .is_none()
                .then(|| String::from_utf8_lossy(received).into_owned()),
            ..Self::default()
        };
        let Some(model) = attempt.dialect.dialect().model() else {
            return content;
        };
        content.read_reply(model, received, attempt.framing);
        if let Ok(root) = Node::parse(sent)
            && let Ok(prompt) = model.prompt(root)
        {
            if let Some((index, unpaired)) = prompt.unpaired()
                && model.unpaired_message(index, &unpaired).is_some()
                && let Unpaired::Calls(ids) = unpaired
            {
                content.unanswered = Some(ids);
            }
            content.read_prompt(&prompt);
        }
        content
    }

    fn read_reply(&mut self, model: &dyn ModelDialect, received: &[u8], framing: Option<Framing>) {
        /// The choices and tool calls of a reply past this many are not read.
        const MAX_CHANNELS: usize = 256;
        // A choice's words are gathered in the same way as a call's arguments.
        let mut texts: Vec<(Channel, ReplyCall)> = Vec::new();
        for_each_payload(received, framing, |payload| {
            for delta in model.view(payload).deltas {
                let known = texts
                    .iter()
                    .position(|(channel, _)| *channel == delta.channel);
                let index = known.unwrap_or(texts.len());
                if known.is_none() && index < MAX_CHANNELS {
                    texts.push((delta.channel, ReplyCall::default()));
                }
                let Some((_, text)) = texts.get_mut(index) else {
                    continue;
                };
                if let Some(name) = delta.name {
                    text.name = name.as_text().into_owned();
                }
                if let Some(id) = delta.id {
                    text.id = id.as_text().into_owned();
                }
                if matches!(delta.form, Form::Copy | Form::Value) {
                    text.arguments.clear();
                }
                text.arguments += &delta.text();
            }
        });
        for (channel, text) in texts {
            if channel.call.is_some() {
                self.calls.push(text);
            } else {
                self.text += &text.arguments;
            }
        }
    }

    fn read_prompt(&mut self, prompt: &Prompt<'_>) {
        let turns = prompt.turns.iter().map(|turn| Turn {
            role: turn.role,
            text: turn.text(),
            has_calls: !turn.calls.is_empty(),
            results: turn
                .results
                .iter()
                .map(|result| {
                    (
                        result.id.to_string(),
                        (!result.is_error).then(|| result.text()),
                    )
                })
                .collect(),
        });
        self.turns = turns.collect();
        let calls: Vec<_> = prompt
            .turns
            .iter()
            .flat_map(|turn| &turn.calls)
            .map(|call| (&call.name, &call.arguments))
            .collect();
        self.repeats = calls
            .iter()
            .rev()
            .take_while(|call| Some(*call) == calls.last())
            .count();
        for call in &mut self.calls {
            let tool = prompt.tools.iter().find(|tool| tool.name == call.name);
            let required = tool
                .and_then(|tool| tool.schema?.get("required"))
                .map(Node::items)
                .unwrap_or_default();
            let arguments = Node::parse(call.arguments.as_bytes())
                .ok()
                .filter(|root| root.kind() == Kind::Object);
            let lacks = required
                .iter()
                .map(|name| name.as_text())
                .filter(|name| arguments.is_none_or(|given| given.get(name).is_none()));
            call.lacks = lacks.map(Into::into).collect();
            call.is_damaged = tool.is_none()
                || !call.lacks.is_empty()
                || (arguments.is_none() && !call.arguments.is_empty());
            if call.id.is_empty() {
                call.id.clone_from(&call.name);
            }
        }
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(crate) fn is_json(&self) -> bool {
        self.body.as_ref().is_some_and(|body| {
            Node::parse(body.as_bytes()).is_ok_and(|root| !root.children().is_empty())
        })
    }
}

/// Calls `each` for a whole JSON body, or for each JSON payload of a stream.
pub(super) fn for_each_payload(
    body: &[u8],
    framing: Option<Framing>,
    mut each: impl FnMut(Node<'_>),
) {
    let mut parse = |payload: &[u8]| {
        if let Ok(root) = Node::parse(payload) {
            each(root);
        }
    };
    let Some(framing) = framing else {
        return parse(body);
    };
    // The body has been cut to a size already, so no event needs a cap.
    let _ = Framer::new(framing.codec(), usize::MAX).push(body, |event| {
        if let Some(payload) = event.payload() {
            parse(&payload);
        }
    });
}

/// A form is given a line for each name and each value.
fn readable(sent: &[u8]) -> String {
    let is_form = sent.contains(&b'=')
        && sent
            .iter()
            .all(|byte| byte.is_ascii_graphic() && !b"{\"<".contains(byte));
    if is_form {
        form_urlencoded::parse(sent)
            .map(|(name, value)| format!("{name}\n{value}\n"))
            .collect()
    } else {
        String::from_utf8_lossy(sent).into_owned()
    }
}
