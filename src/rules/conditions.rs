//! Expresses a verdict as conditions on rule tables, for the prover.

use self::Requirement::{Blocked, NotBlocked, Unmatched};
use super::agent_rules::{Overlay, Rules};
use crate::engine::Verdict;
use crate::matcher::RuleTable;
use crate::syntax::Normalization;

/// The result that one table must return for the normalized path.
#[derive(Clone, Copy)]
pub struct Condition<'r> {
    pub table: &'r RuleTable,
    pub normalization: Normalization,
    pub requirement: Requirement,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Requirement {
    Blocked,
    NotBlocked,
    /// No rule with a pattern matches.
    Unmatched,
}

impl Condition<'_> {
    pub fn is_met_by(&self, winner: Option<usize>) -> bool {
        match self.requirement {
            Blocked => winner.is_some_and(|id| self.table.blocks(id)),
            NotBlocked => winner.is_none_or(|id| !self.table.blocks(id)),
            Unmatched => winner.is_none_or(|id| self.table.rule(id).pattern.is_empty()),
        }
    }
}

impl Rules {
    pub(crate) fn own_normalization(&self) -> Normalization {
        self.normalization.unwrap_or(Normalization::PatternOnly)
    }

    pub(crate) fn own_condition(&self, requirement: Requirement) -> Condition<'_> {
        Condition { table: &self.table, normalization: self.own_normalization(), requirement }
    }

    /// The conditions for `verdict` in disjunctive normal form: a path other than `/robots.txt`
    /// gets it if it meets every condition of any one list.
    pub(crate) fn get_conditions_for(&self, verdict: Verdict) -> Vec<Vec<Condition<'_>>> {
        if let Some((source, _)) = self.answer {
            return if source.verdict() == verdict { vec![Vec::new()] } else { Vec::new() };
        }
        let ambiguities = |requirement| {
            self.ambiguities.iter().map(move |other| self.condition(&other.rules, requirement))
        };
        let restrictions = |requirement| {
            self.restrictions.iter().map(move |other| self.condition(&other.rules, requirement))
        };
        let in_all_dialects = |requirement| {
            std::iter::once(self.own_condition(requirement)).chain(ambiguities(requirement))
        };
        match verdict {
            Verdict::Allowed => {
                vec![in_all_dialects(NotBlocked).chain(restrictions(NotBlocked)).collect()]
            }
            Verdict::Disallowed => {
                let restricted = restrictions(Blocked)
                    .map(|restriction| in_all_dialects(NotBlocked).chain([restriction]).collect());
                std::iter::once(in_all_dialects(Blocked).collect()).chain(restricted).collect()
            }
            Verdict::Undecided => [(Blocked, NotBlocked), (NotBlocked, Blocked)]
                .into_iter()
                .flat_map(|(own, alternative)| {
                    ambiguities(alternative)
                        .map(move |ambiguity| vec![self.own_condition(own), ambiguity])
                })
                .collect(),
        }
    }

    fn condition<'r>(&'r self, other: &'r Overlay, requirement: Requirement) -> Condition<'r> {
        Condition { table: other.get_table(self), normalization: other.normalization, requirement }
    }
}
