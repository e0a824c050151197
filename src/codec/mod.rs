//! The encodings of a body: how a stream is divided into events, and how a body is compressed.

mod compression;
mod error;
mod framing;

pub(crate) use compression::Decoder;
pub(crate) use error::CodecError;
pub(crate) use framing::{Event, Framer, Framing};
