//! What the parsers produce.

use super::error::EntryError;

/// A sitemap's format, which determines what its locations point to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `<urlset>`: the locations are pages.
    UrlSet,
    /// `<sitemapindex>`: the locations are other sitemaps.
    Index,
    /// RSS or Atom: the locations are the pages of its items.
    Feed,
    /// One page per line. Blank lines and lines that start with `#` are skipped.
    Text,
}

/// One `<url>`, `<sitemap>`, `<item>` or `<entry>` element, or one line of a text sitemap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry<'a> {
    /// The location, unescaped and trimmed, but not validated as a URL.
    Location(&'a str),
    /// A location with a bare `&` or an entity that XML does not define. Strict parsers stop here.
    SloppyLocation(&'a str),
    /// An element without a location.
    Blank,
}

impl<'a> Entry<'a> {
    /// Returns the location, which need not be a URL.
    ///
    /// # Errors
    ///
    /// If the location is missing or contained undecodable bytes.
    #[inline]
    pub fn to_location(self) -> Result<&'a str, EntryError> {
        let (Self::Location(text) | Self::SloppyLocation(text)) = self else {
            return Err(EntryError::NoLocation);
        };
        // After lossy decoding this is a different URL from the one that the site listed.
        let is_lossy = !text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER);
        if is_lossy { Err(EntryError::InvalidEncoding) } else { Ok(text) }
    }

    /// Returns the location if it is an absolute `http` or `https` URL.
    ///
    /// # Errors
    ///
    /// If [`to_location`](Self::to_location) fails, or the location is not such a URL.
    pub fn to_url(self) -> Result<&'a str, EntryError> {
        let url = self.to_location()?;
        crate::origin(url)?;
        Ok(url)
    }
}
