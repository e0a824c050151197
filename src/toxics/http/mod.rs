//! Toxics for any HTTP API.

pub(super) mod error;
pub(super) mod malformed_json;
pub(super) mod patch;
pub(super) mod shared_state;
pub(super) mod usage_limit;
