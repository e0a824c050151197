//! `bad_completion`: a well-formed reply that is no use as an answer.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::reshape::{FirstHalf, Reshape, complete_members, reshape};
use super::{Action, Hit, ReplyToxic, Toxic};
use crate::dialect::recast::{Ending, Recast};
use crate::dialect::rewrite::TextEdit;
use crate::dialect::view::{Form, Piece};
use crate::net::Response;
use crate::settings::Invalid;
use crate::traffic::{Effect, Skip};

const REFUSAL: &str = "I'm sorry, but I can't help with that request.";
/// `repeat` says the last sentence, or this many bytes of its end, this many more times.
const LONGEST_REFRAIN: usize = 200;
const REPEATS: usize = 20;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BadCompletion {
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
    Any,
}

impl Toxic for BadCompletion {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for BadCompletion {
    fn apply(&self, hit: Hit, reply: Response) -> BoxFuture<'_, Response> {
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
            hit.dice(0).pick(&MODES)
        } else {
            self.mode
        };
        Box::pin(reshape(hit, reply, move |hit, model| match mode {
            ContentFilter if !model.filters_content() => Err(Skip::NotInDialect),
            _ => Ok(Spoiling {
                mode,
                most_held: hit.trace.limits.event.0,
            }),
        }))
    }
}

struct Spoiling {
    mode: Mode,
    most_held: usize,
}

enum Text {
    Halved(FirstHalf),
    /// Arguments that come as one object.
    HalvedObject,
    /// `None` until its first character shows whether it is JSON.
    Fenced(Option<bool>),
    /// The end of what has passed.
    Repeated(String),
}

impl TextEdit for Spoiling {
    type State = Text;

    fn open(&mut self, piece: &Piece<'_>) -> Option<Text> {
        match (self.mode, piece.channel.call) {
            (Mode::Length, _) if piece.form == Form::Value => Some(Text::HalvedObject),
            (Mode::Length, _) => Some(Text::Halved(FirstHalf::default())),
            (Mode::FencedJson, None) => Some(Text::Fenced(None)),
            (Mode::Repeat, None) => Some(Text::Repeated(String::new())),
            _ => None,
        }
    }

    fn push(&mut self, text: &mut Text, fragment: &str) -> String {
        match text {
            // It has been cut, if further on than half of the way.
            Text::Halved(half) if half.held().len() > self.most_held => String::new(),
            Text::Halved(half) => half.push(fragment),
            Text::HalvedObject => complete_members(fragment),
            Text::Fenced(is_json @ None) if !fragment.trim().is_empty() => {
                let opens = *is_json.insert(fragment.trim_start().starts_with(['{', '[']));
                let (space, rest) = fragment.split_at(fragment.len() - fragment.trim_start().len());
                format!("{space}{}{rest}", if opens { "```json\n" } else { "" })
            }
            Text::Fenced(_) => fragment.to_owned(),
            Text::Repeated(end) => {
                end.push_str(fragment);
                end.drain(..end.ceil_char_boundary(end.len().saturating_sub(LONGEST_REFRAIN)));
                fragment.to_owned()
            }
        }
    }

    fn finish(&mut self, text: Text) -> String {
        match text {
            Text::Fenced(Some(true)) => "\n```".to_owned(),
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

impl Reshape for Spoiling {
    fn recast(&self) -> Recast {
        let instead = |ending| Recast {
            drops_text: true,
            drops_calls: true,
            ending: Some(ending),
            ..Recast::default()
        };
        match self.mode {
            Mode::Empty | Mode::Any => instead(Ending::Stop),
            Mode::Refusal => Recast {
                text: Some(REFUSAL.to_owned()),
                ..instead(Ending::Refusal)
            },
            Mode::ContentFilter => instead(Ending::Filter),
            Mode::NoChoices => instead(Ending::Absent),
            Mode::Length => Recast {
                ending: Some(Ending::Length),
                ..Recast::default()
            },
            Mode::NoUsage => Recast {
                drops_usage: true,
                ..Recast::default()
            },
            Mode::FencedJson | Mode::Repeat => Recast::default(),
        }
    }

    fn record(&self) -> (Effect, Value) {
        (
            if self.mode == Mode::NoUsage {
                Effect::Changed
            } else {
                Effect::Corrupted
            },
            json!({"mode": self.mode}),
        )
    }
}
