//! Detects and escapes invisible characters.

use std::borrow::Cow;

/// Whether `character` is invisible or is a terminal control code.
#[inline]
pub(crate) fn is_invisible(character: char) -> bool {
    match character {
        // The no-break space, the soft hyphen, and the byte order mark.
        '\u{a0}' | '\u{ad}' | '\u{feff}' => true,
        // Zero-width spaces and joiners, and marks of direction.
        '\u{61c}' | '\u{200b}'..='\u{200f}' => true,
        // Line and paragraph separators, and overrides of direction.
        '\u{2028}'..='\u{202e}' => true,
        // The word joiner, invisible operators, and isolates of direction.
        '\u{2060}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// Text that is safe to show: control characters, invisible characters and bytes that are not
/// UTF-8 are written as escapes.
///
/// ```
/// assert_eq!(maycrawl::printable(b"/caf\xE9\x1b[2J"), r"/caf\xE9\x1B[2J");
/// ```
pub fn printable(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !text.contains(is_invisible)
    {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            let code = u32::from(character);
            if !is_invisible(character) {
                escaped.push(character);
            } else if character == '\t' {
                escaped += r"\t";
            } else if character.is_ascii() {
                escaped += &format!(r"\x{code:02X}");
            } else {
                escaped += &format!(r"\u{{{code:X}}}");
            }
        }
        for byte in chunk.invalid() {
            escaped += &format!(r"\x{byte:02X}");
        }
    }
    Cow::Owned(escaped)
}
