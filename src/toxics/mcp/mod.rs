//! Toxics for the Model Context Protocol.

pub(super) mod mcp_fault;
pub(super) mod mcp_pages;
