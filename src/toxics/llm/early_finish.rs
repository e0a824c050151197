//! `early_finish`: a stream's finish reason comes in the event that has the last of its content.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dialect::ParsedEvent;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::Effect;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct EarlyFinish {}

impl Toxic for EarlyFinish {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for EarlyFinish {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        Box::pin(transform_reply(activation, reply, Lookahead::default()))
    }
}

/// Any event with content may turn out to be the last, so each waits for the next event.
#[derive(Default)]
struct Lookahead {
    held: Option<Held>,
}

struct Held {
    raw: Vec<u8>,
    payload: Vec<u8>,
}

impl EventTransform for Lookahead {
    const SCOPE: Scope = Scope::Streams;

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        if let Some(joined) = self.joined_with(event) {
            self.held = None;
            event.raw.write_with(joined, output.bytes());
            activation.applied(Effect::Changed, json!({}));
            return;
        }
        self.finish(activation, output);

        let view = event.view();
        let has_content = view.deltas.iter().any(|delta| delta.is_content());
        let may_join = event.dialect.is_some_and(|own| own.may_end_with_content());
        match event.payload {
            Some(payload) if may_join && has_content && view.finished.is_empty() => {
                self.held = Some(Held {
                    raw: event.raw.bytes.to_vec(),
                    payload: payload.to_vec(),
                });
            }
            _ => output.send(event.raw.bytes),
        }
    }

    fn finish(&mut self, _: &mut Activation, output: &mut OutputQueue) {
        if let Some(held) = self.held.take() {
            output.send(&held.raw);
        }
    }
}

impl Lookahead {
    fn joined_with(&self, event: &ParsedEvent<'_>) -> Option<String> {
        let held = self.held.as_ref()?;
        if event.view().finished.is_empty() {
            return None;
        }
        event
            .dialect?
            .event_with_ending(&held.payload, event.payload?)
    }
}
