//! Fills in an exchange's record from its request and its reply.

use std::time::Duration;

use http::Method;
use tokio::time::Instant;

use super::sdk_headers::SdkHeaders;
use crate::dialect::{Operation, mcp};
use crate::json::Node;
use crate::proxy::analysis::Analysis;
use crate::traffic::{
    Attempt, Bodies, Classification, Effect, Exchange, IntendedWait, Redactor, Refusal, Request,
    RequestContext, RetryAfter, TraceParent, Transport, Upload, api_key, canonical_query,
    folded_route, key_in_head, retry_after, shared_name,
};
use crate::units::MAX_DURATION;

/// The journal keeps this much of a model's name.
const MAX_NAME_LEN: usize = 1024;
/// This much of any body is copied with `findings.deep`, and of a list of MCP tools in any case.
pub(super) const DEEP_BODY_SIZE: usize = 4 << 20;
/// This much of a 429's body is enough to say whether waiting can help.
pub(super) const REFUSAL_SIZE: usize = 2048;

/// How much a judge wants to know of an exchange.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Depth {
    Usual,
    /// With `findings.deep`.
    Deep,
    /// It is part of a trial, here or in an experiment that has attached to this server.
    Trial,
}

/// How much of a body to copy, given how much the findings that are always on want of it.
pub(super) fn copied_size(analysis: &Analysis, depth: Depth, wanted: usize) -> usize {
    let for_judge = if depth >= Depth::Deep {
        DEEP_BODY_SIZE
    } else {
        wanted
    };
    for_judge.max(analysis.telemetry.journal.body_size)
}

/// The record of a request of which only the head has come.
pub(super) fn new_exchange(request: &Request, sdk: &SdkHeaders) -> Exchange {
    let path = request.public_path();
    let mut exchange = Exchange::begun(request.proxy.clone(), request.head.method.clone(), path);
    exchange.host = request.destination.as_ref().map(|to| to.host.clone());
    exchange.agent = request.agent.clone();
    exchange.trace = sdk.trace;
    exchange.by_playbook = request.is_playbook_retry;
    exchange
}

pub(super) fn new_attempt(
    request: &Request,
    sdk: &SdkHeaders,
    is_tool: bool,
    analysis: &Analysis,
    depth: Depth,
) -> Attempt {
    let head = &request.head;
    let mut attempt = Attempt {
        caller: request.caller(),
        port: request.connection.peer.port(),
        sdk_retry: sdk.retry,
        transport: if request.is_stdio() {
            Transport::Stdio
        } else if request.wants_upgrade() {
            Transport::Upgrade
        } else {
            Transport::Http
        },
        ..Attempt::default()
    };
    // A tool's path may look like a model's, as `/v1/messages` does, until its body has come.
    if !head.method.is_safe() {
        attempt.key = key_in_head(head);
    }
    if is_tool || depth >= Depth::Deep {
        attempt.target = format!(
            "{} {}",
            head.uri.path(),
            canonical_query(head.uri.query().unwrap_or_default())
        );
    }
    if depth >= Depth::Deep {
        attempt.has_session = head.headers.contains_key(mcp::SESSION);
    }
    if depth == Depth::Trial {
        attempt.credential = api_key(head).map(Box::from);
    }
    if analysis.telemetry.journal.body_size > 0 || depth == Depth::Trial {
        let redactor = attempt.redactor.insert(Redactor::for_request(head));
        redactor.learn_path(head.uri.path());
    }
    attempt
}

pub(super) fn note_reply_head(
    attempt: &mut Attempt,
    head: &http::response::Parts,
    context: &RequestContext,
) {
    attempt.lists_tools = context.rpc().is_some_and(|rpc| rpc.lists_tools());
    // A client on standard input sees no header.
    if !head.status.is_success() && attempt.transport != Transport::Stdio {
        let mut wait = retry_after(&head.headers);
        if let Some(IntendedWait(intended)) = head.extensions.get() {
            wait = wait.min(Some(*intended));
        }
        attempt.retry_after = wait.map(|wait| RetryAfter {
            wait,
            until: Instant::now() + wait,
        });
    }
    if let Some(redactor) = &mut attempt.redactor {
        redactor.learn_headers(&head.headers);
    }
}

pub(super) fn describe_request(
    exchange: &mut Exchange,
    attempt: &mut Attempt,
    classification: &Classification,
    upload: &Upload,
) {
    // The client may have left before the request had its route.
    if exchange.route.is_empty() {
        exchange.route = folded_route(&exchange.method, &exchange.path);
    }
    if let Some(shape) = &classification.shape {
        exchange.operation = shape.operation;
        exchange.streaming = shape.streaming;
        // A model changes nothing, even if its format is not known.
        if shape.operation == Operation::Http
            && !classification.dialect.is_for_tools()
            && shape.model.is_some()
        {
            exchange.idempotent.get_or_insert(true);
        }
        let opens_event_source = exchange.method == Method::GET && attempt.framing.is_some();
        exchange.is_listening = shape.rpc.as_ref().is_some_and(|rpc| rpc.listens())
            || (opens_event_source && (shape.streaming || shape.operation == Operation::Mcp));
        attempt.is_probe = shape.rpc.as_ref().is_some_and(|rpc| rpc.is_probe());
        let traceparent = shape
            .rpc
            .as_ref()
            .and_then(|rpc| rpc.traceparent.as_deref());
        exchange.trace = traceparent.and_then(TraceParent::parse).or(exchange.trace);
        exchange.tool = shape.tool().map(str::to_owned);
        exchange.model = shape
            .model
            .as_deref()
            .map(|model| shared_name(model, MAX_NAME_LEN));
    }
    exchange.request_bytes = upload.bytes;
    attempt.dialect = classification.dialect;
    attempt.key = attempt.key.or(upload.key);
    attempt.history_end.clone_from(&upload.history_end);
    attempt.was_uploaded = upload.identity.is_some();
    attempt.identity = upload.identity.unwrap_or(upload.head_identity);
    attempt.head_identity = upload.head_identity;
}

/// Google's APIs ask for a wait in the body of a 429, and send no header.
pub(super) fn retry_info(exchange: &Exchange, bodies: &Bodies) -> Option<RetryAfter> {
    if exchange.status != Some(429) || bodies.received.len() > REFUSAL_SIZE {
        return None;
    }
    let details = Node::parse(&bodies.received)
        .ok()?
        .get("error")?
        .get("details")?;
    let delay = details
        .iter_items()
        .find_map(|detail| detail.get("retryDelay"))?;
    let seconds = delay.as_text().strip_suffix('s')?.parse().ok()?;
    let wait = Duration::try_from_secs_f64(seconds).ok()?.min(MAX_DURATION);
    Some(RetryAfter {
        wait,
        until: exchange.ended() + wait,
    })
}

/// OpenAI, Google and AWS answer both a rate limit and a spent quota with 429, and only the body tells
/// them apart.
pub(super) fn is_quota(exchange: &Exchange, bodies: &Bodies) -> bool {
    let start = &bodies.received[..bodies.received.len().min(REFUSAL_SIZE)];
    let says = |word: &str| memchr::memmem::find(start, word.as_bytes()).is_some();
    exchange.status == Some(429)
        && (says("insufficient_quota")
            || says("PerDay")
            || says("\"quota_exceeded\"")
            || says("tokens per day, please wait")
            || exchange
                .effects()
                .any(|effect| effect == Effect::Failed(Refusal::SpentQuota)))
}
