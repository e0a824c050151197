//! Black-box tests of the built binary, over real sockets on loopback.
#![allow(clippy::unwrap_used)]

mod support;

mod access;
mod admin;
mod cassettes;
mod commands;
mod config;
mod draws;
mod floors;
mod http_toxics;
mod matching;
mod observing;
mod operation;
mod resilience;
mod resources;
mod stateful_toxics;
mod tcp;
mod tls;
mod toxiproxy_api;
mod transparency;
mod upstream_connections;
