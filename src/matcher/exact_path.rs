//! Extracts the path as Google's matcher does: from any text, without validation or normalization.

use std::borrow::Cow;

#[inline]
pub fn exact_path(url: &[u8]) -> Cow<'_, [u8]> {
    let url = url.strip_prefix(b"//").unwrap_or(url);
    match find_path(url).unwrap_or(b"/") {
        path @ [b'/', ..] => Cow::Borrowed(path),
        path => Cow::Owned([b"/", path].concat()),
    }
}

/// The path with its query. It may start with `?` or `;`.
#[inline]
fn find_path(url: &[u8]) -> Option<&[u8]> {
    let start = path_start(url)?;
    let end = first_hash_or_nul(url);
    if end > start {
        return Some(&url[start..end]);
    }
    // Before the path, a `#` means that there is no path, but a NUL is ignored.
    let (before, rest) = url.split_at(start);
    if before.contains(&b'#') {
        return None;
    }
    Some(&rest[..first_hash_or_nul(rest)])
}

/// The first `/`, `?` or `;`, not counting the slashes after a scheme.
#[inline]
fn path_start(url: &[u8]) -> Option<usize> {
    // The usual scheme needs no search.
    let first = if url.starts_with(b"https://") { "https:".len() } else { next_delimiter(url, 0)? };
    let ends_a_scheme = url[first.saturating_sub(1)..].starts_with(b"://");
    if ends_a_scheme { next_delimiter(url, first + "//".len()) } else { Some(first) }
}

#[inline]
fn next_delimiter(url: &[u8], from: usize) -> Option<usize> {
    let distance = memchr::memchr3(b'/', b'?', b';', &url[from..])?;
    Some(from + distance)
}

/// Returns `text.len()` if it has neither.
#[inline]
fn first_hash_or_nul(text: &[u8]) -> usize {
    memchr::memchr2(b'#', 0, text).unwrap_or(text.len())
}
