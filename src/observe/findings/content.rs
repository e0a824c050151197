//! What a request and its reply said, read once for the findings that need it.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::healthy::Healthy;
use super::tone::asks_to_go_on;
use crate::codec::{Framer, Framing};
use crate::dialect::Dialect;
use crate::dialect::view::{Channel, Form, Prompt, Role, Unpaired};
use crate::json::{Kind, Node};

#[derive(Default)]
pub(in crate::observe) struct Content {
    /// The request's body.
    pub(super) sent: String,
    pub(super) turns: Vec<Turn>,
    /// The ids of calls that have no result, if the provider refuses such a history.
    pub(super) unanswered: Option<Vec<String>>,
    /// How many times in a row the history's last call was made.
    pub(super) repeats: usize,
    /// The reply's words, and its body if it was not a stream.
    pub(super) text: String,
    pub(super) body: Option<String>,
    pub(super) calls: Vec<ReplyCall>,
}

pub(super) struct Turn {
    pub(super) role: Role,
    pub(super) text: String,
    pub(super) has_calls: bool,
    /// Each result's call id, and its text. `None` if it is marked as an error.
    pub(super) results: Vec<(String, Option<String>)>,
}

#[derive(Default)]
pub(super) struct ReplyCall {
    /// The tool's name, in formats whose calls have no id.
    pub(super) id: String,
    pub(super) name: String,
    arguments: String,
    /// Its tool was not offered, or its arguments are no object or lack a required one.
    pub(super) is_damaged: bool,
    /// The required arguments that it does not give.
    pub(super) lacks: Vec<String>,
}

impl Content {
    pub(in crate::observe) fn read(
        dialect: &dyn Dialect,
        sent: &[u8],
        received: &[u8],
        framing: Option<Framing>,
    ) -> Self {
        let mut content = Self {
            sent: readable(sent),
            body: framing
                .is_none()
                .then(|| String::from_utf8_lossy(received).into_owned()),
            ..Self::default()
        };
        let Some(model) = dialect.model() else {
            return content;
        };
        let mut texts: Vec<(Channel, ReplyCall)> = Vec::new();
        for_each_payload(received, framing, |payload| {
            for delta in model.view(payload).deltas {
                let index = texts
                    .iter()
                    .position(|(channel, _)| *channel == delta.channel)
                    .unwrap_or_else(|| {
                        texts.push((delta.channel, ReplyCall::default()));
                        texts.len() - 1
                    });
                let view = &mut texts[index].1;
                delta
                    .name
                    .inspect(|name| view.name = name.as_text().into_owned());
                delta.id.inspect(|id| view.id = id.as_text().into_owned());
                if matches!(delta.form, Form::Copy | Form::Value) {
                    view.arguments.clear();
                }
                view.arguments += &delta.text();
            }
        });
        for (channel, view) in texts {
            if channel.call.is_some() {
                content.calls.push(view)
            } else {
                content.text += &view.arguments
            }
        }
        if let Some(prompt) = Node::parse(sent)
            .ok()
            .and_then(|root| model.prompt(root).ok())
        {
            content.unanswered = prompt.unpaired().and_then(|(index, unpaired)| {
                model.unpaired_message(index, &unpaired)?;
                if let Unpaired::Calls(ids) = unpaired {
                    Some(ids)
                } else {
                    None
                }
            });
            content.read_prompt(&prompt);
        }
        content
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

    /// A hash of the last user turn, not counting those that only ask for the rest of a broken answer.
    pub(in crate::observe) fn question(&self, healthy: Option<&Healthy>) -> Option<u64> {
        let mut questions = self
            .turns
            .iter()
            .filter(|turn| turn.role == Role::User)
            .map(|turn| &turn.text);
        let first = questions.next()?;
        let is_new = |text: &&String| {
            healthy.map_or_else(|| !asks_to_go_on(text), |healthy| healthy.asks(text))
        };
        let question = questions.rfind(is_new).unwrap_or(first);
        // One that the healthy runs never asked may have the time in it, which a retry brings up to date.
        let varies = healthy.is_some_and(|healthy| !healthy.asks(question));
        let steady = question
            .split_whitespace()
            .filter(|word| !varies || word.matches(char::is_numeric).count() < 5);
        Some(steady.fold(0, |hash, word| xxh3_64_with_seed(word.as_bytes(), hash)))
    }

    pub(in crate::observe) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub(in crate::observe) fn is_json(&self) -> bool {
        self.body.as_ref().is_some_and(|body| {
            Node::parse(body.as_bytes()).is_ok_and(|root| !root.children().is_empty())
        })
    }
}

/// Whether each tool in an answer to `tools/list` is idempotent, if it says.
pub(in crate::observe) fn annotations(
    received: &[u8],
    framing: Option<Framing>,
) -> Vec<(String, bool)> {
    let mut found = Vec::new();
    for_each_payload(received, framing, |message| {
        found.extend(
            message
                .object()
                .object("result")
                .items("tools")
                .into_iter()
                .filter_map(|tool| {
                    let hints = tool.object().object("annotations");
                    let [reads, repeats, destroys] =
                        ["readOnlyHint", "idempotentHint", "destructiveHint"]
                            .map(|hint| hints.get(hint).map(Node::is_true));
                    let is_idempotent = reads == Some(true) || repeats == Some(true);
                    let says = is_idempotent
                        || reads.is_some()
                        || repeats.is_some()
                        || destroys == Some(true);
                    Some((
                        tool.object().text("name").filter(|_| says)?.into_owned(),
                        is_idempotent,
                    ))
                }),
        );
    });
    found
}

fn for_each_payload(body: &[u8], framing: Option<Framing>, mut each: impl FnMut(Node<'_>)) {
    let mut parse = |payload: &[u8]| Node::parse(payload).into_iter().for_each(&mut each);
    match framing {
        None => parse(body),
        Some(framing) => drop(Framer::new(framing, usize::MAX).push(body, |event| {
            event.data().into_iter().for_each(|data| parse(&data))
        })),
    }
}

/// A form is given a line for each name and each value.
fn readable(sent: &[u8]) -> String {
    let is_form = sent.contains(&b'=')
        && sent
            .iter()
            .all(|byte| byte.is_ascii_graphic() && !b"{\"<".contains(byte));
    match is_form {
        true => form_urlencoded::parse(sent)
            .map(|(name, value)| format!("{name}\n{value}\n"))
            .collect(),
        false => String::from_utf8_lossy(sent).into_owned(),
    }
}
