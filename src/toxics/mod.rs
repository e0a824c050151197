//! The toxics, and when they fire. docs/adding-a-toxic.md has the recipe for a new one.

mod chaos;
mod dice;
mod edit;
mod hit;
mod installed;
mod path;
mod presets;
mod prompt;
mod registry;
mod reshape;
mod shorthand;
mod spec;
mod stream;
mod when;
pub(crate) mod wire;

use std::ops::ControlFlow;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::util::BoxCloneSyncService;

pub(crate) use chaos::{Chaos, Level};
pub(crate) use dice::derive_seed;
pub(crate) use hit::Hit;
pub(crate) use installed::{Installed, ToxicView};
pub(crate) use shorthand::parse_shorthand;
pub(crate) use spec::{Direction, ToxicPatch, ToxicSpec, free_name};
pub(crate) use usage_limit::forget_usage;

use crate::net::{Failure, Response};
use crate::settings::Invalid;
use crate::traffic::{Inside, Reply, Request};

/// Declares each toxic's module and lists it. The module's name is the toxic's `type`.
macro_rules! registry {
    ($($module:ident :: $attributes:ident,)*) => {
        $(mod $module;)*
        const REGISTRY: &[registry::Entry] = &[$(registry::Entry::of::<$module::$attributes>(stringify!($module)),)*];
    };
}

registry! {
    bad_completion::BadCompletion,
    bad_tool_call::BadToolCall,
    bad_tool_result::BadToolResult,
    bandwidth::Bandwidth,
    broken_stream::BrokenStream,
    corrupt_context::CorruptContext,
    error::Error,
    hallucination::Hallucination,
    latency::Latency,
    limit_data::LimitData,
    limit_time::LimitTime,
    malformed_json::MalformedJson,
    mcp_fault::McpFault,
    noop::Noop,
    odd_stream::OddStream,
    one_of::OneOf,
    packet_loss::PacketLoss,
    patch::Patch,
    reset_peer::ResetPeer,
    shared_state::SharedState,
    slicer::Slicer,
    slow_close::SlowClose,
    slow_stream::SlowStream,
    timeout::Timeout,
    truncate_context::TruncateContext,
    usage_limit::UsageLimit,
}

/// A toxic's attributes, from which it is built.
trait Toxic: DeserializeOwned + Serialize + JsonSchema {
    /// Whether Toxiproxy has it. Its API ignores unknown attributes, so ours only warns of them.
    const CLASSIC: bool = false;

    /// The traffic, besides calls of MCP tools, in which `match.tool` aims it at one tool of several.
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
    Wire(Box<dyn wire::WireToxic>),
    /// A hit goes to one of these.
    Choice(Vec<Installed>),
}

/// The way to the upstream, past any later toxics.
pub(crate) type Next = BoxCloneSyncService<Request, Response, Failure>;

/// `Continue` passes the request on. `Break` answers it, or ends it with no answer.
pub(crate) type Flow = ControlFlow<Reply, Request>;

pub(crate) trait RequestToxic: Send + Sync {
    fn apply<'a>(&'a self, hit: Hit, request: Request, next: &'a Next) -> BoxFuture<'a, Flow>;

    /// Called for a matching request that it was not drawn for.
    fn pass<'a>(&'a self, _request: &'a mut Request) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }

    /// Whether an earlier hit has consequences for this matching request, which then needs no draw.
    fn insists(&self, _request: &Request) -> bool {
        false
    }

    /// For a hit that is to act on the reply, and not on the request.
    fn deferred(&self, _hit: &Hit) -> Option<&dyn ReplyToxic> {
        None
    }
}

pub(crate) trait ReplyToxic: Send + Sync {
    fn apply(&self, hit: Hit, reply: Response) -> BoxFuture<'_, Response>;

    /// Whether it needs [`Hit::prompt`].
    fn reads_prompt(&self) -> bool {
        false
    }
}

impl Action {
    /// What edits the reply for this hit, if anything does.
    pub(crate) fn on_reply(&self, hit: &Hit) -> Option<&dyn ReplyToxic> {
        match self {
            Self::Request(action) => action.deferred(hit),
            Self::Reply(action) => Some(&**action),
            Self::Wire(_) | Self::Choice(_) => None,
        }
    }
}
