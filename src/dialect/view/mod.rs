//! The neutral view: prompts and replies as toxics and the mock see them, whoever the provider is.

mod completion;
mod prompt;
mod reply;
mod tokens;

pub(crate) use completion::{CREATED, CREATED_AT, Completion, Written};
pub(super) use completion::{SSE, fragments, named_event, stream_of};
pub(super) use prompt::texts_in;
pub(crate) use prompt::{
    Output, Prompt, Role, Thought, Tool, ToolCall, ToolChoice, ToolResult, Turn, Unpaired,
};
pub(crate) use reply::{Channel, ContentDelta, Form, ReplyView};
pub(crate) use tokens::{BYTES_PER_TOKEN, estimate_tokens};
