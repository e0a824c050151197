//! The ways in which traffic enters a proxy.

mod relay;
mod reverse;
