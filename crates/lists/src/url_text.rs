//! Heuristics that recognize URLs, including those typed without a scheme.

use std::borrow::Cow;
use std::net::IpAddr;
use std::ops::Range;

/// In order of preference, for delimiters that fit equally well.
pub const DELIMITERS: [u8; 4] = *b"\t;,|";
/// None of these is a top-level domain, so `cart.html` is a relative path, not a host.
const FILE_EXTENSIONS: &str = "html htm php asp aspx jsp pdf txt xml csv tsv xlsx gz json jsonl toml log \
    css js png jpg jpeg gif svg webp";

/// Prepends `https://` if `url` starts with a host, as `example.com/page` does.
#[inline]
pub fn with_scheme(url: &[u8]) -> Cow<'_, [u8]> {
    if url.starts_with(b"https://") || !starts_with_host(url) {
        url.into()
    } else {
        [b"https://", url].concat().into()
    }
}

fn starts_with_host(text: &[u8]) -> bool {
    let authority = text.split(|byte| b"/?#".contains(byte)).next().unwrap_or_default();
    let Ok(authority) = str::from_utf8(authority) else { return false };
    let (host, has_port) = match authority.rsplit_once(':') {
        Some((host, port)) if is_port(port) => (host, true),
        _ => (authority, false),
    };
    is_host_name(host, has_port) || is_ip_address(host)
}

fn is_port(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A single word is a host only if it is `localhost` or has a port.
fn is_host_name(host: &str, has_port: bool) -> bool {
    let is_name = host.starts_with(char::is_alphanumeric)
        && host.chars().all(|c| c.is_alphanumeric() || "-._".contains(c));
    if !is_name {
        return false;
    }
    let is_word_with_port = has_port && host.starts_with(char::is_alphabetic);
    has_top_level_domain(host) || host == "localhost" || is_word_with_port
}

fn has_top_level_domain(host: &str) -> bool {
    let Some((_, label)) = host.trim_end_matches('.').rsplit_once('.') else { return false };
    label.len() > 1
        && label.starts_with(char::is_alphabetic)
        && !FILE_EXTENSIONS.split(' ').any(|extension| label.eq_ignore_ascii_case(extension))
}

fn is_ip_address(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse() {
        Ok(IpAddr::V4(_)) => true,
        Ok(IpAddr::V6(_)) => host.starts_with('['),
        Err(_) => false,
    }
}

/// The confidence that a cell contains a URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UrlConfidence {
    None,
    /// A host without a scheme, or a path.
    Possible,
    /// It starts with `http://` or `https://`.
    Certain,
}

pub fn classify_url(cell: &[u8]) -> UrlConfidence {
    let has_scheme = |scheme: &[u8]| {
        cell.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme))
    };
    if has_scheme(b"https://") || has_scheme(b"http://") {
        UrlConfidence::Certain
    } else if cell.starts_with(b"/") || starts_with_host(cell) {
        UrlConfidence::Possible
    } else {
        UrlConfidence::None
    }
}

pub fn might_be_url(cell: &[u8]) -> bool {
    classify_url(cell) != UrlConfidence::None
}

pub fn is_full_url(cell: &[u8]) -> bool {
    classify_url(cell) == UrlConfidence::Certain
}

pub fn strip_opening_quote(text: &[u8]) -> &[u8] {
    text.trim_prefix(b"\"")
}

/// Removes leading and trailing whitespace, as defined by `is_space`.
#[inline]
pub fn trim(text: &[u8]) -> &[u8] {
    &text[trim_span(text, 0..text.len())]
}

/// Like [`trim`], for a range of `text`.
#[inline]
pub fn trim_span(text: &[u8], span: Range<usize>) -> Range<usize> {
    let slice = &text[span.clone()];
    // Nearly every URL starts and ends with visible ASCII, and need not be decoded.
    if let [b'!'..=b'~', .., b'!'..=b'~'] = slice {
        return span;
    }
    let (length_from_start, trimmed_length) = match str::from_utf8(slice) {
        Ok(slice) => (slice.trim_start_matches(is_space).len(), slice.trim_matches(is_space).len()),
        Err(_) => (slice.trim_ascii_start().len(), slice.trim_ascii().len()),
    };
    let start = span.end - length_from_start;
    start..start + trimmed_length
}

/// Includes the byte order marks, zero-width spaces and DOS EOF characters that pasting and
/// concatenating files leave behind.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}' | '\x1a')
}

pub fn has_delimiter(line: &[u8]) -> bool {
    line.iter().any(|byte| DELIMITERS.contains(byte))
}
