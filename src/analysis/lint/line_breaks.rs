//! Detects several directives on one line.

use super::code::Code;
use super::encoding::starts_with_ignore_case;
use super::findings::{Findings, quote, replace};
use crate::syntax::{Key, Line};

/// `disallow` must precede its suffix `allow`.
const KEYS: [&str; 5] = ["user-agent", "disallow", "allow", "sitemap", "crawl-delay"];

/// Returns true if a line break is missing; the caller then skips the line's other checks.
pub fn check(findings: &mut Findings<'_>, line: &Line<'_>) -> bool {
    let value = line.value();
    if line.key() == Key::None || line.key() == Key::Unknown && line.directive().is_none() {
        return false;
    }
    let keys: Vec<_> = memchr::memchr_iter(b':', value)
        .filter_map(|offset| find_key_before(value, offset))
        .collect();
    let Some(first) = keys.first() else { return false };

    let starts = std::iter::once(0).chain(keys.iter().map(|key| key.start));
    let ends = keys.iter().map(|key| key.start).chain([value.len()]);
    let parts =
        starts.zip(ends).map(|(start, end)| str::from_utf8(value[start..end].trim_ascii_end()));
    let corrected = parts.collect::<Result<Vec<_>, _>>().map(|parts| parts.join(findings.line_end));
    let message = format!(
        "a line break is missing before `{}`, so it is read as part of this value and is lost",
        quote(&value[first.clone()])
    );
    let offset = line.value_span().start;
    findings
        .at_span(Code::MissingLineBreak, line, offset + first.start..offset + first.end, message)
        .help("put each directive on a line of its own")
        .suggest(corrected.ok().and_then(|text| replace(line, line.value_span(), &text)));
    true
}

/// The range of a known key that ends at offset `colon`, if a plausible value follows it. The value
/// check excludes paths such as `/wiki/Sitemap:Index`.
fn find_key_before(value: &[u8], colon: usize) -> Option<std::ops::Range<usize>> {
    let (before, after) = (&value[..colon], &value[colon + 1..]);
    let key = KEYS.iter().find(|key| {
        before.len() >= key.len() && starts_with_ignore_case(&before[colon - key.len()..], key)
    })?;
    let starts_a_value = match after {
        [] => *key == "disallow",
        [b' ' | b'\t' | b'/', ..] => true,
        [b'*', ..] => *key != "sitemap",
        [b'0'..=b'9', ..] => *key == "crawl-delay",
        _ => starts_with_ignore_case(after, "http"),
    };
    starts_a_value.then(|| colon - key.len()..colon)
}
