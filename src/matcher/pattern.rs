//! Matches one pattern against one path.

use memchr::memmem;

use super::lanes::{Lanes, WIDTH, first_marked};
use crate::syntax::Normalization;

/// Maximum bytes that [`core()`] strips from a pattern; a rule table stores the count in a `u8`.
const MAX_TAIL_BYTES: usize = u8::MAX as usize;
/// Most searches end within this many direct attempts, before `memmem`'s setup would pay off.
const MAX_DIRECT_ATTEMPTS: usize = 6;

/// Strips a final `$` and trailing `*`s, and returns whether the match must reach the path's end.
/// Strips at most [`MAX_TAIL_BYTES`]; a remaining `*` does not change the result.
#[inline(always)]
pub fn core(pattern: &[u8]) -> (&[u8], bool) {
    let (mut core, mut anchored) = match pattern {
        [rest @ .., b'$'] => (rest, true),
        _ => (pattern, false),
    };
    while let [rest @ .., b'*'] = core
        && pattern.len() - rest.len() <= MAX_TAIL_BYTES
    {
        core = rest;
        anchored = false;
    }
    (core, anchored)
}

pub fn matches(pattern: &[u8], path: &[u8]) -> bool {
    let (core, anchored) = core(pattern);
    matches_core(core, anchored, path)
}

/// Greedily takes the leftmost match of each literal segment, which never loses a match. There is
/// no backtracking, so the time is linear in pattern plus path.
pub fn matches_core(core: &[u8], anchored: bool, path: &[u8]) -> bool {
    let mut pieces = core.split(|&byte| byte == b'*');
    let head = pieces.next().unwrap_or_default();
    // Most heads are `/`, which is not worth a call to compare.
    let after_head = if head == b"/" { path.strip_prefix(b"/") } else { path.strip_prefix(head) };
    let Some(mut rest) = after_head else { return false };
    if anchored {
        let Some(tail) = pieces.next_back() else { return rest.is_empty() };
        let Some(middle) = rest.strip_suffix(tail) else { return false };
        rest = middle;
    }
    for piece in pieces {
        let Some(offset) = find(rest, piece) else { return false };
        rest = &rest[offset + piece.len()..];
    }
    true
}

#[inline]
fn find(text: &[u8], piece: &[u8]) -> Option<usize> {
    let Some(&first) = piece.first() else { return Some(0) };
    let mut from = 0;
    for _ in 0..MAX_DIRECT_ATTEMPTS {
        from += memchr::memchr(first, &text[from..])?;
        if piece.len() == 1 || text[from..].starts_with(piece) {
            return Some(from);
        }
        from += 1;
    }
    Some(from + memmem::find(&text[from..], piece)?)
}

/// The literal text that every match starts with.
pub fn head(core: &[u8]) -> &[u8] {
    &core[..memchr::memchr(b'*', core).unwrap_or(core.len())]
}

/// The length of the [`head`] of `text[..length]`, if `normalization` certainly leaves that pattern
/// unchanged. The rest of `text` only allows loading whole windows.
#[inline(always)]
pub fn first_star_if_plain(
    text: &[u8],
    length: usize,
    normalization: Normalization,
) -> Option<usize> {
    let mut first_star = length;
    let mut offset = 0;
    while offset < length {
        // Away from the end of the text, one bounds check serves both loads.
        let (low, high) = match text[offset..].first_chunk::<{ 2 * WIDTH }>() {
            Some(window) => (Lanes::load(window, 0), Lanes::load(window, WIDTH)),
            None => (Lanes::load(text, offset), Lanes::load(text, offset + WIDTH)),
        };
        let end = length.min(offset + 2 * WIDTH);
        let star = offset + first_marked(low.is(b'*'), high.is(b'*'));
        let change =
            offset + first_marked(may_change(low, normalization), may_change(high, normalization));
        if change < end {
            return None;
        }
        let star_in_pattern = if star < end { star } else { length };
        first_star = first_star.min(star_in_pattern);
        offset = end;
    }
    Some(first_star)
}

/// Marks the bytes of a pattern that `normalization` may rewrite, and a few harmless ones.
#[inline(always)]
fn may_change(lanes: Lanes, normalization: Normalization) -> Lanes {
    match normalization {
        Normalization::Rfc => lanes.below_or_non_ascii(b'&') | lanes.rarely_in_urls(),
        Normalization::Google | Normalization::PatternOnly => lanes.is(b'%') | lanes.non_ascii(),
    }
}

/// A matching path, with `x` for each `*`; `None` if `pattern` starts with neither `/` nor `*`.
pub fn example_path(pattern: &[u8]) -> Option<String> {
    let text = String::from_utf8_lossy(pattern);
    let path = text.strip_suffix('$').unwrap_or(&text).replace('*', "x");
    match pattern.first()? {
        b'/' => Some(path),
        b'*' => Some(format!("/{path}")),
        _ => None,
    }
}
