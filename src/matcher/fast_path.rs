//! Recognises URLs that the `url` crate would leave as they are, without parsing them.
//!
//! Any uncertain input returns `None` and falls back to that crate. A byte is "special" if a client
//! or an engine may change it, and a URL is "ordinary" if its path has no special byte.

use std::net::Ipv4Addr;

use super::lanes::{Lanes, WIDTH, set_bits};
use super::url_input::MAX_URL_BYTES;
use crate::syntax::escape_at;

/// Where the path starts, in an absolute URL or a path with one leading slash.
#[inline(always)]
pub fn path_start(url: &[u8]) -> Option<usize> {
    match url {
        [b'h', ..] => origin_length(url),
        [b'/', b'/', ..] => None,
        [b'/', ..] => Some(0),
        _ => None,
    }
}

/// The offset of the path, if the scheme, host and port are certainly valid.
#[inline(always)]
pub fn origin_length(url: &[u8]) -> Option<usize> {
    let scheme: &[u8; 8] = url.first_chunk()?;
    let host_start = "http://".len() + usize::from(scheme[4] == b's');
    // `|` rather than `||` saves a branch that a mix of schemes would make hard to predict.
    let is_http = (scheme == b"https://") | scheme.starts_with(b"http://");
    if !is_http {
        return None;
    }

    // Each round takes up to two windows of the host. Bit 0 of a mask is the byte at `end`.
    let mut end = host_start;
    let mut dash_before = 0;
    loop {
        // Near the end of the text, overlap the previous window instead of overrunning.
        let last_window = url.len().saturating_sub(WIDTH);
        let first_offset = end.min(last_window);
        let first = Lanes::load(url, first_offset);
        let second_offset = (first_offset + WIDTH).min(last_window);
        let second = Lanes::load(url, second_offset);
        let already_seen = end - first_offset;
        let mask_of = |test: &dyn Fn(Lanes) -> Lanes| {
            let first_bits = u64::from(test(first).bits());
            let second_bits = u64::from(test(second).bits()) << (second_offset - first_offset);
            (first_bits | second_bits) >> already_seen
        };

        let valid_length = mask_of(&host_lanes).trailing_ones() as usize;
        let in_host = (1 << valid_length) - 1;
        let dashes = mask_of(&|lanes| lanes.is(b'-')) & in_host;
        let after_a_dash = (dashes << 1) | dash_before;
        // Two dashes may mark Punycode, which has to be decoded to be checked.
        if dashes & after_a_dash != 0 {
            return None;
        }
        end += valid_length;
        if valid_length < 2 * WIDTH {
            break;
        }
        dash_before = dashes >> (valid_length - 1);
    }

    // A host that ends in a number is an IP address. No number, even in hex, ends in these letters.
    let is_name = end > host_start && matches!(url[end - 1], b'g'..=b'w' | b'y' | b'z');
    if is_name && url.get(end).is_none_or(|&next| next == b'/') {
        Some(end)
    } else {
        origin_length_slow_path(url, host_start, end)
    }
}

/// Marks lower-case letters, digits, `-`, `.` and `_`.
#[inline(always)]
fn host_lanes(lanes: Lanes) -> Lanes {
    // One range with its `/` taken out costs less than two ranges.
    let dash_dot_or_digit = lanes.within(b'-', b'9') ^ lanes.is(b'/');
    lanes.within(b'a', b'z') | dash_dot_or_digit | lanes.is(b'_')
}

/// Finishes [`origin_length`] for a host that may be an IP address, or that no `/` follows.
#[inline(never)]
fn origin_length_slow_path(url: &[u8], host_start: usize, mut end: usize) -> Option<usize> {
    let name = &url[host_start..end];
    let last_label = name.rsplit(|&byte| byte == b'.').next()?;
    if !last_label.first()?.is_ascii_alphabetic() {
        str::from_utf8(name).ok()?.parse::<Ipv4Addr>().ok()?;
    }
    if url.get(end) == Some(&b':') {
        let mut port = 0u16;
        end += 1;
        while let Some(digit @ b'0'..=b'9') = url.get(end) {
            port = port.checked_mul(10)?.checked_add(u16::from(digit - b'0'))?;
            end += 1;
        }
    }
    match url.get(end) {
        None | Some(b'/') => Some(end),
        Some(_) => None,
    }
}

/// A path that a client would send unchanged.
pub struct VerbatimPath<'a> {
    pub path: &'a [u8],
    /// No normalization changes it either.
    pub plain: bool,
}

/// The text from `start` on, if a client would send it unchanged.
pub fn get_verbatim_path(url: &[u8], start: usize) -> Option<VerbatimPath<'_>> {
    let mut path = path_from(url, start);
    if is_ordinary(url) {
        return Some(VerbatimPath { path, plain: true });
    }
    if url.len() > MAX_URL_BYTES {
        return None;
    }
    let mut plain = true;
    let mut in_query = false;
    for offset in special_offsets(path) {
        match path[offset] {
            b'#' if path[offset..].is_ascii() => {
                path = &path[..offset];
                break;
            }
            ..=b' ' | 0x7f.. | b'"' | b'#' | b'<' | b'>' | b'\\' | b'^' | b'`' | b'{' | b'}' => {
                return None;
            }
            b'?' => in_query = true,
            // A segment of dots, escaped or not, would be resolved.
            b'%' if !in_query && escape_at(path, offset) == Some(b'.') => return None,
            b'.' if !in_query && !path.get(offset + 1).is_some_and(u8::is_ascii_alphanumeric) => {
                return None;
            }
            b'%' | b'*' | b'$' | b'|' => plain = false,
            _ => {}
        }
    }
    Some(VerbatimPath { path, plain })
}

/// The text from `start` on, or `/` if there is none.
#[inline(always)]
fn path_from(url: &[u8], start: usize) -> &[u8] {
    if start < url.len() { &url[start..] } else { b"/" }
}

/// Marks the bytes from `at + 1` on that a client or an engine may change, and a few harmless ones.
/// The byte at `offset` is read only to find `/.`.
#[inline(always)]
fn special_lanes(text: &[u8], offset: usize) -> Lanes {
    let before = Lanes::load(text, offset);
    let lanes = Lanes::load(text, offset + 1);
    // `^` takes `&` out of the range: it is harmless, and in many queries.
    let low_or_non_ascii = lanes.below_or_non_ascii(b'+') ^ lanes.is(b'&');
    let dot_after_slash = before.is(b'/') & lanes.is(b'.');
    low_or_non_ascii | lanes.rarely_in_urls() | dot_after_slash
}

/// Whether no byte after the first is special. A valid origin has no special byte, and scanning it
/// too removes the data dependency on the path's offset.
#[inline(always)]
pub fn is_ordinary(url: &[u8]) -> bool {
    let Some(last) = url.len().checked_sub(WIDTH + 1) else {
        // Zero padding counts as special, so the first special byte must lie in the padding.
        let first_special = 1 + special_lanes(url, 0).bits().trailing_zeros() as usize;
        return first_special >= url.len();
    };
    // Near the end of the text, overlap the previous window instead of overrunning.
    let load_special = |offset: usize| special_lanes(&url[offset.min(last)..][..=WIDTH], 0);
    let mut found = load_special(0) | load_special(WIDTH);
    let mut offset = 2 * WIDTH;
    while offset < last + WIDTH {
        found = found | load_special(offset) | load_special(offset + WIDTH);
        offset += 2 * WIDTH;
    }
    found.bits() == 0 && url.len() <= MAX_URL_BYTES
}

/// The offsets of the special bytes and question marks in `path`.
fn special_offsets(path: &[u8]) -> impl Iterator<Item = usize> {
    let windows = (0..path.len()).step_by(WIDTH).flat_map(move |offset| {
        let marked = special_lanes(path, offset) | Lanes::load(path, offset + 1).is(b'?');
        set_bits(marked.bits().into()).map(move |lane| offset + 1 + lane)
    });
    windows.take_while(|&offset| offset < path.len())
}
