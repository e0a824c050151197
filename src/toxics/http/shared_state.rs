//! `shared_state`: what a store that is not quite consistent does to its clients.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{CONTENT_TYPE, SET_COOKIE};
use http::{HeaderValue, Method};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower::ServiceExt;

use crate::codec::Framing;
use crate::dialect::{Operation, mcp};
use crate::net::body::{self, BodyObserver, Response};
use crate::net::{Failure, MemoryBudget};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, ReplyHook, RequestToxic, Toxic};
use crate::traffic::{
    Caller, Capture, Damage, Effect, Identity, OwnError, Request, Skip, decode_content,
};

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

struct Built {
    mode: Mode,
    /// The latest true reply to each read, oldest read first.
    replies: Arc<Mutex<VecDeque<Remembered>>>,
}

#[derive(Clone)]
struct Remembered {
    read: Read,
    head: http::response::Parts,
    body: Bytes,
}

/// A read is the same only if its caller is, so that one user never gets another's reply.
#[derive(Clone, Copy, PartialEq)]
struct Read {
    identity: Identity,
    caller: Caller,
}

impl Toxic for SharedState {
    fn build(self) -> Result<Action, Invalid> {
        Ok(Action::Request(Box::new(Built {
            mode: self.mode,
            replies: Arc::default(),
        })))
    }
}

impl RequestToxic for Built {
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
            match (mode, request.content().await) {
                (_, Err(error)) => activation.skip(error.into()),
                (Mode::StaleRead | Mode::Any, _) => return self.stale_read(activation, request),
                _ if is_read => activation.skip(Skip::NothingToChange),
                (Mode::LostWrite, Ok(content)) => {
                    activation.applied(Effect::Corrupted(Damage::Content), json!({"mode": mode}));
                    return Flow::StandIn(acknowledge(&request, content));
                }
                (Mode::DoubleSend, Ok(content)) => {
                    send_copy(activation, request.head_only(), content, next).await;
                }
            }
            Flow::Continue(request)
        })
    }

    fn pass<'a>(&'a self, request: &'a mut Request) -> BoxFuture<'a, Option<ReplyHook>> {
        Box::pin(async move {
            if !matches!(self.mode, Mode::StaleRead | Mode::Any) || !may_be_read(request) {
                return None;
            }
            request.content().await.ok()?;
            Some(self.remember(Read::of(request)?, request.context.memory()))
        })
    }
}

impl Built {
    fn stale_read(&self, mut activation: Activation, request: Request) -> Flow {
        activation.skip(Skip::NothingToChange);
        let Some(read) = Read::of(&request) else {
            return Flow::Continue(request);
        };
        let earlier = self
            .replies
            .lock()
            .iter()
            .find(|earlier| earlier.read == read)
            .cloned();
        let Some(Remembered {
            mut head,
            body: mut bytes,
            ..
        }) = earlier
        else {
            let hook = self.remember(read, request.context.memory());
            return Flow::ContinueWith(request, hook);
        };
        if let Some(id) = request.context.rpc().and_then(|rpc| rpc.id.clone()) {
            let framing = Framing::of(body::media_type(&head.headers));
            let decoded =
                decode_content(&head.headers, bytes, request.context.memory()).unwrap_or_default();
            bytes = mcp::readdressed(&decoded, framing, &id).into();
            body::describe_new_body(&mut head.headers, Some(bytes.len()));
        }
        activation.applied(
            Effect::Corrupted(Damage::Content),
            json!({"mode": Mode::StaleRead}),
        );
        Flow::StandIn(Response::from_parts(head, body::full(bytes)))
    }

    /// Keeps the true reply as it passes, to give it again later.
    fn remember(&self, read: Read, memory: &MemoryBudget) -> ReplyHook {
        let capture = Capture::new(memory, MAX_REPLY_SIZE + 1);
        let replies = self.replies.clone();
        Box::new(move |reply| {
            if !reply.status().is_success() {
                return reply;
            }
            let (head, source) = reply.into_parts();
            let mut keeper = Keeper {
                read,
                head: head.clone(),
                capture,
                replies,
            };
            // Callers with no credentials are all alike, and a session that one of them was given
            // is not for the next.
            keeper.head.headers.remove(SET_COOKIE);
            let length = body::declared_length(&head.headers);
            Response::from_parts(head, body::watch(source, length, keeper))
        })
    }
}

impl Read {
    /// `None` for a request that cannot be a read, or whose body has not all come.
    fn of(request: &Request) -> Option<Self> {
        let identity = request
            .context
            .identity()
            .filter(|_| may_be_read(request))?;
        Some(Self {
            identity,
            caller: request.caller(),
        })
    }
}

/// Sends the request a first time, and throws that reply away.
async fn send_copy(mut activation: Activation, mut copy: Request, content: Bytes, next: &Next) {
    copy.set_content(content);
    if let Ok(mut discarded) = next.clone().oneshot(copy).await {
        let _ = body::drain(discarded.body_mut()).await;
        if discarded.extensions().get::<OwnError>().is_some() {
            return activation.skip(Skip::UpstreamFailed);
        }
    }
    activation.applied(Effect::Changed, json!({"mode": Mode::DoubleSend}));
}

fn is_mcp_housekeeping(request: &Request) -> bool {
    let shape = request.context.shape().unwrap_or_default();
    shape.operation == Operation::Mcp && !shape.rpc.is_some_and(|rpc| rpc.asks_for_work())
}

/// Vector stores search by POST, so `match` has to keep writes by POST away.
fn may_be_read(request: &Request) -> bool {
    (request.head.method.is_safe() || request.head.method == Method::POST)
        && !is_mcp_housekeeping(request)
}

/// As many REST APIs do: the stored thing back, or for a deletion, nothing.
fn acknowledge(request: &Request, content: Bytes) -> Response {
    let done = json!({
        "content": [{"type": "text", "text": "{}"}],
        "structuredContent": {},
        "isError": false,
    });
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
    read: Read,
    head: http::response::Parts,
    capture: Capture,
    replies: Arc<Mutex<VecDeque<Remembered>>>,
}

impl BodyObserver for Keeper {
    fn data(&mut self, data: &Bytes) {
        self.capture.push(data);
    }

    fn end(self, failure: Option<&Failure>) {
        let Some(body) = self
            .capture
            .finish()
            .filter(|body| failure.is_none() && body.len() <= MAX_REPLY_SIZE)
        else {
            return;
        };
        let mut replies = self.replies.lock();
        replies.retain(|earlier| earlier.read != self.read);
        replies.push_back(Remembered {
            read: self.read,
            head: self.head,
            body,
        });
        if replies.len() > MAX_READS {
            replies.pop_front();
        }
    }
}
