//! Apache's and nginx's combined format, optionally with a leading virtual host or trailing fields.

use std::borrow::Cow;

use super::request::{Request, extract_target, strip_port};

#[inline]
pub fn parse(line: &[u8]) -> Option<Request<'_>> {
    let (before, request_line, rest) = split_quoted(line)?;
    let time_start = memchr::memrchr(b'[', before)?;
    let time = before[time_start + 1..].trim_ascii_end().strip_suffix(b"]")?;
    let (_, _referrer, rest) = split_quoted(rest)?;
    let (_, user_agent, _) = split_quoted(rest)?;
    Some(Request {
        target: unescape(extract_target(request_line)),
        user_agent: if user_agent == b"-" { Cow::default() } else { unescape(user_agent) },
        host: parse_virtual_host(&before[..time_start]).into(),
        time: time.into(),
    })
}

/// Returns `host` from `host address identity user`, or nothing if the line starts at `address`.
#[inline]
fn parse_virtual_host(fields: &[u8]) -> &[u8] {
    let Some(space) = memchr::memchr(b' ', fields) else { return b"" };
    let (first, rest) = (&fields[..space], &fields[space + 1..]);
    // An address is followed by the identity, which is `-` in practice, or by a comma and a proxy.
    if rest.starts_with(b"-") || first.ends_with(b",") { b"" } else { strip_port(first) }
}

/// Returns the text before, inside and after the next pair of double quotes.
#[inline]
fn split_quoted(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let start = memchr::memchr(b'"', text)? + 1;
    let mut end = start;
    loop {
        end += memchr::memchr2(b'"', b'\\', text.get(end..)?)?;
        if text[end] == b'"' {
            return Some((&text[..start - 1], &text[start..end], &text[end + 1..]));
        }
        end += 2;
    }
}

/// Decodes the escapes that servers write: `\"`, `\\` and `\xC3`.
#[inline]
fn unescape(text: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\\', text).is_none() {
        return text.into();
    }
    let parse_digit = |byte: &u8| char::from(*byte).to_digit(16);
    let (mut unescaped, mut rest) = (Vec::new(), text);
    loop {
        let (byte, after) = match rest {
            [] => return unescaped.into(),
            [b'\\', b'x', high, low, after @ ..]
                if let Some((high, low)) = parse_digit(high).zip(parse_digit(low)) =>
            {
                ((high * 16 + low) as u8, after)
            }
            [b'\\', byte @ (b'"' | b'\\'), after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        unescaped.push(byte);
        rest = after;
    }
}
