//! The toxics, and when they fire. docs/adding-a-toxic.md has the recipe for a new one.

mod catalog;
mod engine;
mod http;
mod installed;
mod llm;
mod mcp;
mod one_of;
mod owner;
mod presets;
mod registry;
mod shorthand;
mod wire;

#[cfg(test)]
mod tests;

pub(crate) use self::http::usage_limit::forget_usage;
pub(crate) use engine::{
    Action, Activation, Chaos, Direction, Flow, Level, Next, Output, ReplyHook, Stage, ToxicPatch,
    ToxicSpec, derive_seed, free_name, shape_reply, shape_request,
};
pub(crate) use http::tool_error::TOOL_ERROR_MESSAGE;
pub(crate) use installed::{Drawing, Installed, Progress, ToxicView};
pub(crate) use mcp::mcp_fault::MCP_REFUSAL;
pub(crate) use mcp::mcp_noise::Noise;
pub(crate) use owner::Owner;
pub(crate) use presets::message_of_fault;
pub(crate) use registry::type_named;
pub(crate) use shorthand::parse_shorthand;
