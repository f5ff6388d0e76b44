//! Paths that a pattern matches, or just misses.

use fastrand::Rng;

use super::random::{one_in, pick};
use crate::syntax::{Normalization, escape_at};

const FILLERS: &[&str] = &["", "", "x", "a", "xyz", "/", "a/b", "?q=", ".html", "%2F"];
const ENDINGS: &[&str] = &["a", "/", "/b", "?", "?q=1", ".html", "$", "*", ";p", "index.html"];

/// A path near one of `patterns`. With `may_be_raw`, it may have bytes that a client would escape.
pub fn generate_near(rng: &mut Rng, patterns: &[&[u8]], may_be_raw: bool) -> String {
    if patterns.is_empty() || one_in(rng, 20) {
        return pick(rng, &["/", "/a", "/robots.txt", "/b/c.html?q=1", "/?q"]).to_owned();
    }
    let raw = pick(rng, patterns);
    let normalization = if one_in(rng, 4) { Normalization::Rfc } else { Normalization::Google };
    let normalized = normalization.normalize_pattern(raw);
    let pattern = if may_be_raw && one_in(rng, 8) { raw } else { &normalized };
    let mut path = generate_match(rng, pattern);
    if let Some(page) = path.to_ascii_lowercase().rfind("index.")
        && rng.bool()
    {
        path.truncate(page);
    }
    if one_in(rng, 12) {
        let another = Normalization::Google.normalize_pattern(pick(rng, patterns));
        path += &generate_match(rng, &another);
    } else if !one_in(rng, 3) {
        path = mutate(rng, path);
    }
    path
}

/// A `*` may expand to the next segment or a prefix of it, which exposes a subject that does not
/// backtrack.
fn generate_match(rng: &mut Rng, pattern: &[u8]) -> String {
    let pattern = String::from_utf8_lossy(pattern);
    let mut pieces = pattern.strip_suffix('$').unwrap_or(&pattern).split('*');
    let mut path = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match rng.u8(..6) {
            0 => path += piece,
            1 => path += &piece[..pick_offset(rng, piece)],
            _ => path += pick(rng, FILLERS),
        }
        path += piece;
    }
    if !path.starts_with('/') {
        path.insert(0, '/');
    }
    path
}

/// A random character boundary in `text`, including its end.
pub fn pick_offset(rng: &mut Rng, text: &str) -> usize {
    text.floor_char_boundary(rng.usize(..=text.len()))
}

/// Applies one small mutation, which may or may not break the match.
fn mutate(rng: &mut Rng, mut path: String) -> String {
    let offset = pick_offset(rng, &path).max(1);
    let next = path[offset..].chars().next();
    let next_span = offset..offset + next.map_or(0, char::len_utf8);
    match rng.u8(..16) {
        0..4 => path += pick(rng, ENDINGS),
        4 | 5 => drop(path.pop()),
        6 => path.truncate(path.rfind('/').map_or(0, |slash| slash + 1)),
        7 => path = if rng.bool() { path.to_uppercase() } else { path.to_lowercase() },
        8 => path.insert_str(0, pick(rng, &["/b", "/"])),
        9 | 10 => path.replace_range(next_span, ""),
        11 => path.replace_range(next_span, "x"),
        12 => path.insert(offset, pick(rng, &[next.unwrap_or('a'), '/', 'x'])),
        13 => path = path.replacen('.', "x", 1).replacen('~', "%7E", 1).replace("%20", "+"),
        14 => path.replace_range(next_span, &format!("%{:02X}", next.unwrap_or('a') as u8)),
        _ => path = decode_last_escape(path),
    }
    path
}

fn decode_last_escape(mut path: String) -> String {
    let mut escapes =
        (0..path.len()).filter_map(|offset| Some((offset, escape_at(path.as_bytes(), offset)?)));
    if let Some((offset, byte)) = escapes.rfind(|(_, byte)| byte.is_ascii_graphic()) {
        path.replace_range(offset..offset + 3, &char::from(byte).to_string());
    }
    path
}
