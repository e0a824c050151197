//! As much of an output or a file as a verdict needs, in bounded memory.
//!
//! A long output is mostly a log, whose lines differ only in their numbers. The one line that
//! reports a failure may stand anywhere among them, so the middle is thinned out and not dropped.

use std::collections::{HashSet, VecDeque};
use std::io::{self, Write};

use xxhash_rust::xxh3::xxh3_64;

/// This much of the start is kept as it is, and as much of the end.
const KEPT_AT_EACH_END: usize = 512 << 10;
/// Of the middle, this much is kept. At most this much is read, in at most this many lines.
const MAX_KEPT_MIDDLE: usize = 3 << 20;
pub(super) const MAX_READ_MIDDLE: u64 = 128 << 20;
const MAX_MIDDLE_LINES: u64 = 2_000_000;

/// Its text is `start`, the middle's lines, the middle's unfinished line, and `end`, in that order.
#[derive(Default)]
pub(super) struct Excerpt {
    start: Vec<u8>,
    middle: Middle,
    end: VecDeque<u8>,
    total: u64,
}

pub(super) struct Text {
    pub(super) text: String,
    /// How many bytes the text lacks.
    pub(super) left_out: u64,
    /// Whether each line that it lacks is like one that it has.
    pub(super) has_every_kind_of_line: bool,
}

/// Keeps the first line of each kind.
#[derive(Default)]
struct Middle {
    kept: Vec<u8>,
    kinds: HashSet<u64>,
    line: Vec<u8>,
    bytes_read: u64,
    lines_read: u64,
    /// It has reached one of its caps, and takes no more.
    is_full: bool,
}

impl Excerpt {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.total += bytes.len() as u64;
        let room = KEPT_AT_EACH_END - self.start.len();
        let (early, late) = bytes.split_at(bytes.len().min(room));
        self.start.extend_from_slice(early);
        self.end.extend(late);

        let excess = self.end.len().saturating_sub(KEPT_AT_EACH_END);
        let (front, back) = self.end.as_slices();
        let in_front = excess.min(front.len());
        self.middle.push(&front[..in_front]);
        self.middle.push(&back[..excess - in_front]);
        self.end.drain(..excess);
    }

    /// How many bytes it has been given.
    pub(super) fn total(&self) -> u64 {
        self.total
    }

    pub(super) fn text(&self) -> Text {
        let (front, back) = self.end.as_slices();
        let middle = &self.middle;
        let bytes = [&self.start, &middle.kept, &middle.line, front, back].concat();
        Text {
            text: String::from_utf8_lossy(&bytes).into_owned(),
            left_out: self.total - bytes.len() as u64,
            has_every_kind_of_line: !middle.is_full,
        }
    }
}

impl Write for Excerpt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Middle {
    fn push(&mut self, bytes: &[u8]) {
        let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for piece in bytes.split_inclusive(is_line_end) {
            self.bytes_read += piece.len() as u64;
            self.is_full |= self.kept.len() + self.line.len() + piece.len() > MAX_KEPT_MIDDLE
                || self.bytes_read > MAX_READ_MIDDLE
                || self.lines_read > MAX_MIDDLE_LINES;
            if self.is_full {
                return;
            }
            self.line.extend_from_slice(piece);
            if piece.last().is_some_and(is_line_end) {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        // The first line has its start elsewhere, so it is no example of its kind.
        if self.lines_read == 0 || self.kinds.insert(kind_of(&self.line)) {
            self.kept.extend_from_slice(&self.line);
        }
        self.lines_read += 1;
        self.line.clear();
    }
}

/// A hash that is equal for lines that differ only in numbers and ids. Zero and the statuses of
/// errors are kinds of their own, since a count or a status may be all that reports a failure.
pub(super) fn kind_of(line: &[u8]) -> u64 {
    let mut masked = Vec::with_capacity(line.len());
    for word in line.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric()) {
        masked.extend_from_slice(match word {
            b"0" => word,
            [b'4' | b'5', b'0'..=b'2', b'0'..=b'9'] => b"500",
            _ if word.is_ascii() && word.iter().any(u8::is_ascii_digit) => b"1",
            _ => word,
        });
        masked.push(b' ');
    }
    xxh3_64(&masked)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt_of(text: &str) -> Text {
        let mut excerpt = Excerpt::default();
        // No line is a multiple of this long, so lines straddle the pieces.
        for piece in text.as_bytes().chunks(4099) {
            excerpt.push(piece);
        }
        excerpt.text()
    }

    fn log_of(lines: usize) -> String {
        let line = |number| format!("step {number}a of the long task: status 200, errors 0\n");
        (0..lines).map(line).collect()
    }

    #[test]
    fn a_report_in_the_middle_of_a_long_log_is_kept_and_no_line_is_broken() {
        for report in [
            "die Antwort ist unvollständig\n",
            "step 7a of the long task: status 503, errors 0\n",
            "step 7a of the long task: status 200, errors 1\n",
        ] {
            let log = log_of(15_000) + report + &log_of(15_000);
            let excerpt = excerpt_of(&log);
            assert!(excerpt.has_every_kind_of_line && excerpt.text.contains(report));
            assert!(excerpt.text.len() < 2 * KEPT_AT_EACH_END + 300);
            assert_eq!(excerpt.left_out as usize, log.len() - excerpt.text.len());

            let lines: HashSet<_> = log.lines().collect();
            assert!(excerpt.text.lines().all(|line| lines.contains(line)));
        }
    }

    #[test]
    fn a_long_line_is_whole_up_to_the_cap_and_is_known_to_have_a_gap_beyond_it() {
        let longest = "é".repeat(KEPT_AT_EACH_END + MAX_KEPT_MIDDLE / 2);
        let excerpt = excerpt_of(&longest);
        assert!(excerpt.has_every_kind_of_line && excerpt.text == longest);
        assert!(!excerpt_of(&(longest + "!")).has_every_kind_of_line);
    }
}
