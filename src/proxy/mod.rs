//! Running proxies: the HTTP stack, the TCP relay, and changes to them while they run.

mod analysis;
mod attachments;
mod backlog;
mod breaker;
mod exporter;
mod follow_up;
mod forward;
mod ingress;
mod inject;
mod inspect;
mod interception;
mod original_reply;
mod pairing;
mod plan;
mod record;
mod replica;
mod running;
mod server;
mod shared_state;
mod spec;
mod upstreams;
mod webhook;

#[cfg(test)]
pub(crate) use analysis::QUEUE_CAPACITY;
pub(crate) use analysis::{Analysis, OpenRequest, Remote, Tapped};
pub(crate) use attachments::{Attach, AttachRefusal, Attached, LEASE, Poll, Polled};
pub(crate) use backlog::Unshared;
pub(crate) use ingress::{STDIO_PROTOCOL, StdioQuery, StdioSide};
pub(crate) use interception::Interception;
pub(crate) use plan::Environment;
pub(crate) use replica::Replica;
pub(crate) use running::{Proxy, ProxyView};
pub(crate) use server::{Prepared, Refusal, Server};
pub(crate) use shared_state::SharedState;
pub(crate) use spec::{ProxySpec, Tls, Websocket, check_agent_header};
