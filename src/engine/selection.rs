//! Selects the groups that apply to an agent.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::Name;
use crate::syntax::extension::Record;
use crate::syntax::{Document, Grammar, Group, Line, RuleCounts};

/// The groups that apply to an agent, in file order, each starting at the line that names it.
///
/// An agent has a chain of names. The first name that any group has wins, and all groups that
/// have it are merged.
#[derive(Clone, Default)]
pub struct Selection<'a> {
    pub groups: SmallVec<[Group<'a>; 2]>,
    /// The index in the chain of the name that selected these groups.
    pub chain_index: Option<usize>,
    counts: OnceCell<RuleCounts>,
}

impl<'a> Selection<'a> {
    /// Scans every user-agent line. `get_chain_index` maps a value to the name that it matches.
    #[inline]
    pub fn new(
        document: &'a Document<'_>,
        grammar: Grammar,
        get_chain_index: impl Fn(&[u8]) -> Option<usize>,
    ) -> Self {
        // Find the lines of the best name first, so that only its groups are parsed.
        let mut best = None;
        let mut lines: SmallVec<[(usize, u32); 8]> = SmallVec::new();
        for (index, line) in document.agent_lines(grammar) {
            let Some(chain_index) = get_chain_index(line.value()) else { continue };
            if best.is_none_or(|best| chain_index < best) {
                lines.clear();
                best = Some(chain_index);
            }
            if best == Some(chain_index) {
                lines.push((index, line.number()));
            }
        }

        let mut selection = Self { chain_index: best, ..Self::default() };
        for &(index, number) in &lines {
            if selection.groups.last().is_none_or(|last| !last.line_numbers().contains(&number)) {
                selection.groups.push(document.group_from(index, grammar));
            }
        }
        selection
    }

    #[inline]
    pub fn of_chain(document: &'a Document<'_>, grammar: Grammar, chain: &[Name<'_>]) -> Self {
        Self::new(document, grammar, |value| {
            chain.iter().position(|name| name.matches(value, grammar))
        })
    }

    #[inline]
    pub fn counts(&self) -> RuleCounts {
        *self.counts.get_or_init(|| {
            let mut counts = RuleCounts::default();
            for group in &self.groups {
                group.add_to(&mut counts);
            }
            counts
        })
    }

    #[inline]
    pub fn rules(&self) -> impl Iterator<Item = Line<'a>> + Clone {
        self.groups.iter().flat_map(Group::rules)
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'a>> {
        self.groups.iter().flat_map(Group::lines)
    }

    /// The `records` that apply to the agent: those below its name in its groups.
    pub fn records<'r>(&self, records: &'r [Record]) -> impl Iterator<Item = &'r Record> + Clone {
        let in_groups = self.groups.iter().flat_map(|group| {
            let numbers = group.line_numbers();
            let start = records.partition_point(|record| record.line < numbers.start);
            let end = records.partition_point(|record| record.line < numbers.end);
            &records[start..end]
        });
        in_groups.filter(|record| !record.kind.is_file_wide())
    }

    #[inline]
    pub fn has_same_lines(&self, other: &Selection<'_>) -> bool {
        self.groups.iter().map(Group::line_numbers).eq(other.groups.iter().map(Group::line_numbers))
    }

    pub fn has_same_rules(&self, other: &Selection<'_>) -> bool {
        // Grammars differ only in how many lines they accept, so counts suffice for equal groups.
        if self.has_same_lines(other) {
            return self.counts().rules == other.counts().rules;
        }
        self.rules().map(|line| line.number()).eq(other.rules().map(|line| line.number()))
    }
}
