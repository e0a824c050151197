//! `demo`: an order agent and the four APIs that it calls, and a tour of faults that needs nothing
//! else.

mod agent;
mod apis;
mod tour;

pub(crate) use agent::OrderAgent;
pub(crate) use apis::{APIS, serve_apis};
pub(crate) use tour::tour;
