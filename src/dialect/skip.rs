//! Finds where a JSON list or object ends, 64 bytes at a time and without checking what is in it.
//!
//! Nearly all of a prompt is its history, of which watching needs nothing. Each `u64` here has a bit for each byte.

use wide::u8x16;

const BLOCK: usize = 64;

pub(super) struct Skip {
    /// How many lists and objects are open.
    depth: u32,
    in_string: bool,
    /// Whether the next byte follows a backslash.
    is_escaped: bool,
}

impl Skip {
    /// For the bytes after an opening bracket.
    pub(super) fn opened() -> Self {
        Self { depth: 1, in_string: false, is_escaped: false }
    }

    /// How many of the bytes it takes for nothing to be open. `None` if they do not reach that.
    pub(super) fn over(&mut self, bytes: &[u8]) -> Option<usize> {
        let (blocks, rest) = bytes.as_chunks::<BLOCK>();
        for (index, block) in blocks.iter().enumerate() {
            if let Some(taken) = self.block(block, BLOCK) {
                return Some(index * BLOCK + taken);
            }
        }
        let mut padded = [b' '; BLOCK];
        padded[..rest.len()].copy_from_slice(rest);
        let taken = (!rest.is_empty()).then(|| self.block(&padded, rest.len()))??;
        Some(blocks.len() * BLOCK + taken)
    }

    #[inline(always)]
    fn block(&mut self, block: &[u8; BLOCK], length: usize) -> Option<usize> {
        let (mut quotes, mut backslashes, mut brackets) = (0, 0, 0);
        for (index, lane) in block.as_chunks::<16>().0.iter().enumerate() {
            let (lane, bits) = (u8x16::from_array(*lane), |found: u8x16| u64::from(found.to_bitmask()) << (index * 16));
            let is = |lane: u8x16, byte| lane.simd_eq(u8x16::splat(byte));
            // This bit is all that tells a square bracket from a curly one.
            let curled = lane | u8x16::splat(0x20);
            quotes |= bits(is(lane, b'"'));
            backslashes |= bits(is(lane, b'\\'));
            brackets |= bits(is(curled, b'{') | is(curled, b'}'));
        }
        let mut escaped = u64::from(self.is_escaped);
        let mut escaping = backslashes & !escaped;
        self.is_escaped = false;
        while escaping != 0 {
            let first = escaping & escaping.wrapping_neg();
            self.is_escaped = first == 1 << (length - 1);
            escaped |= first << 1;
            escaping &= !(first | first << 1);
        }
        // A byte is in a string if an odd number of quotes come before it.
        let odd = [1, 2, 4, 8, 16, 32].iter().fold(quotes & !escaped, |odd, shift| odd ^ odd << shift);
        let in_string = if self.in_string { !odd } else { odd };
        self.in_string = in_string >> (BLOCK - 1) == 1;
        brackets &= !in_string;
        while brackets != 0 {
            let at = brackets.trailing_zeros() as usize;
            self.depth = if block[at] | 0x20 == b'{' { self.depth.saturating_add(1) } else { self.depth - 1 };
            if self.depth == 0 {
                return Some(at + 1);
            }
            brackets &= brackets - 1;
        }
        None
    }
}
