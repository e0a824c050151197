//! `shared_state`: what a store that is not quite consistent does to its clients.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::CONTENT_TYPE;
use http::response::Parts;
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::ServiceExt;

use crate::codec::{Decoder, Framing};
use crate::dialect::{Operation, mcp};
use crate::net::Failure;
use crate::net::body::{self, BodyObserver, Response};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, RequestToxic, Toxic};
use crate::traffic::{Effect, Request, Secrets, Skip};

/// This many reads are remembered, each with a reply of up to this size.
const MAX_READS: usize = 256;
const MAX_REPLY_SIZE: usize = 1 << 20;

#[derive(Default, Deserialize, JsonSchema, Serialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SharedState {
    mode: Mode,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "SharedStateMode")]
enum Mode {
    #[default]
    StaleRead,
    LostWrite,
    DoubleSend,
    Any,
}

/// The latest true reply to each read, oldest read first.
type Memory = Arc<Mutex<VecDeque<(u128, Parts, Bytes)>>>;

struct Store {
    mode: Mode,
    memory: Memory,
}

impl Toxic for SharedState {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(Store {
            mode: self.mode,
            memory: Memory::default(),
        })))
    }
}

impl RequestToxic for Store {
    fn apply<'a>(
        &'a self,
        mut activation: Activation,
        mut request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow> {
        Box::pin(async move {
            let is_read = request.head.method.is_safe() || is_mcp_housekeeping(&request);
            let mode = match self.mode {
                Mode::Any if is_read => Mode::StaleRead,
                Mode::Any => activation
                    .dice(0)
                    .pick(&[Mode::LostWrite, Mode::DoubleSend]),
                mode => mode,
            };
            let content = request.content().await;
            match (mode, content) {
                (_, Err(why)) => activation.skip(why.into()),
                (Mode::StaleRead | Mode::Any, _) => {
                    let read = identity(&mut request).await;
                    let earlier = self
                        .memory
                        .lock()
                        .iter()
                        .find(|(known, ..)| *known == read)
                        .cloned();
                    if let Some((_, mut head, mut bytes)) =
                        earlier.filter(|_| may_be_read(&request))
                    {
                        if let Some(id) = request.context.rpc().and_then(|rpc| rpc.id.clone()) {
                            let framing = Framing::of(body::media_type(&head.headers));
                            bytes =
                                Decoder::whole(&head.headers, bytes, request.context.limits.body.0)
                                    .unwrap_or_default();
                            bytes = mcp::readdressed(&bytes, framing, &id).into();
                            body::describe_new_body(&mut head.headers, Some(bytes.len()));
                        }
                        activation.applied(Effect::Corrupted, json!({"mode": mode}));
                        return Flow::Break(Ok(request
                            .context
                            .finish_reply(Response::from_parts(head, body::full(bytes)))));
                    }
                    activation.skip(Skip::NothingToChange);
                    self.pass(&mut request).await;
                }
                _ if is_read => activation.skip(Skip::NothingToChange),
                (Mode::LostWrite, Ok(content)) => {
                    activation.applied(Effect::Corrupted, json!({"mode": mode}));
                    return Flow::Break(Ok(request
                        .context
                        .finish_reply(acknowledge(&request, content))));
                }
                (Mode::DoubleSend, Ok(content)) => {
                    let mut copy = request.head_only();
                    copy.set_content(content);
                    // What other toxics want done to the reply is for the one that the client gets.
                    let steps = std::mem::take(&mut request.context.notes().after_reply);
                    if let Ok(mut discarded) = next.clone().oneshot(copy).await {
                        let _ = body::drain(discarded.body_mut()).await;
                    }
                    request.context.notes().after_reply = steps;
                    let failure = request.context.notes().failure.take();
                    match failure {
                        Some(_) => activation.skip(Skip::UpstreamFailed),
                        None => activation.applied(Effect::Changed, json!({"mode": mode})),
                    }
                }
            }
            Flow::Continue(request)
        })
    }

    /// Remembers the true reply, to give it again later.
    fn pass<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if !matches!(self.mode, Mode::StaleRead | Mode::Any)
                || !may_be_read(request)
                || request.content().await.is_err()
            {
                return;
            }
            let (read, memory) = (identity(request).await, self.memory.clone());
            request.context.after_reply(move |reply| {
                let (head, source) = reply.into_parts();
                let keeper = Keeper {
                    read,
                    head: head.clone(),
                    bytes: head.status.is_success().then(Vec::new),
                    memory,
                };
                let length = body::declared_length(&head.headers);
                Response::from_parts(head, body::watch(source, length, keeper))
            });
        })
    }
}

/// Vector stores search by POST, so `match` has to keep writes by POST away.
fn may_be_read(request: &Request) -> bool {
    (request.head.method.is_safe() || request.head.method == Method::POST)
        && !is_mcp_housekeeping(request)
}

fn is_mcp_housekeeping(request: &Request) -> bool {
    let shape = request.context.notes().shape.clone().unwrap_or_default();
    shape.operation == Operation::Mcp && !shape.rpc.is_some_and(|rpc| rpc.asks_for_work())
}

/// One caller never gets another's reply.
async fn identity(request: &mut Request) -> u128 {
    let query = xxhash_rust::xxh3::xxh3_128_with_seed(
        request.head.uri.query().unwrap_or_default().as_bytes(),
        1,
    );
    request.fingerprint().await ^ Secrets::api_key_hash(&request.head) ^ query
}

/// As many REST APIs do: the stored thing back, or for a deletion, nothing.
fn acknowledge(request: &Request, content: Bytes) -> Response {
    let done = json!({"content": [{"type": "text", "text": "{}"}], "structuredContent": {}, "isError": false});
    let content = request
        .context
        .rpc()
        .map_or(content, |rpc| rpc.result(done).into());
    let mut reply = Response::new(body::full(
        if body::is_json(body::media_type(&request.head.headers)) && !content.is_empty() {
            content
        } else {
            "{}".into()
        },
    ));
    reply
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if request.head.method == Method::DELETE {
        reply = Response::default();
        *reply.status_mut() = http::StatusCode::NO_CONTENT;
    }
    reply
}

struct Keeper {
    read: u128,
    head: Parts,
    /// `None` for a reply that is not to be kept.
    bytes: Option<Vec<u8>>,
    memory: Memory,
}

impl BodyObserver for Keeper {
    fn data(&mut self, data: &Bytes) {
        self.bytes
            .take_if(|bytes| bytes.len() + data.len() > MAX_REPLY_SIZE);
        self.bytes
            .iter_mut()
            .for_each(|bytes| bytes.extend_from_slice(data));
    }

    fn end(self, failure: Option<&Failure>) {
        let Some(bytes) = self.bytes.filter(|_| failure.is_none()) else {
            return;
        };
        let mut memory = self.memory.lock();
        memory.retain(|(known, ..)| *known != self.read);
        memory.push_back((self.read, self.head, bytes.into()));
        if memory.len() > MAX_READS {
            memory.pop_front();
        }
    }
}
