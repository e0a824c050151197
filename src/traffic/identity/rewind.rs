//! Output whose latest bytes can be taken back.

use std::ops::Range;

use super::sink::Sink;

/// How much can be taken back. A longer JSON member stays in the canonical body, whatever its name.
const WINDOW: usize = 16 << 10;

/// Holds at least the last [`WINDOW`] bytes back from its sink, unless it is told to flush them.
#[derive(Default)]
pub(super) struct Rewindable {
    held: Vec<u8>,
    /// How many bytes the sink has had.
    flushed: usize,
}

impl Rewindable {
    /// How many bytes have been written, and not taken back.
    pub(super) fn position(&self) -> usize {
        self.flushed + self.held.len()
    }

    /// Inlined, since most writes are of one byte or of none.
    #[inline(always)]
    pub(super) fn write(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        match bytes {
            [] => {}
            [byte] if self.held.len() < self.held.capacity().min(WINDOW) => self.held.push(*byte),
            _ => self.write_many(bytes, sink),
        }
    }

    fn write_many(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        /// Enough for all but the history of most prompts.
        const USUAL_LEN: usize = 256;
        if bytes.len() > WINDOW {
            self.flush(sink);
            sink.write(bytes);
            self.flushed += bytes.len();
            return;
        }
        if self.held.capacity() == 0 {
            self.held.reserve(USUAL_LEN);
        }
        self.held.extend_from_slice(bytes);
        if self.held.len() > 4 * WINDOW {
            let excess = self.held.len() - WINDOW;
            sink.write(&self.held[..excess]);
            self.held.drain(..excess);
            self.flushed += excess;
        }
    }

    /// See [`Sink::write_unread`]. Nothing before these bytes can be taken back any more.
    pub(super) fn write_unread(&mut self, bytes: &[u8], sink: &mut impl Sink) {
        self.flush(sink);
        sink.write_unread(bytes);
        self.flushed += bytes.len();
    }

    /// What has been written since `position`, if that can still be taken back.
    pub(super) fn since(&self, position: usize) -> Option<&[u8]> {
        let recent = self.held.get(position.checked_sub(self.flushed)?..)?;
        (recent.len() <= WINDOW).then_some(recent)
    }

    /// Takes back what has been written since `position`, and says whether it could.
    pub(super) fn rewind(&mut self, position: usize) -> bool {
        let Some(recent) = self.since(position) else {
            return false;
        };
        self.held.truncate(self.held.len() - recent.len());
        true
    }

    /// Takes back a stretch from the middle, if its start can still be taken back. Later bytes move
    /// up.
    pub(super) fn remove(&mut self, stretch: Range<usize>) {
        if self.since(stretch.start).is_some() {
            self.held
                .drain(stretch.start - self.flushed..stretch.end - self.flushed);
        }
    }

    pub(super) fn flush(&mut self, sink: &mut impl Sink) {
        sink.write(&self.held);
        self.flushed += self.held.len();
        self.held.clear();
    }
}
