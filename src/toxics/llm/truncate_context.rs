//! `truncate_context`: silently drops part of the history, and leaves a request that the provider
//! accepts.

use std::ops::Range;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::dialect::view::{Prompt, Role, Turn};
use crate::json::Edits;
use crate::settings::Invalid;
use crate::toxics::engine::prompt::edit_prompt;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::Request;
use crate::units::Rate;

/// Under `keep`, where other turns could go, the last user turn loses text only if it has more
/// tokens than this.
const LONG_TURN: u64 = 256;

#[derive(Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct TruncateContext {
    /// The share of the history's tokens that stays, a kept system prompt aside. By default 0.5.
    #[serde(skip_serializing_if = "Option::is_none")]
    keep: Option<Rate>,
    /// The size to cut the whole history to, in estimated tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    /// Which part goes.
    from: Part,
    keep_system: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "TruncateFrom")]
enum Part {
    Start,
    Middle,
    End,
}

impl Default for TruncateContext {
    fn default() -> Self {
        Self {
            keep: None,
            max_tokens: None,
            from: Part::Start,
            keep_system: true,
        }
    }
}

impl Toxic for TruncateContext {
    fn build(self) -> Result<Action, Invalid> {
        if self.keep.is_some() && self.max_tokens.is_some() {
            return Err(
                Invalid::new("give `keep` or `max_tokens`, not both (`null` unsets one)")
                    .at("max_tokens"),
            );
        }
        Ok(Action::Request(Box::new(self)))
    }
}

impl RequestToxic for TruncateContext {
    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        _: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(edit_prompt(activation, request, |prompt, edits| {
            Ok(self.truncate(prompt, edits))
        }))
    }
}

/// Turns that stay or go together.
struct Group {
    turns: Range<usize>,
    role: Role,
    tokens: u64,
    kept: bool,
}

impl TruncateContext {
    fn truncate<'a>(&self, prompt: &Prompt<'a>, edits: &mut Edits<'a>) -> Value {
        let mut groups = prompt
            .groups()
            .into_iter()
            .map(|turns| Group::new(turns, &prompt.turns))
            .collect::<Vec<_>>();
        let is_fixed = |group: &Group| self.keep_system && group.role == Role::System;
        let last_user = groups
            .iter()
            .rposition(|group| group.role == Role::User)
            .unwrap_or(groups.len() - 1);
        let before: u64 = groups.iter().map(|group| group.tokens).sum();
        let fixed: u64 = groups
            .iter()
            .filter(|group| is_fixed(group))
            .map(|group| group.tokens)
            .sum();
        let budget = match self.max_tokens {
            Some(max) => max.saturating_sub(fixed),
            None => ((before - fixed) as f64 * self.keep.map_or(0.5, |keep| keep.0)) as u64,
        };

        // Results that answer turns which the provider holds must stay.
        let can_go = |index: &usize| {
            *index != last_user && !is_fixed(&groups[*index]) && groups[*index].role != Role::Tool
        };
        let droppable: Vec<_> = (0..groups.len()).filter(can_go).collect();
        let mut size = before - fixed;
        // Some providers refuse a model's turn that no user's turn leads up to, so a question goes
        // with its last answer.
        let mut answers = vec![0; groups.len()];
        let questions = groups
            .iter()
            .enumerate()
            .scan(None, |question, (index, group)| {
                *question = if group.role == Role::User {
                    Some(index)
                } else {
                    *question
                };
                Some(question.filter(|_| group.role == Role::Assistant))
            });
        let questions: Vec<_> = questions.collect();
        for question in questions.iter().flatten() {
            answers[*question] += 1;
        }
        for index in self.in_order(&droppable) {
            if size <= budget || answers[index] > 0 || !groups[index].kept {
                continue;
            }
            if let Some(question) = questions[index] {
                answers[question] -= 1;
            }
            let unanswered = questions[index]
                .filter(|question| answers[*question] == 0 && *question != last_user);
            for gone in [index].into_iter().chain(unanswered) {
                groups[gone].kept = false;
                size -= groups[gone].tokens;
            }
        }

        let kept: Vec<_> = groups
            .iter()
            .flat_map(|group| group.turns.clone().map(|_| group.kept))
            .collect();
        prompt.retain_turns(edits, |index| kept[index]);
        let lone = &groups[last_user];
        let mut text_cut = false;
        if size > budget
            && !is_fixed(lone)
            && (droppable.is_empty() || self.max_tokens.is_some() || lone.tokens > LONG_TURN)
        {
            let share = budget as f64 / size as f64;
            text_cut = self.cut_text(edits, &prompt.turns[lone.turns.start], share);
            size = if text_cut { budget } else { size };
        }

        let dropped = kept.iter().filter(|kept| !**kept).count();
        json!({
            "turns_dropped": dropped,
            "text_cut": text_cut,
            "tokens_before": before,
            "tokens_after": size + fixed,
        })
    }

    /// The order in which groups are given up.
    fn in_order(&self, groups: &[usize]) -> Vec<usize> {
        let mut order: Vec<_> = groups.iter().copied().enumerate().collect();
        order.sort_by_key(|(position, _)| match self.from {
            Part::Start => *position,
            Part::Middle => {
                2 * (2 * position).abs_diff(groups.len()) + usize::from(2 * position < groups.len())
            }
            Part::End => groups.len() - position,
        });
        order.into_iter().map(|(_, group)| group).collect()
    }

    /// Leaves at least one character, since providers refuse empty text. Returns whether anything
    /// went.
    fn cut_text<'a>(&self, edits: &mut Edits<'a>, turn: &Turn<'a>, share: f64) -> bool {
        let mut any_cut = false;
        for node in &turn.texts {
            let full = node.text().unwrap_or_default();
            let text = full.trim();
            let length = ((text.len() as f64 * share) as usize)
                .max(1)
                .min(text.len());
            let head = |length| &text[..text.ceil_char_boundary(length)];
            let tail = |length: usize| &text[text.floor_char_boundary(text.len() - length)..];
            let left = match self.from {
                Part::Start => tail(length).to_owned(),
                Part::Middle => [head(length.div_ceil(2)), tail(length / 2)].concat(),
                Part::End => head(length).to_owned(),
            };
            if left.len() < text.len() {
                edits.set_text(*node, &left);
                any_cut = true;
            }
        }
        any_cut
    }
}

impl Group {
    fn new(range: Range<usize>, turns: &[Turn<'_>]) -> Self {
        let tokens = turns[range.clone()].iter().map(Turn::tokens).sum();
        Self {
            role: turns[range.start].role,
            turns: range,
            tokens,
            kept: true,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::dialect::DialectName;

    fn truncate(attributes: Value, messages: &[Value]) -> Option<Vec<Value>> {
        let toxic: TruncateContext = crate::settings::read(&attributes).unwrap();
        let body = json!({"model": "m", "messages": messages, "x": 1}).to_string();
        let dialect = DialectName::OpenaiChat.dialect().model().unwrap();
        let edited =
            crate::toxics::engine::prompt::edited(dialect, body.as_bytes(), |prompt, edits| {
                Ok(toxic.truncate(prompt, edits))
            })
            .ok()?
            .body;
        assert!(
            edited.starts_with(r#"{"model":"m","messages":["#) && edited.ends_with(r#"],"x":1}"#)
        );
        serde_json::from_str::<Value>(&edited).unwrap()["messages"]
            .as_array()
            .cloned()
    }

    fn turn(role: &str, text: &str) -> Value {
        json!({"role": role, "content": text})
    }

    fn texts(attributes: Value, messages: &[Value]) -> String {
        let kept = truncate(attributes, messages).unwrap();
        kept.iter()
            .map(|message| message["content"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn whole_turns_go_from_the_chosen_part() {
        let roles = [
            "system",
            "user",
            "assistant",
            "user",
            "assistant",
            "user",
            "assistant",
            "user",
        ];
        let history: Vec<_> = roles
            .iter()
            .zip(["s", "u1", "a1", "u2", "a2", "u3", "a3", "u4"])
            .map(|(role, text)| turn(role, text))
            .collect();
        assert_eq!(texts(json!({}), &history), "s u3 a3 u4");
        assert_eq!(texts(json!({"from": "end"}), &history), "s u1 a1 u4");
        assert_eq!(
            texts(json!({"from": "middle", "keep": 0.6}), &history),
            "s u1 a1 u4"
        );
        assert_eq!(
            texts(json!({"keep": 0, "keep_system": false}), &history),
            "u4"
        );
        assert_eq!(texts(json!({"max_tokens": 20}), &history), "s u3 a3 u4");
        assert_eq!(truncate(json!({"keep": 1}), &history), None);
        assert_eq!(truncate(json!({"max_tokens": 1000}), &history), None);
    }

    #[test]
    fn a_long_run_of_tool_calls_loses_only_its_share() {
        let exchange = |id: usize| {
            [
                json!({"role": "assistant", "tool_calls": [{"id": id.to_string()}]}),
                json!({"role": "tool", "tool_call_id": id.to_string(), "content": "result"}),
            ]
        };
        let history: Vec<_> = [turn("user", "first")]
            .into_iter()
            .chain((0..10).flat_map(exchange))
            .chain([turn("user", "last")])
            .collect();
        assert_eq!(
            truncate(json!({"keep": 0.95}), &history).unwrap(),
            [&history[..1], &history[3..]].concat()
        );
    }

    #[test]
    fn a_lone_turn_loses_text() {
        let history = [turn("system", "s"), turn("user", "aaaabbbbccccdddd")];
        assert_eq!(texts(json!({}), &history), "s ccccdddd");
        assert_eq!(texts(json!({"from": "middle"}), &history), "s aaaadddd");
        assert_eq!(texts(json!({"from": "end"}), &history), "s aaaabbbb");
    }

    /// Rounds of a user's question, any number of tool exchanges, and perhaps an answer.
    fn history() -> impl Strategy<Value = Vec<Value>> {
        let text = || "[aé🙂][a é🙂]{0,40}";
        let round = (
            text(),
            prop::collection::vec(prop::collection::vec(text(), 1..4), 0..3),
            prop::option::of(text()),
        );
        (prop::option::of(text()), prop::collection::vec(round, 1..5)).prop_map(
            |(system, rounds)| {
                let mut messages: Vec<_> = system.iter().map(|text| turn("system", text)).collect();
                for (question, exchanges, answer) in rounds {
                    messages.push(turn("user", &question));
                    for results in exchanges {
                        let ids: Vec<_> = (0..results.len())
                            .map(|call| format!("call_{}_{call}", messages.len()))
                            .collect();
                        let call = |id| {
                            json!({
                                "id": id,
                                "type": "function",
                                "function": {"name": "f", "arguments": "{}"},
                            })
                        };
                        messages.push(json!({
                            "role": "assistant",
                            "content": null,
                            "tool_calls": ids.iter().map(call).collect::<Value>(),
                        }));
                        messages.extend(ids.iter().zip(results).map(|(id, text)| {
                            json!({
                                "role": "tool",
                                "tool_call_id": id,
                                "content": text,
                            })
                        }));
                    }
                    messages.extend(answer.map(|text| turn("assistant", &text)));
                }
                messages
            },
        )
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(400))]

        #[test]
        fn a_tool_calling_history_stays_valid(
            history in history(),
            keep in prop_oneof![Just(0.0), 0.0..=1.0],
            from in prop::sample::select(vec!["start", "middle", "end"]),
            keep_system: bool,
        ) {
            let Some(kept) = truncate(
                json!({"keep": keep, "from": from, "keep_system": keep_system}),
                &history,
            ) else {
                let turns = history
                    .iter()
                    .filter(|message| message["role"] != "system")
                    .count();
                prop_assert!(
                    turns == 1,
                    "only a lone, very short turn can have nothing to lose"
                );
                return Ok(());
            };
            prop_assert!(json!(kept).to_string().len() < json!(history).to_string().len());
            let mut waiting: Vec<&Value> = Vec::new();
            for message in &kept {
                if message["role"] == "tool" {
                    prop_assert_eq!(waiting.pop(), Some(&message["tool_call_id"]));
                } else {
                    prop_assert!(waiting.is_empty());
                    waiting.extend(
                        message["tool_calls"]
                            .as_array()
                            .into_iter()
                            .flatten()
                            .rev()
                            .map(|call| &call["id"]),
                    );
                }
                prop_assert_ne!(message["content"].as_str().map(str::trim), Some(""));
            }
            prop_assert!(waiting.is_empty());
            prop_assert_eq!(
                &kept
                    .iter()
                    .find(|message| message["role"] != "system")
                    .unwrap()["role"],
                "user"
            );
            prop_assert!(!keep_system || history[0]["role"] != "system" || kept[0] == history[0]);
            let last_user = |messages: &[Value]| {
                messages
                    .iter()
                    .rfind(|message| message["role"] == "user")
                    .cloned()
            };
            prop_assert!(history.len() <= 2 || last_user(&kept) == last_user(&history));
        }
    }
}
