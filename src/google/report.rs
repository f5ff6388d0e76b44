//! Google's per-line report of a file.

use super::{LineMetadata, parse_events};
use crate::syntax::Key;
use crate::vocabulary::vocabulary;

/// Keys that Google knows and ignores.
#[rustfmt::skip]
const UNUSED: [&str; 12] = [
    "clean-param", "content-signal", "content-usage", "crawl-delay", "domain", "host", "noarchive",
    "nofollow", "noindex", "request-rate", "revisit-after", "visit-time",
];

vocabulary! {
    /// Google's classification of a line.
    pub enum TagName as "tag" {
        /// An unknown key, or no directive at all.
        Unknown = "unknown",
        /// A user-agent line.
        UserAgent = "user-agent",
        /// An allow line.
        Allow = "allow",
        /// A disallow line.
        Disallow = "disallow",
        /// A sitemap line.
        Sitemap = "sitemap",
        /// A key that Google knows and ignores, such as `crawl-delay`.
        Unused = "unused",
    }
}

/// One line of a [`Report`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct ParsedLine {
    /// The line's number, from 1.
    pub line_num: u32,
    /// Its classification.
    pub tag_name: TagName,
    /// What the parser noticed.
    pub metadata: LineMetadata,
}

/// Google's classification of each line of a file.
///
/// ```
/// let report = maycrawl::google::Report::new("User-agent: *\nCrawl-delay: 5\nFoo: bar\n");
/// assert_eq!((report.last_line_seen(), report.valid_directives(), report.unused_directives()), (4, 1, 2));
/// assert_eq!(report.parse_results()[1].tag_name, maycrawl::google::TagName::Unused);
/// assert_eq!(report.parse_results()[2].tag_name, maycrawl::google::TagName::Unknown);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Report {
    lines: Vec<ParsedLine>,
}

impl Report {
    /// Reports on a body.
    pub fn new(robots_body: impl AsRef<[u8]>) -> Self {
        let mut lines = Vec::new();
        parse_events(robots_body, |event| {
            let tag_name = event.directive.map_or(TagName::Unknown, |directive| {
                let is_key = |key: &&str| directive.key_text.eq_ignore_ascii_case(key.as_bytes());
                match directive.key {
                    Key::UserAgent => TagName::UserAgent,
                    Key::Allow => TagName::Allow,
                    Key::Disallow => TagName::Disallow,
                    Key::Sitemap => TagName::Sitemap,
                    _ if UNUSED.iter().any(is_key) => TagName::Unused,
                    _ => TagName::Unknown,
                }
            });
            lines.push(ParsedLine { line_num: event.line, tag_name, metadata: event.metadata });
        });
        Self { lines }
    }

    /// Every line.
    pub fn parse_results(&self) -> &[ParsedLine] {
        &self.lines
    }

    /// The number of lines.
    pub fn last_line_seen(&self) -> usize {
        self.lines.len()
    }

    /// How many user-agent, allow, disallow and sitemap lines there are.
    pub fn valid_directives(&self) -> usize {
        let tags = self.lines.iter().map(|line| line.tag_name);
        tags.filter(|tag| !matches!(tag, TagName::Unknown | TagName::Unused)).count()
    }

    /// How many other directives there are.
    pub fn unused_directives(&self) -> usize {
        self.lines.iter().filter(|line| line.metadata.has_directive).count()
            - self.valid_directives()
    }
}
