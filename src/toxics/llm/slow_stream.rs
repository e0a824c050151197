//! `slow_stream`: a model that is slow to start, or slow to speak.

use std::time::Duration;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::dialect::ParsedEvent;
use crate::dialect::view::estimate_tokens;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::toxics::engine::{
    Action, Activation, EventTransform, OutputQueue, ReplyToxic, Scope, Toxic, transform_reply,
};
use crate::traffic::Effect;
use crate::units::Span;

/// With neither attribute, it has both of these.
const DEFAULT: SlowStream = SlowStream {
    first_token: Some(Span::seconds(2)),
    tokens_per_second: Some(5.0),
};
const SLOWEST: f64 = 0.001;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SlowStream {
    /// No content leaves sooner than this after the reply's head.
    #[serde(skip_serializing_if = "Option::is_none")]
    first_token: Option<Span>,
    /// And none faster than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_per_second: Option<f64>,
}

impl Toxic for SlowStream {
    fn build(self) -> Result<Action, Invalid> {
        if self.tokens_per_second.is_some_and(|speed| speed < SLOWEST) {
            return Err(Invalid::new(format!("must be {SLOWEST} or more")).at("tokens_per_second"));
        }
        Ok(Action::Reply(Box::new(if self == Self::default() {
            DEFAULT
        } else {
            self
        })))
    }
}

impl ReplyToxic for SlowStream {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let pacing = Pacing {
            plan: *self,
            due: Instant::now() + self.first_token.unwrap_or_default().0,
        };
        Box::pin(transform_reply(activation, reply, pacing))
    }
}

struct Pacing {
    plan: SlowStream,
    /// When the next content may leave.
    due: Instant,
}

impl EventTransform for Pacing {
    const SCOPE: Scope = Scope::Streams;

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let tokens = if event.dialect.is_some() {
            let content = event
                .view()
                .deltas
                .iter()
                .filter(|delta| delta.is_content());
            content.map(|delta| estimate_tokens(&delta.text())).sum()
        } else {
            // With no dialect to read it, an event counts as one token.
            u64::from(event.payload.is_some())
        };
        if tokens > 0 {
            if self.due > Instant::now() && !activation.is_applied() {
                activation.applied(Effect::Delayed, json!(self.plan));
            }
            output.wait_until(self.due);
            // Time that the upstream spent silent earns it no burst.
            let pause = Duration::from_secs_f64(
                self.plan
                    .tokens_per_second
                    .map_or(0.0, |speed| tokens as f64 / speed),
            );
            self.due = self.due.max(Instant::now()) + pause;
        }
        output.send(event.raw.bytes);
    }
}
