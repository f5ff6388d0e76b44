//! The state machine that assembles entries from XML events.

use quick_xml::escape::{resolve_html5_entity, resolve_xml_entity};
use quick_xml::events::{BytesRef, BytesStart, Event};

use super::entry::Kind;
use super::error::Error;

const MAX_DEPTH: usize = 64;

/// The parser's position in the element tree.
pub struct ParserState {
    pub kind: Kind,
    /// The number of open elements.
    pub depth: usize,
    /// The depth of the open entry, and whether it has yielded a location.
    entry: Option<(usize, bool)>,
    /// The open entry's namespace prefix. An `<image:loc>` has a different one.
    entry_prefix: String,
    /// The depth of the open location.
    pub location_depth: Option<usize>,
    pub location: String,
    /// `location` had a bare `&` or an entity that XML does not define.
    pub has_invalid_entity: bool,
}

/// What an event has completed.
pub enum Completed {
    Nothing,
    Location,
    BlankEntry,
}

impl ParserState {
    pub fn new(kind: Kind, depth: usize) -> Self {
        Self {
            kind,
            depth,
            entry: None,
            entry_prefix: String::with_capacity(8),
            location_depth: None,
            location: String::new(),
            has_invalid_entity: false,
        }
    }

    #[inline]
    pub fn handle_event(&mut self, event: &Event<'_>) -> Result<Completed, Error> {
        let in_location = self.location_depth.is_some();
        match event {
            Event::Start(tag) => self.open_element(tag)?,
            Event::Empty(tag) => {
                self.open_element(tag)?;
                return Ok(self.close_element());
            }
            Event::End(_) => return Ok(self.close_element()),
            Event::Text(text) if in_location => {
                self.has_invalid_entity |= text.starts_with('&');
                self.location.push_str(text);
            }
            Event::CData(text) if in_location => self.location.push_str(text),
            Event::GeneralRef(name) if in_location => self.push_entity(name),
            _ => {}
        }
        Ok(Completed::Nothing)
    }

    #[inline]
    fn open_element(&mut self, tag: &BytesStart<'_>) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::TooDeep);
        }
        let full_name = tag.name();
        let (prefix, name) = split_prefix(full_name.as_ref());
        let is_named = |expected: &str| name.eq_ignore_ascii_case(expected);
        let is_feed = self.kind == Kind::Feed;
        let starts_location = match self.entry {
            _ if self.location_depth.is_some() => false,
            Some((depth, has_location)) => {
                let is_location =
                    if is_feed { is_named("link") && !has_location } else { is_named("loc") };
                // `==` calls memcmp, which is slow for empty strings on some CPUs.
                is_location
                    && self.depth == depth + 1
                    && prefix.bytes().eq(self.entry_prefix.bytes())
            }
            None => {
                let entry_names = if is_feed { ["item", "entry"] } else { ["url", "sitemap"] };
                if entry_names.into_iter().any(is_named) {
                    self.entry = Some((self.depth, false));
                    self.entry_prefix.clear();
                    self.entry_prefix.push_str(prefix);
                }
                !is_feed && is_named("loc")
            }
        };
        if starts_location {
            self.location_depth = Some(self.depth);
            self.location.clear();
            self.has_invalid_entity = false;
            if is_feed {
                self.push_atom_link(tag);
            }
        }
        Ok(())
    }

    #[inline]
    fn close_element(&mut self) -> Completed {
        let closed_depth = self.depth;
        self.depth = self.depth.saturating_sub(1);
        if self.location_depth == Some(closed_depth) {
            self.location_depth = None;
            if !self.location.trim_ascii().is_empty() {
                self.entry = self.entry.map(|(depth, _)| (depth, true));
                return Completed::Location;
            }
        }
        match self.entry.take_if(|(depth, _)| *depth == closed_depth) {
            Some((_, false)) => Completed::BlankEntry,
            _ => Completed::Nothing,
        }
    }

    /// Atom puts the page's URL in `href`. Links with another `rel` are not pages.
    fn push_atom_link(&mut self, tag: &BytesStart<'_>) {
        let get_attribute =
            |name| tag.try_get_attribute(name).ok().flatten().map(|found| found.value);
        let is_page = get_attribute("rel").is_none_or(|relation| relation == "alternate");
        let Some(href) = get_attribute("href").filter(|_| is_page) else { return };
        let mut pieces = href.split('&');
        self.location.push_str(pieces.next().unwrap_or_default());
        for piece in pieces {
            match piece.split_once(';') {
                Some((name, rest)) => {
                    self.push_entity(&BytesRef::new(name));
                    self.location.push_str(rest);
                }
                None => {
                    self.has_invalid_entity = true;
                    self.location.extend(["&", piece]);
                }
            }
        }
    }

    /// Appends the value of a reference such as `&amp;` or `&#38;`, or its literal text if it is
    /// unknown. Entities declared in a DTD are never expanded.
    fn push_entity(&mut self, name: &BytesRef<'_>) {
        if let Ok(Some(character)) = name.resolve_char_ref() {
            self.location.push(character);
        } else if let Some(text) = resolve_xml_entity(name) {
            self.location.push_str(text);
        } else {
            self.has_invalid_entity = true;
            match resolve_html5_entity(name) {
                Some(text) => self.location.push_str(text),
                None => self.location.extend(["&", name, ";"]),
            }
        }
    }
}

#[inline]
fn split_prefix(name: &str) -> (&str, &str) {
    match name.bytes().position(|byte| byte == b':') {
        Some(colon) => (&name[..colon], &name[colon + 1..]),
        None => ("", name),
    }
}
