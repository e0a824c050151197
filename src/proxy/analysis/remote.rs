//! A tap's events as they travel to the experiment, which has a judge of its own.
//!
//! An event holds credentials, and this form of it does not. Times are spans since the tap opened.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use http::Method;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::tap::Tapped;
use crate::codec::Framing;
use crate::dialect::{DialectName, Operation, Tokens};
use crate::toxics::type_named;
use crate::traffic::{
    Applied, Attempt, Bodies, Caller, Cause, Commit, Damage, Detail, Effect, Exchange, Finished,
    HeldRequest, IdempotencyKey, Identity, Memberships, OriginalReply, Originals, Outcome, Refusal,
    RetryAfter, Skip, Skipped, Subject, Transport, Unrecorded, WatchId,
};

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RemoteEvent {
    Arrived,
    Uploaded(Identity),
    StreamBegan(Duration),
    Finished(Box<RemoteExchange>, Box<RemoteAttempt>),
    Committed(Commit),
    Tick {
        now: Duration,
        held: Vec<RemoteHeld>,
    },
    Gap,
}

/// One end's view of a tap: the moment at which it opened, by that end's clock.
#[derive(Clone, Copy)]
pub(crate) struct Remote(pub(crate) Instant);

#[derive(Deserialize, Serialize)]
pub(crate) struct RemoteExchange {
    time: Timestamp,
    started: Duration,
    proxy: Arc<str>,
    host: Option<Arc<str>>,
    route: Arc<str>,
    idempotent: Option<bool>,
    operation: Operation,
    agent: Option<Arc<str>>,
    model: Option<Arc<str>>,
    tool: Option<String>,
    method: String,
    path: Arc<str>,
    streaming: bool,
    status: Option<u16>,
    upstream_status: Option<u16>,
    duration: Duration,
    first_token: Option<Duration>,
    tokens: Option<Tokens>,
    cost: Option<f64>,
    request_bytes: u64,
    reply_bytes: u64,
    by_playbook: bool,
    #[serde(default)]
    input_required: bool,
    #[serde(default)]
    is_listening: bool,
    toxics: Vec<RemoteApplied>,
    skipped: Vec<(Arc<str>, String, Skip)>,
    outcome: Outcome,
    cause: Cause,
    error: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct RemoteApplied {
    name: Arc<str>,
    r#type: String,
    #[serde(with = "WholeEffect")]
    effect: Effect,
    detail: Detail,
}

/// The journal's form of an effect leaves out what the judge needs.
#[derive(Deserialize, Serialize)]
#[serde(remote = "Effect")]
enum WholeEffect {
    Delayed,
    Changed,
    Failed(Refusal),
    Corrupted(Damage),
    Dropped,
    Postponed,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct RemoteAttempt {
    identity: Identity,
    head_identity: Identity,
    was_uploaded: bool,
    watch: Option<WatchId>,
    key: Option<IdempotencyKey>,
    caller: Caller,
    sdk_retry: Option<u32>,
    /// The wait, and when it is over.
    retry_after: Option<(Duration, Duration)>,
    is_quota: bool,
    was_short_circuited: bool,
    dialect: DialectName,
    framing: Option<Framing>,
    lists_tools: bool,
    #[serde(default)]
    is_probe: bool,
    has_session: bool,
    port: u16,
    is_from_mock: bool,
    unrecorded: Option<Unrecorded>,
    transport: Transport,
    target: String,
    /// The request's and the reply's, in base64. `None` if they were shed.
    bodies: Option<[String; 2]>,
    /// An older server sends none.
    #[serde(default)]
    originals: Option<RemoteOriginals>,
}

/// The bodies are in base64.
#[derive(Deserialize, Serialize)]
struct RemoteOriginals {
    request: Option<[String; 2]>,
    reply: Option<RemoteReply>,
}

#[derive(Deserialize, Serialize)]
struct RemoteReply {
    body: String,
    framing: Option<Framing>,
    is_whole: bool,
}

impl RemoteOriginals {
    fn new(originals: &Originals, encode: impl Fn(&Bytes) -> String) -> Self {
        let request = originals.request.as_ref();
        let reply = originals.reply.as_ref();
        Self {
            request: request.map(|bodies| bodies.each_ref().map(&encode)),
            reply: reply.map(|reply| RemoteReply {
                body: encode(&reply.body),
                framing: reply.framing,
                is_whole: reply.is_whole,
            }),
        }
    }

    fn decode(self) -> Box<Originals> {
        let decode = |text: String| STANDARD.decode(text).ok().map(Bytes::from);
        let request = |[before, after]: [String; 2]| Some([decode(before)?, decode(after)?]);
        let reply = |reply: RemoteReply| {
            Some(OriginalReply {
                body: decode(reply.body)?,
                framing: reply.framing,
                is_whole: reply.is_whole,
                later: None,
            })
        };
        Box::new(Originals {
            request: self.request.and_then(request),
            reply: self.reply.and_then(reply),
        })
    }
}

#[derive(Deserialize, Serialize)]
pub(crate) struct RemoteHeld {
    watch: WatchId,
    subject: Subject,
    since: Duration,
    identity: Option<Identity>,
    sdk_timeout: Option<f64>,
}

impl Remote {
    pub(crate) fn encode(self, event: Tapped) -> RemoteEvent {
        match event {
            Tapped::Arrived => RemoteEvent::Arrived,
            Tapped::Uploaded(identity) => RemoteEvent::Uploaded(identity),
            Tapped::StreamBegan(started) => RemoteEvent::StreamBegan(started - self.0),
            Tapped::Finished(finished) => RemoteEvent::Finished(
                Box::new(self.encode_exchange(finished.exchange)),
                Box::new(self.encode_attempt(finished.attempt)),
            ),
            Tapped::Committed(commit) => RemoteEvent::Committed(commit),
            Tapped::Tick { now, held } => {
                let held = held.into_iter().map(|held| RemoteHeld {
                    watch: held.watch,
                    subject: held.subject,
                    since: held.since - self.0,
                    identity: held.identity,
                    sdk_timeout: held.sdk_timeout,
                });
                RemoteEvent::Tick {
                    now: now - self.0,
                    held: held.collect(),
                }
            }
            Tapped::Gap => RemoteEvent::Gap,
        }
    }

    /// `None` if the event is not one that this version could have written.
    pub(crate) fn decode(self, event: RemoteEvent) -> Option<Tapped> {
        Some(match event {
            RemoteEvent::Arrived => Tapped::Arrived,
            RemoteEvent::Uploaded(identity) => Tapped::Uploaded(identity),
            RemoteEvent::StreamBegan(started) => Tapped::StreamBegan(self.at(started)?),
            RemoteEvent::Finished(exchange, attempt) => Tapped::Finished(Box::new(Finished {
                exchange: self.decode_exchange(*exchange)?,
                attempt: self.decode_attempt(*attempt)?,
            })),
            RemoteEvent::Committed(commit) => Tapped::Committed(commit),
            RemoteEvent::Tick { now, held } => {
                let held = held.into_iter().map(|held| {
                    Some(HeldRequest {
                        watch: held.watch,
                        subject: held.subject,
                        since: self.at(held.since)?,
                        identity: held.identity,
                        sdk_timeout: held.sdk_timeout,
                    })
                });
                Tapped::Tick {
                    now: self.at(now)?,
                    held: held.collect::<Option<_>>()?,
                }
            }
            RemoteEvent::Gap => Tapped::Gap,
        })
    }

    fn at(self, span: Duration) -> Option<Instant> {
        self.0.checked_add(span)
    }

    fn encode_exchange(self, exchange: Exchange) -> RemoteExchange {
        let toxics = exchange.toxics.into_iter().map(|applied| RemoteApplied {
            name: applied.name,
            r#type: applied.r#type.to_owned(),
            effect: applied.effect,
            detail: applied.detail,
        });
        let skipped = exchange.skipped.into_iter();
        let skipped = skipped.map(|skip| (skip.name, skip.r#type.to_owned(), skip.reason));
        RemoteExchange {
            started: exchange.started - self.0,
            method: exchange.method.to_string(),
            toxics: toxics.collect(),
            skipped: skipped.collect(),
            time: exchange.time,
            proxy: exchange.proxy,
            host: exchange.host,
            route: exchange.route,
            idempotent: exchange.idempotent,
            operation: exchange.operation,
            agent: exchange.agent,
            model: exchange.model,
            tool: exchange.tool,
            path: exchange.path,
            streaming: exchange.streaming,
            status: exchange.status,
            upstream_status: exchange.upstream_status,
            duration: exchange.duration,
            first_token: exchange.first_token,
            tokens: exchange.tokens,
            cost: exchange.cost,
            request_bytes: exchange.request_bytes,
            reply_bytes: exchange.reply_bytes,
            by_playbook: exchange.by_playbook,
            input_required: exchange.input_required,
            is_listening: exchange.is_listening,
            outcome: exchange.outcome,
            cause: exchange.cause,
            error: exchange.error,
        }
    }

    fn decode_exchange(self, exchange: RemoteExchange) -> Option<Exchange> {
        let toxics = exchange.toxics.into_iter().map(|applied| {
            Some(Applied {
                name: applied.name,
                r#type: type_named(&applied.r#type)?,
                effect: applied.effect,
                detail: applied.detail,
            })
        });
        let skipped = exchange.skipped.into_iter().map(|(name, r#type, reason)| {
            Some(Skipped {
                name,
                r#type: type_named(&r#type)?,
                reason,
                pending: false,
            })
        });
        Some(Exchange {
            trace: None,
            memberships: Memberships::default(),
            started: self.at(exchange.started)?,
            method: Method::from_bytes(exchange.method.as_bytes()).ok()?,
            toxics: toxics.collect::<Option<_>>()?,
            skipped: skipped.collect::<Option<_>>()?,
            time: exchange.time,
            proxy: exchange.proxy,
            host: exchange.host,
            route: exchange.route,
            idempotent: exchange.idempotent,
            operation: exchange.operation,
            agent: exchange.agent,
            model: exchange.model,
            tool: exchange.tool,
            path: exchange.path,
            streaming: exchange.streaming,
            status: exchange.status,
            upstream_status: exchange.upstream_status,
            duration: exchange.duration,
            first_token: exchange.first_token,
            tokens: exchange.tokens,
            cost: exchange.cost,
            request_bytes: exchange.request_bytes,
            reply_bytes: exchange.reply_bytes,
            by_playbook: exchange.by_playbook,
            input_required: exchange.input_required,
            is_listening: exchange.is_listening,
            outcome: exchange.outcome,
            cause: exchange.cause,
            error: exchange.error,
            // These are for the judge and the journal to fill in.
            id: 0,
            call: 0,
            attempt: 0,
            request_body: None,
            reply_body: None,
            changes: None,
        })
    }

    fn encode_attempt(self, attempt: Attempt) -> RemoteAttempt {
        let mut redactor = attempt.redactor.unwrap_or_default();
        let bodies = [&attempt.bodies.sent, &attempt.bodies.received];
        for body in bodies {
            redactor.learn_body(body);
        }
        let originals = attempt.bodies.originals.as_deref();
        if let Some(reply) = originals.and_then(|originals| originals.reply.as_ref()) {
            redactor.learn_body(&reply.body);
        }
        let encode = |body: &Bytes| STANDARD.encode(redactor.data(body));
        let (path, query) = attempt.target.split_once(' ').unwrap_or_default();
        RemoteAttempt {
            retry_after: attempt
                .retry_after
                .map(|told| (told.wait, told.until - self.0)),
            target: format!("{} {}", redactor.path(path), redactor.copies(query)),
            bodies: (!attempt.bodies.are_shed).then(|| bodies.map(encode)),
            originals: originals.map(|originals| RemoteOriginals::new(originals, encode)),
            identity: attempt.identity,
            head_identity: attempt.head_identity,
            was_uploaded: attempt.was_uploaded,
            watch: attempt.watch,
            key: attempt.key,
            caller: attempt.caller,
            sdk_retry: attempt.sdk_retry,
            is_quota: attempt.is_quota,
            was_short_circuited: attempt.was_short_circuited,
            dialect: attempt.dialect,
            framing: attempt.framing,
            lists_tools: attempt.lists_tools,
            is_probe: attempt.is_probe,
            has_session: attempt.has_session,
            port: attempt.port,
            is_from_mock: attempt.is_from_mock,
            unrecorded: attempt.unrecorded,
            transport: attempt.transport,
        }
    }

    fn decode_attempt(self, attempt: RemoteAttempt) -> Option<Attempt> {
        let retry_after = match attempt.retry_after {
            Some((wait, until)) => Some(RetryAfter {
                wait,
                until: self.at(until)?,
            }),
            None => None,
        };
        let bodies = match attempt.bodies {
            Some([sent, received]) => Bodies {
                sent: STANDARD.decode(sent).ok()?.into(),
                received: STANDARD.decode(received).ok()?.into(),
                originals: attempt.originals.map(RemoteOriginals::decode),
                are_shed: false,
            },
            None => Bodies::shed(),
        };
        Some(Attempt {
            // The bodies say more.
            history_end: Default::default(),
            retry_after,
            target: attempt.target,
            bodies,
            identity: attempt.identity,
            head_identity: attempt.head_identity,
            was_uploaded: attempt.was_uploaded,
            watch: attempt.watch,
            key: attempt.key,
            caller: attempt.caller,
            sdk_retry: attempt.sdk_retry,
            is_quota: attempt.is_quota,
            was_short_circuited: attempt.was_short_circuited,
            dialect: attempt.dialect,
            framing: attempt.framing,
            lists_tools: attempt.lists_tools,
            is_probe: attempt.is_probe,
            has_session: attempt.has_session,
            port: attempt.port,
            is_from_mock: attempt.is_from_mock,
            unrecorded: attempt.unrecorded,
            transport: attempt.transport,
            credential: None,
            slos: Vec::new(),
            redactor: None,
        })
    }
}
