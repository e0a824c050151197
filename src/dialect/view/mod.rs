//! The neutral view: prompts and replies as toxics and the mock see them, whoever the provider is.

mod completion;
mod prompt;
mod reply;

pub(crate) use completion::{Completion, Written};
pub(super) use completion::{SSE, fragments, named_event, stream_of};
pub(super) use prompt::texts_in;
pub(crate) use prompt::{
    Output, Prompt, Role, Tool, ToolCall, ToolChoice, ToolResult, Turn, Unpaired,
};
pub(crate) use reply::{Channel, ContentDelta, Form, ReplyView};

/// Bytes per token in [`estimate_tokens`]: the usual rule of thumb for English.
pub(crate) const BYTES_PER_TOKEN: usize = 4;

pub(crate) fn estimate_tokens(text: &str) -> u64 {
    text.len().div_ceil(BYTES_PER_TOKEN) as u64
}
