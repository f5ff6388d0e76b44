//! Typed views of the C++ parser's line records.

use std::ops::Range;

use crate::ffi::{Key, Record};

/// The parser keeps this many bytes of a line, as Google's does.
pub(crate) const MAX_LINE_BYTES: usize = 16_663;
/// From this length on, a small edit may shift where [`MAX_LINE_BYTES`] truncates the line.
pub(crate) const LONG_LINE_BYTES: usize = 16_000;

/// A contiguous range of lines.
#[derive(Clone, Copy)]
pub(super) struct Lines<'a> {
    body: &'a [u8],
    pub records: &'a [Record],
    first_number: u32,
}

impl<'a> Lines<'a> {
    #[inline]
    pub fn new(body: &'a [u8], records: &'a [Record], first_number: u32) -> Self {
        Self { body, records, first_number }
    }

    #[inline]
    pub fn iter(self) -> impl ExactSizeIterator<Item = Line<'a>> + Clone {
        let records = self.records.iter().enumerate();
        records.map(move |(index, record)| {
            Line::new(self.body, record, self.first_number + index as u32)
        })
    }

    pub fn get(self, index: usize) -> Option<Line<'a>> {
        Some(Line::new(self.body, self.records.get(index)?, self.first_number + index as u32))
    }

    /// All but the first `count`.
    #[inline]
    pub fn from(self, count: usize) -> Self {
        Self::new(self.body, &self.records[count..], self.first_number + count as u32)
    }

    #[inline]
    pub fn first(self, count: usize) -> Self {
        Self { records: &self.records[..count], ..self }
    }

    #[inline]
    pub fn numbers(self) -> Range<u32> {
        self.first_number..self.first_number + self.records.len() as u32
    }
}

/// One line of a file, as Google's parser reads it.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    body: &'a [u8],
    record: &'a Record,
    number: u32,
}

impl<'a> Line<'a> {
    #[inline]
    pub(super) fn new(body: &'a [u8], record: &'a Record, number: u32) -> Self {
        Self { body, record, number }
    }

    /// The line's number, from 1.
    #[inline]
    pub fn number(&self) -> u32 {
        self.number
    }

    /// The directive that Google reads here.
    #[inline]
    pub fn key(&self) -> Key {
        self.record.key
    }

    /// The key as written.
    #[inline]
    pub fn key_text(&self) -> &'a [u8] {
        &self.body[self.key_span()]
    }

    /// The value as written, without the white space and the comment around it.
    #[inline]
    pub fn value(&self) -> &'a [u8] {
        &self.body[self.value_span()]
    }

    /// The whole line, without its line end.
    pub fn text(&self) -> &'a [u8] {
        &self.body[self.span()]
    }

    /// Where [`text`](Self::text) lies in the body. The first line includes a byte order mark.
    pub fn span(&self) -> Range<usize> {
        let (before, after) = self.body.split_at(self.record.start as usize);
        let start = memchr::memrchr2(b'\n', b'\r', before).map_or(0, |end| end + 1);
        start..before.len() + memchr::memchr2(b'\n', b'\r', after).unwrap_or(after.len())
    }

    #[inline]
    pub(crate) fn key_span(&self) -> Range<usize> {
        let start = self.record.start as usize;
        start..start + usize::from(self.record.key_length)
    }

    #[inline]
    pub(crate) fn value_span(&self) -> Range<usize> {
        let start = self.record.start as usize + usize::from(self.record.value_offset);
        start..start + usize::from(self.record.value_length)
    }

    /// Whether the line has only whitespace and comments.
    pub(crate) fn is_blank_or_comment(&self) -> bool {
        self.record.has(Record::EMPTY)
    }

    pub(crate) fn has_comment(&self) -> bool {
        self.record.has(Record::HAS_COMMENT)
    }

    /// The key is a misspelling that Google accepts.
    pub(crate) fn has_typo(&self) -> bool {
        self.record.has(Record::TYPO)
    }

    /// Whether the parser truncated the line.
    pub(crate) fn is_too_long(&self) -> bool {
        self.record.has(Record::TOO_LONG)
    }

    /// Whether two words without a colon were parsed as key and value.
    pub(crate) fn lacks_colon(&self) -> bool {
        self.record.has(Record::MISSING_COLON)
    }

    #[inline]
    pub(crate) fn is_rule(&self) -> bool {
        matches!(self.key(), Key::Allow | Key::Disallow)
    }

    #[inline]
    pub(crate) fn is_agent(&self) -> bool {
        self.key() == Key::UserAgent
    }

    #[inline]
    pub(super) fn record(&self) -> &'a Record {
        self.record
    }
}

impl std::fmt::Debug for Line<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.number, super::printable(self.text()))
    }
}
