//! Sockets, TLS and HTTP connections on both sides. It knows nothing of toxics or providers.

pub(crate) mod body;
pub(crate) mod certs;
mod client;
mod dial;
mod failure;
mod link;
mod listener;
mod pool;
mod replay;
mod server;
pub(crate) mod tls;
mod workers;

pub(crate) use body::Body;
pub(crate) use client::{Client, Protocol};
pub(crate) use dial::Dialer;
pub(crate) use failure::{Cut, Failure, Side};
pub(crate) use link::{Link, Socket};
pub(crate) use listener::{Listener, Stop};
pub(crate) use server::{HttpLimits, serve_http};
pub(crate) use workers::{Slot, Workers};

pub(crate) type Response = http::Response<Body>;
