//! Candidate witness paths for a shape, the most readable first.

use std::fmt::Write;

use super::shape::Shape;
use crate::syntax::{escape_at, is_decoded_in_query, is_unreserved};

/// A filler fails if a rule matches it literally. Only RFC 9309 rules can match the last one.
const FILLERS: [&str; 12] = ["x", "z", "q", "7", "X", "Z", "_", "~", "@", ",", "!", "*"];

pub fn plain_paths(shape: &Shape) -> impl Iterator<Item = String> {
    let fillers = if shape.text().contains(&b'*') { &FILLERS[..] } else { &[] };
    let shortest = std::iter::once(shape.fill_wildcards("x", ""));
    shortest.chain(fillers.iter().map(|filler| shape.fill_wildcards(filler, filler)))
}

/// Paths that equal `shape` under RFC 9309 normalization, but differ under the others.
pub fn escaped_paths(shape: &Shape) -> impl Iterator<Item = String> {
    [shape.fill_wildcards("x", ""), shape.fill_wildcards("!", "!")].into_iter().flat_map(|path| {
        let end = path.len();
        let tails = (1..end).map(move |start| start..end);
        let candidates = (2..end).map(|end| 1..end);
        let single_bytes = (1..end).map(|offset| offset..offset + 1);
        tails.chain(candidates).chain(single_bytes).map(move |span| reescape(&path, span))
    })
}

/// Within `span`, escapes the bytes that RFC 9309 decodes, and lowercases existing escapes.
fn reescape(path: &str, span: std::ops::Range<usize>) -> String {
    let bytes = path.as_bytes();
    let query_start = path.find('?').unwrap_or(path.len());
    let mut text = String::new();
    let mut escape_end = 0;
    for (offset, &byte) in bytes.iter().enumerate() {
        if escape_at(bytes, offset).is_some() {
            escape_end = offset + 3;
        }
        let is_decoded = is_unreserved(byte) || offset > query_start && is_decoded_in_query(byte);
        if !span.contains(&offset) || offset >= escape_end && !is_decoded {
            text.push(byte.into());
        } else if offset < escape_end {
            text.push(byte.to_ascii_lowercase().into());
        } else {
            let _ = write!(text, "%{byte:02X}");
        }
    }
    text
}
