//! `corrupt_context`: garbles the history, and leaves a request that the provider accepts.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dialect::view::{Prompt, Role};
use crate::json::{Edits, Kind};
use crate::settings::Invalid;
use crate::toxics::engine::prompt::edit_prompt;
use crate::toxics::engine::{Action, Activation, Dice, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Request, Skip};

/// Past the windows of most models. Each word of the padding is about a token.
const DEFAULT_PADDING: u64 = 300_000;
const MAX_PADDING: u64 = 10_000_000;
const NOISE_RATE: f64 = 0.1;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CorruptContext {
    mode: Mode,
    /// For `overflow`: how much padding to add.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<u64>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "CorruptContextMode")]
enum Mode {
    #[default]
    Reorder,
    DropSystem,
    Drop,
    Duplicate,
    Noise,
    Encoding,
    Stale,
    Overflow,
    /// One of the others, but not `overflow`, which a provider may accept and charge for.
    Any,
}

impl Toxic for CorruptContext {
    fn build(self) -> Result<Action, Invalid> {
        match self.tokens {
            Some(_) if self.mode != Mode::Overflow => {
                Err(Invalid::new("needs `mode: overflow`").at("tokens"))
            }
            Some(tokens) if !(1..=MAX_PADDING).contains(&tokens) => {
                Err(Invalid::new(format!("must be from 1 to {MAX_PADDING}")).at("tokens"))
            }
            _ => Ok(Action::Request(Box::new(self))),
        }
    }
}

impl RequestToxic for CorruptContext {
    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        const MODES: [Mode; 7] = [
            Mode::Reorder,
            Mode::DropSystem,
            Mode::Drop,
            Mode::Duplicate,
            Mode::Noise,
            Mode::Encoding,
            Mode::Stale,
        ];
        let mut dice = activation.dice(0);
        let mode = if self.mode == Mode::Any {
            dice.pick(&MODES)
        } else {
            self.mode
        };
        Box::pin(edit_prompt(activation, request, move |prompt, edits| {
            self.corrupt(mode, prompt, edits, &mut dice)
                .map(|()| json!({"mode": mode}))
                .ok_or(Skip::NothingToChange)
        }))
    }
}

impl CorruptContext {
    /// `None` if the history has nothing that the mode needs.
    fn corrupt<'a>(
        &self,
        mode: Mode,
        prompt: &Prompt<'a>,
        edits: &mut Edits<'a>,
        dice: &mut Dice,
    ) -> Option<()> {
        let questions: Vec<_> = (0..prompt.turns.len())
            .filter(|index| prompt.turns[*index].role == Role::User)
            .collect();
        let last = questions.last().map(|index| &prompt.turns[*index]);
        // An earlier question, and where the next one starts.
        let earlier = questions
            .windows(2)
            .nth(dice.below(questions.len().saturating_sub(1)))
            .map(|pair| pair[0]..pair[1]);
        let mut reword = |change: &mut dyn FnMut(&str) -> String| {
            last?
                .texts
                .last()
                .map(|node| edits.set_text(*node, &change(&node.as_text())))
        };
        match mode {
            Mode::Noise => reword(&mut |text| mistype(text, dice))?,
            Mode::Encoding => reword(&mut mojibake)?,
            Mode::Overflow => reword(&mut |text| {
                "the ".repeat(self.tokens.unwrap_or(DEFAULT_PADDING) as usize) + text
            })?,
            Mode::Reorder | Mode::Any => {
                let first = prompt.turns[earlier?.start].node;
                let last = last?.node;
                edits.replace(first, last.raw());
                edits.replace(last, first.raw());
            }
            Mode::DropSystem => {
                prompt.retain_turns(edits, |index| prompt.turns[index].role != Role::System);
            }
            Mode::Drop => {
                let round = earlier?;
                prompt.retain_turns(edits, |index| {
                    !round.contains(&index) || prompt.turns[index].role == Role::System
                });
            }
            Mode::Duplicate if prompt.history.kind() == Kind::Array => edits.replace(
                last?.node,
                format!("{},{}", last?.repeatable(), last?.node.raw()),
            ),
            Mode::Duplicate => reword(&mut |text| format!("{text}\n\n{text}"))?,
            Mode::Stale => {
                let results = prompt.results();
                let ((call, newest), older) = results.split_last()?;
                let differing = || {
                    older
                        .iter()
                        .rev()
                        .filter(|(_, result)| result.text() != newest.text())
                };
                let of_same_tool = differing().find(|(other, _)| {
                    other.map(|other| &other.name) == call.map(|call| &call.name)
                });
                newest.set(
                    edits,
                    &of_same_tool.or_else(|| differing().next())?.1.text(),
                );
            }
        }
        Some(())
    }
}

/// Puts stray characters in: one for certain, and more by chance.
fn mistype(text: &str, dice: &mut Dice) -> String {
    let sure = dice.below(text.chars().count());
    let mut noisy = String::new();
    for (position, c) in text.chars().enumerate() {
        noisy.push(c);
        noisy.extend(
            (position == sure || dice.chance(NOISE_RATE))
                .then(|| dice.pick(&['#', '~', '^', '|', 'q', 'x', '\u{fffd}'])),
        );
    }
    noisy
}

/// UTF-8 read as Windows-1252. Plain ASCII would survive that, so it first gets a word processor's
/// quotes and spaces.
fn mojibake(text: &str) -> String {
    let typeset = if text.is_ascii() {
        text.replace('\'', "’").replace(' ', "\u{a0}")
    } else {
        text.to_owned()
    };
    encoding_rs::WINDOWS_1252
        .decode_without_bom_handling(typeset.as_bytes())
        .0
        .into_owned()
}
