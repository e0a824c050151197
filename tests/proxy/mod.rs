//! The proxy and its admin API.

mod access;
mod admin;
mod blocking;
mod commands;
mod config;
mod draws;
mod forward;
mod http_toxics;
mod identity;
mod matching;
mod memory;
mod observing;
mod operation;
mod resilience;
mod resources;
mod secrets;
mod stateful_toxics;
mod tcp;
mod tls;
mod toxiproxy_api;
mod transparency;
mod ttl;
mod upstream_connections;
