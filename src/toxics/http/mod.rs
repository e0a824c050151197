//! Toxics for any HTTP API.

pub(super) mod credentials_expire;
pub(super) mod error;
pub(super) mod huge_result;
pub(super) mod late_commit;
pub(super) mod malformed_json;
pub(super) mod no_results;
pub(super) mod patch;
mod result_edit;
pub(super) mod shared_state;
pub(super) mod tool_error;
pub(super) mod usage_limit;
