//! What the upstream's own reply means for later requests and for the record. These steps are part
//! of the last stage, so they see the request after every toxic, and the reply before any.

pub(super) mod background;
pub(super) mod bound_edits;
pub(super) mod mcp_input;
mod payloads;
