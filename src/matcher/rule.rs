//! The public view of a rule, and the index's view.

use crate::syntax::printable;
use crate::vocabulary::vocabulary;

vocabulary! {
    /// The key that a rule is written with.
    pub enum RuleKind as "rule kind" {
        /// An `Allow` line.
        Allow = "allow",
        /// A `Disallow` line.
        Disallow = "disallow",
    }
}

/// A rule as an engine applies it. It displays as `Disallow: /path`, safe for a terminal.
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule<'a> {
    /// The key that it is written with.
    pub kind: RuleKind,
    /// Its line number, from 1.
    pub line: u32,
    /// The pattern as written.
    pub raw: &'a [u8],
    /// The pattern as the engine compares it.
    pub pattern: &'a [u8],
    /// Of the rules that match, the highest rank wins; an allow wins a tie.
    pub rank: u16,
}

impl Rule<'_> {
    /// The canonical key, with the colon and any space before the pattern.
    #[inline]
    pub fn prefix(&self) -> &'static str {
        let key = if self.kind == RuleKind::Allow { "Allow: " } else { "Disallow: " };
        if self.raw.is_empty() { key.trim_end() } else { key }
    }

    /// The `Display` text, several times faster than `to_string`.
    pub fn text(&self) -> String {
        [self.prefix(), &printable(self.raw)].concat()
    }
}

impl std::fmt::Display for Rule<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.prefix(), printable(self.raw))
    }
}

impl std::fmt::Debug for Rule<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {self}", self.line)
    }
}

/// What the index needs to know of a rule.
pub struct RuleToIndex<'a> {
    pub id: u32,
    /// The pattern's [`core`](super::pattern::core).
    pub core: &'a [u8],
    pub anchored: bool,
    /// Of two rules that match, the higher wins.
    pub precedence: u64,
}
