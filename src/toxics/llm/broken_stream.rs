//! `broken_stream`: a stream that goes wrong part of the way through, under its 200.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

use crate::dialect::{ApiError, ErrorKind, ParsedEvent, Signal};
use crate::json::Node;
use crate::net::Cut;
use crate::net::body::Response;
use crate::settings::{self, Invalid, whole_number};
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::{Damage, Effect, Skip};
use crate::units::Span;

/// `at: text` lets this many events with content through first.
const SOME_CONTENT: u64 = 2;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct BrokenStream {
    mode: Mode,
    at: At,
    /// For `error`. By default `overloaded`.
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<ErrorKind>,
    /// For `stall` and `pings`: the stream resumes after this long.
    #[serde(skip_serializing_if = "Option::is_none")]
    duration: Option<Span>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "BrokenStreamMode")]
enum Mode {
    #[default]
    End,
    Reset,
    Stall,
    Pings,
    Error,
    Failed,
    Drop,
    Duplicate,
    Swap,
    Any,
}

/// The event that is the first to be affected.
#[derive(Clone, Copy, JsonSchema, Serialize)]
#[serde(untagged)]
enum At {
    Place(Place),
    /// From 1.
    Number(u64),
}

#[derive(Clone, Copy, Deserialize, JsonSchema, Serialize)]
#[serde(rename_all = "snake_case")]
enum Place {
    Text,
    Start,
    ToolArguments,
    Finish,
}

impl Default for At {
    fn default() -> Self {
        Self::Place(Place::Text)
    }
}

impl<'de> Deserialize<'de> for At {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        match whole_number(&value) {
            Some(0) => Err(de::Error::custom("events count from 1")),
            Some(number) => Ok(Self::Number(number)),
            None => settings::read(&value)
                .map(Self::Place)
                .map_err(de::Error::custom),
        }
    }
}

impl Toxic for BrokenStream {
    fn build(self) -> Result<Action, Invalid> {
        if self.kind.is_some() && !matches!(self.mode, Mode::Error | Mode::Any) {
            return Err(Invalid::new("needs `mode: error`").at("kind"));
        }
        if self.duration.is_some() && !matches!(self.mode, Mode::Stall | Mode::Pings | Mode::Any) {
            return Err(Invalid::new("needs `mode: stall` or `mode: pings`").at("duration"));
        }
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for BrokenStream {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        const MODES: [Mode; 8] = [
            Mode::End,
            Mode::Reset,
            Mode::Stall,
            Mode::Pings,
            Mode::Error,
            Mode::Drop,
            Mode::Duplicate,
            Mode::Swap,
        ];
        let mode = if self.mode == Mode::Any {
            activation.dice(0).pick(&MODES)
        } else {
            self.mode
        };
        let breaking = Breaking {
            plan: Self { mode, ..*self },
            events: 0,
            with_content: 0,
            with_arguments: 0,
            done: false,
            swapped: None,
            opening: Vec::new(),
        };
        Box::pin(transform_reply(activation, reply, breaking))
    }
}

struct Breaking {
    plan: BrokenStream,
    /// How many events have come, and how many of them had content, and tool arguments.
    events: u64,
    with_content: u64,
    with_arguments: u64,
    done: bool,
    /// The event that waits for the next one to overtake it.
    swapped: Option<Vec<u8>>,
    /// For `failed`: the first event's payload, which describes the reply.
    opening: Vec<u8>,
}

/// What an event is, as far as choosing one goes.
struct Gist {
    has_content: bool,
    has_arguments: bool,
    has_whole_arguments: bool,
    ends_text: bool,
    concludes: bool,
}

impl Gist {
    fn of(event: &ParsedEvent<'_>) -> Self {
        let view = event.view();
        let concludes = view.concludes || event.signal() == Signal::Terminal;
        let mut arguments = view
            .deltas
            .iter()
            .filter(|delta| delta.channel.call.is_some() && delta.is_content())
            .peekable();
        Self {
            has_content: event.dialect.is_none() || view.has_content(),
            has_arguments: arguments.peek().is_some(),
            has_whole_arguments: arguments
                .any(|delta| Node::parse(delta.text().as_bytes()).is_ok()),
            ends_text: concludes
                || !view.finished.is_empty()
                || view.deltas.iter().any(|delta| !delta.is_content()),
            concludes,
        }
    }
}

impl EventTransform for Breaking {
    const SCOPE: Scope = Scope::Streams;

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        if self.done || event.payload.is_none() {
            return output.send(event.raw.bytes);
        }
        if self.plan.mode == Mode::Failed && self.events == 0 {
            self.opening = event.payload.unwrap_or_default().to_vec();
        }
        let gist = Gist::of(event);
        if self.swapped.is_some() {
            return self.overtake(activation, event, &gist, output);
        }
        if !self.has_arrived(&gist) {
            return output.send(event.raw.bytes);
        }
        let duration = self.plan.duration.map(|span| span.0);
        let (effect, copies) = match self.plan.mode {
            Mode::Swap => return self.swapped = Some(event.raw.bytes.to_vec()),
            Mode::Drop => (Effect::Corrupted(Damage::Content), 0),
            Mode::Duplicate => (Effect::Corrupted(Damage::Content), 2),
            Mode::Stall => {
                output.stall(duration, None);
                (Effect::Delayed, 1)
            }
            Mode::Pings => {
                let ping = match event.dialect {
                    Some(dialect) => dialect.keep_alive().map(str::as_bytes),
                    None => event.raw.codec.keep_alive(),
                };
                let Some(ping) = ping else {
                    return self.pass_on(activation, event, output);
                };
                output.stall(duration, Some(ping));
                (Effect::Delayed, 1)
            }
            Mode::Reset => {
                output.end(Some(Cut::Reset));
                (Effect::Dropped, 0)
            }
            Mode::Failed => {
                let failure = event
                    .dialect
                    .and_then(|dialect| dialect.failure_event(&self.opening, self.events - 1));
                let Some(failure) = failure else {
                    return self.pass_on(activation, event, output);
                };
                output.send(&failure);
                output.end(None);
                (Effect::Corrupted(Damage::Content), 0)
            }
            Mode::Error | Mode::End | Mode::Any => {
                if self.plan.mode == Mode::Error {
                    self.send_error(activation, event, output);
                }
                output.end(None);
                (Effect::Corrupted(Damage::Content), 0)
            }
        };
        output.send(&event.raw.bytes.repeat(copies));
        self.record(activation, effect);
    }

    fn finish(&mut self, _: &mut Activation, output: &mut OutputQueue) {
        output.send(&self.swapped.take().unwrap_or_default());
    }
}

impl Breaking {
    /// Losing, repeating or moving a ping does no harm, so in the text these modes need events that
    /// have content.
    fn needs_content(&self) -> bool {
        matches!(
            (self.plan.mode, self.plan.at),
            (
                Mode::Drop | Mode::Duplicate | Mode::Swap,
                At::Place(Place::Text | Place::ToolArguments)
            )
        )
    }

    /// Counts an event, and says whether it is the one.
    fn has_arrived(&mut self, gist: &Gist) -> bool {
        self.events += 1;
        let has_arrived = match self.plan.at {
            _ if self.needs_content() && !gist.has_content => false,
            At::Number(number) => self.events == number,
            At::Place(Place::Start) => true,
            // A reply too short for that is broken just before it would finish.
            At::Place(Place::Text) => self.with_content >= SOME_CONTENT || gist.concludes,
            // Arguments that come whole cannot be cut inside.
            At::Place(Place::ToolArguments) => self.with_arguments > 0 || gist.has_whole_arguments,
            At::Place(Place::Finish) => gist.concludes,
        };
        self.with_content += u64::from(gist.has_content);
        self.with_arguments += u64::from(gist.has_arguments);
        has_arrived
    }

    fn overtake(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        gist: &Gist,
        output: &mut OutputQueue,
    ) {
        if gist.has_content || !self.needs_content() {
            self.record(activation, Effect::Corrupted(Damage::Content));
            output.send(event.raw.bytes);
            return self.finish(activation, output);
        }
        if gist.ends_text {
            self.done = true;
            self.finish(activation, output);
        }
        output.send(event.raw.bytes);
    }

    /// Leaves the stream as it is, since its format has no such event as the mode needs.
    fn pass_on(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        activation.skip(Skip::NotInDialect);
        self.done = true;
        output.send(event.raw.bytes);
    }

    fn send_error(
        &self,
        activation: &Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let kind = self.plan.kind.unwrap_or(ErrorKind::Overloaded);
        let error = ApiError {
            kind,
            serial: activation.dice(1).serial(),
            ..ApiError::default()
        };
        match activation.context.error_event(error) {
            Some(own) => output.send(&own),
            None => event
                .raw
                .write_with(activation.context.error(error).body(), output.bytes()),
        }
    }

    fn record(&mut self, activation: &mut Activation, effect: Effect) {
        self.done = true;
        activation.applied(
            effect,
            json!({"mode": self.plan.mode, "event": self.events}),
        );
    }
}
