//! Server-sent events, as the HTML standard defines them. A line may end in CR, LF or both.

use std::borrow::Cow;

use super::error::CodecError;
use super::event::{Codec, Splitter};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Sse;

impl Codec for Sse {
    fn splitter(&self) -> Box<dyn Splitter> {
        Box::<SseSplitter>::default()
    }

    fn payload<'a>(&self, event: &'a [u8]) -> Option<Cow<'a, [u8]>> {
        let mut values = lines(event).filter_map(|(line, _)| data_value(line));
        let mut payload = Cow::Borrowed(values.next()?);
        for value in values {
            payload.to_mut().push(b'\n');
            payload.to_mut().extend_from_slice(value);
        }
        Some(payload)
    }

    fn replace_payload(&self, event: &[u8], payload: &[u8], out: &mut Vec<u8>) {
        let mut unwritten = Some(payload);
        for (line, line_end) in lines(event) {
            let Some(value) = data_value(line) else {
                out.extend_from_slice(line);
                out.extend_from_slice(line_end);
                continue;
            };
            // All of the new payload takes the place of the first `data` line, spelled as that line
            // was.
            let Some(payload) = unwritten.take() else {
                continue;
            };
            let mut field = &line[..line.len() - value.len()];
            for part in payload.split(|byte| *byte == b'\n') {
                out.extend_from_slice(field);
                if !field.contains(&b':') {
                    out.push(b':');
                }
                out.extend_from_slice(part);
                out.extend_from_slice(line_end);
                field = field.strip_prefix(BYTE_ORDER_MARK).unwrap_or(field);
            }
        }
    }

    fn encode(&self, _neighbour: &[u8], name: &str, payload: &[u8], out: &mut Vec<u8>) {
        let empty = format!("event: {name}\ndata: \n\n");
        self.replace_payload(empty.as_bytes(), payload, out);
    }

    fn id<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        last_value(event, b"id").filter(|id| !id.is_empty())
    }

    fn name<'a>(&self, event: &'a [u8]) -> Option<&'a [u8]> {
        last_value(event, b"event")
    }

    fn terminator(&self) -> &'static [u8] {
        b"\n\n"
    }

    fn keep_alive(&self) -> Option<&'static [u8]> {
        Some(b": keep-alive\n\n")
    }
}

/// Each line of an event, and the bytes that end the line.
fn lines(mut event: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (line, rest) = event.split_at(line_length(event)?);
        let (line_end, rest) = rest.split_at(if rest.starts_with(b"\r\n") { 2 } else { 1 });
        event = rest;
        Some((line, line_end))
    })
}

/// `None` if the line does not end within `bytes`.
fn line_length(bytes: &[u8]) -> Option<usize> {
    match bytes.first()? {
        // Every other line is blank, and is spared the search.
        b'\r' | b'\n' => Some(0),
        _ => memchr::memchr2(b'\r', b'\n', bytes),
    }
}

fn data_value(line: &[u8]) -> Option<&[u8]> {
    field_value(line, b"data")
}

fn last_value<'a>(event: &'a [u8], field: &[u8]) -> Option<&'a [u8]> {
    let values = lines(event).filter_map(|(line, _)| field_value(line, field));
    values.last()
}

fn field_value<'a>(line: &'a [u8], field: &[u8]) -> Option<&'a [u8]> {
    match line
        .strip_prefix(BYTE_ORDER_MARK)
        .unwrap_or(line)
        .strip_prefix(field)?
    {
        [b':', b' ', value @ ..] | [b':', value @ ..] | value @ [] => Some(value),
        _ => None,
    }
}

/// An event ends at a blank line. A chunk may end between a CR and its LF, which is what this state
/// is for.
#[derive(Default)]
struct SseSplitter {
    /// The current line has some bytes, and so is not blank.
    is_inside_line: bool,
    /// The last byte was a CR that ended a line, so an LF next is part of the same line end.
    is_after_cr: bool,
    uses_crlf: bool,
    /// The event is complete but for the LF that this stream puts after each CR.
    is_awaiting_lf: bool,
}

impl Splitter for SseSplitter {
    fn event_end(&mut self, bytes: &[u8]) -> Result<Option<usize>, CodecError> {
        let mut position = 0;
        while let Some(&byte) = bytes.get(position) {
            let completes_crlf = std::mem::take(&mut self.is_after_cr) && byte == b'\n';
            if completes_crlf {
                self.uses_crlf = true;
                position += 1;
            }
            if std::mem::take(&mut self.is_awaiting_lf) {
                return Ok(Some(position));
            }
            if completes_crlf {
                continue;
            }
            let Some(length) = line_length(&bytes[position..]) else {
                self.is_inside_line = true;
                return Ok(None);
            };
            let is_blank = length == 0 && !self.is_inside_line;
            self.is_after_cr = bytes[position + length] == b'\r';
            self.is_inside_line = false;
            position += length + 1;
            self.is_awaiting_lf = is_blank && self.is_after_cr && self.uses_crlf;
            if is_blank && !self.is_awaiting_lf {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}
