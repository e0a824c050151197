//! Provider formats. Pure: nothing here does I/O.
//!
//! A dialect shows prompts and replies in the neutral terms of [`view`], and writes replies and
//! errors the way its provider does. Toxics and the mock know nothing else about providers.

mod anthropic;
mod bedrock;
mod cohere;
mod error;
mod event;
mod gemini;
mod interactions;
pub(crate) mod mcp;
mod models;
mod name;
mod oddity;
mod ollama;
mod openai;
mod plain;
mod rewrite;
mod rpc;
mod scan;
mod shape;
mod structure;
mod structure_editor;
mod token_count;
mod traits;
mod usage;
pub(crate) mod view;

pub(crate) use bedrock::path::with_bedrock_model;
pub(crate) use error::{
    Allowance, ApiError, ErrorKind, HTML, JSON, gateway_page, gateway_title, response,
    whole_seconds,
};
pub(crate) use event::ParsedEvent;
pub(crate) use models::model_list;
pub(crate) use name::DialectName;
pub(crate) use oddity::Oddity;
pub(crate) use rewrite::{Rewriter, TextEdit};
pub(crate) use rpc::Rpc;
pub(crate) use scan::{HISTORY_KEYS, REPLY_KEYS, REQUEST_KEYS, Signal};
pub(crate) use shape::{Operation, Shape};
pub(crate) use structure::{Ending, NewCall, StructuralEdit};
pub(crate) use structure_editor::StructuralEditor;
pub(crate) use traits::{Dialect, ModelDialect, ReplyDialect};
pub(crate) use usage::{Prices, Tokens, Usage};
