//! Runs an edit over a tool's successful reply, or over each JSON event of one that is streamed.

use futures_util::future::BoxFuture;
use http::HeaderMap;

use crate::dialect::{Operation, ParsedEvent};
use crate::net::body::Response;
use crate::toxics::engine::{
    Activation, EventTransform, OutputQueue, ReplyToxic, Scope, transform_reply,
};
use crate::traffic::Skip;

/// The function gives the new body or payload, and records that it has acted.
#[derive(Clone, Copy)]
pub(super) struct ResultEdit(pub(super) fn(&mut Activation, &[u8]) -> Result<String, Skip>);

impl ReplyToxic for ResultEdit {
    fn apply(&self, mut activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let operation = activation.context.shape().map(|shape| shape.operation);
        if operation.is_some_and(Operation::is_for_tool) {
            return Box::pin(transform_reply(activation, reply, *self));
        }
        activation.skip(Skip::NotInDialect);
        Box::pin(async { reply })
    }
}

impl EventTransform for ResultEdit {
    const SCOPE: Scope = Scope::Json;

    fn whole(
        &mut self,
        activation: &mut Activation,
        body: &[u8],
        _: &mut HeaderMap,
    ) -> Result<String, Skip> {
        (self.0)(activation, body)
    }

    fn event(
        &mut self,
        activation: &mut Activation,
        event: &ParsedEvent<'_>,
        output: &mut OutputQueue,
    ) {
        let message = event.payload.filter(|_| event.root().is_some());
        match message.map(|message| (self.0)(activation, message)) {
            Some(Ok(edited)) => event.raw.write_with(&edited, output.bytes()),
            _ => output.send(event.raw.bytes),
        }
    }
}
