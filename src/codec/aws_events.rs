//! AWS's binary event stream.
//!
//! A frame is its length, the length of its headers, a CRC32 of those two, the headers, a payload,
//! and a CRC32 of all that. All numbers are big-endian.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crc32fast::Hasher;
use serde::Deserialize;

use super::error::CodecError;
use super::event::{Codec, Splitter};

pub(crate) const MEDIA_TYPE: &str = "application/vnd.amazon.eventstream";

const PRELUDE_LEN: usize = 12;
const CHECKSUM_LEN: usize = 4;
/// botocore refuses more of either.
const MAX_HEADERS_LEN: usize = 128 << 10;
const MAX_PAYLOAD_LEN: usize = 24 << 20;
const STRING_TYPE: u8 = 7;
/// The type of the events that hold a model's own event, in base64.
const CHUNK: &str = "chunk";

pub(crate) struct AwsEvents;

/// A frame for one event.
pub(crate) fn event(name: &str, payload: &[u8]) -> Vec<u8> {
    frame(&headers("event", name), payload)
}

/// A frame that holds a model's own event.
pub(crate) fn chunk(payload: &[u8]) -> Vec<u8> {
    event(CHUNK, &in_base64(payload))
}

/// A frame on which an SDK raises an exception.
pub(crate) fn exception(name: &str, payload: &[u8]) -> Vec<u8> {
    frame(&headers("exception", name), payload)
}

impl Codec for AwsEvents {
    fn splitter(&self) -> Box<dyn Splitter> {
        Box::<FrameSplitter>::default()
    }

    /// For a chunk, this is the model's own event.
    fn payload<'a>(&self, event: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let (_, payload) = parts_of(event)?;
        Some(inside_chunk(event).map_or(Cow::Borrowed(payload), Cow::Owned))
    }

    fn replace_payload(&self, event: &[u8], payload: &[u8], out: &mut Vec<u8>) {
        let (headers, _) = parts_of(event).unwrap_or_default();
        if inside_chunk(event).is_some() {
            out.extend(frame(headers, &in_base64(payload)));
        } else {
            out.extend(frame(headers, payload));
        }
    }

    fn encode(&self, neighbour: &[u8], name: &str, payload: &[u8], out: &mut Vec<u8>) {
        if self.name(neighbour) == Some(CHUNK.as_bytes()) {
            out.extend(chunk(payload));
        } else {
            out.extend(event(name, payload));
        }
    }

    fn name<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        let (mut headers, _) = parts_of(event)?;
        loop {
            let (name, value) = take_header(&mut headers)?;
            if name == b":event-type" {
                return Some(value);
            }
        }
    }

    /// No bytes can complete a frame that was cut.
    fn terminator(&self) -> &'static [u8] {
        b""
    }
}

/// The headers and the payload.
fn parts_of(frame: &[u8]) -> Option<(&[u8], &[u8])> {
    let (prelude, rest) = frame.split_first_chunk::<PRELUDE_LEN>()?;
    let (inside, _) = rest.split_last_chunk::<CHECKSUM_LEN>()?;
    inside.split_at_checked(number_at(prelude, 4) as usize)
}

fn inside_chunk(event: &[u8]) -> Option<Vec<u8>> {
    #[derive(Deserialize)]
    struct Chunk<'a> {
        #[serde(borrow)]
        bytes: Cow<'a, str>,
    }
    if AwsEvents.name(event)? != CHUNK.as_bytes() {
        return None;
    }
    let chunk: Chunk<'_> = serde_json::from_slice(parts_of(event)?.1).ok()?;
    STANDARD.decode(&*chunk.bytes).ok()
}

fn in_base64(payload: &[u8]) -> Vec<u8> {
    format!(r#"{{"bytes":"{}"}}"#, STANDARD.encode(payload)).into_bytes()
}

/// Takes the first header's name and value. The value's type gives its length.
fn take_header<'a>(headers: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
    let name_len = *headers.split_off_first()?;
    let name = headers.split_off(..usize::from(name_len))?;
    let value_len = match *headers.split_off_first()? {
        0 | 1 => 0,
        2 => 1,
        3 => 2,
        4 => 4,
        5 | 8 => 8,
        6 | STRING_TYPE => u16::from_be_bytes(headers.split_off(..2)?.try_into().ok()?),
        9 => 16,
        _ => return None,
    };
    Some((name, headers.split_off(..usize::from(value_len))?))
}

/// `kind` is `event` or `exception`. The names are the proxy's own, and short.
fn headers(kind: &str, name: &str) -> Vec<u8> {
    let type_header = format!(":{kind}-type");
    let pairs = [
        (type_header.as_str(), name),
        (":content-type", "application/json"),
        (":message-type", kind),
    ];
    let mut out = Vec::new();
    for (header, value) in pairs {
        out.push(header.len() as u8);
        out.extend_from_slice(header.as_bytes());
        out.push(STRING_TYPE);
        out.extend((value.len() as u16).to_be_bytes());
        out.extend_from_slice(value.as_bytes());
    }
    out
}

/// `headers` are already encoded.
pub(crate) fn frame(headers: &[u8], payload: &[u8]) -> Vec<u8> {
    let length = PRELUDE_LEN + headers.len() + payload.len() + CHECKSUM_LEN;
    let mut out = Vec::with_capacity(length);
    out.extend((length as u32).to_be_bytes());
    out.extend((headers.len() as u32).to_be_bytes());
    out.extend(crc32fast::hash(&out).to_be_bytes());
    out.extend_from_slice(headers);
    out.extend_from_slice(payload);
    out.extend(crc32fast::hash(&out).to_be_bytes());
    out
}

fn number_at(prelude: &[u8; PRELUDE_LEN], start: usize) -> u32 {
    let bytes = &prelude[start..start + 4];
    bytes
        .iter()
        .fold(0, |number, byte| number << 8 | u32::from(*byte))
}

/// Checks each frame as it passes, so that an edit never puts a right checksum on damaged bytes.
#[derive(Default)]
struct FrameSplitter {
    /// How many bytes of the current frame have come.
    seen: usize,
    prelude: [u8; PRELUDE_LEN],
    /// Of the frame so far, without its last four bytes.
    hasher: Hasher,
    /// Those of the last four bytes that have come.
    checksum: u32,
}

impl FrameSplitter {
    /// The frame's length, once all of the prelude has come.
    fn checked_length(&self) -> Result<usize, CodecError> {
        let length = number_at(&self.prelude, 0) as usize;
        let headers_len = number_at(&self.prelude, 4) as usize;
        let payload_len = length.checked_sub(PRELUDE_LEN + CHECKSUM_LEN + headers_len);
        let is_sound = crc32fast::hash(&self.prelude[..8]) == number_at(&self.prelude, 8)
            && headers_len <= MAX_HEADERS_LEN
            && payload_len.is_some_and(|payload_len| payload_len <= MAX_PAYLOAD_LEN);
        is_sound.then_some(length).ok_or(CodecError::BadFrame)
    }

    /// Takes the bytes that come before the frame's position `end`.
    fn take_until<'a>(&mut self, end: usize, bytes: &mut &'a [u8]) -> &'a [u8] {
        let (taken, rest) = bytes.split_at(end.saturating_sub(self.seen).min(bytes.len()));
        *bytes = rest;
        self.seen += taken.len();
        taken
    }
}

impl Splitter for FrameSplitter {
    fn event_end(&mut self, bytes: &[u8]) -> Result<Option<usize>, CodecError> {
        let mut rest = bytes;
        let start = self.seen.min(PRELUDE_LEN);
        let of_prelude = self.take_until(PRELUDE_LEN, &mut rest);
        self.prelude[start..start + of_prelude.len()].copy_from_slice(of_prelude);
        self.hasher.update(of_prelude);
        if self.seen < PRELUDE_LEN {
            return Ok(None);
        }

        let length = self.checked_length()?;
        let inside = self.take_until(length - CHECKSUM_LEN, &mut rest);
        self.hasher.update(inside);
        for byte in self.take_until(length, &mut rest) {
            self.checksum = self.checksum << 8 | u32::from(*byte);
        }
        if self.seen < length {
            return Ok(None);
        }

        let whole = std::mem::take(self);
        if whole.hasher.finalize() != whole.checksum {
            return Err(CodecError::BadFrame);
        }
        Ok(Some(bytes.len() - rest.len()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::codec::Framer;

    /// The payloads, the first error, and whether every byte was given back.
    fn read(stream: &[u8], step: usize) -> (Vec<Vec<u8>>, Option<CodecError>, bool) {
        let mut framer = Framer::new(&AwsEvents, usize::MAX);
        let mut payloads = Vec::new();
        let mut given_back = Vec::new();
        let mut chunks = stream.chunks(step);
        let error = chunks.find_map(|chunk| {
            let pushed = framer.push(chunk, |event| {
                payloads.extend(event.payload().map(Cow::into_owned));
                given_back.extend_from_slice(event.bytes);
            });
            pushed.err()
        });
        given_back.extend(framer.rest());
        given_back.extend(chunks.flatten());
        (payloads, error, given_back == stream)
    }

    #[test]
    fn an_empty_frame_has_the_checksums_of_zlibs_crc32() {
        let expected = b"\0\0\0\x10\0\0\0\0\x05\xc2\x48\xeb\x7d\x98\xc8\xff";
        assert_eq!(frame(b"", b""), expected);
    }

    #[test]
    fn the_event_type_is_found_after_headers_of_other_types() {
        let others = b"\x01a\x00\x01b\x04\0\0\0\x07\x01c\x06\0\x02xy";
        let all = [others, &headers("event", "ping")[..]].concat();
        assert_eq!(AwsEvents.name(&frame(&all, b"{}")), Some(&b"ping"[..]));
    }

    #[test]
    fn an_absurd_length_is_refused_at_its_prelude() {
        for (length, headers_len) in [(u32::MAX, 0_u32), (15, 0), (20, 5), (1 << 20, 1 << 19)] {
            let mut prelude = [length.to_be_bytes(), headers_len.to_be_bytes()].concat();
            prelude.extend(crc32fast::hash(&prelude).to_be_bytes());
            assert_eq!(
                read(&prelude, 5),
                (Vec::new(), Some(CodecError::BadFrame), true)
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn frames_are_found_however_they_are_split_and_any_damage_is_noticed(
            payloads in prop::collection::vec(prop::collection::vec(any::<u8>(), 0..40), 1..4),
            in_chunks: bool,
            step in 1..200_usize,
            damaged: prop::sample::Index,
        ) {
            let frame_of = |payload: &Vec<u8>| {
                if in_chunks { chunk(payload) } else { event("delta", payload) }
            };
            let mut stream: Vec<_> = payloads.iter().flat_map(frame_of).collect();
            prop_assert_eq!(read(&stream, step), (payloads.clone(), None, true));

            let position = damaged.index(stream.len());
            stream[position] ^= 0x10;
            let (before, error, is_whole) = read(&stream, step);
            prop_assert!(payloads.starts_with(&before) && before.len() < payloads.len());
            prop_assert_eq!((error, is_whole), (Some(CodecError::BadFrame), true));
        }
    }
}
