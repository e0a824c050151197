//! OpenAI's APIs, on its own servers, on Azure, and on the many servers that copy them.

mod azure;
mod chat;
mod common;
mod completions;
mod embeddings;
mod errors;
mod responses;

pub(super) use azure::Azure;
pub(super) use chat::Chat;
pub(crate) use common::role;
pub(super) use completions::Completions;
pub(super) use embeddings::{Embeddings, inputs_of};
pub(super) use responses::Responses;
