//! Parses sitemaps: XML sitemaps, sitemap indexes, RSS, Atom, and text with one URL per line.
//!
//! [`Reader::new`] streams UTF-8 XML in constant memory. [`Reader::from_body`] takes a response
//! body, and detects its encoding and format. Fetching and decompression are left to the caller.
//!
//! ```
//! use maycrawl::sitemap::{Entry, Kind, Reader};
//!
//! let xml = "<urlset><url><loc>https://example.com/?a=1&amp;b=2</loc></url></urlset>";
//! let mut sitemap = Reader::new(xml.as_bytes())?;
//! assert_eq!(sitemap.kind(), Kind::UrlSet);
//! assert_eq!(sitemap.next_entry()?, Some(Entry::Location("https://example.com/?a=1&b=2")));
//! assert_eq!(sitemap.next_entry()?, None);
//! # Ok::<(), maycrawl::sitemap::Error>(())
//! ```

mod entry;
mod error;
mod reader;
#[cfg(test)]
mod tests;
mod text;
mod xml;
mod xml_state;

pub use entry::{Entry, Kind};
pub use error::{EntryError, Error};
pub use reader::{BodyReader, Reader, Urls, is_xml};

/// The sitemap protocol's size limit, after decompression.
pub const MAX_BYTES: usize = 50 << 20;
