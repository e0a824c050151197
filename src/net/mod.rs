//! Sockets, TLS and HTTP connections on both sides. It knows nothing of toxics or providers.

pub(crate) mod body;
mod buffer;
pub(crate) mod certs;
mod client;
mod connection;
mod dial;
mod failure;
mod listener;
mod pool;
mod replay;
mod server;
mod store;
mod stream;
mod timer;
pub(crate) mod tls;
mod upload;
mod wake;
mod workers;

use std::time::Duration;

pub(crate) use body::Body;
pub(crate) use buffer::{BufferError, MemoryBudget, buffer_body};
pub(crate) use client::{Client, Protocol};
pub(crate) use connection::{ConnectionState, Socket};
pub(crate) use dial::Dialer;
pub(crate) use failure::{Cut, Failure, Side};
pub(crate) use listener::{Listener, Stop};
pub(crate) use server::serve_http;
pub(crate) use store::Store;
pub(crate) use stream::Stream;
pub(crate) use timer::Timer;
pub(crate) use workers::{Permit, Workers};

pub(crate) type Response = http::Response<Body>;

/// The part of `limits:` that sockets and HTTP connections obey.
#[derive(Clone, Copy)]
pub(crate) struct NetLimits {
    /// Also the size of the buffer that a head is read into, which hyper wants to be 8 KiB or more.
    pub(crate) head_bytes: usize,
    pub(crate) headers: usize,
    pub(crate) connect_timeout: Duration,
    pub(crate) head_timeout: Duration,
    pub(crate) idle_timeout: Duration,
    pub(crate) pool_timeout: Duration,
}
