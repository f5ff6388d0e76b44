//! The hash behind the matcher's filters, at the cost of one multiplication.

/// 2^32 divided by the golden ratio, which spreads similar keys far apart (Fibonacci hashing).
const MULTIPLIER: u32 = 0x9E37_79B1;

/// Only the top bits are well mixed, so shorten the hash with `>>`, not with a mask.
#[inline(always)]
pub fn hash(key: u32) -> u32 {
    key.wrapping_mul(MULTIPLIER)
}
