//! `bad_completion`: a well-formed reply that is no use as an answer.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::{ContentDelta, Form};
use crate::dialect::{Ending, StructuralEdit, TextEdit};
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, CompletionTransform, FirstHalf, ReplyToxic, Toxic, complete_members,
    transform_completion,
};
use crate::traffic::{Damage, Effect, Skip};

const REFUSAL: &str = "I'm sorry, but I can't help with that request.";
/// The braces mislead a client that takes the first pair of them for the JSON.
const THOUGHT: &str = "<think>\nThe answer has to have the form {...}.\n</think>\n\n";
const PREAMBLE: &str = "Here is what you asked for:\n\n";
/// `repeat` says the last sentence, or this many bytes of its end, this many more times.
const MAX_REFRAIN_LEN: usize = 200;
const REPEATS: usize = 20;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BadCompletion {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BadCompletionMode")]
enum Mode {
    #[default]
    Empty,
    Length,
    Refusal,
    ContentFilter,
    FencedJson,
    Repeat,
    NoChoices,
    NoUsage,
    EmptyAtLimit,
    FilteredHalfway,
    Aborted,
    ThinkTags,
    Preamble,
    Unfinished,
    WhiteSpace,
    BlockedPrompt,
    Recitation,
    ReasoningOnly,
    Any,
}

impl Toxic for BadCompletion {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for BadCompletion {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        use Mode::*;
        const MODES: [Mode; 8] = [
            Empty,
            Length,
            Refusal,
            ContentFilter,
            FencedJson,
            Repeat,
            NoChoices,
            NoUsage,
        ];
        let mode = if self.mode == Any {
            activation.dice(0).pick(&MODES)
        } else {
            self.mode
        };
        Box::pin(transform_completion(
            activation,
            reply,
            move |activation, model| {
                let max_held = activation.context.limits().event.0;
                let spoiling = Spoiling { mode, max_held };
                match spoiling.structural_edit().ending {
                    Some(ending) if !model.can_end_in(ending) => Err(Skip::NotInDialect),
                    _ => Ok(spoiling),
                }
            },
        ))
    }
}

struct Spoiling {
    mode: Mode,
    max_held: usize,
}

enum Text {
    Halved(FirstHalf),
    /// Arguments that come as one object.
    HalvedObject,
    /// JSON gets words around it, and prose stays as it is.
    Wrapped {
        before: &'static str,
        after: &'static str,
        /// `None` until the first character has come.
        is_json: Option<bool>,
    },
    /// The end of what has passed.
    Repeated(String),
}

impl TextEdit for Spoiling {
    type State = Text;

    fn open(&mut self, delta: &ContentDelta<'_>) -> Option<Text> {
        let wrapped = |before, after| {
            Some(Text::Wrapped {
                before,
                after,
                is_json: None,
            })
        };
        match (self.mode, delta.channel.call) {
            (Mode::Length, _) if delta.form == Form::Value => Some(Text::HalvedObject),
            (Mode::Length, _) => Some(Text::Halved(FirstHalf::default())),
            (Mode::FilteredHalfway | Mode::Aborted | Mode::Unfinished, None) => {
                Some(Text::Halved(FirstHalf::default()))
            }
            (Mode::Preamble, None) => wrapped(PREAMBLE, ""),
            (Mode::ThinkTags, None) => wrapped(THOUGHT, ""),
            (Mode::FencedJson, None) => wrapped("```json\n", "\n```"),
            (Mode::Repeat, None) => Some(Text::Repeated(String::new())),
            _ => None,
        }
    }

    fn push(&mut self, text: &mut Text, fragment: &str) -> String {
        match text {
            // It has been cut, if further on than half of the way.
            Text::Halved(half) if half.held().len() > self.max_held => String::new(),
            Text::Halved(half) => half.push(fragment),
            Text::HalvedObject => complete_members(fragment),
            Text::Wrapped {
                before,
                is_json: is_json @ None,
                ..
            } if !fragment.trim().is_empty() => {
                let opens = *is_json.insert(fragment.trim_start().starts_with(['{', '[']));
                let (space, rest) = fragment.split_at(fragment.len() - fragment.trim_start().len());
                format!("{space}{}{rest}", if opens { *before } else { "" })
            }
            Text::Wrapped { .. } => fragment.to_owned(),
            Text::Repeated(end) => {
                end.push_str(fragment);
                end.drain(..end.ceil_char_boundary(end.len().saturating_sub(MAX_REFRAIN_LEN)));
                fragment.to_owned()
            }
        }
    }

    fn finish(&mut self, text: Text) -> String {
        match text {
            Text::Wrapped {
                after,
                is_json: Some(true),
                ..
            } => after.to_owned(),
            Text::Repeated(end) if !end.trim().is_empty() => {
                let end = end.trim();
                let start = [". ", "! ", "? ", "\n"]
                    .iter()
                    .filter_map(|stop| Some(end.rfind(stop)? + stop.len()))
                    .max();
                format!(" {}", &end[start.unwrap_or(0)..]).repeat(REPEATS)
            }
            _ => String::new(),
        }
    }

    fn abandon(&mut self, text: Text) -> String {
        if let Text::Halved(half) = text {
            half.held().to_owned()
        } else {
            String::new()
        }
    }
}

impl CompletionTransform for Spoiling {
    fn structural_edit(&self) -> StructuralEdit {
        let cut_short = |ending| StructuralEdit {
            drops_calls: true,
            ending: Some(ending),
            ..StructuralEdit::default()
        };
        let instead = |ending| StructuralEdit {
            drops_text: true,
            ..cut_short(ending)
        };
        match self.mode {
            Mode::Empty | Mode::Any => instead(Ending::Stop),
            Mode::Refusal => StructuralEdit {
                text: Some(REFUSAL.to_owned()),
                ..instead(Ending::Refusal)
            },
            Mode::WhiteSpace => StructuralEdit {
                text: Some("\n\n".to_owned()),
                ..instead(Ending::Stop)
            },
            Mode::ReasoningOnly => StructuralEdit {
                adds_thought: true,
                ..instead(Ending::Stop)
            },
            Mode::BlockedPrompt => instead(Ending::BlockedPrompt),
            Mode::Recitation => instead(Ending::Recitation),
            Mode::ContentFilter => instead(Ending::Filter),
            Mode::NoChoices => instead(Ending::Absent),
            Mode::Length => StructuralEdit {
                ending: Some(Ending::Length),
                ..StructuralEdit::default()
            },
            Mode::EmptyAtLimit => instead(Ending::Length),
            Mode::FilteredHalfway => cut_short(Ending::Filter),
            Mode::Aborted => cut_short(Ending::Abort),
            Mode::NoUsage => StructuralEdit {
                drops_usage: true,
                ..StructuralEdit::default()
            },
            Mode::FencedJson
            | Mode::ThinkTags
            | Mode::Preamble
            | Mode::Unfinished
            | Mode::Repeat => StructuralEdit::default(),
        }
    }

    fn record(&self) -> (Effect, Value) {
        let effect = match self.mode {
            Mode::NoUsage => Effect::Changed,
            Mode::Empty
            | Mode::WhiteSpace
            | Mode::ReasoningOnly
            | Mode::Length
            | Mode::NoChoices
            | Mode::EmptyAtLimit
            | Mode::Aborted => Effect::Corrupted(Damage::MissingAnswer),
            Mode::ContentFilter
            | Mode::FilteredHalfway
            | Mode::BlockedPrompt
            | Mode::Recitation => Effect::Corrupted(Damage::Filtered),
            _ => Effect::Corrupted(Damage::Content),
        };
        (effect, json!({"mode": self.mode}))
    }
}
