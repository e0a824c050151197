//! The stage that draws the toxics and applies them: those on the request in order, then those on
//! the reply in order.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, Either};
use http::{HeaderValue, StatusCode};
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower::{Service, ServiceExt};

use super::plan::HttpPlan;
use crate::net::Failure;
use crate::net::body::Response;
use crate::toxics::{
    Action, Activation, Chaos, Direction, Drawing, Flow, Installed, Next, ReplyHook, shape_reply,
    shape_request,
};
use crate::traffic::{OwnError, PathStart, Redactor, Reply, Request, RequestContext, Skip};

/// The only mark of an injected fault: the names of the toxics, with commas between.
const MARK: &str = "x-toxiagent-toxic";
const ESCAPED: &AsciiSet = &CONTROLS.add(b',').add(b'%');

#[derive(Clone)]
pub(super) struct Inject<S> {
    armed: Arc<Armed>,
    inner: S,
}

struct Armed {
    /// Only those that are switched on.
    toxics: Arc<[Arc<Installed>]>,
    /// One for each toxic.
    starts: Vec<PathStart>,
    chaos: Chaos,
    plan: Arc<HttpPlan>,
}

impl<S> Inject<S> {
    pub(super) fn new(
        toxics: Arc<[Arc<Installed>]>,
        chaos: Chaos,
        plan: Arc<HttpPlan>,
        inner: S,
    ) -> Self {
        let starts = toxics
            .iter()
            .map(|toxic| toxic.spec.r#match.path_start())
            .collect();
        Self {
            armed: Arc::new(Armed {
                toxics,
                starts,
                chaos,
                plan,
            }),
            inner,
        }
    }
}

impl Armed {
    /// The position of the first toxic that the request's head does not rule out.
    fn first_candidate(&self, request: &Request) -> Option<usize> {
        if self.toxics.is_empty() || request.route.exempt {
            return None;
        }
        let path = PathStart::of_request(request.head.uri.path());
        let mut each = self.starts.iter().zip(&*self.toxics);
        each.position(|(start, toxic)| {
            start.may_match(path) && toxic.selector().test(request) != Some(false)
        })
    }
}

impl<S> Service<Request> for Inject<S>
where
    S: Service<Request, Response = Response, Error = Failure, Future: Send>
        + Clone
        + Send
        + Sync
        + 'static,
{
    type Response = Response;
    type Error = Failure;
    type Future = Either<S::Future, BoxFuture<'static, Reply>>;

    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        self.inner.poll_ready(cx)
    }

    fn call(&mut self, mut request: Request) -> Self::Future {
        let Some(first) = self.armed.first_candidate(&request) else {
            return Either::Left(self.inner.call(request));
        };
        request.is_sealed = self.armed.plan.passes_signature_on(&request);
        let armed = self.armed.clone();
        let next = Next::new(self.inner.clone());

        Either::Right(Box::pin(async move {
            inject(&armed.toxics[first..], armed.chaos, request, next).await
        }))
    }
}

/// A toxic that has been drawn for the request, and what it does.
type Fired = (Activation, Arc<Action>);

/// What the toxics want done once there is a reply.
#[derive(Default)]
struct OnReply {
    hooks: Vec<ReplyHook>,
    toxics: Vec<Fired>,
    handshake: Vec<Drawn>,
}

/// A wire toxic that has had its draw at a handshake, and the activation that goes on in the tunnel
/// if it won.
pub(super) type Drawn = (Arc<Installed>, Option<Activation>);

/// An extension of a reply that opens a tunnel. The tunnel takes the list out.
#[derive(Clone, Default)]
pub(super) struct HandshakeDraws(pub(super) Arc<Mutex<Vec<Drawn>>>);

async fn inject(
    toxics: &[Arc<Installed>],
    chaos: Chaos,
    mut request: Request,
    next: Next,
) -> Reply {
    let context = request.context.clone();
    let upgrade = request
        .wants_upgrade()
        .then(|| Box::new(request.head_only()));
    let mut on_reply = OnReply::default();
    let fired = draw(toxics, chaos, &mut request, &mut on_reply).await;
    let mut reply = apply_to_request(fired, request, next, &mut on_reply).await;

    if let Some(mut request) = upgrade
        && reply
            .as_ref()
            .is_ok_and(|reply| reply.status() != StatusCode::SWITCHING_PROTOCOLS)
    {
        Box::pin(draw_for_refused_upgrade(
            toxics,
            chaos,
            &mut request,
            &mut on_reply,
        ))
        .await;
    }
    for fired in on_reply.toxics {
        reply = apply_to_reply(fired, reply).await;
    }
    let mut reply = mark(reply?, &context);
    if reply.status() == StatusCode::SWITCHING_PROTOCOLS {
        let draws = HandshakeDraws(Arc::new(Mutex::new(on_reply.handshake)));
        reply.extensions_mut().insert(draws);
    }
    Ok(reply)
}

/// Every toxic takes its draw before any acts, so what one does cannot change another's luck.
async fn draw(
    toxics: &[Arc<Installed>],
    chaos: Chaos,
    request: &mut Request,
    on_reply: &mut OnReply,
) -> Vec<Fired> {
    let is_upgrade = request.wants_upgrade();
    let mut fired = Vec::new();
    for toxic in toxics {
        if is_upgrade && is_left_to_tunnel(toxic) {
            continue;
        }
        let drawing = toxic.draw_for(chaos, request).await;
        if is_upgrade && matches!(*toxic.action, Action::Wire(_)) {
            let continuation = match &drawing {
                Drawing::Fired(activation, _) => Some(activation.continuation()),
                _ => None,
            };
            on_reply.handshake.push((toxic.clone(), continuation));
        }
        match drawing {
            Drawing::Idle => {}
            Drawing::Watching(hook) => on_reply.hooks.push(hook),
            Drawing::Fired(mut activation, action) => match &*action {
                _ if is_upgrade && !action.acts_on_handshake() => activation.skip(Skip::Upgraded),
                Action::Wire(wire) if wire.needs_tunnel() => activation.skip(Skip::NotStream),
                _ => fired.push((activation, action)),
            },
        }
    }
    fired
}

/// The tunnel draws such a toxic itself.
fn is_left_to_tunnel(toxic: &Installed) -> bool {
    matches!(&*toxic.action, Action::Wire(wire) if !wire.acts_on_handshake())
}

/// A refused upgrade has no tunnel to draw the other wire toxics, so they are drawn now, too late for the
/// request.
async fn draw_for_refused_upgrade(
    toxics: &[Arc<Installed>],
    chaos: Chaos,
    request: &mut Request,
    on_reply: &mut OnReply,
) {
    for toxic in toxics {
        if !is_left_to_tunnel(toxic) {
            continue;
        }
        let Drawing::Fired(mut activation, action) = toxic.draw_for(chaos, request).await else {
            continue;
        };
        match toxic.direction {
            _ if matches!(&*action, Action::Wire(wire) if wire.needs_tunnel()) => {
                activation.skip(Skip::NotStream);
            }
            Direction::Upstream => activation.skip(Skip::Upgraded),
            Direction::Downstream => on_reply.toxics.push((activation, action)),
        }
    }
}

/// Takes the request through its toxics in order, and then to the upstream, unless one of them
/// answers first.
async fn apply_to_request(
    fired: Vec<Fired>,
    mut request: Request,
    next: Next,
    on_reply: &mut OnReply,
) -> Reply {
    let mut fired = fired.into_iter();
    let (reply, runs_hooks) = loop {
        let Some((mut activation, action)) = fired.next() else {
            break (next.oneshot(request).await, true);
        };
        let flow = match (&*action, activation.toxic.direction) {
            (Action::Request(action), _) if action.deferred(&activation).is_none() => {
                action.apply(activation, request, &next).await
            }
            (Action::Wire(action), Direction::Upstream) => {
                shape_request(&**action, activation, request).await
            }
            _ => {
                prepare_for_reply(&mut activation, &action, &mut request).await;
                on_reply.toxics.push((activation, action));
                continue;
            }
        };
        request = match flow {
            Flow::Continue(request) => request,
            Flow::ContinueWith(request, hook) => {
                on_reply.hooks.push(hook);
                request
            }
            Flow::StandIn(reply) => break (Ok(reply), true),
            Flow::Break(reply) => break (reply, false),
        };
    };
    for (mut activation, _) in fired {
        activation.skip(Skip::AlreadyAnswered);
    }

    let mut reply = reply?;
    if runs_hooks && !is_own_error(&reply) {
        for hook in on_reply.hooks.drain(..) {
            reply = hook(reply);
        }
    }
    Ok(reply)
}

/// Gives a toxic on the reply what it needs of the request, which will be gone by its turn.
async fn prepare_for_reply(activation: &mut Activation, action: &Action, request: &mut Request) {
    let Some(action) = action.on_reply(activation) else {
        return;
    };
    activation.redactor = Redactor::for_request(&request.head);
    if action.reads_prompt() && request.context.dialect().model().is_some() {
        activation.prompt = request.content().await.ok();
    }
}

async fn apply_to_reply((mut activation, action): Fired, reply: Reply) -> Reply {
    let reply = reply.inspect_err(|_| activation.skip(Skip::AlreadyAnswered))?;
    // The proxy's own error tells the user what is really wrong, so no toxic may hide it.
    if is_own_error(&reply) {
        activation.skip(Skip::UpstreamFailed);
        return Ok(reply);
    }
    if let Action::Wire(action) = &*action {
        return shape_reply(&**action, activation, reply).await;
    }
    match action.on_reply(&activation) {
        Some(action) => Ok(action.apply(activation, reply).await),
        None => {
            activation.skip(Skip::AlreadyAnswered);
            Ok(reply)
        }
    }
}

fn is_own_error(reply: &Response) -> bool {
    reply.extensions().get::<OwnError>().is_some()
}

/// A stream's head leaves before its edit is made, so a toxic that is still at work is named too.
fn mark(mut reply: Response, context: &RequestContext) -> Response {
    let names = context.toxics.active_names();
    let names: Vec<_> = names
        .iter()
        .map(|name| utf8_percent_encode(name, ESCAPED).to_string())
        .collect();
    if !names.is_empty()
        && let Ok(value) = HeaderValue::try_from(names.join(", "))
    {
        reply.headers_mut().insert(MARK, value);
    }
    reply
}
