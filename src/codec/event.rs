//! The interface of a stream format, in terms of bytes alone.

use std::borrow::Cow;

use super::error::CodecError;

/// One way of dividing a stream into events. A format may be binary, so nothing here assumes text.
pub(crate) trait Codec: Sync {
    /// Starts to follow one stream.
    fn splitter(&self) -> Box<dyn Splitter>;

    /// What a whole event carries. It is `None` for an event that carries nothing, such as a
    /// comment.
    fn payload<'a>(&self, event: &'a [u8]) -> Option<Cow<'a, [u8]>>;

    /// Writes `event` with another payload, and keeps everything else about it.
    fn replace_payload(&self, event: &[u8], payload: &[u8], out: &mut Vec<u8>);

    /// Writes a new event for the stream that `neighbour` is from. A stream whose events have no
    /// names leaves `name` out.
    fn encode(&self, neighbour: &[u8], name: &str, payload: &[u8], out: &mut Vec<u8>);

    /// The id with which a client may ask for the rest of the stream after this event.
    fn id<'a>(&self, _event: &'a [u8]) -> Option<&'a [u8]> {
        None
    }

    /// The name that the event's framing gives it.
    fn name<'a>(&self, _event: &'a [u8]) -> Option<&'a [u8]> {
        None
    }

    /// The bytes that complete a last event which the server has left open.
    fn terminator(&self) -> &'static [u8];

    /// An event that means nothing and keeps a quiet stream open, if the format has one.
    fn keep_alive(&self) -> Option<&'static [u8]> {
        None
    }
}

/// Finds the ends of the events in one stream.
pub(crate) trait Splitter: Send {
    /// How many of `bytes` complete the current event, or `None` if the event goes on past them.
    ///
    /// The bytes that a call has taken are not offered again, so the splitter must remember what it
    /// needs of them. An error means that no later event can be found.
    fn event_end(&mut self, bytes: &[u8]) -> Result<Option<usize>, CodecError>;
}

/// One event exactly as it came, with its framing.
#[derive(Clone, Copy)]
pub(crate) struct RawEvent<'a> {
    pub(crate) bytes: &'a [u8],
    pub(crate) codec: &'static dyn Codec,
}

impl<'a> RawEvent<'a> {
    /// See [`Codec::payload`].
    pub(crate) fn payload(self) -> Option<Cow<'a, [u8]>> {
        self.codec.payload(self.bytes)
    }

    /// See [`Codec::id`].
    pub(crate) fn id(self) -> Option<&'a [u8]> {
        self.codec.id(self.bytes)
    }

    /// See [`Codec::name`].
    pub(crate) fn name(self) -> Option<&'a [u8]> {
        self.codec.name(self.bytes)
    }

    /// Writes this event to `out` with another payload.
    pub(crate) fn write_with(self, payload: impl AsRef<[u8]>, out: &mut Vec<u8>) {
        self.codec
            .replace_payload(self.bytes, payload.as_ref(), out);
    }
}
