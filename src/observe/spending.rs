//! Counts the tokens of a reply that a toxic may lose or damage, since the provider charges for them all the same.

use std::sync::Arc;

use bytes::Bytes;

use super::inspect::Inspection;
use crate::net::Failure;
use crate::net::body::{self, BodyObserver, Response};
use crate::traffic::RequestContext;

/// Does nothing unless the reply is a model's and a toxic has yet to act. The others are counted as they leave.
pub(crate) fn count_tokens_before_toxics(
    reply: Response,
    context: &Arc<RequestContext>,
) -> Response {
    let notes = context.notes();
    let is_at_risk = notes.skipped.iter().any(|toxic| toxic.pending)
        && notes
            .shape
            .as_ref()
            .is_some_and(|shape| shape.operation.is_for_model());
    drop(notes);
    if !is_at_risk {
        return reply;
    }
    let (head, source) = reply.into_parts();
    let spending = Spending {
        inspection: Inspection::new(&head, context, 0),
        context: context.clone(),
    };
    Response::from_parts(head, body::watch(source, None, spending))
}

struct Spending {
    inspection: Inspection,
    context: Arc<RequestContext>,
}

impl BodyObserver for Spending {
    /// Kept up to date, because the exchange may end before this body does.
    fn data(&mut self, data: &Bytes) {
        self.inspection.push(data);
        let mut notes = self.context.notes();
        notes.tokens = self.inspection.tokens(notes.request_bytes);
    }

    fn end(self, _: Option<&Failure>) {}
}
