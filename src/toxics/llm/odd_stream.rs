//! `odd_stream`: legal but unusual, so a correct client gets the same content as ever.

use std::sync::LazyLock;
use std::time::Duration;

use futures_util::future::BoxFuture;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::codec::Framing;
use crate::dialect::view::Form;
use crate::dialect::{ParsedEvent, Signal};
use crate::net::body::{self, Response};
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::{Effect, Skip};

/// Long enough for the pieces of a split to reach the client in separate reads.
const GAP: Duration = Duration::from_millis(1);
/// An event is split inside this many of its characters, and a stream in this many events, which
/// bounds the delay.
const MAX_SPLIT_CHARACTERS: usize = 4;
const MAX_SPLIT_EVENTS: u64 = 200;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OddStream {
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
    NoSpace,
    SplitData,
    NoDone,
    Any,
}

impl Toxic for OddStream {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for OddStream {
    fn apply(&self, mut activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let framing = Framing::of(body::media_type(reply.headers()));
        let model = activation.context.dialect().replies();
        let is_legal = |mode: &Mode| match mode {
            Mode::Comments | Mode::ControlFields | Mode::NoSpace | Mode::SplitData => {
                framing.is_none_or(|framing| framing == Framing::Sse)
                    && model.is_none_or(|model| model.takes_any_sse_field())
            }
            Mode::Crlf => framing.is_none_or(Framing::is_text),
            Mode::EmptyChunks => activation.context.dialect().model().is_some(),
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
            activation
                .dice(0)
                .pick(&modes.into_iter().filter(is_legal).collect::<Vec<_>>())
        } else {
            self.mode
        };
        if framing.is_some() && !is_legal(&mode) {
            activation.skip(Skip::NotInDialect);
            return Box::pin(async { reply });
        }
        let oddity = Oddity {
            mode,
            events: 0,
            held: Vec::new(),
        };
        Box::pin(transform_reply(activation, reply, oddity))
    }
}

struct Oddity {
    mode: Mode,
    events: u64,
    /// For `coalesce`.
    held: Vec<u8>,
}

impl EventTransform for Oddity {
    const SCOPE: Scope = Scope::Streams;

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        self.events += 1;
        let is_done = event.payload == Some(b"[DONE]") && event.signal() == Signal::Terminal;
        let respelled = match self.mode {
            Mode::NoSpace => Some(without_spaces(event.raw.bytes)),
            Mode::SplitData => with_split_data(event),
            _ => None,
        };
        let respelled = respelled.filter(|bytes| bytes != event.raw.bytes);
        let (before, is_odd) = match self.mode {
            Mode::Comments => (b": keep-alive\n\n".to_vec(), true),
            // The id is the empty one, and comes first, so a reconnection resumes where it would
            // have.
            Mode::ControlFields if self.events == 1 => (b"retry: 3000\n\nid:\n\n".to_vec(), true),
            Mode::ControlFields => (b"retry: 3000\n\n".to_vec(), true),
            Mode::EmptyChunks => {
                empty_event(event).map_or((Vec::new(), false), |empty| (empty, true))
            }
            Mode::Crlf => (Vec::new(), !event.raw.bytes.contains(&b'\r')),
            Mode::NoSpace => (b":\n\n".to_vec(), true),
            Mode::SplitData => (Vec::new(), respelled.is_some()),
            Mode::NoDone => (Vec::new(), is_done),
            Mode::Split | Mode::Coalesce | Mode::Any => (Vec::new(), true),
        };
        output.send(&before);
        match self.mode {
            Mode::Crlf if is_odd => {
                for line in event.raw.bytes.split_inclusive(|byte| *byte == b'\n') {
                    output.send(&[&line[..line.len() - 1], b"\r\n"].concat());
                }
            }
            Mode::NoDone if is_odd => {}
            Mode::Split if self.events <= MAX_SPLIT_EVENTS => split(event.raw.bytes, output),
            Mode::Coalesce => {
                self.held.extend_from_slice(event.raw.bytes);
                if self.held.len() > activation.context.limits().event.0 {
                    self.finish(activation, output);
                }
            }
            _ => output.send(respelled.as_deref().unwrap_or(event.raw.bytes)),
        }
        if is_odd && !activation.is_applied() {
            activation.applied(Effect::Changed, json!({"mode": self.mode}));
        }
    }

    fn finish(&mut self, _: &mut Activation, output: &mut OutputQueue) {
        output.send(&std::mem::take(&mut self.held));
    }
}

/// Cuts inside multi-byte characters, and inside the line ends that close the event.
fn split(raw: &[u8], output: &mut OutputQueue) {
    // A binary event may end in a byte that looks like the start of a character.
    let last = raw.len() - 1;
    let inside_characters = raw[..last]
        .iter()
        .enumerate()
        .filter(|(_, byte)| **byte >= 0xc0)
        .map(|(lead, _)| lead + 1)
        .take(MAX_SPLIT_CHARACTERS);
    let mut sent = 0;
    for cut in inside_characters.chain([last]) {
        output.send(&raw[sent..cut]);
        output.rest(GAP);
        sent = cut;
    }
    output.send(&raw[sent..]);
}

/// The space after a field's colon is optional, unless the value itself starts with one.
fn without_spaces(raw: &[u8]) -> Vec<u8> {
    static SPACE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?mR-u)^(data|event|id|retry): ([^ ])").expect("the pattern is valid")
    });
    SPACE.replace_all(raw, b"$1:$2").into_owned()
}

/// A client joins `data` lines with a line feed, which after an opening brace is only white space.
fn with_split_data(event: &ParsedEvent<'_>) -> Option<Vec<u8>> {
    event.root()?;
    let members = event.payload?.strip_prefix(b"{")?;
    let payload = format!("{{\n{}", str::from_utf8(members).ok()?);
    let mut out = Vec::new();
    event.raw.write_with(payload, &mut out);
    Some(out)
}

/// An event like this one that adds nothing.
fn empty_event(event: &ParsedEvent<'_>) -> Option<Vec<u8>> {
    let view = event.view();
    if !view.finished.is_empty() {
        return None;
    }
    let text = view.deltas.iter().find(|delta| {
        delta.form == Form::Fragment && delta.is_content() && delta.channel.call.is_none()
    })?;
    let payload = event.dialect?.empty_event(event.payload?, text.channel)?;
    let mut out = Vec::new();
    event.raw.write_with(payload, &mut out);
    Some(out)
}
