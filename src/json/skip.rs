//! Finds where a JSON list or object ends, 64 bytes at a time and without checking what is in it.
//!
//! Nearly all of a prompt is its history, of which watching needs nothing. Each `u64` here has a
//! bit for each byte.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x16, u8x64};

const BLOCK: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct Skip {
    /// How many lists and objects are open.
    depth: u64,
    in_string: bool,
    /// Whether the next byte follows a backslash.
    is_escaped: bool,
}

impl Skip {
    /// For the bytes after an opening bracket.
    pub(crate) fn opened() -> Self {
        Self {
            depth: 1,
            in_string: false,
            is_escaped: false,
        }
    }

    /// How many of the bytes it takes for nothing to be open. `None` if they do not reach that.
    pub(crate) fn over(&mut self, bytes: &[u8]) -> Option<usize> {
        dispatch!(Level::new(), simd => {
            // A local copy stays in registers.
            let mut state = *self;
            let taken = state.over_with(simd, bytes);
            *self = state;
            taken
        })
    }

    /// Compiled once for each width of instruction, so all that it calls must be inlined.
    #[inline(always)]
    fn over_with<S: Simd>(&mut self, simd: S, bytes: &[u8]) -> Option<usize> {
        let (blocks, rest) = bytes.as_chunks::<BLOCK>();
        for (index, block) in blocks.iter().enumerate() {
            if let Some(taken) = self.block(simd, block, BLOCK) {
                return Some(index * BLOCK + taken);
            }
        }
        if rest.is_empty() {
            return None;
        }
        let mut padded = [b' '; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        let taken = self.block(simd, &padded, rest.len())?;
        Some(blocks.len() * BLOCK + taken)
    }

    #[inline(always)]
    fn block<S: Simd>(&mut self, simd: S, block: &[u8; BLOCK], length: usize) -> Option<usize> {
        let bytes = u8x64::from_slice(simd, block);
        let backslashes = bytes.simd_eq(b'\\').to_bitmask();
        let quotes = bytes.simd_eq(b'"').to_bitmask() & !self.escaped(backslashes, length);
        // Most blocks are in the middle of a message's text.
        if self.in_string && quotes == 0 {
            return None;
        }
        // This bit is all that tells a square bracket from a curly one.
        let curled = bytes | 0x20;
        let mut brackets = (curled.simd_eq(b'{') | curled.simd_eq(b'}')).to_bitmask();
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            brackets &= brackets - 1;
            if self.is_in_string_after(quotes << (BLOCK - 1 - at)) {
                continue;
            }
            if block[at] | 0x20 == b'{' {
                self.depth += 1;
            } else {
                self.depth -= 1;
                if self.depth == 0 {
                    return Some(at + 1);
                }
            }
        }
        self.in_string = self.is_in_string_after(quotes);
        None
    }

    /// Each of the block's `quotes` opens or closes a string.
    #[inline(always)]
    fn is_in_string_after(&self, quotes: u64) -> bool {
        self.in_string != (quotes.count_ones() % 2 == 1)
    }

    /// The bytes, other than backslashes, that follow an odd run of backslashes.
    #[inline(always)]
    fn escaped(&mut self, backslashes: u64, length: usize) -> u64 {
        const EVEN: u64 = 0x5555_5555_5555_5555;
        let carried = u64::from(self.is_escaped);
        let following = backslashes << 1 | carried;
        // Nearly every backslash stands alone.
        if backslashes & following == 0 {
            self.is_escaped = backslashes >> (length - 1) == 1;
            return following;
        }
        let backslashes = backslashes & !carried;
        let starts = backslashes & !(backslashes << 1);
        // Adding its first bit to a run leaves a bit just past its end. The run is odd if the two
        // differ in parity.
        let past_even = backslashes.wrapping_add(starts & EVEN) & !backslashes;
        let (past_odd, runs_out) = backslashes.overflowing_add(starts & !EVEN);
        let escaped = (past_even & !EVEN) | (past_odd & !backslashes & EVEN) | carried;
        self.is_escaped = if length == BLOCK {
            runs_out
        } else {
            escaped >> length & 1 == 1
        };
        escaped
    }
}

/// Where the next quote or backslash is.
#[inline(always)]
pub(crate) fn string_stop(bytes: &[u8]) -> Option<usize> {
    let Some((lane, beyond)) = bytes.split_first_chunk::<16>() else {
        return bytes.iter().position(|byte| matches!(byte, b'"' | b'\\'));
    };
    // Most strings are keys, which end sooner than a search is set up.
    let stops = dispatch!(Level::baseline(), simd => {
        let lane = u8x16::from_slice(simd, lane);
        (lane.simd_eq(b'"') | lane.simd_eq(b'\\')).to_bitmask()
    });
    match stops {
        0 => memchr::memchr2(b'"', b'\\', beyond).map(|stop| 16 + stop),
        stops => Some(stops.trailing_zeros() as usize),
    }
}

/// The length of the value at the start of `json`, which is valid.
pub(super) fn value_length(json: &[u8]) -> Option<usize> {
    match json.split_first()? {
        (b'{' | b'[', inside) => Some(1 + Skip::opened().over(inside)?),
        (b'"', _) => {
            let mut at = 1;
            loop {
                at += string_stop(json.get(at..)?)?;
                if json[at] == b'"' {
                    return Some(at + 1);
                }
                at += 2;
            }
        }
        (b'}' | b']', _) => None,
        _ => json
            .iter()
            .position(|byte| matches!(byte, b',' | b'}' | b']') || byte.is_ascii_whitespace()),
    }
}
