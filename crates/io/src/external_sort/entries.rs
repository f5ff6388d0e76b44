//! The entry encoding: a 16-byte key, a 4-byte value length, both little-endian, and the value.
//!
//! Archive files store entries in this encoding, so it must not change.

/// A sort key.
pub type Key = u128;

pub(super) const HEADER_BYTES: usize = size_of::<Key>() + size_of::<u32>();

/// Appends an entry whose value is the concatenation of `parts`.
#[inline]
pub fn push(out: &mut Vec<u8>, key: Key, parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    out.extend_from_slice(&key.to_le_bytes());
    out.extend_from_slice(&(length as u32).to_le_bytes());
    for part in parts {
        out.extend_from_slice(part);
    }
}

/// Iterates over the entries in `bytes`. Stops at a truncated entry.
#[inline]
pub fn iter(mut bytes: &[u8]) -> impl Iterator<Item = (Key, &[u8])> {
    std::iter::from_fn(move || {
        let (key, rest) = bytes.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (value, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        bytes = rest;
        Some((Key::from_le_bytes(*key), value))
    })
}
