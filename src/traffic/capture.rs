//! A copy of the start of a passing body, for the judge or the journal.

use bytes::Bytes;

use crate::net::{Buffer, MemoryBudget, Purpose};

#[derive(Default)]
pub(crate) enum Capture {
    /// Nobody wants the body.
    #[default]
    Off,
    On {
        buffer: Buffer,
        max_len: usize,
    },
    /// The memory budget had no room. Half of a body would mislead the judge, so all of it was let
    /// go.
    Shed,
}

impl Capture {
    pub(crate) fn new(memory: &MemoryBudget, max_len: usize) -> Self {
        match max_len {
            0 => Self::Off,
            _ => Self::On {
                buffer: memory.buffer(Purpose::Copy),
                max_len,
            },
        }
    }

    pub(crate) fn wants_more(&self) -> bool {
        matches!(self, Self::On { buffer, max_len } if buffer.as_ref().len() < *max_len)
    }

    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let Self::On { buffer, max_len } = self else {
            return;
        };
        let room = *max_len - buffer.as_ref().len();
        if buffer.extend(&bytes[..bytes.len().min(room)]).is_err() {
            *self = Self::Shed;
        }
    }

    /// A second copy of what there is so far, if the memory budget has room for it.
    pub(crate) fn snapshot(&self, memory: &MemoryBudget) -> Option<Bytes> {
        let Self::On { buffer, max_len } = self else {
            return None;
        };
        Self::copy_of(buffer.as_ref(), memory, *max_len)
    }

    /// `None` if the memory budget has no room.
    pub(crate) fn copy_of(body: &[u8], memory: &MemoryBudget, max_len: usize) -> Option<Bytes> {
        let mut capture = Self::new(memory, max_len);
        capture.push(body);
        capture.finish()
    }

    /// What was copied, or `None` if it was shed.
    pub(crate) fn finish(self) -> Option<Bytes> {
        match self {
            Self::Off => Some(Bytes::new()),
            Self::On { buffer, .. } => Some(buffer.freeze()),
            Self::Shed => None,
        }
    }
}
