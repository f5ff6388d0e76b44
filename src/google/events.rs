//! Google's parse callbacks, replayed from the parser's records.
//!
//! A panic inside a cxx callback would abort the process, so no user code runs below the bridge.

use super::Body;
use crate::syntax::{Document, Key, Line, Normalization};

/// What the parser noticed about a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct LineMetadata {
    /// Nothing but white space.
    pub is_empty: bool,
    /// There is a comment, alone or after other text.
    pub has_comment: bool,
    /// Nothing but a comment.
    pub is_comment: bool,
    /// There is a key and a value.
    pub has_directive: bool,
    /// The key is a misspelling that Google accepts.
    pub is_acceptable_typo: bool,
    /// Bytes past the first 16,663 were dropped.
    pub is_line_too_long: bool,
    /// Two words without a colon were parsed as key and value.
    pub is_missing_colon_separator: bool,
}

impl LineMetadata {
    /// The seven flags, in the order of the fields.
    pub fn flags(self) -> [bool; 7] {
        [
            self.is_empty,
            self.has_comment,
            self.is_comment,
            self.has_directive,
            self.is_acceptable_typo,
            self.is_line_too_long,
            self.is_missing_colon_separator,
        ]
    }

    fn of(line: &Line<'_>) -> Self {
        let (blank, has_comment) = (line.is_blank_or_comment(), line.has_comment());
        Self {
            is_empty: blank && !has_comment,
            has_comment,
            is_comment: blank && has_comment,
            has_directive: line.key() != Key::None,
            is_acceptable_typo: line.has_typo(),
            is_line_too_long: line.is_too_long(),
            is_missing_colon_separator: line.lacks_colon(),
        }
    }
}

/// A key and a value, in exact bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Directive<'a> {
    /// The key as Google classifies it.
    pub key: Key,
    /// The key as written.
    pub key_text: &'a [u8],
    /// The value; escaped unless it is a user-agent or a sitemap.
    pub value: &'a [u8],
}

/// All that the parser reports of one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event<'a> {
    /// The line's number, from 1.
    pub line: u32,
    /// Its directive, if it has one.
    pub directive: Option<Directive<'a>>,
    /// Its metadata.
    pub metadata: LineMetadata,
}

/// Calls `on_line` for each line. Unlike [`parse_robotstxt`], it keeps bytes that are not UTF-8.
pub fn parse_events(robots_body: impl AsRef<[u8]>, mut on_line: impl FnMut(Event<'_>)) {
    for line in Document::parse(robots_body.as_ref()).lines() {
        let value = match line.key() {
            Key::UserAgent | Key::Sitemap => line.value().into(),
            _ => Normalization::Google.normalize_pattern(line.value()),
        };
        let directive = Directive { key: line.key(), key_text: line.key_text(), value: &value };
        let directive = (line.key() != Key::None).then_some(directive);
        on_line(Event { line: line.number(), directive, metadata: LineMetadata::of(&line) });
    }
}

/// Receives the directives of a file. Bytes that are not UTF-8 arrive as U+FFFD.
#[allow(unused_variables)]
pub trait RobotsParseHandler {
    /// Called first.
    fn handle_robots_start(&mut self) {}
    /// Called last.
    fn handle_robots_end(&mut self) {}
    /// A user-agent line, with its whole value.
    fn handle_user_agent(&mut self, line_num: u32, user_agent: &str) {}
    /// An allow line, with its escaped pattern.
    fn handle_allow(&mut self, line_num: u32, value: &str) {}
    /// A disallow line, with its escaped pattern.
    fn handle_disallow(&mut self, line_num: u32, value: &str) {}
    /// A sitemap line.
    fn handle_sitemap(&mut self, line_num: u32, value: &str) {}
    /// A line with any other key, with its escaped value.
    fn handle_unknown_action(&mut self, line_num: u32, action: &str, value: &str) {}
    /// Called for every line, after its directive.
    fn report_line_metadata(&mut self, line_num: u32, metadata: LineMetadata) {}
}

/// Parses a body and reports each line to `handler`.
///
/// ```
/// use maycrawl::google::{RobotsParseHandler, parse_robotstxt};
///
/// struct Sitemaps(Vec<String>);
///
/// impl RobotsParseHandler for Sitemaps {
///     fn handle_sitemap(&mut self, _line: u32, value: &str) {
///         self.0.push(value.to_owned());
///     }
/// }
///
/// let mut sitemaps = Sitemaps(Vec::new());
/// parse_robotstxt("Sitemap: https://example.com/map.xml", &mut sitemaps);
/// assert_eq!(sitemaps.0, ["https://example.com/map.xml"]);
/// ```
pub fn parse_robotstxt<Kind>(
    robots_body: impl Body<Kind>,
    handler: &mut (impl RobotsParseHandler + ?Sized),
) {
    handler.handle_robots_start();
    parse_events(robots_body.body_bytes(), |Event { line, directive, metadata }| {
        if let Some(Directive { key, key_text, value }) = directive {
            let value = String::from_utf8_lossy(value);
            match key {
                Key::UserAgent => handler.handle_user_agent(line, &value),
                Key::Allow => handler.handle_allow(line, &value),
                Key::Disallow => handler.handle_disallow(line, &value),
                Key::Sitemap => handler.handle_sitemap(line, &value),
                Key::Unknown | Key::None => {
                    handler.handle_unknown_action(line, &String::from_utf8_lossy(key_text), &value)
                }
            }
        }
        handler.report_line_metadata(line, metadata);
    });
    handler.handle_robots_end();
}
