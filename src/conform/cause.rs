//! Classifies the traits of a case. In a minimal case, they are the cause of the difference.

use std::borrow::Cow;

use super::case::{Case, Reply};
use super::placeholders::{PLACEHOLDER_AGENT, PLACEHOLDER_RECORD};
use crate::engine::index_page_directory;
use crate::matcher::{Path, exact_path};
use crate::syntax::{Document, Key, LONG_LINE_BYTES, Line, Normalization, escape_at, is_name_byte};
use crate::vocabulary::vocabulary;

vocabulary! {
    /// Why two implementations differ. A case with several of these traits takes the first.
    #[non_exhaustive]
    pub enum Cause as "cause" {
        /// The subject ended without an answer.
        Crash = "crash",
        /// The subject did not answer in time.
        Hang = "hang",
        /// The subject printed something that is not an answer.
        Rubbish = "rubbish",
        /// The subject gave an error or a non-decision.
        Declined = "declined",
        /// An invalid agent, several agents, or a URL that is not encoded.
        OddInput = "odd input",
        /// A whole or partial byte order mark.
        ByteOrderMark = "byte order mark",
        /// A NUL byte.
        NulBytes = "NUL bytes",
        /// A line near or over 16,663 bytes.
        LongLines = "long lines",
        /// CR or CR LF, or no last line end.
        LineEnds = "line ends",
        /// Bytes that are not UTF-8.
        InvalidUtf8 = "invalid UTF-8",
        /// A misspelt key, or a line that Google cannot read.
        Typos = "typos",
        /// A directive without its colon.
        MissingColon = "missing colon",
        /// A comment.
        Comments = "comments",
        /// Unusual white space around a key or a value.
        WhiteSpace = "white space",
        /// A URL with a port, a user or a fragment, or with no slash before its query.
        UrlForm = "URL form",
        /// The case of a key, a name or a path.
        LetterCase = "letter case",
        /// `Allow: /index.html` and its directory.
        IndexPages = "index pages",
        /// The URL is `/robots.txt`.
        RobotsTxt = "robots.txt itself",
        /// Percent-escapes, or text that needs them.
        Escapes = "escapes",
        /// A name that is like the agent's, or has more after it.
        AgentNames = "agent names",
        /// How lines form groups, and which groups apply.
        Groups = "groups",
        /// A rule without a pattern.
        EmptyRules = "empty rules",
        /// Which of two matching rules wins.
        Precedence = "rule precedence",
        /// `$`.
        EndAnchor = "end anchor",
        /// `*`.
        Wildcards = "wildcards",
        /// A pattern or a path that does not start with one `/`.
        PatternStart = "pattern start",
        /// `?`, `;`, `.` or other punctuation.
        Punctuation = "punctuation",
        /// A plain prefix.
        Prefixes = "prefixes",
    }
}

impl Cause {
    /// Classifies a minimal case.
    pub(super) fn of(case: &Case, reply: &Reply) -> Self {
        match reply {
            Reply::Crashed(_) => Self::Crash,
            Reply::Hung => Self::Hang,
            Reply::Rubbish(_) => Self::Rubbish,
            Reply::Declined(_) => Self::Declined,
            Reply::Verdict(_) => Traits::of(case).iter().next().unwrap_or(Self::Prefixes),
        }
    }

    /// Whether RFC 9309 specifies this behaviour. Its whitespace is only space and tab.
    pub(super) fn is_specified_for(self, case: &Case) -> bool {
        use Cause::*;
        let has_other_white_space = memchr::memchr2(b'\x0b', b'\x0c', &case.robots).is_some();
        let is_unspecified = matches!(
            self,
            OddInput | ByteOrderMark | NulBytes | LongLines | InvalidUtf8 | Typos | MissingColon
        );
        !has_other_white_space && !is_unspecified
    }
}

/// The causes that a case could show.
///
/// Sets are ordered lexicographically by cause. So removing a cause makes a set smaller, whichever
/// later causes are added.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Traits(u32);

impl Traits {
    pub fn of(case: &Case) -> Self {
        let document = Document::parse(&case.robots);
        let parsed = ParsedCase::new(case, &document);
        let traits = Cause::ALL.iter().filter(|&&cause| parsed.has_trait(cause));
        Self(traits.fold(0, |bits, &cause| bits | Self::bit(cause)))
    }

    /// The most unusual comes first.
    pub fn iter(self) -> impl Iterator<Item = Cause> {
        Cause::ALL.iter().copied().filter(move |&cause| self.0 & Self::bit(cause) != 0)
    }

    /// The first cause has the highest bit, which gives sets their order.
    fn bit(cause: Cause) -> u32 {
        const HIGHEST_BIT: u32 = 1 << 31;
        HIGHEST_BIT >> cause as u32
    }
}

struct ParsedCase<'a> {
    case: &'a Case,
    /// The first agent; empty if there is none.
    agent: &'a [u8],
    path: Cow<'a, [u8]>,
    lines: Vec<Line<'a>>,
    /// The values of the rules.
    patterns: Vec<&'a [u8]>,
    /// The values of the user-agent lines.
    names: Vec<&'a [u8]>,
}

impl<'a> ParsedCase<'a> {
    fn new(case: &'a Case, document: &'a Document<'_>) -> Self {
        let mut lines: Vec<Line<'a>> = document.lines().collect();
        // Drop the parser's empty line after a final terminator.
        if matches!(case.robots[..], [] | [.., b'\n' | b'\r']) {
            lines.pop();
        }
        let rules = lines.iter().filter(|line| line.is_rule());
        let agent_lines = lines.iter().filter(|line| line.key() == Key::UserAgent);
        Self {
            case,
            agent: case.agents.first().map_or("", String::as_str).as_bytes(),
            path: exact_path(case.url.as_bytes()),
            patterns: rules.map(Line::value).collect(),
            names: agent_lines.map(Line::value).collect(),
            lines,
        }
    }

    fn has_trait(&self, cause: Cause) -> bool {
        let body = &self.case.robots[..];
        let mut lines = self.lines.iter();
        let mut patterns = self.patterns.iter().copied();
        match cause {
            // These come from the reply, not from the case.
            Cause::Crash | Cause::Hang | Cause::Rubbish | Cause::Declined => false,
            Cause::OddInput => !self.has_one_valid_agent() || !self.path_is_sent_as_written(),
            Cause::ByteOrderMark => body.starts_with(b"\xEF"),
            Cause::NulBytes => body.contains(&0),
            Cause::LongLines => lines.any(|line| line.text().len() > LONG_LINE_BYTES),
            Cause::LineEnds => body.contains(&b'\r') || !matches!(body, [] | [.., b'\n']),
            Cause::InvalidUtf8 => str::from_utf8(body).is_err(),
            Cause::Typos => lines.any(|line| is_misspelt(line) || is_unreadable(line)),
            Cause::MissingColon => {
                lines.any(|line| line.lacks_colon() && line.directive().is_some())
            }
            Cause::Comments => body.contains(&b'#'),
            Cause::WhiteSpace => lines.any(has_unusual_spacing),
            Cause::UrlForm => self.case.url != self.case.plain_url(),
            Cause::LetterCase => self.has_unusual_case(),
            Cause::IndexPages => lines.any(allows_an_index_page),
            Cause::RobotsTxt => *self.path == *b"/robots.txt",
            Cause::Escapes => {
                self.compared_bytes().any(|byte| byte == b'%' || !byte.is_ascii_graphic())
            }
            Cause::AgentNames => self.names.iter().any(|name| !self.is_plain_name(name)),
            Cause::Groups => !self.is_one_plain_group(),
            Cause::EmptyRules => patterns.any(<[u8]>::is_empty),
            Cause::Precedence => self.patterns.len() > 1,
            Cause::EndAnchor => self.compared_bytes().any(|byte| byte == b'$'),
            Cause::Wildcards => self.compared_bytes().any(|byte| byte == b'*'),
            Cause::PatternStart => {
                patterns.any(has_unusual_prefix) || has_unusual_prefix(&self.path)
            }
            Cause::Punctuation => self.compared_bytes().any(is_other_punctuation),
            // The fallback for a case with no trait.
            Cause::Prefixes => false,
        }
    }

    /// The bytes of every pattern and of the path.
    fn compared_bytes(&self) -> impl Iterator<Item = u8> {
        self.patterns.iter().copied().chain([&*self.path]).flatten().copied()
    }

    fn has_one_valid_agent(&self) -> bool {
        self.case.agents.len() == 1
            && !self.agent.is_empty()
            && self.agent.iter().copied().all(is_name_byte)
    }

    fn path_is_sent_as_written(&self) -> bool {
        Path::of_url(self.case.url.as_bytes())
            .is_ok_and(|sent| Normalization::Google.normalize_path(&sent.bytes) == self.path)
    }

    fn has_unusual_case(&self) -> bool {
        let is_agent_in_other_case =
            |name: &[u8]| name != self.agent && name.eq_ignore_ascii_case(self.agent);
        has_capitals(&self.path)
            || self.may_match_escape_digits()
            || self.patterns.iter().copied().any(has_capitals)
            || self.names.iter().copied().any(is_agent_in_other_case)
            || self.lines.iter().any(has_unusual_key_case)
    }

    /// To a subject that ignores case, `*a` matches `/%2A`.
    fn may_match_escape_digits(&self) -> bool {
        let bytes = || self.patterns.iter().copied().flatten();
        let is_in_path_as_capital =
            |byte: &u8| byte.is_ascii_lowercase() && self.path.contains(&byte.to_ascii_uppercase());
        bytes().all(|&byte| byte.is_ascii() && byte != b'%') && bytes().any(is_in_path_as_capital)
    }

    fn is_plain_name(&self, name: &[u8]) -> bool {
        name == b"*"
            || name == PLACEHOLDER_AGENT.as_bytes()
            || name.eq_ignore_ascii_case(self.agent)
    }

    /// One user-agent line that is not the placeholder, followed only by rules.
    fn is_one_plain_group(&self) -> bool {
        let [name] = self.names[..] else { return false };
        name != PLACEHOLDER_AGENT.as_bytes()
            && self.lines[0].key() == Key::UserAgent
            && self.lines.len() == 1 + self.patterns.len()
    }
}

fn is_misspelt(line: &Line<'_>) -> bool {
    let Some(canonical) = line.directive() else { return false };
    line.key() != Key::Unknown && !line.key_text().eq_ignore_ascii_case(canonical.as_bytes())
}

/// If the shrinker could not replace such a line with the placeholder, the subject is parsing it as
/// a directive.
fn is_unreadable(line: &Line<'_>) -> bool {
    line.directive().is_none()
        && !line.is_blank_or_comment()
        && line.text() != PLACEHOLDER_RECORD.as_bytes()
}

fn has_unusual_key_case(line: &Line<'_>) -> bool {
    let Some(canonical) = line.directive() else { return false };
    !is_misspelt(line) && line.key_text() != canonical.as_bytes()
}

/// The two digits of an escape do not count.
fn has_capitals(text: &[u8]) -> bool {
    let is_in_escape = |offset: usize| {
        (offset.saturating_sub(2)..offset).any(|start| escape_at(text, start).is_some())
    };
    (0..text.len()).any(|offset| text[offset].is_ascii_uppercase() && !is_in_escape(offset))
}

fn allows_an_index_page(line: &Line<'_>) -> bool {
    line.key() == Key::Allow && index_page_directory(line.value()).is_some()
}

fn has_unusual_prefix(pattern: &[u8]) -> bool {
    !matches!(pattern, [] | [b'/' | b'*', ..]) || pattern.starts_with(b"//")
}

/// Punctuation other than the slash and the bytes that have a cause of their own.
pub(super) fn is_other_punctuation(byte: u8) -> bool {
    byte.is_ascii_punctuation() && !b"/*$%".contains(&byte)
}

fn has_unusual_spacing(line: &Line<'_>) -> bool {
    let text = line.text();
    if line.key() == Key::None {
        return line.is_blank_or_comment() && !matches!(text, [] | [b'#', ..]);
    }
    let canonical = [line.key_text(), b": ", line.value()].concat();
    !line.lacks_colon() && !line.has_comment() && text != canonical.trim_ascii_end()
}
