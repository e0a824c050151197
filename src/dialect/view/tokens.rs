//! Estimates tokens where a provider has not counted them.

/// Bytes per token in [`estimate_tokens`]: the usual rule of thumb for English.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}
