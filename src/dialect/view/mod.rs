//! The neutral view: prompts and replies as toxics and the mock see them, whoever the provider is.

mod completion;
mod gathered;
mod opening;
mod prompt;
mod reply;
mod rules;
mod texts;
mod tokens;
mod tools;

pub(crate) use completion::{CREATED, CREATED_AT, Completion, Written};
pub(super) use completion::{SSE, fragments, named_event, stream_of};
pub(crate) use gathered::Gathered;
pub(crate) use opening::Opening;
pub(super) use prompt::Rules;
pub(crate) use prompt::{Output, Prompt, Role, Thought, Turn, Unpaired};
pub(crate) use reply::{Channel, ContentDelta, Form, ReplyView};
pub(crate) use rules::Objection;
pub(super) use texts::texts_in;
pub(crate) use tokens::{BYTES_PER_TOKEN, estimate_tokens};
pub(crate) use tools::{Tool, ToolCall, ToolChoice, ToolKind, ToolResult};
