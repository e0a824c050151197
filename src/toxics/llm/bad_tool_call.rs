//! `bad_tool_call`: spoils the first tool call of a model's reply, or the first of the tool that
//! `match.tool` names.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::{Channel, ContentDelta, Form, Prompt, ReplyView};
use crate::dialect::{Ending, ModelDialect, NewCall, StructuralEdit, TextEdit};
use crate::json::{Edits, Kind, Node};
use crate::net::body::Response;
use crate::settings::{Invalid, is_default};
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, FirstHalf, ReplyToxic, Toxic, ToxicState,
    complete_members, transform_completion,
};
use crate::traffic::{Damage, Effect, Inside, Skip};

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BadToolCall {
    mode: Mode,
    /// For `truncated_arguments`: the reply admits that it reached the token limit.
    #[serde(skip_serializing_if = "is_default")]
    honest: bool,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BadToolCallMode")]
enum Mode {
    #[default]
    TruncatedArguments,
    InvalidJson,
    UnknownTool,
    MissingArgument,
    WrongType,
    Duplicate,
    SameId,
    SameIndex,
    Loop,
    AsText,
    QuotedArguments,
    Lost,
    BlankArguments,
    NoName,
    Any,
}

impl Mode {
    /// Whether it needs all of a call's arguments before it can change them.
    fn rewrites_arguments(self) -> bool {
        matches!(
            self,
            Self::InvalidJson
                | Self::MissingArgument
                | Self::WrongType
                | Self::QuotedArguments
                | Self::BlankArguments
        )
    }
}

impl Toxic for BadToolCall {
    fn inside(&self) -> Option<Inside> {
        Some(Inside::Chat)
    }

    fn build(self) -> Result<Action, Invalid> {
        if self.honest && !matches!(self.mode, Mode::TruncatedArguments | Mode::Any) {
            return Err(Invalid::new("needs `mode: truncated_arguments`").at("honest"));
        }
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for BadToolCall {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        use Mode::*;
        const MODES: [Mode; 9] = [
            TruncatedArguments,
            InvalidJson,
            UnknownTool,
            MissingArgument,
            WrongType,
            Duplicate,
            SameId,
            Loop,
            AsText,
        ];
        let mode = if self.mode == Any {
            activation.dice(0).pick(&MODES)
        } else {
            self.mode
        };
        Box::pin(transform_completion(
            activation,
            reply,
            move |activation, model| Spoiling::new(Self { mode, ..*self }, activation, model),
        ))
    }

    fn reads_prompt(&self) -> bool {
        matches!(self.mode, Mode::Loop | Mode::MissingArgument | Mode::Any)
    }
}

struct Spoiling {
    plan: BadToolCall,
    toxic: Arc<ToxicState>,
    /// Ends the id of a call that is added.
    serial: u32,
    max_held: usize,
    /// Each offered tool's name, and its required arguments.
    required: Vec<(String, Vec<String>)>,
    /// The call that is spoilt, as the model made it. For `loop`, the last call of the history.
    target: Option<(Option<Channel>, NewCall)>,
    /// For `as_text`: calls that came ahead of the target have left, so the reply stays as it is.
    is_too_late: bool,
    has_other_call: bool,
    /// `None` once it has changed some arguments, or if it is not to.
    excuse: Option<Skip>,
}

enum Arguments {
    Halved(FirstHalf),
    /// `is_object` if the format has them as an object, which cannot be left invalid.
    Held {
        text: String,
        is_object: bool,
    },
    TooLarge,
}

impl Spoiling {
    fn new(
        plan: BadToolCall,
        activation: &Activation,
        model: &dyn ModelDialect,
    ) -> Result<Self, Skip> {
        let is_stream = activation.context.is_streaming();
        if plan.mode == Mode::SameIndex && !(model.numbers_calls() && is_stream) {
            return Err(Skip::NotInDialect);
        }
        let prompt = activation
            .prompt
            .as_ref()
            .and_then(|body| model.prompt(Node::parse(body).ok()?).ok());
        let last_call = prompt
            .as_ref()
            .and_then(|prompt| last_call(activation, prompt))
            .filter(|_| plan.mode == Mode::Loop);
        if plan.mode == Mode::Loop && last_call.is_none() {
            return Err(Skip::NothingToChange);
        }
        let tools = prompt.iter().flat_map(|prompt| &prompt.tools);
        let required = tools.filter_map(|tool| {
            let names = tool.schema?.get("required")?.items();
            Some((
                tool.name.to_string(),
                names
                    .iter()
                    .map(|name| name.as_text().into_owned())
                    .collect(),
            ))
        });
        Ok(Self {
            plan,
            toxic: activation.toxic.clone(),
            serial: activation.dice(1).serial() as u32,
            max_held: activation.context.limits().event.0,
            required: required.collect(),
            target: last_call.map(|call| (None, call)),
            is_too_late: false,
            has_other_call: false,
            excuse: plan
                .mode
                .rewrites_arguments()
                .then_some(Skip::NothingToChange),
        })
    }

    /// The target again, under an id like its own.
    fn copy(&self, call: &NewCall) -> NewCall {
        let id = if self.plan.mode == Mode::SameId {
            call.id.clone()
        } else {
            call.id.as_ref().map(|id| id_like(id, self.serial))
        };
        let arguments = if call.arguments.is_empty() {
            "{}".to_owned()
        } else {
            call.arguments.clone()
        };
        NewCall {
            id,
            arguments,
            takes_first_index: self.plan.mode == Mode::SameIndex,
            name: call.name.clone(),
        }
    }

    fn spoil(&self, text: &str, is_object: bool) -> Result<String, Skip> {
        let root = Node::parse(text.as_bytes())?;
        let mut edits = Edits::new(text.as_bytes());
        let members = root.object();
        match self.plan.mode {
            Mode::TruncatedArguments => return Ok(complete_members(text)),
            Mode::InvalidJson | Mode::QuotedArguments | Mode::BlankArguments if is_object => {
                return Err(Skip::NotInDialect);
            }
            Mode::BlankArguments if members.0.is_empty() => return Ok(String::new()),
            Mode::BlankArguments => return Err(Skip::NothingToChange),
            Mode::QuotedArguments => edits.set_text(root, text),
            Mode::InvalidJson if root.kind() == Kind::Object => {
                edits.replace(root, format!("{},}}", &root.raw()[..root.raw().len() - 1]));
            }
            Mode::MissingArgument => {
                let name = self.target.as_ref().map(|(_, call)| &call.name);
                let required = self
                    .required
                    .iter()
                    .filter(|(tool, _)| Some(tool) == name)
                    .flat_map(|(_, names)| names);
                let lost = required
                    .filter_map(|name| members.get_even_null(name))
                    .chain(root.children())
                    .next();
                edits.retain(root, |_, value| {
                    !lost.is_some_and(|lost| lost.contains(value))
                });
            }
            // Validators turn "3" into 3, but no list into a number or a text.
            _ => {
                if let Some(member) = members.0.first() {
                    match member.value.kind() {
                        Kind::Array => edits.replace(member.value, member.value.as_other_type()),
                        _ => edits.replace(member.value, format!("[{}]", member.value.raw())),
                    }
                }
            }
        }
        Ok(edits.apply())
    }
}

/// Keeps an id's prefix and its length, since Mistral takes back only ids of nine letters and digits.
fn id_like(id: &str, serial: u32) -> String {
    const MIN_NEW_LEN: usize = 4;
    let digits = format!("{serial:08x}");
    let random_len = id
        .bytes()
        .rev()
        .take_while(u8::is_ascii_alphanumeric)
        .count();
    let replaced = random_len.min(digits.len());
    if replaced < MIN_NEW_LEN {
        return format!("{id}{digits}");
    }
    format!("{}{}", &id[..id.len() - replaced], &digits[..replaced])
}

fn last_call(activation: &Activation, prompt: &Prompt<'_>) -> Option<NewCall> {
    let call = prompt
        .turns
        .iter()
        .flat_map(|turn| &turn.calls)
        .rfind(|call| activation.allows_tool(Some(&call.name)))?;
    let id = (call.id != call.name).then(|| call.id.to_string());
    Some(NewCall {
        id,
        name: call.name.to_string(),
        arguments: call.arguments.to_string(),
        takes_first_index: false,
    })
}

impl TextEdit for Spoiling {
    type State = Arguments;

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<Arguments> {
        self.target
            .as_ref()
            .filter(|(channel, _)| *channel == Some(delta.channel))?;
        let is_object = delta.form == Form::Value;
        match self.plan.mode {
            mode if mode.rewrites_arguments() && delta.is_free_text => {
                self.excuse = Some(Skip::NotJson);
                None
            }
            Mode::TruncatedArguments if !is_object => Some(Arguments::Halved(FirstHalf::default())),
            mode if mode == Mode::TruncatedArguments || mode.rewrites_arguments() => {
                Some(Arguments::Held {
                    text: String::new(),
                    is_object,
                })
            }
            _ => None,
        }
    }

    fn push(&mut self, arguments: &mut Arguments, fragment: &str) -> String {
        match arguments {
            Arguments::Halved(half) if half.held().len() > self.max_held => String::new(),
            Arguments::Halved(half) => half.push(fragment),
            Arguments::Held { text, .. } if text.len() + fragment.len() > self.max_held => {
                self.excuse = Some(Skip::TooLarge);
                self.abandon(std::mem::replace(arguments, Arguments::TooLarge)) + fragment
            }
            Arguments::Held { text, .. } => {
                text.push_str(fragment);
                String::new()
            }
            Arguments::TooLarge => fragment.to_owned(),
        }
    }

    fn finish(&mut self, arguments: Arguments) -> String {
        let Arguments::Held { text, is_object } = arguments else {
            return String::new();
        };
        let spoilt = self
            .spoil(&text, is_object)
            .and_then(|new| (new != text).then_some(new).ok_or(Skip::NothingToChange));
        self.excuse = spoilt.as_ref().err().copied();
        spoilt.unwrap_or(text)
    }

    fn abandon(&mut self, arguments: Arguments) -> String {
        match arguments {
            Arguments::Halved(half) => half.held().to_owned(),
            Arguments::Held { text, .. } => text,
            Arguments::TooLarge => String::new(),
        }
    }
}

impl CompletionTransform for Spoiling {
    fn read<'a>(&mut self, view: &ReplyView<'a>, edits: &mut Edits<'a>) {
        let of_calls = view
            .deltas
            .iter()
            .filter(|delta| delta.channel.call.is_some());
        for delta in of_calls {
            // A built-in tool has no name of its own in the reply.
            let is_opening = delta.name.is_some() || delta.is_free_text;
            if let Some(name) = delta
                .tool
                .clone()
                .filter(|_| is_opening && self.target.is_none())
            {
                if self.toxic.selector().allows_tool(Some(&name)) {
                    let id = delta.id.map(|id| id.as_text().into_owned());
                    self.excuse = self
                        .excuse
                        .or((self.plan.mode == Mode::SameId && id.is_none())
                            .then_some(Skip::NotInDialect));
                    self.target = Some((
                        Some(delta.channel),
                        NewCall {
                            id,
                            name: name.into_owned(),
                            ..NewCall::default()
                        },
                    ));
                } else {
                    self.is_too_late = true;
                }
            }
            let Some((Some(channel), call)) = &mut self.target else {
                continue;
            };
            if *channel != delta.channel {
                if let (Mode::SameId, Some(id), Some(shared)) = (self.plan.mode, delta.id, &call.id)
                {
                    self.has_other_call = true;
                    edits.set_text(id, shared);
                }
                continue;
            }
            if delta.form != Form::Fragment && delta.form != Form::Opening {
                call.arguments.clear();
            }
            if call.arguments.len() <= self.max_held {
                call.arguments.push_str(&delta.text());
            }
            match (self.plan.mode, delta.name) {
                (Mode::UnknownTool, Some(name)) => {
                    edits.set_text(name, &format!("{}_v2", call.name));
                }
                (Mode::NoName, Some(name)) => edits.set_text(name, ""),
                _ => {}
            }
        }
    }

    fn structural_edit(&self) -> StructuralEdit {
        let Some((_, call)) = &self.target else {
            return StructuralEdit::default();
        };
        let unchanged = StructuralEdit::default();
        match self.plan.mode {
            Mode::TruncatedArguments if self.plan.honest => StructuralEdit {
                ending: Some(Ending::Length),
                ..unchanged
            },
            Mode::SameId if self.has_other_call || call.id.is_none() => unchanged,
            Mode::Duplicate | Mode::SameId | Mode::SameIndex => StructuralEdit {
                call: Some(self.copy(call)),
                ..unchanged
            },
            Mode::Loop => StructuralEdit {
                drops_text: true,
                drops_calls: true,
                call: Some(self.copy(call)),
                ending: Some(Ending::Calls),
                ..unchanged
            },
            // The server has seen the model start a call, and failed to parse it.
            Mode::Lost if !self.is_too_late => StructuralEdit {
                drops_calls: true,
                ending: Some(Ending::Calls),
                ..unchanged
            },
            // The markup in which many open models write a call, and which their server failed to
            // recognise.
            Mode::AsText if !self.is_too_late => {
                let name = Value::from(&*call.name);
                let arguments = self.copy(call).arguments;
                let text = format!(
                    "<tool_call>\n{{\"name\": {name}, \"arguments\": {arguments}}}\n</tool_call>"
                );
                StructuralEdit {
                    drops_calls: true,
                    text: Some(text),
                    ending: Some(Ending::Stop),
                    ..unchanged
                }
            }
            _ => unchanged,
        }
    }

    fn record(&self) -> (Effect, Value) {
        // A wrong type, a repeated call, or a call written as text may be what the model meant.
        let is_visible = matches!(
            self.plan.mode,
            Mode::TruncatedArguments
                | Mode::InvalidJson
                | Mode::UnknownTool
                | Mode::NoName
                | Mode::MissingArgument
                | Mode::SameIndex
        );
        let effect = match self.plan.mode {
            Mode::BlankArguments => Effect::Changed,
            Mode::Lost => Effect::Corrupted(Damage::MissingAnswer),
            _ => Effect::Corrupted(Damage::ToolCall { is_visible }),
        };
        (
            effect,
            json!({
                "mode": self.plan.mode,
                "tool": self.target.as_ref().map(|(_, call)| &call.name),
            }),
        )
    }

    fn excuse(&self) -> Option<Skip> {
        self.excuse
    }
}
