//! Bigram filter: rejects nearly all non-matching wildcard rules with two table lookups each, using
//! the pairs of adjacent bytes in the path.

use super::lanes::{Lanes, WIDTH};

/// A path at the end of a longer text, such as its URL, so that even a short path can be loaded in
/// whole SIMD windows.
#[derive(Clone, Copy)]
pub struct PathInText<'a> {
    text: &'a [u8],
    start: usize,
}

impl<'a> PathInText<'a> {
    #[inline(always)]
    pub fn new(text: &'a [u8], start: usize) -> Self {
        Self { text, start }
    }

    #[inline(always)]
    pub fn bytes(self) -> &'a [u8] {
        &self.text[self.start..]
    }
}

/// For each hash, whether the path has a pair with it. Bytes are set faster than bits.
pub struct PairFilter([bool; 256]);

/// Hash for a pattern without a literal pair; always set in the filter.
const NO_PAIR: u8 = 0;
/// Spreads the first byte of a pair away from the second.
const FACTOR: u8 = 9;

impl PairFilter {
    /// Initializes `slot` in place, because moving the filter would double the cost.
    #[inline(never)]
    pub fn init_in(PathInText { text, start }: PathInText<'_>, slot: &mut Option<Self>) {
        let filter = slot.insert(Self([false; 256]));
        filter.0[usize::from(NO_PAIR)] = true;
        // Near the end of the text, overlap the previous window instead of overrunning.
        let last_window = text.len().saturating_sub(WIDTH + 1);
        for offset in (start..text.len().saturating_sub(1)).step_by(WIDTH) {
            let offset = offset.min(last_window);
            let hashes = Lanes::load(text, offset).times(FACTOR) + Lanes::load(text, offset + 1);
            for hash in hashes.bytes() {
                filter.0[usize::from(hash)] = true;
            }
        }
    }

    #[inline(always)]
    pub fn has(&self, [first, second]: [u8; 2]) -> bool {
        self.0[usize::from(first)] & self.0[usize::from(second)]
    }
}

/// The hashes of two pairs that every path has if it matches `core`. They come from its end, where
/// sibling rules differ.
#[inline]
pub fn required_pairs(core: &[u8]) -> [u8; 2] {
    let hash = |first: u8, second: u8| {
        // Wildcard positions are unpredictable, so this must compile without a branch.
        let is_literal = (first != b'*') & (second != b'*');
        u8::from(is_literal) * first.wrapping_mul(FACTOR).wrapping_add(second)
    };
    match *core {
        [.., a, b, c, d] => [hash(a, b), hash(c, d)],
        _ => [NO_PAIR; 2],
    }
}
