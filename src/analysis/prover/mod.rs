//! Proves properties of all URLs: finds a path of a given shape that a client can send and on which
//! each rule set returns a given verdict, or proves that none exists.
//!
//! ```
//! use maycrawl::prover::{Answer, Prover};
//! use maycrawl::{Robots, Verdict};
//!
//! let rules = Robots::parse("User-agent: *\nDisallow: /*?sort=").rules("FooBot")?;
//! let blocked = [(&rules, Verdict::Disallowed)];
//! let prover = Prover::new();
//! assert_eq!(prover.find("/shop/*", &blocked)?, Answer::Witness("/shop/x?sort=".into()));
//! assert_eq!(prover.find("/about", &blocked)?, Answer::None);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! docs/proofs.md says how it works.

mod budget;
mod normalizations;
mod search;
mod shape;
mod tables;
mod witness;

use std::collections::HashSet;

pub use budget::STEPS;
pub(crate) use budget::{Budget, OverBudget};
use search::{Problem, Search};
use shape::Shape;
use tables::TableCache;

use crate::engine::Verdict;
use crate::matcher::{Path, Rule, UrlError, origin};
use crate::rules::{Requirement, Rules};

/// Whether a path with the requested verdicts exists.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// A path, with its query, that the matcher has verified.
    Witness(String),
    /// It is proved that there is none.
    None,
    /// The budget ran out, or the result depends on escapes that an engine's dialects normalize
    /// differently.
    Undecided,
}

/// Whether a rule can decide any path.
pub(crate) enum RuleReachability<'r> {
    MayWin,
    /// An opposite rule, such as this one, wins on every path that it matches.
    Overruled(Rule<'r>),
    /// It matches no path that a client can send.
    NeverSent,
}

/// Finds paths, or proves that none exist. All its searches share a budget of [`STEPS`].
#[derive(Default)]
pub struct Prover<'r> {
    budget: Budget,
    tables: TableCache<'r>,
}

impl<'r> Prover<'r> {
    /// Creates a prover with a full budget.
    pub fn new() -> Self {
        Self::default()
    }

    /// Creates a prover that shares the `budget` of a larger job.
    pub(crate) fn within(budget: &Budget) -> Self {
        Self { budget: budget.clone(), tables: TableCache::default() }
    }

    /// Searches for a path of `shape` on which each rule set in `expected` returns its verdict.
    ///
    /// `shape` is a path or URL in which `*` matches any text. It must match the whole path, so a
    /// final `$` is redundant. If an engine always allows `/robots.txt`, `*` never expands to that.
    pub fn find(&self, shape: &str, expected: &[(&'r Rules, Verdict)]) -> Result<Answer, UrlError> {
        let path = prepare_shape(shape)?;
        if path.bytes.contains(&b'*') {
            return Ok(self.find_among(&path.bytes, expected));
        }
        let is_expected =
            |&(rules, verdict): &(&Rules, _)| rules.decide_prepared(&path).verdict() == verdict;
        let witness = || Answer::Witness(String::from_utf8_lossy(&path.bytes).into_owned());
        Ok(if expected.iter().all(is_expected) { witness() } else { Answer::None })
    }

    /// As [`find`](Self::find), among all paths.
    pub(crate) fn find_any(&self, expected: &[(&'r Rules, Verdict)]) -> Answer {
        self.find_among(b"/*", expected)
    }

    fn find_among(&self, shape: &[u8], expected: &[(&'r Rules, Verdict)]) -> Answer {
        let mut answer = Answer::None;
        for problem in Problem::expand(shape, expected) {
            match self.run_search(&problem, |search| search.find_witness()) {
                Answer::None => {}
                Answer::Undecided => answer = Answer::Undecided,
                witness => return witness,
            }
        }
        answer
    }

    fn run_search(
        &self,
        problem: &Problem<'r, '_>,
        run: impl FnOnce(&Search<'r, '_>) -> Result<Option<String>, OverBudget>,
    ) -> Answer {
        let search = Search::new(problem, &self.tables, &self.budget);
        match run(&search) {
            Ok(Some(path)) => Answer::Witness(path),
            Ok(None) if search.is_conclusive() => Answer::None,
            _ => Answer::Undecided,
        }
    }

    /// Calls `on_path` with one path whose verdict changes for each added or removed rule that has
    /// one. Returns whether it is proved that no other rule has one.
    pub(crate) fn for_each_change(
        &self,
        old: &'r Rules,
        new: &'r Rules,
        mut on_path: impl FnMut(String) -> Result<(), OverBudget>,
    ) -> Result<bool, OverBudget> {
        use Verdict::{Allowed, Disallowed, Undecided};
        let changes = [(Allowed, Disallowed), (Allowed, Undecided), (Disallowed, Undecided)];
        let mut reported_rules = HashSet::new();
        let mut outcome = Ok(true);
        for (before, after) in changes.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            let expected = [(old, before), (new, after)];
            for problem in Problem::expand(b"/*", &expected) {
                let search = Search::new(&problem, &self.tables, &self.budget);
                let task = || search.for_each_witness(&mut reported_rules, &mut on_path);
                let result = self.budget.with_half(task).and(outcome);
                outcome = result.map(|is_proved| is_proved && search.is_conclusive());
            }
        }
        outcome
    }

    /// Whether rule `id` of the agent's own table can decide a path. Unless `may_be_unsendable`,
    /// assumes that a client can send some path that the rule matches.
    pub(crate) fn get_reachability(
        &self,
        rules: &'r Rules,
        id: usize,
        may_be_unsendable: bool,
    ) -> Result<RuleReachability<'r>, OverBudget> {
        let table = &rules.table;
        let pattern = table.rule(id).pattern;
        let slash: &[u8] = if pattern.starts_with(b"*") { b"/" } else { b"" };
        let generic_path = [slash, Shape::of_pattern(pattern).text()].concat();
        let winner = self.budget.find(table, &generic_path)?;
        let competitor = winner.filter(|&winner| table.blocks(winner) != table.blocks(id));
        if competitor.is_none() && !may_be_unsendable {
            return Ok(RuleReachability::MayWin);
        }
        let requirement =
            if table.blocks(id) { Requirement::Blocked } else { Requirement::NotBlocked };
        let problem = Problem::of_conditions(vec![rules.own_condition(requirement)]);
        let answer = self.run_search(&problem, |search| search.find_path_won_by(0, id));
        self.budget.check()?;
        Ok(match (answer, competitor) {
            (Answer::None, Some(competitor)) => RuleReachability::Overruled(table.rule(competitor)),
            (Answer::None, None) => RuleReachability::NeverSent,
            _ => RuleReachability::MayWin,
        })
    }

    /// Looks for a path that the rule `id` of `blocking` disallows, and no rule of `other` matches.
    pub(crate) fn find_unmatched(
        &self,
        blocking: &'r Rules,
        id: usize,
        other: &'r Rules,
    ) -> Answer {
        let blocked = blocking.own_condition(Requirement::Blocked);
        let problem =
            Problem::of_conditions(vec![blocked, other.own_condition(Requirement::Unmatched)]);
        self.run_search(&problem, |search| search.find_path_won_by(0, id))
    }
}

/// Normalizes a user-supplied shape as a client would send it.
pub(crate) fn prepare_shape(shape: &str) -> Result<Path<'_>, UrlError> {
    let shape = shape.strip_suffix('$').unwrap_or(shape);
    if shape.starts_with(['/', '*']) {
        Path::of_path(shape.as_bytes())
    } else {
        if origin(shape)?.contains('*') {
            return Err(UrlError::Host);
        }
        Path::of_url(shape.as_bytes())
    }
}
