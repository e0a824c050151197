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
#[derive(Clone)]
pub(super) struct ResultEdit<F>(pub(super) F);

pub(super) trait Edit:
    Fn(&mut Activation, &[u8]) -> Result<String, Skip> + Clone + Send + Sync + Unpin + 'static
{
}

impl<F> Edit for F where
    F: Fn(&mut Activation, &[u8]) -> Result<String, Skip> + Clone + Send + Sync + Unpin + 'static
{
}

impl<F: Edit> ReplyToxic for ResultEdit<F> {
    fn apply(&self, mut activation: Activation, reply: Response) -> BoxFuture<'_, Response> {
        let operation = activation.context.shape().map(|shape| shape.operation);
        if operation.is_some_and(Operation::is_for_tool) {
            return Box::pin(transform_reply(activation, reply, self.clone()));
        }
        activation.skip(Skip::NotInDialect);
        Box::pin(async { reply })
    }
}

impl<F: Edit> EventTransform for ResultEdit<F> {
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
            Some(Err(reason)) => {
                activation.skip(reason);
                output.send(event.raw.bytes);
            }
            None => output.send(event.raw.bytes),
        }
    }
}
