//! `odd_stream`: legal but unusual, so a correct client gets the same content as ever.

use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::stream::{Director, Script, direct};
use super::{Action, Hit, ReplyToxic, Toxic};
use crate::dialect::framing::{Event, Framing};
use crate::dialect::json::Node;
use crate::dialect::view::Form;
use crate::net::{Response, body};
use crate::settings::Invalid;
use crate::traffic::{Effect, Skip};

/// Long enough for the pieces of a split to reach the client in separate reads.
const GAP: Duration = Duration::from_millis(1);
/// An event is split inside this many of its characters, and a stream in this many events, which bounds the delay.
const MOST_SPLIT_CHARACTERS: usize = 4;
const MOST_SPLIT_EVENTS: u64 = 200;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct OddStream {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "OddStreamMode")]
enum Mode {
    #[default]
    Split,
    Comments,
    Crlf,
    ControlFields,
    EmptyChunks,
    Coalesce,
    Any,
}

impl Toxic for OddStream {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for OddStream {
    fn apply(&self, mut hit: Hit, reply: Response) -> BoxFuture<'_, Response> {
        let (framing, model) = (
            Framing::of(body::media_type(reply.headers())),
            hit.trace.dialect().replies(),
        );
        let is_legal = |mode: &Mode| match mode {
            Mode::Comments | Mode::ControlFields => {
                framing != Some(Framing::Lines)
                    && model.is_none_or(|model| model.takes_any_sse_field())
            }
            Mode::EmptyChunks => hit.trace.dialect().model().is_some(),
            _ => true,
        };
        let modes = [
            Mode::Split,
            Mode::Comments,
            Mode::Crlf,
            Mode::ControlFields,
            Mode::EmptyChunks,
            Mode::Coalesce,
        ];
        let mode = if self.mode == Mode::Any {
            hit.dice(0)
                .pick(&modes.into_iter().filter(is_legal).collect::<Vec<_>>())
        } else {
            self.mode
        };
        if framing.is_some() && !is_legal(&mode) {
            hit.skip(Skip::NotInDialect);
            return Box::pin(async { reply });
        }
        Box::pin(async move {
            direct(
                hit,
                reply,
                Oddity {
                    mode,
                    events: 0,
                    held: Vec::new(),
                },
            )
        })
    }
}

struct Oddity {
    mode: Mode,
    events: u64,
    /// For `coalesce`.
    held: Vec<u8>,
}

impl Director for Oddity {
    fn event(&mut self, hit: &mut Hit, event: Event<'_>, script: &mut Script) {
        self.events += 1;
        let (before, is_odd) = match self.mode {
            Mode::Comments => (b": keep-alive\n\n".to_vec(), true),
            // The id is the empty one, and comes first, so a reconnection resumes where it would have.
            Mode::ControlFields if self.events == 1 => (b"retry: 3000\n\nid:\n\n".to_vec(), true),
            Mode::ControlFields => (b"retry: 3000\n\n".to_vec(), true),
            Mode::EmptyChunks => {
                empty_event(hit, event).map_or((Vec::new(), false), |empty| (empty, true))
            }
            Mode::Crlf => (Vec::new(), !event.raw.contains(&b'\r')),
            Mode::Split | Mode::Coalesce | Mode::Any => (Vec::new(), true),
        };
        script.send(&before);
        match self.mode {
            Mode::Crlf if is_odd => event
                .raw
                .split_inclusive(|byte| *byte == b'\n')
                .for_each(|line| script.send(&[&line[..line.len() - 1], b"\r\n"].concat())),
            Mode::Split if self.events <= MOST_SPLIT_EVENTS => split(event.raw, script),
            Mode::Coalesce => {
                self.held.extend_from_slice(event.raw);
                if self.held.len() > hit.trace.limits.event.0 {
                    self.finish(hit, script);
                }
            }
            _ => script.send(event.raw),
        }
        if is_odd && !hit.is_applied() {
            hit.applied(Effect::Changed, json!({"mode": self.mode}));
        }
    }

    fn finish(&mut self, _: &mut Hit, script: &mut Script) {
        script.send(&std::mem::take(&mut self.held));
    }
}

/// Cuts inside multi-byte characters, and inside the line ends that close the event.
fn split(raw: &[u8], script: &mut Script) {
    let inside_characters = raw
        .iter()
        .enumerate()
        .filter(|(_, byte)| **byte >= 0xc0)
        .map(|(lead, _)| lead + 1)
        .take(MOST_SPLIT_CHARACTERS);
    let mut sent = 0;
    for cut in inside_characters.chain([raw.len() - 1]) {
        script.send(&raw[sent..cut]);
        script.rest(GAP);
        sent = cut;
    }
    script.send(&raw[sent..]);
}

/// An event like this one that adds nothing.
fn empty_event(hit: &Hit, event: Event<'_>) -> Option<Vec<u8>> {
    let (model, data, mut out) = (hit.trace.dialect().replies()?, event.data()?, Vec::new());
    let said = model.said(Node::parse(&data).ok()?);
    let piece = said.pieces.iter().find(|piece| {
        piece.form == Form::Fragment && piece.is_content() && piece.channel.call.is_none()
    });
    event.write_with(
        &model.empty_event(&data, piece.filter(|_| said.finished.is_empty())?.channel)?,
        &mut out,
    );
    Some(out)
}
