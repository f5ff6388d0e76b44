//! Sitemap parse errors.

use std::io;

/// Boxed, to keep the XML parser out of this crate's public API.
type XmlError = Box<dyn std::error::Error + Send + Sync>;

/// Why a sitemap, or part of it, cannot be read. Each message is meant to follow the document's
/// name, as in "cannot read sitemap.xml: malformed XML on line 3". Line numbers start at 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Reading the input failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The body has nothing but whitespace and `#` comments.
    #[error("the sitemap is empty")]
    Empty,
    /// A syntax error before the root element.
    #[error("malformed XML before the root element")]
    NotXml(#[source] XmlError),
    /// The document has no element.
    #[error("the XML has no root element; pass a sitemap")]
    NoRoot,
    /// The root element is not that of a sitemap, sitemap index or feed.
    #[error("it is a <{root}> document, not a sitemap")]
    NotASitemap {
        /// The root element's name, without its namespace prefix.
        root: String,
    },
    /// A syntax error after the root element's start tag.
    #[error("malformed XML on line {line}")]
    Malformed {
        /// The line of the error.
        line: u64,
        /// The XML parser's error.
        source: XmlError,
    },
    /// Elements are nested more than 64 levels deep.
    #[error("XML elements are nested more than 64 levels deep")]
    TooDeep,
    /// The input ends inside an element, or an element exceeds the size limit.
    #[error("the XML is truncated on line {line}, or an element there exceeds 4 MiB")]
    Truncated {
        /// The last line that was read.
        line: u64,
    },
    /// Entries were skipped because of an [`EntryError`]. Reported after the last entry.
    #[error("no valid URL in {count} of its entries, starting at line {first_line}")]
    InvalidEntries {
        /// The number of skipped entries.
        count: u64,
        /// The line of the first one.
        first_line: u64,
    },
}

/// Why an entry has no usable URL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EntryError {
    /// The element has no location.
    #[error("a sitemap's entry has no location")]
    NoLocation,
    /// The location contains U+FFFD, which replaces undecodable bytes.
    #[error("a sitemap's entry is not valid UTF-8")]
    InvalidEncoding,
    /// The location is not an absolute `http` or `https` URL.
    #[error(transparent)]
    Url(#[from] crate::UrlError),
}
