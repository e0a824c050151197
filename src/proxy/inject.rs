//! The stage that draws the toxics and applies them: those on the request in order, then those on the reply in order.

use std::sync::Arc;
use std::task::{Context, Poll};

use futures_util::future::{BoxFuture, Either};
use http::{HeaderValue, StatusCode};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower::{Service, ServiceExt};

use crate::net::Failure;
use crate::net::body::Response;
use crate::observe::Observer;
use crate::toxics::{
    Action, Activation, Chaos, Direction, Flow, Installed, Next, shape_reply, shape_request,
};
use crate::traffic::{PathStart, Reply, Request, RequestContext, Secrets, Skip};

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
    observer: Arc<Observer>,
}

impl<S> Inject<S> {
    pub(super) fn new(
        toxics: Arc<[Arc<Installed>]>,
        chaos: Chaos,
        observer: Arc<Observer>,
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
                observer,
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

    fn call(&mut self, request: Request) -> Self::Future {
        let Some(first) = self.armed.first_candidate(&request) else {
            return Either::Left(self.inner.call(request));
        };
        let (armed, next) = (self.armed.clone(), Next::new(self.inner.clone()));
        armed.observer.watch_for_hang(&request);
        Either::Right(Box::pin(async move {
            inject(&armed.toxics[first..], armed.chaos, request, next).await
        }))
    }
}

async fn inject(
    toxics: &[Arc<Installed>],
    chaos: Chaos,
    mut request: Request,
    next: Next,
) -> Reply {
    let context = request.context.clone();
    let mut activations = draw(toxics, chaos, &mut request).await.into_iter();
    let upgrade = request
        .wants_upgrade()
        .then(|| Box::new(request.head_only()));
    let mut on_reply = Vec::new();
    let mut flow = Flow::Continue(request);
    let mut reply = loop {
        let mut request = match flow {
            Flow::Break(reply) => break reply,
            Flow::Continue(request) => request,
        };
        let Some(mut activation) = activations.next() else {
            break next.oneshot(request).await;
        };
        let toxic = activation.toxic.clone();
        flow = match (&*toxic.action, toxic.direction) {
            (Action::Request(action), _) if action.deferred(&activation).is_none() => {
                action.apply(activation, request, &next).await
            }
            (Action::Wire(action), Direction::Upstream) => {
                shape_request(&**action, activation, request).await
            }
            (action, _) => {
                if let Some(action) = action.on_reply(&activation) {
                    activation.secrets = Secrets::of(&request.head);
                    if action.reads_prompt() && context.dialect().model().is_some() {
                        activation.prompt = request.content().await.ok();
                    }
                }
                on_reply.push(activation);
                Flow::Continue(request)
            }
        };
    };
    activations.for_each(|mut activation| activation.skip(Skip::AlreadyAnswered));
    // A refused upgrade has no tunnel to draw the wire toxics, so they are drawn now, too late for the request.
    if let Some(mut request) = upgrade.filter(|_| {
        reply
            .as_ref()
            .is_ok_and(|reply| reply.status() != StatusCode::SWITCHING_PROTOCOLS)
    }) {
        for toxic in toxics
            .iter()
            .filter(|toxic| matches!(*toxic.action, Action::Wire(_)))
        {
            match toxic.draw_for(chaos, &mut request).await {
                Some(mut activation) if toxic.direction == Direction::Upstream => {
                    activation.skip(Skip::Upgraded)
                }
                activation => on_reply.extend(activation),
            }
        }
    }

    // The proxy's own error tells the user what is really wrong, so no toxic may hide it.
    let upstream_failed = context.notes().failure.is_some();
    for mut activation in on_reply {
        let toxic = activation.toxic.clone();
        reply = match (reply, &*toxic.action, toxic.action.on_reply(&activation)) {
            (Ok(response), _, Some(action)) if !upstream_failed => {
                Ok(action.apply(activation, response).await)
            }
            (Ok(response), Action::Wire(action), _) if !upstream_failed => {
                shape_reply(&**action, activation, response).await
            }
            (reply, ..) => {
                activation.skip(if upstream_failed {
                    Skip::UpstreamFailed
                } else {
                    Skip::AlreadyAnswered
                });
                reply
            }
        };
    }
    reply.map(|reply| mark(reply, &context))
}

/// Every toxic takes its draw before any acts, so what one does cannot change another's luck.
async fn draw(toxics: &[Arc<Installed>], chaos: Chaos, request: &mut Request) -> Vec<Activation> {
    let upgrading = request.wants_upgrade();
    let mut activations = Vec::new();
    for toxic in toxics {
        // The tunnel draws the wire toxics itself.
        if upgrading && matches!(*toxic.action, Action::Wire(_)) {
            continue;
        }
        match toxic.draw_for(chaos, request).await {
            Some(mut activation) if upgrading => activation.skip(Skip::Upgraded),
            activation => activations.extend(activation),
        }
    }
    activations
}

/// A stream's head leaves before its edit is made, so a toxic that is still at work is named too.
fn mark(mut reply: Response, context: &RequestContext) -> Response {
    let notes = context.notes();
    let pending = notes
        .skipped
        .iter()
        .filter(|toxic| toxic.pending)
        .map(|toxic| &toxic.name);
    let names = notes.toxics.iter().map(|toxic| &toxic.name).chain(pending);
    let names: Vec<_> = names
        .map(|name| utf8_percent_encode(name, ESCAPED).to_string())
        .collect();
    if !names.is_empty()
        && let Ok(value) = HeaderValue::try_from(names.join(", "))
    {
        reply.headers_mut().insert(MARK, value);
    }
    reply
}
