//! Lines to groups: a run of user-agent lines and what follows it.

use std::ops::Range;

use super::{Line, Lines};
use crate::ffi::{Key, Record};

/// Which lines are accepted, and how they form groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Grammar {
    /// Accept misspelt keys and missing colons, and truncate a name at its first invalid byte.
    pub lenient: bool,
    /// Any line with a key and a colon ends a run of user-agent lines, not only a rule.
    pub records_close_run: bool,
}

impl Grammar {
    pub const GOOGLE: Self = Self { lenient: true, records_close_run: false };
    pub const STRICT: Self = Self { lenient: false, records_close_run: false };

    /// Whether this grammar parses `line` as an allow or disallow rule.
    #[inline]
    pub fn is_rule(self, line: &Line<'_>) -> bool {
        matches!(self.key(line.record()), Key::Allow | Key::Disallow)
    }

    #[inline]
    pub fn is_agent(self, line: &Line<'_>) -> bool {
        self.key(line.record()) == Key::UserAgent
    }

    /// The key of `record` under this grammar.
    #[inline]
    fn key(self, record: &Record) -> Key {
        if self.lenient {
            return record.key;
        }
        let whole_length = match record.key {
            Key::None | Key::Unknown => record.key_length,
            Key::UserAgent => "user-agent".len() as u16,
            Key::Allow => "allow".len() as u16,
            Key::Disallow => "disallow".len() as u16,
            Key::Sitemap => "sitemap".len() as u16,
        };
        if record.has(Record::MISSING_COLON) {
            Key::None
        } else if record.has(Record::TYPO) || record.key_length != whole_length {
            Key::Unknown
        } else {
            record.key
        }
    }

    #[inline]
    pub(super) fn closes_run(self, record: &Record) -> bool {
        match self.key(record) {
            Key::Allow | Key::Disallow => true,
            Key::Sitemap | Key::Unknown => self.records_close_run,
            Key::None | Key::UserAgent => false,
        }
    }
}

/// Size totals of some groups, so that compiling them allocates once.
#[derive(Clone, Copy, Default)]
pub(crate) struct RuleCounts {
    pub rules: usize,
    pub pattern_bytes: usize,
    pub has_unknown_keys: bool,
}

/// A run of user-agent lines, and the lines up to the next run.
#[derive(Clone)]
pub struct Group<'a> {
    lines: Lines<'a>,
    grammar: Grammar,
    /// Number of lines before the one that ends the run of user-agent lines.
    run: usize,
}

impl<'a> Group<'a> {
    /// The user-agent lines.
    #[inline]
    pub fn agents(&self) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let grammar = self.grammar;
        self.lines.first(self.run).iter().filter(move |line| grammar.is_agent(line))
    }

    /// The allow and disallow lines.
    #[inline]
    pub fn rules(&self) -> impl Iterator<Item = Line<'a>> + Clone + use<'a> {
        let grammar = self.grammar;
        self.lines.from(self.run).iter().filter(move |line| grammar.is_rule(line))
    }

    /// Every line of the group, comments and other records included.
    #[inline]
    pub fn lines(&self) -> impl ExactSizeIterator<Item = Line<'a>> + Clone + use<'a> {
        self.lines.iter()
    }

    /// Branchless, because the kind of each line is unpredictable.
    #[inline]
    pub(crate) fn add_to(&self, counts: &mut RuleCounts) {
        for record in self.lines.records {
            let is_rule =
                usize::from(matches!(self.grammar.key(record), Key::Allow | Key::Disallow));
            counts.rules += is_rule;
            counts.pattern_bytes += is_rule * usize::from(record.value_length);
            counts.has_unknown_keys |= record.key == Key::Unknown;
        }
    }

    /// The group from the line `agent` on; earlier lines do not apply to that agent.
    #[inline]
    pub(crate) fn starting_at(&self, agent: &Line<'_>) -> Self {
        let above = (agent.number() - self.line_numbers().start) as usize;
        Self { lines: self.lines.from(above), run: self.run - above, ..*self }
    }

    /// The numbers of the group's lines.
    #[inline]
    pub(crate) fn line_numbers(&self) -> Range<u32> {
        self.lines.numbers()
    }

    /// The last line number, which identifies the group within its file.
    #[inline]
    pub(crate) fn id(&self) -> usize {
        self.line_numbers().end as usize - 1
    }

    /// The group that `lines` start with. The first of them is a user-agent line.
    #[inline]
    pub(super) fn first_in(lines: Lines<'a>, grammar: Grammar) -> Self {
        let run = lines.records.iter().take_while(|record| !grammar.closes_run(record)).count();
        let length = run + count_before_agent(lines.from(run), grammar);
        Self { lines: lines.first(length), grammar, run }
    }

    #[inline]
    pub(super) fn all_in(lines: Lines<'a>, grammar: Grammar) -> impl Iterator<Item = Self> {
        let mut rest = lines.from(count_before_agent(lines, grammar));
        std::iter::from_fn(move || {
            let group = (!rest.records.is_empty()).then(|| Self::first_in(rest, grammar))?;
            rest = rest.from(group.lines.records.len());
            Some(group)
        })
    }
}

impl std::fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.lines()).finish()
    }
}

#[inline]
fn count_before_agent(lines: Lines<'_>, grammar: Grammar) -> usize {
    lines.records.iter().take_while(|record| grammar.key(record) != Key::UserAgent).count()
}

#[inline]
pub(crate) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_' || byte == b'-'
}

/// The prefix of a user-agent value that Google uses as the name.
pub(crate) fn leading_name(value: &[u8]) -> &[u8] {
    &value[..value.iter().take_while(|&&byte| is_name_byte(byte)).count()]
}

/// Whether a user-agent value names the global group.
#[inline]
pub(crate) fn is_global(value: &[u8], grammar: Grammar) -> bool {
    value == b"*" || grammar.lenient && matches!(value, [b'*', b' ' | b'\t'..=b'\r', ..])
}
