//! Converts shapes between path normalizations.

use super::shape::Shape;
use crate::matcher::{Path, UrlError};
use crate::syntax::{Normalization, escape_at};

/// Whether a client can send a path that normalizes to `shape`, with no `?` in its wildcards.
pub fn can_be_sent(shape: &Shape, normalization: Normalization) -> Result<bool, UrlError> {
    let text = shape.fill_wildcards("x", "x");
    let path = Path::of_path(text.as_bytes())?;
    Ok(*normalization.normalize_path(&path.bytes) == *text.as_bytes())
}

/// Converts `shape` from normalization `from` to `to`. The result contains every path of `shape`,
/// and may contain others.
pub fn translate(shape: &Shape, from: Normalization, to: Normalization) -> Shape {
    match to {
        _ if to == from => shape.clone(),
        Normalization::Rfc => normalize_for_rfc(&remove_partial_escapes(shape.text())),
        Normalization::Google | Normalization::PatternOnly => keep_delimiters(shape.text()),
    }
}

/// The paths of `text` under RFC 9309 normalization. No `*` in it may fall inside an escape.
pub fn normalize_for_rfc(text: &[u8]) -> Shape {
    // The star keeps a final `$` literal.
    let mut text = Normalization::Rfc.normalize_pattern(&[text, b"*"].concat()).into_owned();
    text.pop();
    // After a star, these escapes may be in the query, where the RFC decodes them.
    let first_star = memchr::memchr(b'*', &text).unwrap_or(text.len());
    for offset in first_star..text.len() {
        if matches!(escape_at(&text, offset), Some(b':' | b'/' | b'\'')) {
            text[offset..offset + 3].fill(b'*');
        }
    }
    Shape::new(text)
}

/// Widens each `*` over adjacent bytes that may be the start or end of an escape.
fn remove_partial_escapes(text: &[u8]) -> Vec<u8> {
    let mut text = text.to_vec();
    let stars: Vec<usize> = memchr::memchr_iter(b'*', &text).collect();
    for star in stars {
        let digits = text[star + 1..].iter().take(2).take_while(|byte| byte.is_ascii_hexdigit());
        let end = star + 1 + digits.count();
        let start = match text[..star] {
            [.., b'%'] => star - 1,
            [.., b'%', digit] if digit.is_ascii_hexdigit() => star - 2,
            _ => star,
        };
        text[start..end].fill(b'*');
    }
    text
}

/// Keeps only the bytes that every normalization preserves.
fn keep_delimiters(text: &[u8]) -> Shape {
    let mut may_be_in_query = false;
    let kept = text.iter().map(|&byte| {
        may_be_in_query |= matches!(byte, b'*' | b'?');
        let is_invariant = b"?&=;+,!()@[]".contains(&byte) || byte == b'/' && !may_be_in_query;
        if is_invariant { byte } else { b'*' }
    });
    Shape::new(kept.collect::<Vec<u8>>())
}
