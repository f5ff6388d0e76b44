//! Detects a sitemap's encoding and format, and selects its parser.

use std::borrow::Cow;
use std::fmt;
use std::io::{Cursor, Read};
use std::sync::Arc;

use super::entry::{Entry, Kind};
use super::error::Error;
use super::text::{self, TextParser};
use super::xml::XmlParser;

/// Reads a sitemap's entries one at a time.
pub struct Reader<R>(Parser<R>);

/// A [`Reader`] that owns a response body. It is `Send` and `'static`.
pub type BodyReader = Reader<Cursor<Arc<[u8]>>>;

enum Parser<R> {
    Xml(Box<XmlParser<R>>),
    Text(TextParser),
}

/// Whether decoded text with this prefix is XML. A list of `<https://…>` lines is not.
pub fn is_xml(prefix: &[u8]) -> bool {
    let prefix = prefix.trim_ascii_start();
    prefix.starts_with(b"<") && !prefix.starts_with(b"<http")
}

impl BodyReader {
    /// Opens a decompressed body: XML or text, in UTF-8 or in UTF-16 with a byte order mark.
    /// Undecodable bytes become U+FFFD, which [`Entry::to_url`] rejects. UTF-8 XML is not copied.
    ///
    /// # Errors
    ///
    /// If `body` is empty, or is XML that [`Reader::new`] rejects.
    pub fn from_body(body: Arc<[u8]>) -> Result<Self, Error> {
        let (text, _, _) = encoding_rs::UTF_8.decode(&body);
        if is_xml(text.trim_start().as_bytes()) {
            return Self::new(Cursor::new(match text {
                // The XML parser skips a UTF-8 byte order mark.
                Cow::Borrowed(_) => body,
                Cow::Owned(text) => text.into_bytes().into(),
            }));
        }
        if !text.split(['\n', '\r']).map(str::trim).any(text::is_entry) {
            return Err(Error::Empty);
        }
        Ok(Self(Parser::Text(TextParser::new(text.into_owned()))))
    }

    /// Converts the reader into an iterator of validated URLs.
    pub fn into_urls(self) -> Urls {
        Urls { reader: Some(self), invalid_count: 0, first_invalid_line: None }
    }
}

impl<R: Read> Reader<R> {
    /// Reads `input`, which is UTF-8 XML, up to its root element.
    ///
    /// # Errors
    ///
    /// If reading fails, or `input` is not an XML sitemap, sitemap index or feed.
    pub fn new(input: R) -> Result<Self, Error> {
        Ok(Self(Parser::Xml(XmlParser::new(input)?.into())))
    }

    /// The line number of the current position, from 1. Computing it takes microseconds.
    pub fn line(&self) -> u64 {
        match &self.0 {
            Parser::Xml(parser) => parser.compute_line(),
            Parser::Text(parser) => parser.line,
        }
    }

    /// The next entry, or `None` at the end. It borrows a buffer that the next call reuses.
    ///
    /// # Errors
    ///
    /// If reading fails or the XML is malformed. Earlier entries are valid; stop after an error.
    #[inline]
    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>, Error> {
        match &mut self.0 {
            Parser::Xml(parser) => parser.next_entry(),
            Parser::Text(parser) => Ok(parser.next_location().map(Entry::Location)),
        }
    }
}

impl<R> Reader<R> {
    /// The sitemap's format.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Parser::Xml(parser) => parser.state.kind,
            Parser::Text(_) => Kind::Text,
        }
    }
}

impl<R> fmt::Debug for Reader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("kind", &self.kind()).finish_non_exhaustive()
    }
}

/// Yields each URL that [`Entry::to_url`] accepts, then any parse error, and then
/// [`Error::InvalidEntries`] if entries were skipped.
#[derive(Debug)]
pub struct Urls {
    /// `None` after the last entry or an error.
    reader: Option<BodyReader>,
    invalid_count: u64,
    first_invalid_line: Option<u64>,
}

impl Iterator for Urls {
    type Item = Result<String, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(reader) = &mut self.reader {
            match reader.next_entry().map(|entry| entry.map(Entry::to_url)) {
                Ok(Some(Ok(url))) => return Some(Ok(url.to_owned())),
                Ok(Some(Err(_))) => {
                    self.invalid_count += 1;
                    self.first_invalid_line.get_or_insert_with(|| reader.line());
                }
                Ok(None) => self.reader = None,
                Err(error) => {
                    self.reader = None;
                    return Some(Err(error));
                }
            }
        }
        let first_line = self.first_invalid_line.take()?;
        Some(Err(Error::InvalidEntries { count: self.invalid_count, first_line }))
    }
}
