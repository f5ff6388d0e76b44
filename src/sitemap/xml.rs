//! Streams the entries of an XML sitemap or feed.

use std::io::{self, BufRead, BufReader, Read, Take};

use quick_xml::events::Event;

use super::entry::{Entry, Kind};
use super::error::Error;
use super::xml_state::{Completed, ParserState};

/// The size limit for one location, and for one tag or text node between locations. Up to
/// `BUFFER_BYTES` more may be accepted.
const MAX_ITEM_BYTES: u64 = 4 << 20;
const BUFFER_BYTES: usize = 64 << 10;

pub struct XmlParser<R> {
    /// The limit is below the buffer, which keeps it out of the per-event `fill_buf` calls.
    xml: quick_xml::Reader<BufReader<Take<LineCounter<R>>>>,
    event_buffer: Vec<u8>,
    pub state: ParserState,
}

struct LineCounter<R> {
    input: R,
    newline_count: u64,
}

impl<R: Read> Read for LineCounter<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let byte_count = self.input.read(buffer)?;
        self.newline_count += count_newlines(&buffer[..byte_count]);
        Ok(byte_count)
    }
}

fn count_newlines(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}

impl<R: Read> XmlParser<R> {
    pub fn new(input: R) -> Result<Self, Error> {
        let input = LineCounter { input, newline_count: 0 };
        let input = BufReader::with_capacity(BUFFER_BYTES, input.take(MAX_ITEM_BYTES));
        let mut xml = quick_xml::Reader::from_reader(input);
        xml.config_mut().allow_dangling_amp = true;
        let mut event_buffer = Vec::new();
        let (kind, depth) = loop {
            event_buffer.clear();
            match xml.read_event_into(&mut event_buffer) {
                Ok(Event::Start(root)) => break (classify_root(root.local_name().as_ref())?, 1),
                Ok(Event::Empty(root)) => break (classify_root(root.local_name().as_ref())?, 0),
                Ok(Event::Eof) => return Err(Error::NoRoot),
                Ok(_) => {}
                Err(quick_xml::Error::Io(error)) => {
                    return Err(io::Error::new(error.kind(), error).into());
                }
                Err(error) => return Err(Error::NotXml(error.into())),
            }
        };
        Ok(Self { xml, event_buffer, state: ParserState::new(kind, depth) })
    }

    pub fn compute_line(&self) -> u64 {
        let input = self.xml.get_ref();
        1 + input.get_ref().get_ref().newline_count - count_newlines(input.buffer())
    }

    /// Consumes the text before the next tag, so that quick-xml neither decodes nor validates it.
    #[inline]
    fn skip_text(&mut self) -> io::Result<()> {
        let input = self.xml.get_mut();
        loop {
            let text = input.fill_buf()?;
            let length = text.iter().position(|&byte| byte == b'<').unwrap_or(text.len());
            let is_done = length < text.len() || text.is_empty();
            input.consume(length);
            if is_done {
                return Ok(());
            }
        }
    }

    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>, Error> {
        loop {
            if self.state.location_depth.is_none() {
                self.xml.get_mut().get_mut().set_limit(MAX_ITEM_BYTES);
                self.skip_text()?;
            }
            self.event_buffer.clear();
            let completed = match self.xml.read_event_into(&mut self.event_buffer) {
                Ok(Event::Eof) if self.state.depth > 0 => {
                    return Err(Error::Truncated { line: self.compute_line() });
                }
                Ok(Event::Eof) => return Ok(None),
                Ok(ref event) => self.state.handle_event(event)?,
                Err(quick_xml::Error::Io(error)) => {
                    return Err(io::Error::new(error.kind(), error).into());
                }
                Err(error) => {
                    let line = self.compute_line();
                    return Err(Error::Malformed { line, source: error.into() });
                }
            };
            return Ok(Some(match completed {
                Completed::Nothing => continue,
                Completed::BlankEntry => Entry::Blank,
                Completed::Location if self.state.has_invalid_entity => {
                    Entry::SloppyLocation(self.state.location.trim())
                }
                Completed::Location => Entry::Location(self.state.location.trim_ascii()),
            }));
        }
    }
}

fn classify_root(root: &str) -> Result<Kind, Error> {
    match root.to_ascii_lowercase().as_str() {
        "urlset" => Ok(Kind::UrlSet),
        "sitemapindex" => Ok(Kind::Index),
        "rss" | "rdf" | "feed" => Ok(Kind::Feed),
        _ => Err(Error::NotASitemap { root: root.to_owned() }),
    }
}
