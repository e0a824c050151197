//! Streams of one JSON value on each line.

use std::borrow::Cow;

use super::error::CodecError;
use super::event::{Codec, Splitter};

pub(crate) struct Ndjson;

impl Codec for Ndjson {
    fn splitter(&self) -> Box<dyn Splitter> {
        Box::new(Self)
    }

    fn payload<'a>(&self, event: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let line = event.trim_ascii();
        (!line.is_empty()).then_some(Cow::Borrowed(line))
    }

    fn replace_payload(&self, event: &[u8], payload: &[u8], out: &mut Vec<u8>) {
        let line_end = &event[event.trim_ascii_end().len()..];
        out.extend_from_slice(payload);
        out.extend_from_slice(line_end);
    }

    fn encode(&self, _neighbour: &[u8], _name: &str, payload: &[u8], out: &mut Vec<u8>) {
        self.replace_payload(b"\n", payload, out);
    }

    fn terminator(&self) -> &'static [u8] {
        b"\n"
    }
}

impl Splitter for Ndjson {
    fn event_end(&mut self, bytes: &[u8]) -> Result<Option<usize>, CodecError> {
        Ok(memchr::memchr(b'\n', bytes).map(|end| end + 1))
    }
}
