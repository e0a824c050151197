//! Splits a stream into events and keeps their raw bytes: server-sent events, or one JSON value a line.

use std::borrow::Cow;

use super::error::CodecError;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Framing {
    Sse,
    Lines,
}

impl Framing {
    /// `None` for a body that is one document.
    pub(crate) fn of(media_type: &str) -> Option<Self> {
        let is = |name: &&str| media_type.eq_ignore_ascii_case(name);
        if is(&"text/event-stream") {
            return Some(Self::Sse);
        }
        [
            "application/x-ndjson",
            "application/ndjson",
            "application/jsonl",
        ]
        .iter()
        .any(is)
        .then_some(Self::Lines)
    }
}

/// One event as it came, with the line ends that close it.
#[derive(Clone, Copy)]
pub(crate) struct Event<'a> {
    pub(crate) raw: &'a [u8],
    pub(crate) framing: Framing,
}

impl<'a> Event<'a> {
    /// The payload, or `None` for a comment, a control field or a blank line.
    pub(crate) fn data(self) -> Option<Cow<'a, [u8]>> {
        if self.framing == Framing::Lines {
            return Some(self.raw.trim_ascii())
                .filter(|line| !line.is_empty())
                .map(Cow::Borrowed);
        }
        let mut values = self.lines().filter_map(|(line, _)| data_value(line));
        let mut data = Cow::Borrowed(values.next()?);
        for more in values {
            data.to_mut().push(b'\n');
            data.to_mut().extend_from_slice(more);
        }
        Some(data)
    }

    /// Writes this event with another payload. Its other fields, comments and line ends stay.
    pub(crate) fn write_with(self, data: &str, out: &mut Vec<u8>) {
        if self.framing == Framing::Lines {
            out.extend_from_slice(data.as_bytes());
            return out.extend_from_slice(&self.raw[self.raw.trim_ascii_end().len()..]);
        }
        let mut unwritten = Some(data);
        for (line, ending) in self.lines() {
            let Some(value) = data_value(line) else {
                out.extend([line, ending].concat());
                continue;
            };
            let field = &line[..line.len() - value.len()];
            let colon: &[u8] = if field.contains(&b':') { b"" } else { b":" };
            for (index, part) in unwritten
                .take()
                .into_iter()
                .flat_map(|data| data.split('\n'))
                .enumerate()
            {
                let field = if index == 0 {
                    field
                } else {
                    field.strip_prefix(BYTE_ORDER_MARK).unwrap_or(field)
                };
                out.extend([field, colon, part.as_bytes(), ending].concat());
            }
        }
    }

    /// Each line, and the bytes that end it.
    fn lines(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let mut rest = self.raw;
        std::iter::from_fn(move || {
            let end = memchr::memchr2(b'\r', b'\n', rest)?;
            let next = end
                + if rest[end..].starts_with(b"\r\n") {
                    2
                } else {
                    1
                };
            let line = (&rest[..end], &rest[end..next]);
            rest = &rest[next..];
            Some(line)
        })
    }
}

fn data_value(line: &[u8]) -> Option<&[u8]> {
    match line
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .strip_prefix(b"data")?
    {
        [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
        _ => None,
    }
}

/// Finds the same events however the bytes are split into chunks.
pub(crate) struct Framer {
    framing: Framing,
    max_event_size: usize,
    unfinished: Vec<u8>,
    at_line_start: bool,
    /// The last byte was a CR that ended a line, so an LF next is part of the same line end.
    after_cr: bool,
    uses_crlf: bool,
    /// The event is complete but for the LF that this stream puts after each CR.
    awaiting_lf: bool,
}

impl Framer {
    pub(crate) fn new(framing: Framing, max_event_size: usize) -> Self {
        let unfinished = Vec::new();
        Self {
            framing,
            max_event_size,
            unfinished,
            at_line_start: true,
            after_cr: false,
            uses_crlf: false,
            awaiting_lf: false,
        }
    }

    /// Calls `each` for every event that `bytes` completes. After an error, [`Self::rest`] has all that was not passed on.
    pub(crate) fn push(
        &mut self,
        bytes: &[u8],
        mut each: impl FnMut(Event<'_>),
    ) -> Result<(), CodecError> {
        let mut rest = bytes;
        while let Some(length) = self.event_end(rest) {
            if self.unfinished.len() + length > self.max_event_size {
                break;
            }
            let (tail, following) = rest.split_at(length);
            if self.unfinished.is_empty() {
                each(Event {
                    raw: tail,
                    framing: self.framing,
                });
            } else {
                self.unfinished.extend_from_slice(tail);
                each(Event {
                    raw: &std::mem::take(&mut self.unfinished),
                    framing: self.framing,
                });
            }
            rest = following;
        }
        self.unfinished.extend_from_slice(rest);
        if self.unfinished.len() > self.max_event_size {
            Err(CodecError::TooLarge)
        } else {
            Ok(())
        }
    }

    /// Takes the bytes after the last complete event.
    pub(crate) fn rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }

    fn event_end(&mut self, bytes: &[u8]) -> Option<usize> {
        if self.framing == Framing::Lines {
            return memchr::memchr(b'\n', bytes).map(|end| end + 1);
        }
        let mut position = 0;
        while let Some(&byte) = bytes.get(position) {
            let completes_crlf = std::mem::take(&mut self.after_cr) && byte == b'\n';
            self.uses_crlf |= completes_crlf;
            position += usize::from(completes_crlf);
            if std::mem::take(&mut self.awaiting_lf) {
                return Some(position);
            }
            if completes_crlf {
                continue;
            }
            let Some(length) = memchr::memchr2(b'\r', b'\n', &bytes[position..]) else {
                self.at_line_start = false;
                return None;
            };
            let blank = length == 0 && self.at_line_start;
            self.after_cr = bytes[position + length] == b'\r';
            self.at_line_start = true;
            position += length + 1;
            self.awaiting_lf = blank && self.after_cr && self.uses_crlf;
            if blank && !self.awaiting_lf {
                return Some(position);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn events(chunks: &[&[u8]]) -> (Vec<Vec<u8>>, Vec<u8>) {
        let mut framer = Framer::new(Framing::Sse, 1024);
        let mut events = Vec::new();
        for chunk in chunks {
            framer
                .push(chunk, |event| events.push(event.raw.to_vec()))
                .unwrap();
        }
        (events, framer.rest())
    }

    #[test]
    fn reads_every_line_end_a_mark_comments_and_multi_line_data() {
        let (raws, rest) = events(&[
            "\u{feff}data: a\r\rdata:b\r\ndata:  c\r\n\r\n: ping\n\nid: 1\ndata\n\ndata: cut"
                .as_bytes(),
        ]);
        let data: Vec<_> = raws
            .iter()
            .map(|raw| {
                Event {
                    raw,
                    framing: Framing::Sse,
                }
                .data()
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
        Event {
            raw: b"event: x\r\ndata:1\r\n: hi\r\ndata:2\r\n\r\n",
            framing: Framing::Sse,
        }
        .write_with("3\n4", &mut out);
        assert_eq!(out, b"event: x\r\ndata:3\r\ndata:4\r\n: hi\r\n\r\n");
    }

    #[test]
    fn an_oversized_event_is_handed_back() {
        let mut framer = Framer::new(Framing::Lines, 4);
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
        fn splitting_changes_nothing_and_no_byte_is_lost(stream in "(data: é|:|x|\r|\n|\r\n){0,20}") {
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
