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

use crate::codec::{Framer, Framing, RawEvent};
use crate::dialect::{Operation, ReplyDialect, Signal, mcp};
use crate::net::Failure;
use crate::net::body::{self, BodyObserver, Response};
use crate::settings::Invalid;
use crate::toxics::engine::{Action, Activation, Flow, Next, ReplyHook, RequestToxic, Toxic};
use crate::traffic::{
    Caller, Capture, Damage, Effect, Identity, OwnError, Request, RequestContext, Skip,
    decode_content,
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
            Some(self.remember(Read::of(request)?, &request.context))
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
            let hook = self.remember(read, &request.context);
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
    fn remember(&self, read: Read, context: &RequestContext) -> ReplyHook {
        let capture = Capture::new(context.memory(), MAX_REPLY_SIZE + 1);
        let dialect = context.dialect().replies();
        let replies = self.replies.clone();
        Box::new(move |reply| {
            if !reply.status().is_success() {
                return reply;
            }
            let (head, source) = reply.into_parts();
            let framing = Framing::of(body::media_type(&head.headers));
            let stream = dialect
                .filter(|dialect| framing == Some(dialect.framing()))
                .map(|dialect| Stream {
                    dialect,
                    framer: Framer::new(dialect.framing().codec(), MAX_REPLY_SIZE),
                });
            let mut keeper = Keeper {
                read,
                head: head.clone(),
                capture: Some(capture),
                stream,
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
        let content = request.buffered_content()?.as_ref().ok()?;
        Some(Self {
            identity,
            caller: request.caller().with_body(content),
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

/// Copies a reply as it passes, and remembers it once it is whole.
struct Keeper {
    read: Read,
    head: http::response::Parts,
    /// `None` once the reply is whole.
    capture: Option<Capture>,
    stream: Option<Stream>,
    replies: Arc<Mutex<VecDeque<Remembered>>>,
}

/// A stream is whole at its terminal event. SDKs leave there, and may ask again before the body has
/// ended.
struct Stream {
    dialect: &'static dyn ReplyDialect,
    framer: Framer,
}

impl Keeper {
    fn keep(&mut self) {
        let body = self.capture.take().and_then(Capture::finish);
        let Some(body) = body.filter(|body| body.len() <= MAX_REPLY_SIZE) else {
            return;
        };
        let mut replies = self.replies.lock();
        replies.retain(|earlier| earlier.read != self.read);
        replies.push_back(Remembered {
            read: self.read,
            head: self.head.clone(),
            body,
        });
        if replies.len() > MAX_READS {
            replies.pop_front();
        }
    }
}

impl BodyObserver for Keeper {
    fn data(&mut self, data: &Bytes) {
        let Some(capture) = self.capture.as_mut().filter(|capture| capture.wants_more()) else {
            return;
        };
        capture.push(data);
        if self
            .stream
            .as_mut()
            .is_some_and(|stream| stream.ends_in(data))
        {
            self.keep();
        }
    }

    fn end(mut self, failure: Option<&Failure>) {
        if failure.is_none() {
            self.keep();
        }
    }
}

impl Stream {
    fn ends_in(&mut self, data: &[u8]) -> bool {
        let mut has_ended = false;
        let each = |event: RawEvent<'_>| {
            if let Some(payload) = event.payload() {
                has_ended |= self.dialect.signal(&payload) == Signal::Terminal;
            }
        };
        self.framer.push(data, each).is_ok() && has_ended
    }
}
