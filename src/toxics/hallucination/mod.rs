//! `hallucination`: makes a reply plausible, well-formed and wrong, with no model needed.

mod channel;
mod document;
mod prose;
mod values;
mod words;

use futures_util::future::BoxFuture;
use http::HeaderMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::edit::{Editor, edit_reply};
use super::path::Path;
use super::{Action, Hit, ReplyToxic, Toxic};
use crate::dialect::ModelDialect;
use crate::dialect::framing::{Event, Framing};
use crate::dialect::json::{Edits, Node};
use crate::dialect::view::{Channel, Piece, Said};
use crate::net::Response;
use crate::settings::Invalid;
use crate::traffic::{Effect, Skip};
use crate::units::Rate;
use channel::ChannelEditor;

/// The journal keeps this many of a reply's changes, each cut to this many bytes.
const MOST_RECORDED: usize = 32;
const LONGEST_RECORDED: usize = 300;
/// Choices and tool calls of one reply past this many pass unedited.
const MOST_CHANNELS: usize = 256;

#[derive(Clone, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Hallucination {
    mode: Mode,
    /// Which values to change, in a JSON body, in structured output or in tool arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Path>,
    /// The words to plant, in place of made-up ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    /// One change is always made. This is the chance of each further one.
    severity: Rate,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "HallucinationMode")]
enum Mode {
    WrongValue,
    Fabricate,
    Contradict,
    FakeReference,
    Outdated,
    PartialTruth,
    Any,
}

const MODES: [Mode; 6] =
    [Mode::WrongValue, Mode::Fabricate, Mode::Contradict, Mode::FakeReference, Mode::Outdated, Mode::PartialTruth];

/// One change, for the journal.
#[derive(Debug)]
struct Planted {
    /// `None` for words that were added.
    was: Option<String>,
    now: String,
}

impl Default for Hallucination {
    fn default() -> Self {
        Self { mode: Mode::WrongValue, path: None, text: None, severity: Rate(0.3) }
    }
}

impl Toxic for Hallucination {
    const EDITS_TOOL_CALLS: bool = true;

    fn build(self) -> Result<Action, Invalid> {
        if self.text.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Invalid::new("is empty: give the words to plant, or remove it").at("text"));
        }
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for Hallucination {
    fn apply(&self, hit: Hit, reply: Response) -> BoxFuture<'_, Response> {
        let mode = if self.mode == Mode::Any { hit.dice(0).pick(&MODES) } else { self.mode };
        let model = hit.trace.dialect().dialect().model();
        let lie = Lie {
            plan: Self { mode, ..self.clone() },
            model,
            open: Vec::new(),
            model_event: None,
            events: 0,
            planted: Vec::new(),
            recorded: 0,
        };
        Box::pin(edit_reply(hit, reply, lie))
    }
}

/// The edit of one reply.
struct Lie {
    plan: Hallucination,
    model: Option<&'static dyn ModelDialect>,
    /// `None` beside a channel that is to be left alone.
    open: Vec<(Channel, Option<ChannelEditor>)>,
    /// The first event with content, on which events for held-back text are modelled.
    model_event: Option<(Vec<u8>, Framing)>,
    events: u64,
    planted: Vec<Planted>,
    recorded: usize,
}

impl Editor for Lie {
    fn whole(&mut self, hit: &mut Hit, body: &[u8], _: &mut HeaderMap) -> Result<String, Skip> {
        let root = Node::parse(body)?;
        let mut edits = Edits::new(body);
        if let Some(model) = self.model {
            let mut said = model.said(root);
            said.finished = said.pieces.iter().map(|piece| piece.channel.choice).collect();
            self.edit_pieces(hit, &said, &mut edits);
        }
        // A path that names nothing inside the model's output may name something around it.
        let edited = match (edits.is_empty(), self.model, &self.plan.path) {
            (false, ..) => edits.apply(),
            (true, Some(_), None) => return Err(Skip::NothingToChange),
            (true, ..) => document::edit(&self.plan, body, &mut hit.dice(1), &mut self.planted)?,
        };
        self.record(hit);
        Ok(edited)
    }

    fn event(&mut self, hit: &mut Hit, event: Event<'_>, out: &mut Vec<u8>) {
        let edited = event.data().and_then(|data| match self.model {
            Some(model) => self.edit_model_event(hit, model, event, &data, out),
            None => self.edit_plain_event(hit, &data),
        });
        match edited {
            Some(data) => event.write_with(&data, out),
            None => out.extend_from_slice(event.raw),
        }
        self.record(hit);
    }

    fn finish(&mut self, hit: &mut Hit, out: &mut Vec<u8>) {
        self.close(|_| true, out);
        self.record(hit);
    }
}

impl Lie {
    fn edit_plain_event(&mut self, hit: &mut Hit, data: &[u8]) -> Option<String> {
        self.events += 1;
        let mut dice = hit.dice(self.events);
        if !self.planted.is_empty() && !dice.chance(self.plan.severity.0) {
            return None;
        }
        document::edit(&self.plan, data, &mut dice, &mut self.planted).inspect_err(|reason| hit.skip(*reason)).ok()
    }

    fn edit_model_event(
        &mut self,
        hit: &mut Hit,
        model: &dyn ModelDialect,
        event: Event<'_>,
        data: &[u8],
        out: &mut Vec<u8>,
    ) -> Option<String> {
        if model.signal(data).ends_stream() {
            self.close(|_| true, out);
            return None;
        }
        let said = model.said(Node::parse(data).ok()?);
        if self.model_event.is_none() && said.has_content() {
            self.model_event = Some((event.raw.to_vec(), event.framing));
            hit.skip(if self.plan.path.is_some() { Skip::PathNotFound } else { Skip::NothingToChange });
        }
        let mut edits = Edits::new(data);
        self.edit_pieces(hit, &said, &mut edits);
        // The text comes before any tool call, so the start of a call ends it.
        let is_passed = |open: Channel| {
            said.pieces
                .iter()
                .any(|piece| piece.channel.choice == open.choice && piece.channel.call.is_some() && open.call.is_none())
        };
        self.close(|open| said.finished.contains(&open.choice) || is_passed(open), out);
        (!edits.is_empty()).then(|| edits.apply())
    }

    fn edit_pieces<'a>(&mut self, hit: &Hit, said: &Said<'a>, edits: &mut Edits<'a>) {
        for (position, piece) in said.pieces.iter().enumerate() {
            let Some(index) = self.channel_of(hit, piece) else { continue };
            let Some(editor) = &mut self.open[index].1 else { continue };
            let text = piece.node.text().unwrap_or_default();
            let mut edited = editor.push(&text, &mut self.planted);
            let continues = said.pieces.get(position + 1).is_some_and(|next| next.channel == piece.channel);
            if said.finished.contains(&piece.channel.choice) && !continues {
                edited += &editor.finish(&mut self.planted);
            }
            if edited != text {
                edits.set_text(piece.node, &edited);
            }
        }
    }

    fn channel_of(&mut self, hit: &Hit, piece: &Piece<'_>) -> Option<usize> {
        let channel = piece.channel;
        self.open.iter().position(|(open, _)| *open == channel).or_else(|| {
            (self.open.len() < MOST_CHANNELS).then(|| {
                // Dice of its own, so a channel gets the same edit whole as streamed.
                let dice =
                    hit.dice((1 << 63) | (channel.choice << 32) | channel.call.map_or(0, |call| call.wrapping_add(1)));
                let editor =
                    || ChannelEditor::new(self.plan.clone(), dice, channel.call.is_some(), hit.trace.limits.event.0);
                self.open.push((channel, hit.toxic.spec.selector().allows_tool(piece.tool.as_deref()).then(editor)));
                self.open.len() - 1
            })
        })
    }

    /// Ends channels, and writes an event for each that has text left to give.
    fn close(&mut self, ends: impl Fn(Channel) -> bool, out: &mut Vec<u8>) {
        let (Some(model), Some((raw, framing))) = (self.model, &self.model_event) else { return };
        let earlier = Event { raw, framing: *framing };
        for (channel, editor) in self.open.iter_mut().filter(|(channel, _)| ends(*channel)) {
            let rest = editor.as_mut().map(|editor| editor.finish(&mut self.planted)).filter(|rest| !rest.is_empty());
            if let Some(data) = rest.and_then(|rest| model.extra_event(&earlier.data()?, *channel, &rest)) {
                earlier.write_with(&data, out);
            }
        }
    }

    fn record(&mut self, hit: &mut Hit) {
        self.planted.truncate(MOST_RECORDED);
        if std::mem::replace(&mut self.recorded, self.planted.len()) == self.planted.len() {
            return;
        }
        let short = |text: &str| text[..text.floor_char_boundary(LONGEST_RECORDED)].to_owned();
        // An upstream may echo a credential, and a changed copy would give nearly all of it away.
        let entries = self.planted.iter().map(|planted| match &planted.was {
            Some(was) if hit.secrets.overlap(was) => json!({"was": "[redacted]", "now": "[redacted]"}),
            was => json!({"was": was.as_deref().map(short), "now": short(&planted.now)}),
        });
        let detail = json!({"mode": self.plan.mode, "planted": entries.collect::<Value>()});
        hit.applied(Effect::Corrupted, detail);
    }
}
