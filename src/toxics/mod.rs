//! The toxics, and when they fire. docs/adding-a-toxic.md has the recipe for a new one.

mod activation;
mod bad_completion;
mod bad_tool_call;
mod bad_tool_result;
mod bandwidth;
mod broken_stream;
mod chaos;
mod completion;
mod corrupt_context;
mod dice;
mod edit;
mod error;
mod hallucination;
mod installed;
mod latency;
mod limit_data;
mod limit_time;
mod malformed_json;
mod mcp_fault;
mod noop;
mod odd_stream;
mod one_of;
mod packet_loss;
mod patch;
mod path;
mod presets;
mod prompt;
mod registry;
mod reset_peer;
mod shared_state;
mod shorthand;
mod slicer;
mod slow_close;
mod slow_stream;
mod spec;
mod stream;
mod timeout;
mod truncate_context;
mod usage_limit;
mod when;
pub(crate) mod wire;

use std::ops::ControlFlow;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tower::util::BoxCloneSyncService;

use crate::net::{Failure, Response};
use crate::settings::Invalid;
use crate::traffic::{Inside, Reply, Request};
use registry::Entry;

pub(crate) use activation::Activation;
pub(crate) use chaos::{Chaos, Level};
pub(crate) use dice::derive_seed;
pub(crate) use installed::{Installed, ToxicView};
pub(crate) use shorthand::parse_shorthand;
pub(crate) use spec::{Direction, ToxicPatch, ToxicSpec, free_name};
pub(crate) use usage_limit::forget_usage;

/// Every toxic, by its `type`.
const REGISTRY: &[Entry] = &[
    Entry::of::<bad_completion::BadCompletion>("bad_completion"),
    Entry::of::<bad_tool_call::BadToolCall>("bad_tool_call"),
    Entry::of::<bad_tool_result::BadToolResult>("bad_tool_result"),
    Entry::of::<bandwidth::Bandwidth>("bandwidth"),
    Entry::of::<broken_stream::BrokenStream>("broken_stream"),
    Entry::of::<corrupt_context::CorruptContext>("corrupt_context"),
    Entry::of::<error::Error>("error"),
    Entry::of::<hallucination::Hallucination>("hallucination"),
    Entry::of::<latency::Latency>("latency"),
    Entry::of::<limit_data::LimitData>("limit_data"),
    Entry::of::<limit_time::LimitTime>("limit_time"),
    Entry::of::<malformed_json::MalformedJson>("malformed_json"),
    Entry::of::<mcp_fault::McpFault>("mcp_fault"),
    Entry::of::<noop::Noop>("noop"),
    Entry::of::<odd_stream::OddStream>("odd_stream"),
    Entry::of::<one_of::OneOf>("one_of"),
    Entry::of::<packet_loss::PacketLoss>("packet_loss"),
    Entry::of::<patch::Patch>("patch"),
    Entry::of::<reset_peer::ResetPeer>("reset_peer"),
    Entry::of::<shared_state::SharedState>("shared_state"),
    Entry::of::<slicer::Slicer>("slicer"),
    Entry::of::<slow_close::SlowClose>("slow_close"),
    Entry::of::<slow_stream::SlowStream>("slow_stream"),
    Entry::of::<timeout::Timeout>("timeout"),
    Entry::of::<truncate_context::TruncateContext>("truncate_context"),
    Entry::of::<usage_limit::UsageLimit>("usage_limit"),
];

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
    fn apply<'a>(
        &'a self,
        activation: Activation,
        request: Request,
        next: &'a Next,
    ) -> BoxFuture<'a, Flow>;

    /// Called for a matching request that it was not drawn for.
    fn pass<'a>(&'a self, _request: &'a mut Request) -> BoxFuture<'a, ()> {
        Box::pin(async {})
    }

    /// Whether an earlier hit has consequences for this matching request, which then needs no draw.
    fn insists(&self, _request: &Request) -> bool {
        false
    }

    /// For a hit that is to act on the reply, and not on the request.
    fn deferred(&self, _hit: &Activation) -> Option<&dyn ReplyToxic> {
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
    /// What edits the reply for this hit, if anything does.
    pub(crate) fn on_reply(&self, activation: &Activation) -> Option<&dyn ReplyToxic> {
        match self {
            Self::Request(action) => action.deferred(activation),
            Self::Reply(action) => Some(&**action),
            Self::Wire(_) | Self::Choice(_) => None,
        }
    }
}
