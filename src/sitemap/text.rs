//! Parses text sitemaps: one URL per line, with LF, CRLF or CR line endings.

pub struct TextParser {
    text: String,
    offset: usize,
    /// The number of the last line returned, from 1.
    pub line: u64,
}

/// Whether `line`, which is trimmed, is neither blank nor a comment.
pub fn is_entry(line: &str) -> bool {
    !line.is_empty() && !line.starts_with('#')
}

impl TextParser {
    pub fn new(text: String) -> Self {
        Self { text, offset: 0, line: 0 }
    }

    pub fn next_location(&mut self) -> Option<&str> {
        while self.offset < self.text.len() {
            let rest = &self.text[self.offset..];
            let length = memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len());
            self.offset += length + if rest[length..].starts_with("\r\n") { 2 } else { 1 };
            self.line += 1;
            let line = rest[..length].trim();
            if is_entry(line) {
                return Some(line);
            }
        }
        None
    }
}
