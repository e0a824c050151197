//! `interleaved_calls`: all the tool calls of a stream begin before any has the rest of its
//! arguments. Only its index then says which call a fragment belongs to.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::dialect::ParsedEvent;
use crate::dialect::view::ContentDelta;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::Effect;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct InterleavedCalls {}

impl Toxic for InterleavedCalls {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Reply(Box::new(self)))
    }
}

impl ReplyToxic for InterleavedCalls {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        Box::pin(transform_reply(activation, reply, Reordering::default()))
    }
}

/// Only the opening of a call that has nothing held may pass the held events, so the fragments of
/// each call keep their order.
#[derive(Default)]
struct Reordering {
    held: Vec<u8>,
    /// The highest index of a call that has had an event.
    last_call: Option<u64>,
}

impl EventTransform for Reordering {
    const SCOPE: Scope = Scope::Streams;

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let view = event.view();
        let may_reorder = event.dialect.is_some_and(|own| own.may_interleave_calls());
        let call_of = |delta: &ContentDelta<'_>| delta.channel.call;
        let lowest = view.deltas.iter().filter_map(call_of).min();
        let highest = view.deltas.iter().filter_map(call_of).max();
        let has_room = self.held.len() <= activation.context.limits().event.0;
        if !may_reorder || !has_room || lowest.is_none() || !view.finished.is_empty() {
            self.finish(activation, output);
            output.send(event.raw.bytes);
        } else if lowest <= self.last_call {
            self.held.extend_from_slice(event.raw.bytes);
        } else {
            output.send(event.raw.bytes);
            if !self.held.is_empty() && !activation.is_applied() {
                activation.applied(Effect::Changed, json!({}));
            }
        }
        self.last_call = self.last_call.max(highest);
    }

    fn finish(&mut self, _: &mut Activation, output: &mut OutputQueue) {
        output.send(&std::mem::take(&mut self.held));
    }
}
