//! The canonical form of a form, a query or a multipart body, made as it passes.

use memchr::memmem::{self, Finder};

use super::key::{IdempotencyKey, is_key_name};
use super::sink::Sink;

/// A longer segment is no idempotency key, and so need not be held back.
const MAX_KEY_SEGMENT: usize = 1024;

/// Divides bytes at a delimiter, and leaves out the segments that are idempotency keys.
pub(super) struct SegmentFilter {
    delimiter: Finder<'static>,
    /// What is written between the segments that stay.
    joiner: &'static [u8],
    /// The value of a segment, if the segment is a key.
    key_in: fn(&[u8]) -> Option<&[u8]>,
    /// The unwritten end of the current segment. It may end in the start of a delimiter.
    pending: Vec<u8>,
    /// The current segment is too long for a key, and its start has been written.
    is_begun: bool,
    has_written: bool,
    key: Option<IdempotencyKey>,
}

impl SegmentFilter {
    pub(super) fn for_form() -> Self {
        Self::new(b"&", b"&", key_in_pair)
    }

    /// A client draws a new boundary for each attempt, so the boundary is left out too.
    pub(super) fn for_multipart(boundary: &str) -> Self {
        Self::new(boundary.as_bytes(), b"", key_in_part)
    }

    fn new(delimiter: &[u8], joiner: &'static [u8], key_in: fn(&[u8]) -> Option<&[u8]>) -> Self {
        Self {
            delimiter: Finder::new(delimiter).into_owned(),
            joiner,
            key_in,
            pending: Vec::new(),
            is_begun: false,
            has_written: false,
            key: None,
        }
    }

    pub(super) fn push(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let delimiter_len = self.delimiter.needle().len();
        let mut rest = &pending[..];
        while let Some(end) = self.delimiter.find(rest) {
            self.end_segment(&rest[..end], sink);
            rest = &rest[end + delimiter_len..];
        }
        if rest.len() > MAX_KEY_SEGMENT + delimiter_len {
            let certain;
            (certain, rest) = rest.split_at(rest.len() - delimiter_len);
            self.write(certain, sink);
        }
        let consumed = pending.len() - rest.len();
        pending.drain(..consumed);
        self.pending = pending;
    }

    pub(super) fn finish(mut self, sink: &mut impl Sink) -> Option<IdempotencyKey> {
        let last = std::mem::take(&mut self.pending);
        self.end_segment(&last, sink);
        self.key
    }

    fn end_segment(&mut self, segment: &[u8], sink: &mut impl Sink) {
        if !self.is_begun
            && segment.len() <= MAX_KEY_SEGMENT
            && let Some(value) = (self.key_in)(segment)
        {
            IdempotencyKey::of(value).add_to(&mut self.key);
            return;
        }
        self.write(segment, sink);
        self.is_begun = false;
    }

    fn write(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        if self.has_written && !self.is_begun {
            sink.write(self.joiner);
        }
        sink.write(bytes);
        self.is_begun = true;
        self.has_written = true;
    }
}

fn key_in_pair(pair: &[u8]) -> Option<&[u8]> {
    let (name, value) = split_once(pair, b"=")?;
    (!value.is_empty() && is_key_name(name)).then_some(value)
}

fn key_in_part(part: &[u8]) -> Option<&[u8]> {
    let (head, value) = split_once(part, b"\r\n\r\n")?;
    let (_, from_name) = split_once(head, b" name=")?;
    let name = from_name
        .split(|byte| matches!(byte, b';' | b'\r'))
        .next()?;
    is_key_name(name).then_some(value)
}

fn split_once<'a>(bytes: &'a [u8], separator: &[u8]) -> Option<(&'a [u8], &'a [u8])> {
    let at = memmem::find(bytes, separator)?;
    Some((&bytes[..at], &bytes[at + separator.len()..]))
}
