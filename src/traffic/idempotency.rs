//! Whether sending a request twice can do its work twice.

use http::Method;

use crate::dialect::Operation;

/// What is known about the work that a request does.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Risk {
    Harmless,
    /// A POST, a PATCH or an MCP tool, which may as well be a search.
    MayWrite,
    Writes,
}

impl Risk {
    /// `idempotent` is what its route or its MCP tool declares.
    pub(crate) fn of(operation: Operation, method: &Method, idempotent: Option<bool>) -> Self {
        match (operation, idempotent) {
            (
                Operation::Chat | Operation::Embeddings | Operation::CountTokens | Operation::Mcp,
                _,
            )
            | (_, Some(true)) => Self::Harmless,
            _ if method.is_safe() => Self::Harmless,
            (_, Some(false)) => Self::Writes,
            (_, None) if method.is_idempotent() => Self::Harmless,
            (_, None) => Self::MayWrite,
        }
    }
}
