//! Sockets, TLS and HTTP connections on both sides. It knows nothing of toxics or providers.

pub(crate) mod body;
mod buffer;
pub(crate) mod certs;
mod client;
mod connection;
mod dial;
mod failure;
mod limits;
mod listener;
mod pool;
mod protocol;
mod replay;
mod server;
mod stop;
mod store;
mod stream;
mod timer;
pub(crate) mod tls;
mod upload;
mod wake;
mod workers;

pub(crate) use body::Body;
pub(crate) use buffer::{BufferError, MemoryBudget, buffer_body};
pub(crate) use client::Client;
pub(crate) use connection::{ConnectionState, Socket};
pub(crate) use dial::Dialer;
pub(crate) use failure::{Cut, Failure, Side};
pub(crate) use limits::NetLimits;
pub(crate) use listener::Listener;
pub(crate) use protocol::Protocol;
pub(crate) use server::serve_http;
pub(crate) use stop::Stop;
pub(crate) use store::Store;
pub(crate) use timer::Timer;
pub(crate) use workers::{Permit, Workers};
