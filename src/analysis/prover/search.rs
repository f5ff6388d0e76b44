//! Backtracking search that narrows a shape until its most general path meets every condition.
//!
//! If a table gives that path the wrong verdict, a higher-precedence rule must win on any witness.
//! So the search assigns each such rule as the winner in turn, and continues with the intersection
//! of the rule and the shape. Each table is assigned at most one winner, which bounds the depth.

use std::cell::Cell;
use std::collections::HashSet;

use smallvec::SmallVec;

use super::normalizations::{can_be_sent, normalize_for_rfc, translate};
use super::shape::Shape;
use super::tables::TableCache;
use super::{Budget, OverBudget, witness};
use crate::engine::{Source, Verdict};
use crate::matcher::{Path, RuleTable};
use crate::rules::Requirement::{Blocked, NotBlocked, Unmatched};
use crate::rules::{Condition, Rules};
use crate::syntax::Normalization;

/// How often one branch may switch to the conditions of another normalization.
const MAX_NORMALIZATION_SWITCHES: usize = 2;
/// Fixed cost of building a shape or path, in addition to the per-byte cost.
const STEPS_PER_TEXT: usize = 6;

type Outcome = Result<Option<String>, OverBudget>;

/// One conjunction of conditions under which a path gets the expected verdicts.
pub struct Problem<'r, 'q> {
    /// The candidate paths, in `normalization`.
    shape: Shape,
    normalization: Normalization,
    /// All of them must hold.
    conditions: Vec<Condition<'r>>,
    expected: &'q [(&'r Rules, Verdict)],
}

impl<'r, 'q> Problem<'r, 'q> {
    /// A path gets the verdicts if it solves any returned problem. `shape` is as a client sends it.
    pub fn expand(shape: &[u8], expected: &'q [(&'r Rules, Verdict)]) -> Vec<Self> {
        let mut clauses = vec![Vec::new()];
        for (rules, verdict) in expected {
            let rule_clauses = rules.get_conditions_for(*verdict);
            let joined = clauses.iter().flat_map(|clause: &Vec<_>| {
                rule_clauses.iter().map(|own| [clause.as_slice(), own].concat())
            });
            clauses = joined.collect();
        }
        let normalization =
            expected.first().map_or(Normalization::Google, |(rules, _)| rules.own_normalization());
        let shape = match normalization {
            Normalization::Rfc => normalize_for_rfc(shape),
            _ => Shape::new(normalization.normalize_path(shape)),
        };
        let problem =
            |conditions| Self { shape: shape.clone(), normalization, conditions, expected };
        clauses.into_iter().map(problem).collect()
    }

    /// A problem over all paths.
    pub fn of_conditions(conditions: Vec<Condition<'r>>) -> Self {
        let normalization = conditions[0].normalization;
        Self { shape: Shape::new("/*"), normalization, conditions, expected: &[] }
    }
}

pub struct Search<'r, 's> {
    problem: &'s Problem<'r, 's>,
    tables: &'s TableCache<'r>,
    budget: &'s Budget,
    /// The distinct normalizations of the conditions and the shape.
    normalizations: SmallVec<[Normalization; 3]>,
    is_conclusive: Cell<bool>,
}

/// The remaining candidate paths on one branch of the search.
#[derive(Clone, Default)]
struct Branch {
    /// Index of the shape that is being narrowed.
    current: usize,
    /// One for each of `Search::normalizations`.
    shapes: SmallVec<[Shape; 3]>,
    /// Indices of the conditions whose table has an assigned winner.
    assigned: SmallVec<[usize; 4]>,
    /// The current shape has the `?` that starts the query.
    has_query_start: bool,
    switch_count: usize,
}

/// A condition index, and the id of the rule to assign as the winner of its table.
type Candidate = (usize, usize);

impl<'r, 's> Search<'r, 's> {
    pub fn new(
        problem: &'s Problem<'r, 's>,
        tables: &'s TableCache<'r>,
        budget: &'s Budget,
    ) -> Self {
        let mut normalizations = SmallVec::from_slice(&[problem.normalization]);
        for condition in &problem.conditions {
            if !normalizations.contains(&condition.normalization) {
                normalizations.push(condition.normalization);
            }
        }
        Self { problem, tables, budget, normalizations, is_conclusive: Cell::new(true) }
    }

    /// Whether every branch that returned no witness is proved to have none.
    pub fn is_conclusive(&self) -> bool {
        self.is_conclusive.get()
    }

    pub fn find_witness(&self) -> Outcome {
        let Some(candidates) = self.find_delta_candidates()? else {
            return self.solve(&self.create_root());
        };
        find_first(candidates, |(index, id)| self.find_path_won_by(index, id))
    }

    /// Calls `on_path` with a witness for each rule that has one and is not in `reported`.
    pub fn for_each_witness(
        &self,
        reported: &mut HashSet<(*const RuleTable, u32)>,
        on_path: &mut impl FnMut(String) -> Result<(), OverBudget>,
    ) -> Result<(), OverBudget> {
        let delta = self.find_delta_candidates()?;
        let Some(candidates) = delta.or_else(|| self.find_blocking_candidates()) else {
            return self.solve(&self.create_root())?.map_or(Ok(()), on_path);
        };
        for (index, id) in candidates {
            let table = self.problem.conditions[index].table;
            let line = (std::ptr::from_ref(table), table.line(id));
            if !reported.contains(&line)
                && let Some(path) = self.find_path_won_by(index, id)?
            {
                reported.insert(line);
                on_path(path)?;
            }
        }
        Ok(())
    }

    /// Searches the paths on which rule `id` wins in the table of `conditions[index]`.
    pub fn find_path_won_by(&self, index: usize, id: usize) -> Outcome {
        let normalization = self.problem.conditions[index].normalization;
        let current =
            self.normalizations.iter().position(|&known| known == normalization).unwrap_or(0);
        self.assign_winner(&Branch { current, ..self.create_root() }, index, id)
    }

    fn create_root(&self) -> Branch {
        let convert = |&to| translate(&self.problem.shape, self.problem.normalization, to);
        Branch { shapes: self.normalizations.iter().map(convert).collect(), ..Branch::default() }
    }

    /// If one table must block and another must not, the winner is a rule that only one of them
    /// has. Returns those rules for the pair of tables with the smallest delta.
    fn find_delta_candidates(&self) -> Result<Option<Vec<Candidate>>, OverBudget> {
        let conditions = || self.problem.conditions.iter().enumerate();
        let mut smallest: Option<Vec<Candidate>> = None;
        for (first, blocking) in conditions().filter(|(_, entry)| entry.requirement == Blocked) {
            let is_opposite = |entry: &Condition<'_>| {
                entry.requirement == NotBlocked && entry.normalization == blocking.normalization
            };
            for (second, open) in conditions().filter(|(_, entry)| is_opposite(entry)) {
                let delta = self.tables.get_delta(blocking.table, open.table, self.budget)?;
                let count = delta.blocking.len() + delta.opening.len();
                if smallest.as_ref().is_none_or(|smallest| count < smallest.len()) {
                    let blocking = delta.blocking.iter().map(|&id| (first, id));
                    let opening = delta.opening.iter().map(|&id| (second, id));
                    smallest = Some(blocking.chain(opening).collect());
                }
            }
        }
        Ok(smallest)
    }

    /// If some table must block, returns its blocking rules, one of which must win.
    fn find_blocking_candidates(&self) -> Option<Vec<Candidate>> {
        let conditions = &self.problem.conditions;
        let index = conditions.iter().position(|condition| condition.requirement == Blocked)?;
        let table = conditions[index].table;
        Some((0..table.len()).filter(|&id| table.blocks(id)).map(|id| (index, id)).collect())
    }

    fn solve(&self, branch: &Branch) -> Outcome {
        let (shape, normalization) =
            (&branch.shapes[branch.current], self.normalizations[branch.current]);
        let mut first_unmet = None;
        for (index, condition) in self.problem.conditions.iter().enumerate() {
            if condition.normalization != normalization {
                continue;
            }
            let winner = self.budget.find(condition.table, shape.text())?;
            if !condition.is_met_by(winner) {
                if condition.requirement == Unmatched || branch.assigned.contains(&index) {
                    return Ok(None);
                }
                first_unmet = first_unmet.or(Some((index, winner)));
            }
        }
        let Some((index, winner)) = first_unmet else { return self.build_witness(branch) };

        let Condition { table, requirement, .. } = self.problem.conditions[index];
        let min_precedence = winner.map_or(0, |id| table.precedence(id));
        let rules = self.tables.get_sorted(table, requirement == Blocked, self.budget)?;
        find_first(rules.find_overlapping(shape), |id| {
            self.budget.spend(1)?;
            let can_win = table.precedence(id) > min_precedence;
            if can_win { self.assign_winner(branch, index, id) } else { Ok(None) }
        })
    }

    fn assign_winner(&self, branch: &Branch, index: usize, id: usize) -> Outcome {
        let pattern = self.problem.conditions[index].table.rule(id).pattern;
        self.charge_for_text(pattern)?;
        self.narrow(branch, branch.current, &Shape::of_pattern(pattern), |narrowed| {
            narrowed.assigned.push(index);
        })
    }

    /// Continues with the intersection of `other` and the shape at index `current`.
    fn narrow(
        &self,
        branch: &Branch,
        current: usize,
        other: &Shape,
        update: impl Fn(&mut Branch),
    ) -> Outcome {
        let mut overlaps = branch.shapes[current].overlaps(other);
        while let Some(overlap) = overlaps.next(self.budget)? {
            self.charge_for_text(overlap.text())?;
            let mut narrowed = Branch { current, ..branch.clone() };
            narrowed.shapes[current] = overlap;
            update(&mut narrowed);
            if let Some(path) = self.solve(&narrowed)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Builds a sendable path from a shape that meets the conditions of its normalization.
    fn build_witness(&self, branch: &Branch) -> Outcome {
        let (shape, normalization) =
            (&branch.shapes[branch.current], self.normalizations[branch.current]);
        self.charge_for_text(shape.text())?;
        match can_be_sent(shape, normalization) {
            Ok(true) => {}
            Ok(false) if branch.has_query_start => return Ok(None),
            // A client sends dot segments, and some characters, only in a query.
            Ok(false) => {
                return find_first(shape.with_query_at_each_star(), |with_query| {
                    let mut narrowed = Branch { has_query_start: true, ..branch.clone() };
                    narrowed.shapes[branch.current] = with_query;
                    self.solve(&narrowed)
                });
            }
            Err(_) => return self.mark_inconclusive(),
        }

        let has_other_normalizations = self.normalizations.len() > 1;
        let escaped = has_other_normalizations.then(|| witness::escaped_paths(shape));
        let paths = witness::plain_paths(shape).chain(escaped.into_iter().flatten());
        let witness_path = find_first(paths, |path| self.verify_path(path))?;
        let is_exempt = |(rules, _): &(&Rules, _)| {
            rules.decide_path(shape.text()).source() == Source::RobotsTxtItself
        };
        if witness_path.is_some() || self.problem.expected.iter().any(is_exempt) {
            return Ok(witness_path);
        }
        if !has_other_normalizations || branch.switch_count == MAX_NORMALIZATION_SWITCHES {
            return self.mark_inconclusive();
        }
        let next = (branch.current + 1) % self.normalizations.len();
        let translated = translate(shape, normalization, self.normalizations[next]);
        self.narrow(branch, next, &translated, |switched| {
            switched.switch_count += 1;
            switched.has_query_start = false;
        })
    }

    fn mark_inconclusive(&self) -> Outcome {
        self.is_conclusive.set(false);
        Ok(None)
    }

    /// Returns `path` as a client sends it, if the matcher confirms every condition.
    fn verify_path(&self, path: String) -> Outcome {
        let Problem { shape, normalization, conditions, expected } = self.problem;
        self.charge_for_text(path.as_bytes())?;
        let Ok(path) = Path::of_path(path.as_bytes()) else { return Ok(None) };
        for condition in conditions {
            let normalized = condition.normalization.normalize_path(&path.bytes);
            if !condition.is_met_by(self.budget.find(condition.table, &normalized)?) {
                return Ok(None);
            }
        }
        let has_verdict = |&(rules, verdict): &(&Rules, Verdict)| {
            let source = rules.decide_prepared(&path).source();
            source.verdict() == verdict && source != Source::RobotsTxtItself
        };
        let is_witness = shape.contains(&normalization.normalize_path(&path.bytes))
            && expected.iter().all(has_verdict);
        Ok(is_witness.then(|| String::from_utf8_lossy(&path.bytes).into_owned()))
    }

    fn charge_for_text(&self, text: &[u8]) -> Result<(), OverBudget> {
        self.budget.spend(STEPS_PER_TEXT + text.len() / 4)
    }
}

/// Stops at the first witness.
fn find_first<T>(items: impl IntoIterator<Item = T>, search: impl FnMut(T) -> Outcome) -> Outcome {
    items.into_iter().map(search).find_map(Result::transpose).transpose()
}
