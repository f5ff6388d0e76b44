//! Byte-level checks: size, encoding and invisible characters.

use super::code::{Code, Severity};
use super::diagnostic::Fix;
use super::findings::{BOM, Findings, replace_with_any_key};
use crate::syntax::{Line, MAX_LINE_BYTES, is_invisible};
use crate::vocabulary::vocabulary;

/// Length of the prefix that is inspected to detect UTF-16 or binary data.
const SNIFFED_BYTES: usize = 16;
const HTML_TAGS: [&str; 6] = ["<!doctype", "<html", "<head", "<body", "<meta", "<script"];
/// Number of leading tags that are compared with [`HTML_TAGS`].
const SNIFFED_TAGS: usize = 100;

vocabulary! {
    /// The text encoding of a file.
    #[non_exhaustive]
    pub enum Encoding as "encoding" {
        /// Valid UTF-8, of which ASCII is a part.
        Utf8 = "utf-8",
        /// UTF-16, which no crawler reads.
        Utf16 = "utf-16",
        /// Anything else.
        Other = "other",
    }
}

impl Encoding {
    pub(super) fn of(body: &[u8]) -> Self {
        if is_utf16(body) {
            Self::Utf16
        } else if str::from_utf8(body).is_ok() {
            Self::Utf8
        } else {
            Self::Other
        }
    }
}

fn is_utf16(body: &[u8]) -> bool {
    let start = &body[..body.len().min(SNIFFED_BYTES)];
    let has_bom = matches!(start, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]);
    // In UTF-16, ASCII text has a zero byte at every even offset or at every odd offset.
    let zeros_alternate = |parity| {
        start.iter().enumerate().all(|(offset, &byte)| (byte == 0) == (offset % 2 == parity))
    };
    has_bom || (start.len() >= 4 && (zeros_alternate(0) || zeros_alternate(1)))
}

fn is_binary(body: &[u8]) -> bool {
    body.iter().take(SNIFFED_BYTES).filter(|&&byte| byte == 0).count() > 2
}

fn is_html(body: &[u8]) -> bool {
    let start = body.strip_prefix(BOM).unwrap_or(body).trim_ascii_start();
    let is_html_tag =
        |offset: usize| HTML_TAGS.iter().any(|tag| starts_with_ignore_case(&start[offset..], tag));
    // Real pages also start with a comment, an XML declaration or a stray tag.
    start.starts_with(b"<") && memchr::memchr_iter(b'<', start).take(SNIFFED_TAGS).any(is_html_tag)
}

pub fn starts_with_ignore_case(text: &[u8], prefix: &str) -> bool {
    text.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix.as_bytes()))
}

/// Runs the file-wide checks. Returns the code for the body's format if it is not robots.txt.
pub fn check_file(findings: &mut Findings<'_>) -> Option<Code> {
    let robots = findings.robots;
    let body = robots.body();
    if is_utf16(body) {
        let message = "the file is UTF-16, so crawlers find no rule in it and may fetch everything";
        findings.at_file(Code::Utf16Body, message).help("save it as UTF-8");
        return Some(Code::Utf16Body);
    }
    if body.starts_with(br"{\rtf") {
        let message = "the file is rich text, so crawlers read its formatting as part of the rules";
        findings.at_file(Code::RichTextBody, message).help("save it as plain text");
        return Some(Code::RichTextBody);
    }
    if robots.is_truncated()
        && let Some(first_dropped) = robots.lines().last()
    {
        let number = first_dropped.number();
        let message = format!(
            "the file is over the size limit, so line {number} and all after it are ignored"
        );
        findings
            .at_span(Code::FileTooLarge, &first_dropped, body.len()..body.len(), message)
            .help("keep the file under 512,000 bytes: merge rules with `*`, and drop comments");
    }
    if body.starts_with(BOM)
        && let Some(first) = robots.lines().next()
    {
        // Removing the BOM must not turn the following bytes into another one.
        let fix = Fix { span: 0..BOM.len(), replacement: String::new() };
        let fix = (body.get(BOM.len()) != BOM.first()).then_some(fix);
        let message = "the file opens with a byte order mark; Google skips it, but other crawlers \
                       may lose the first line";
        let help = "save the file as UTF-8 without a BOM";
        findings.at_span(Code::ByteOrderMark, &first, 0..BOM.len(), message).help(help).fix(fix);
    }
    let help = "serve a plain text file at /robots.txt, or answer 404";
    if is_binary(body) {
        let message = "the file is binary data, not text, so crawlers find no rule in it";
        findings.at_file(Code::NulByte, message).help(help);
        return Some(Code::NulByte);
    }
    if is_html(body) {
        let message = "the file is an HTML page, so crawlers ignore all but the lines that happen \
                       to be rules";
        findings.at_file(Code::HtmlBody, message).help(help);
        return Some(Code::HtmlBody);
    }
    None
}

pub fn check_line(findings: &mut Findings<'_>, line: &Line<'_>) {
    let mut span = line.span();
    if line.number() == 1 && line.text().starts_with(BOM) {
        span.start += BOM.len();
    }
    let text = &findings.robots.body()[span.clone()];
    if line.is_too_long() {
        let limit = span.end.min(span.start + MAX_LINE_BYTES);
        let message = "the line is over 16,663 bytes, and Google drops the rest";
        let help = "put each directive on a line of its own";
        findings.at_span(Code::LineTooLong, line, limit..span.end, message).help(help);
    }
    if is_plain_ascii(text) {
        return;
    }

    let file_span =
        |offset: usize, length: usize| span.start + offset..span.start + offset + length;
    let content = &text[..memchr::memchr2(b'#', 0, text).unwrap_or(text.len())];
    if let Some(offset) = memchr::memchr(0, text) {
        let message = "a NUL byte hides the rest of the line";
        let span = file_span(offset, 1);
        let removal = Some(Fix { span: span.clone(), replacement: String::new() });
        findings.at_span(Code::NulByte, line, span, message).help("delete it").suggest(removal);
    }
    if let Err(error) = str::from_utf8(text) {
        let offset = error.valid_up_to();
        let in_comment = offset > content.len();
        let effect = if in_comment {
            "Google does not mind in a comment, but some parsers reject the file"
        } else {
            "it is read as bytes, and does not match the same text in UTF-8"
        };
        let message = format!("this is not UTF-8; {effect}");
        let span = file_span(offset, error.error_len().unwrap_or(1));
        let finding = findings.at_span(Code::InvalidUtf8, line, span, message);
        finding.help("save the file as UTF-8").severity_if(in_comment, Severity::Warning);
    }
    if let Some((offset, c)) = find_invisible(content) {
        let message =
            format!("the invisible character U+{:04X} is read as part of the line", u32::from(c));
        let span = file_span(offset, c.len_utf8());
        let removal = replace_with_any_key(line, span.clone(), "");
        let finding =
            findings.at_span(Code::InvisibleCharacter, line, span, message).help("delete it");
        finding.suggest(removal).severity_if(content.len() == c.len_utf8(), Severity::Warning);
    }
}

fn is_plain_ascii(text: &[u8]) -> bool {
    // Unlike `all`, `fold` does not short-circuit, so the compiler can vectorize it.
    text.iter().fold(true, |plain, &byte| plain & matches!(byte, b' '..=b'~' | b'\t'))
}

fn find_invisible(content: &[u8]) -> Option<(usize, char)> {
    let mut chunk_start = 0;
    for chunk in content.utf8_chunks() {
        for (offset, c) in chunk.valid().char_indices() {
            // Persian, Indic scripts and emoji use joiners legitimately.
            let is_script_joiner = matches!(c, '\u{200c}' | '\u{200d}')
                && chunk.valid()[..offset].ends_with(|before: char| !before.is_ascii())
                && chunk.valid()[offset + c.len_utf8()..]
                    .starts_with(|after: char| !after.is_ascii());
            if c != '\t' && is_invisible(c) && !is_script_joiner {
                return Some((chunk_start + offset, c));
            }
        }
        chunk_start += chunk.valid().len() + chunk.invalid().len();
    }
    None
}
