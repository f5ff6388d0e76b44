//! A dialect: the settings that compile selected groups into a rule table.

use memchr::memrchr;
use smallvec::SmallVec;

use super::Selection;
use crate::matcher::{Effect, Rank, RuleTable, RuleTableBuilder};
use crate::syntax::{Document, Grammar, Key, Line, Normalization, expand_query_patterns};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub grammar: Grammar,
    pub normalization: Normalization,
    pub rank: Rank,
    pub empty_rules: EmptyRules,
    /// `Allow: /a/index.html` also allows `/a/` itself.
    pub index_pages: bool,
    pub skips_non_ascii: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmptyRules {
    /// They match every path with rank 0, and never block.
    MatchWithoutBlocking,
    /// `Disallow:` is `Allow: /`, and `Allow:` is skipped.
    DisallowAllowsAll,
    Skipped,
}

/// The paths that two dialects may decide differently, even if they normalize the path equally.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Disagreement {
    None,
    /// Only paths with an escape, or with a byte that some normalization escapes.
    SpecialPaths,
    AnyPath,
}

impl Dialect {
    pub const GOOGLE: Self = Self {
        grammar: Grammar::GOOGLE,
        normalization: Normalization::Google,
        rank: Rank::AllBytes,
        empty_rules: EmptyRules::MatchWithoutBlocking,
        index_pages: true,
        skips_non_ascii: false,
    };

    /// What the other engines share: exact keys, whole names, and no rule for index pages.
    pub const STRICT: Self = Self {
        grammar: Grammar::STRICT,
        normalization: Normalization::PatternOnly,
        index_pages: false,
        ..Self::GOOGLE
    };

    /// The paths on which Google and RFC 9309 may differ, for a `line` that both accept.
    pub fn get_disagreement(line: &Line<'_>) -> Disagreement {
        let value = line.value();
        if line.key() == Key::Allow && index_page_directory(value).is_some() {
            return Disagreement::AnyPath;
        } else if Normalization::is_invariant(value) {
            return Disagreement::None;
        }
        let standard = Normalization::Rfc.normalize_pattern(value);
        if !expand_query_patterns(value).is_empty() {
            Disagreement::AnyPath
        } else if standard == Normalization::Google.normalize_pattern(value) {
            Disagreement::None
        } else if standard.contains(&b'%') {
            Disagreement::SpecialPaths
        } else {
            Disagreement::AnyPath
        }
    }

    pub fn compile(&self, document: &Document<'_>, selection: &Selection<'_>) -> RuleTable {
        let counts = selection.counts();
        let mut table = RuleTableBuilder::with_capacity(counts.rules, counts.pattern_bytes);
        let body = document.body();
        // A constant dialect lets the compiler remove its branches from the loop.
        if *self == Self::GOOGLE {
            Self::GOOGLE.add_all(&mut table, body, selection)
        } else {
            self.add_all(&mut table, body, selection)
        }
        table.finish(self.rank)
    }

    /// Compiles Google's table for a single `path`. Omits rules that differ from it in the second
    /// byte, as most do.
    pub fn compile_for_path(
        document: &Document<'_>,
        selection: &Selection<'_>,
        path: &[u8],
    ) -> RuleTable {
        let may_match = |line: &Line<'_>| match (line.value(), path) {
            // These bytes are literals that no normalization changes.
            ([b'/', second @ (b'+'..=b'~'), ..], [_, own, ..]) => second == own,
            _ => true,
        };
        let lines: SmallVec<[Line<'_>; 32]> = selection.rules().filter(may_match).collect();
        let bytes = lines.iter().map(|line| line.value_span().len()).sum();
        let mut table = RuleTableBuilder::with_capacity(lines.len(), bytes);
        for line in &lines {
            Self::GOOGLE.add(&mut table, document.body(), line);
        }
        table.finish(Self::GOOGLE.rank)
    }

    #[inline(always)]
    fn add_all(&self, table: &mut RuleTableBuilder, body: &[u8], selection: &Selection<'_>) {
        for group in &selection.groups {
            for line in group.rules() {
                self.add(table, body, &line);
            }
        }
    }

    #[inline(always)]
    fn add(&self, table: &mut RuleTableBuilder, body: &[u8], line: &Line<'_>) {
        let number = line.number();
        let span = line.value_span();
        let allows = line.key() == Key::Allow;
        if span.is_empty() {
            let (effect, pattern): (_, &[u8]) = match (self.empty_rules, allows) {
                (EmptyRules::MatchWithoutBlocking, true) => (Effect::Allows, b""),
                (EmptyRules::MatchWithoutBlocking, false) => (Effect::Nothing, b""),
                (EmptyRules::DisallowAllowsAll, false) => (Effect::ActsAsAllow, b"/"),
                _ => return,
            };
            table.push_as(number, effect, b"", pattern);
        } else if !self.skips_non_ascii || line.value().is_ascii() {
            let effect = if allows { Effect::Allows } else { Effect::Blocks };
            table.push(number, effect, &body[span.start..], span.len(), self.normalization);
            if self.normalization == Normalization::Rfc {
                for pattern in expand_query_patterns(line.value()) {
                    table.push_as(number, effect, line.value(), &pattern);
                }
            }
            if allows
                && self.index_pages
                && let Some(directory) = index_page_directory(line.value())
            {
                let pattern =
                    [&self.normalization.normalize_pattern(directory), b"$".as_slice()].concat();
                table.push_as(number, effect, line.value(), &pattern);
            }
        }
    }
}

/// The pattern up to and including its last `/`, when `index.htm` follows that.
pub fn index_page_directory(pattern: &[u8]) -> Option<&[u8]> {
    let (directory, page) = pattern.split_at(memrchr(b'/', pattern)? + 1);
    page.starts_with(b"index.htm").then_some(directory)
}
