//! The ways in which traffic enters a proxy.

mod connect;
mod connection;
mod refusal;
mod relay;
mod request;
mod stdio;
mod upgrade;

pub(crate) use stdio::{STDIO_PROTOCOL, StdioQuery, StdioSide};
