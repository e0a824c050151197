//! The facts of one request, the record that it leaves, and matching on them.

mod content;
mod context;
mod detail;
mod exchange;
mod headers;
pub(crate) mod idempotency;
mod limits;
mod matcher;
mod names;
mod path_start;
mod request;
mod route;
mod routing;
mod secrets;

pub(crate) use content::{BodyError, read_content};
pub(crate) use context::{Notes, RequestContext};
pub(crate) use detail::{Detail, Planted};
pub(crate) use exchange::{Applied, Cause, Effect, Exchange, Outcome, Skip, Skipped};
pub(crate) use headers::{number, reply_headers, retry_after};
pub(crate) use limits::Limits;
pub(crate) use matcher::{Inside, Matcher, Selector};
pub(crate) use names::shared_name;
pub(crate) use path_start::PathStart;
pub(crate) use request::{Reply, Request};
pub(crate) use route::folded_route;
pub(crate) use routing::{RouteSpec, Routes};
pub(crate) use secrets::Secrets;
