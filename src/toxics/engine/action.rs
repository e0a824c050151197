//! What a toxic implements: the place where it acts, and how.

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::util::BoxCloneSyncService;

use super::activation::Activation;
use super::shaper::{Shaper, WireToxic};
use super::spec::{Direction, ToxicSpec};
use crate::net::Failure;
use crate::net::body::Response;
use crate::settings::Invalid;
use crate::traffic::{Inside, Reply, Request};

/// A toxic's attributes, from which it is built.
pub(crate) trait Toxic: DeserializeOwned + Serialize + JsonSchema {
    /// Whether Toxiproxy has it. Its API ignores unknown attributes, so ours only warns of them.
    const CLASSIC: bool = false;

    /// The traffic, besides calls of MCP tools, in which `match.tool` aims it at one tool of
    /// several.
    fn inside(&self) -> Option<Inside> {
        None
    }

    /// Checks the attributes against each other, and says where the toxic acts.
    fn build(self) -> Result<Action, Invalid>;

    /// For a toxic that acts on the request or on the reply, as its `stream` says.
    fn build_for(self, _direction: Direction) -> Result<Action, Invalid> {
        self.build()
    }
}

pub(crate) enum Action {
    Request(Box<dyn RequestToxic>),
    Reply(Box<dyn ReplyToxic>),
    /// On bytes, in the direction that `stream` names.
    Wire(Box<dyn WireToxic>),
    /// Each activation picks one of these toxics.
    Choice(Vec<ToxicSpec>),
}

/// The way to the upstream, past any later toxics.
pub(crate) type Next = BoxCloneSyncService<Request, Response, Failure>;

/// What becomes of a request once a toxic has seen it.
pub(crate) enum Flow {
    /// The request goes on.
    Continue(Request),
    /// The request goes on, and the toxic wants to see the upstream's reply.
    ContinueWith(Request, ReplyHook),
    /// The toxic answers as if it were the upstream, so earlier toxics' hooks get this reply.
    StandIn(Response),
    /// The toxic answers, or ends the request with no answer.
    Break(Reply),
}

/// Gets the upstream's own reply, before any toxic acts on it.
pub(crate) type ReplyHook = Box<dyn FnOnce(Response) -> Response + Send>;

pub(crate) trait RequestToxic: Send + Sync {
    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow>;

    /// Called for a matching request that the toxic was not drawn for.
    fn pass<'a>(&'a self, _request: &'a mut Request) -> BoxFuture<'a, Option<ReplyHook>> {
        Box::pin(async { None })
    }

    /// Whether it can refuse the request that opens a WebSocket.
    fn acts_on_handshake(&self) -> bool {
        false
    }

    /// Whether the toxic keeps counts in the replicas' store, which have to go when it is removed.
    fn uses_store(&self) -> bool {
        false
    }

    /// Whether an earlier activation has consequences for this matching request, which then needs no draw.
    fn insists(&self, _request: &Request) -> bool {
        false
    }

    /// The toxic that acts on the reply instead, if this activation leaves the request alone.
    fn deferred(&self, _activation: &Activation) -> Option<&dyn ReplyToxic> {
        None
    }
}

pub(crate) trait ReplyToxic: Send + Sync {
    fn apply(&self, activation: Activation, reply: Response) -> BoxFuture<'_, Response>;

    /// Whether it needs [`Activation::prompt`].
    fn reads_prompt(&self) -> bool {
        false
    }
}

impl Action {
    /// What edits the reply for this activation, if anything does.
    pub(crate) fn on_reply(&self, activation: &Activation) -> Option<&dyn ReplyToxic> {
        match self {
            Self::Request(action) => action.deferred(activation),
            Self::Reply(action) => Some(&**action),
            Self::Wire(_) | Self::Choice(_) => None,
        }
    }

    pub(crate) fn acts_on_handshake(&self) -> bool {
        match self {
            Self::Request(action) => action.acts_on_handshake(),
            Self::Wire(action) => action.acts_on_handshake(),
            Self::Reply(_) | Self::Choice(_) => false,
        }
    }

    /// For a wire toxic whose attributes are all the state that it needs.
    pub(crate) fn stateless(shaper: impl Shaper + Clone + Sync + 'static) -> Self {
        struct Stateless<S>(S);
        impl<S: Shaper + Clone + Sync + 'static> WireToxic for Stateless<S> {
            fn shaper(&self, _: &Activation) -> Box<dyn Shaper> {
                Box::new(self.0.clone())
            }
        }
        Self::Wire(Box::new(Stateless(shaper)))
    }
}
