//! The encodings of a body: how a stream is divided into events, and how a body is compressed.

pub(crate) mod aws_events;
mod compression;
mod error;
mod event;
mod framing;
mod ndjson;
mod sse;

pub(crate) use compression::Decoder;
pub(crate) use error::CodecError;
pub(crate) use event::{Codec, RawEvent};
pub(crate) use framing::{Framer, Framing, for_each_payload};
