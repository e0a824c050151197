//! Toxics for the Model Context Protocol.

mod aim;
pub(super) mod mcp_crash;
pub(super) mod mcp_fault;
pub(super) mod mcp_noise;
pub(super) mod mcp_pages;
pub(super) mod odd_result;
