//! Percent-escapes in patterns and paths.

use std::borrow::Cow;

/// How an engine normalizes percent-encoding in patterns and paths before comparing them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Normalization {
    /// Bytes from 0x80 up are escaped, and hex digits are upper-cased on both sides.
    Google,
    /// As `Google`, but a path's hex digits stay as they are.
    PatternOnly,
    /// RFC 9309: unreserved characters are decoded, and bytes that are invalid in a URL are
    /// escaped. In a query, `:`, `/` and `'` are decoded too.
    Rfc,
}

/// Maximum number of wildcards at which [`expand_query_patterns`] starts a query.
const MAX_QUERY_STARTS: usize = 16;

impl Normalization {
    pub fn normalize_pattern(self, pattern: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Self::Google | Self::PatternOnly => {
                rewrite(pattern, |byte, _| byte >= 0x80, |_, _| false)
            }
            Self::Rfc => {
                let is_inner_dollar = |byte, offset| byte == b'$' && offset + 1 < pattern.len();
                rewrite_for_rfc(pattern, is_inner_dollar)
            }
        }
    }

    /// `path` comes from a prepared URL, so it is ASCII.
    pub fn normalize_path(self, path: &[u8]) -> Cow<'_, [u8]> {
        match self {
            Self::Google if !has_lower_case_escape(path) => Cow::Borrowed(path),
            Self::Google => self.normalize_pattern(path),
            Self::PatternOnly => Cow::Borrowed(path),
            Self::Rfc => rewrite_for_rfc(path, |byte, _| matches!(byte, b'*' | b'$')),
        }
    }

    /// True only if every normalization leaves `pattern` unchanged.
    pub fn is_invariant(pattern: &[u8]) -> bool {
        let unanchored = pattern.strip_suffix(b"$").unwrap_or(pattern);
        !unanchored.iter().any(|&byte| needs_escape(byte) || byte == b'$')
    }
}

/// Branchless and without early return, so that the compiler can vectorize it.
fn has_lower_case_escape(text: &[u8]) -> bool {
    let [_, after_one @ ..] = text else { return false };
    let [_, after_two @ ..] = after_one else { return false };
    let triples = text.iter().zip(after_one).zip(after_two);
    triples.fold(false, |found, ((&mark, &high), &low)| {
        found | ((mark == b'%') & (high.max(low) >= b'a'))
    })
}

fn rewrite_for_rfc(text: &[u8], also_escapes: impl Fn(u8, usize) -> bool) -> Cow<'_, [u8]> {
    let query_start = query_start(text);
    rewrite(
        text,
        |byte, offset| needs_escape(byte) || also_escapes(byte, offset),
        |byte, offset| is_unreserved(byte) || offset > query_start && is_decoded_in_query(byte),
    )
}

fn query_start(text: &[u8]) -> usize {
    memchr::memchr(b'?', text).unwrap_or(text.len())
}

/// RFC 9309, Figure 4.
pub(crate) fn is_decoded_in_query(byte: u8) -> bool {
    matches!(byte, b':' | b'/' | b'\'')
}

/// The additional patterns that a rule expands to under RFC 9309.
///
/// In `/*%2Fa`, the escape may fall in a URL's path, where it matches only itself, or in its query,
/// where it normalizes to `/`. So each `*` before such an escape yields one more pattern whose
/// query starts at that `*`: `/*?*/a`. Padding with `*` preserves the length, and so the rank.
#[inline]
pub(crate) fn expand_query_patterns(raw: &[u8]) -> Vec<Vec<u8>> {
    if !raw.contains(&b'%') {
        return Vec::new();
    }
    let pattern = Normalization::Rfc.normalize_pattern(raw);
    let is_query_escape =
        |&offset: &usize| escape_at(&pattern, offset).is_some_and(is_decoded_in_query);
    let last_escape = (0..query_start(&pattern)).rfind(is_query_escape).unwrap_or(0);
    let stars = memchr::memchr_iter(b'*', &pattern[..last_escape]).take(MAX_QUERY_STARTS);
    let patterns = stars.map(|star| {
        let (path, rest) = pattern.split_at(star);
        let query = Normalization::Rfc.normalize_pattern(&[b"?", rest].concat()).into_owned();
        let stars = vec![b'*'; rest.len() - query.len()];
        [path, &stars, &query].concat()
    });
    patterns.collect()
}

pub(crate) fn is_unreserved(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'.' | b'_' | b'~')
}

/// Whether `byte` is invalid unescaped in a URI. That includes a `%` that starts no escape.
fn needs_escape(byte: u8) -> bool {
    !byte.is_ascii_graphic()
        || matches!(byte, b'%' | b'"' | b'<' | b'>' | b'\\' | b'^' | b'`' | b'{'..=b'}')
}

/// Decodes the percent-escape at `offset`, if there is one.
#[inline]
pub(crate) fn escape_at(text: &[u8], offset: usize) -> Option<u8> {
    let [b'%', high, low, ..] = text[offset..] else { return None };
    Some((char::from(high).to_digit(16)? * 16 + char::from(low).to_digit(16)?) as u8)
}

/// Rewrites `text` in one pass, and allocates only if something changes.
#[inline]
fn rewrite(
    text: &[u8],
    escapes: impl Fn(u8, usize) -> bool,
    decodes: impl Fn(u8, usize) -> bool,
) -> Cow<'_, [u8]> {
    let digit = |half: u8| b"0123456789ABCDEF"[usize::from(half)];
    let mut rewritten = Vec::new();
    let (mut offset, mut copied) = (0, 0);
    let may_change = |(&byte, offset): (&u8, usize)| byte == b'%' || escapes(byte, offset);
    while let Some(skipped) = text[offset..].iter().zip(offset..).position(may_change) {
        offset += skipped;
        let (byte, read, written) = match escape_at(text, offset) {
            Some(byte) if decodes(byte, offset) => (byte, 3, 1),
            Some(byte) => (byte, 3, 3),
            None if escapes(text[offset], offset) => (text[offset], 1, 3),
            None => {
                offset += 1;
                continue;
            }
        };
        let escape = [b'%', digit(byte >> 4), digit(byte & 15)];
        if read != written || text[offset..offset + 3] != escape {
            rewritten.reserve(text.len() - copied + 2);
            rewritten.extend_from_slice(&text[copied..offset]);
            match written {
                1 => rewritten.push(byte),
                _ => rewritten.extend_from_slice(&escape),
            }
            copied = offset + read;
        }
        offset += read;
    }
    if copied == 0 {
        return Cow::Borrowed(text);
    }
    rewritten.extend_from_slice(&text[copied..]);
    Cow::Owned(rewritten)
}
