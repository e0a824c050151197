//! The proxy and its admin API.

mod access;
mod admin;
mod commands;
mod config;
mod draws;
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
