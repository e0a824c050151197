//! Splits a stream into events, with the codec that its media type names.

use serde::{Deserialize, Serialize};

use super::aws_events::{self, AwsEvents};
use super::error::CodecError;
use super::event::{Codec, RawEvent, Splitter};
use super::ndjson::Ndjson;
use super::sse::Sse;

/// The stream formats that the proxy knows.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) enum Framing {
    Sse,
    Lines,
    AwsEvents,
}

impl Framing {
    /// `None` for a body that is one document.
    pub(crate) fn of(media_type: &str) -> Option<Self> {
        const MEDIA_TYPES: [(&str, Framing); 5] = [
            ("text/event-stream", Framing::Sse),
            ("application/x-ndjson", Framing::Lines),
            ("application/ndjson", Framing::Lines),
            ("application/jsonl", Framing::Lines),
            (aws_events::MEDIA_TYPE, Framing::AwsEvents),
        ];
        let (_, framing) = MEDIA_TYPES
            .iter()
            .find(|(name, _)| media_type.eq_ignore_ascii_case(name))?;
        Some(*framing)
    }

    /// Whether its events are lines of text, which may be edited with no regard for their framing.
    pub(crate) fn is_text(self) -> bool {
        matches!(self, Self::Sse | Self::Lines)
    }

    /// Gives a whole stream, or some whole events of it, with the payloads that `edit` changes.
    pub(crate) fn edit_payloads(
        self,
        stream: &[u8],
        mut edit: impl FnMut(&[u8]) -> Option<Vec<u8>>,
    ) -> Vec<u8> {
        let mut framer = Framer::new(self.codec(), usize::MAX);
        let mut out = Vec::new();
        // What cannot be framed is in the rest.
        let _ = framer.push(stream, |event| {
            match event.payload().and_then(|payload| edit(&payload)) {
                Some(payload) => event.write_with(payload, &mut out),
                None => out.extend_from_slice(event.bytes),
            }
        });
        out.extend(framer.rest());
        out
    }

    pub(crate) fn codec(self) -> &'static dyn Codec {
        match self {
            Self::Sse => &Sse,
            Self::Lines => &Ndjson,
            Self::AwsEvents => &AwsEvents,
        }
    }
}

/// Finds the same events however a stream is split into chunks.
///
/// No byte is lost: the events that it has given, followed by [`Self::rest`], are all that it was
/// given.
pub(crate) struct Framer {
    codec: &'static dyn Codec,
    splitter: Box<dyn Splitter>,
    max_event_size: usize,
    unfinished: Vec<u8>,
}

impl Framer {
    pub(crate) fn new(codec: &'static dyn Codec, max_event_size: usize) -> Self {
        Self {
            codec,
            splitter: codec.splitter(),
            max_event_size,
            unfinished: Vec::new(),
        }
    }

    /// Calls `each` for every event that `bytes` completes. After an error, the framer must not be
    /// given more.
    pub(crate) fn push(
        &mut self,
        bytes: &[u8],
        mut each: impl FnMut(RawEvent<'_>),
    ) -> Result<(), CodecError> {
        let codec = self.codec;
        let mut rest = bytes;
        loop {
            let length = match self.splitter.event_end(rest) {
                Ok(Some(length)) => length,
                Ok(None) => break,
                Err(error) => {
                    self.unfinished.extend_from_slice(rest);
                    return Err(error);
                }
            };
            if self.unfinished.len() + length > self.max_event_size {
                break;
            }
            let (tail, following) = rest.split_at(length);
            if self.unfinished.is_empty() {
                each(RawEvent { bytes: tail, codec });
            } else {
                let mut whole = std::mem::take(&mut self.unfinished);
                whole.extend_from_slice(tail);
                each(RawEvent {
                    bytes: &whole,
                    codec,
                });
            }
            rest = following;
        }
        self.unfinished.extend_from_slice(rest);
        if self.unfinished.len() > self.max_event_size {
            return Err(CodecError::TooLarge);
        }
        Ok(())
    }

    /// Takes the bytes after the last complete event.
    pub(crate) fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }
}

/// Calls `each` with a whole body, or with the payload of each whole event of a stream.
pub(crate) fn for_each_payload(body: &[u8], framing: Option<Framing>, mut each: impl FnMut(&[u8])) {
    let Some(framing) = framing else {
        return each(body);
    };
    // The body has been cut to a size already, so no event needs a cap.
    let mut framer = Framer::new(framing.codec(), usize::MAX);
    let mut on_event = |event: RawEvent<'_>| {
        if let Some(payload) = event.payload() {
            each(&payload);
        }
    };
    let is_readable = framer.push(body, &mut on_event).is_ok();
    // A CR ends a line by itself. So a client may have had the last event, and left before the LF.
    if is_readable && matches!(framing, Framing::Sse) && body.ends_with(b"\r") {
        let _ = framer.push(b"\n", on_event);
    }
}

#[cfg(test)]
mod tests {
    use std::borrow::Cow;

    use proptest::prelude::*;

    use super::*;

    fn events(chunks: &[&[u8]]) -> (Vec<Vec<u8>>, Vec<u8>) {
        let mut framer = Framer::new(&Sse, 1024);
        let mut events = Vec::new();
        for chunk in chunks {
            framer
                .push(chunk, |event| events.push(event.bytes.to_vec()))
                .unwrap();
        }
        (events, framer.rest())
    }

    #[test]
    fn a_kept_stream_needs_no_lf_after_its_last_cr() {
        for (body, count) in [("data: a\r\n\r", 1), ("data: a\r", 0), ("data: a\r\r", 1)] {
            let mut payloads = 0;
            for_each_payload(body.as_bytes(), Some(Framing::Sse), |_| payloads += 1);
            assert_eq!(payloads, count, "{body:?}");
        }
    }

    #[test]
    fn reads_every_line_end_a_mark_comments_and_multi_line_data() {
        let (raws, rest) = events(&[
            "\u{feff}data: a\r\rdata:b\r\ndata:  c\r\n\r\n: ping\n\nid: 1\ndata\n\ndata: cut"
                .as_bytes(),
        ]);
        let data: Vec<_> = raws
            .iter()
            .map(|bytes| {
                RawEvent { bytes, codec: &Sse }
                    .payload()
                    .map(Cow::into_owned)
            })
            .collect();
        assert_eq!(
            data,
            [
                Some(b"a".to_vec()),
                Some(b"b\n c".to_vec()),
                None,
                Some(Vec::new())
            ]
        );
        assert_eq!(rest, b"data: cut");
    }

    #[test]
    fn a_new_payload_keeps_the_rest_of_the_event() {
        let mut out = Vec::new();
        RawEvent {
            bytes: b"event: x\r\ndata:1\r\n: hi\r\ndata:2\r\n\r\n",
            codec: &Sse,
        }
        .write_with("3\n4", &mut out);
        assert_eq!(out, b"event: x\r\ndata:3\r\ndata:4\r\n: hi\r\n\r\n");
    }

    #[test]
    fn an_oversized_event_is_handed_back() {
        let mut framer = Framer::new(&Ndjson, 4);
        let mut seen = 0;
        assert_eq!(
            framer.push(b"1\n123456\n2\n", |_| seen += 1),
            Err(CodecError::TooLarge)
        );
        assert_eq!((seen, framer.rest()), (1, b"123456\n2\n".to_vec()));
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(256))]

        #[test]
        fn splitting_changes_nothing_and_no_byte_is_lost(
            stream in "(data: é|:|x|\r|\n|\r\n){0,20}",
        ) {
            let stream = stream.as_bytes();
            let whole = events(&[stream]);
            prop_assert_eq!(&[whole.0.concat(), whole.1.clone()].concat(), stream);
            prop_assert_eq!(&events(&stream.chunks(1).collect::<Vec<_>>()), &whole);
            for split in 0..stream.len() {
                prop_assert_eq!(&events(&[&stream[..split], &stream[split..]]), &whole);
            }
        }
    }
}
