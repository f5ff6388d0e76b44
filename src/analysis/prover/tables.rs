//! Data derived from rule tables, cached across searches.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::shape::Shape;
use super::{Budget, OverBudget};
use crate::matcher::{RuleTable, pattern};

/// Cost of sorting or hashing one rule.
const STEPS_PER_INDEXED_RULE: usize = 8;

/// Tables are identified by address, which is stable while they are borrowed.
type Address = *const RuleTable;

#[derive(Default)]
pub struct TableCache<'r> {
    sorted: RefCell<HashMap<(Address, bool), Rc<SortedRules<'r>>>>,
    deltas: RefCell<HashMap<(Address, Address), Rc<RuleDelta>>>,
}

/// The blocking or the non-blocking rules of one table, sorted by literal prefix.
pub struct SortedRules<'r> {
    by_head: Vec<(&'r [u8], usize)>,
    /// The distinct lengths of the heads that a `*` follows.
    wildcard_head_lengths: Vec<usize>,
}

/// On any path that the first table blocks and the second does not, one of these rules wins.
pub struct RuleDelta {
    /// The blocking rules that only the first has.
    pub blocking: Vec<usize>,
    /// The non-blocking rules that only the second has.
    pub opening: Vec<usize>,
}

impl<'r> TableCache<'r> {
    pub fn get_sorted(
        &self,
        table: &'r RuleTable,
        blocks: bool,
        budget: &Budget,
    ) -> Result<Rc<SortedRules<'r>>, OverBudget> {
        let key = (std::ptr::from_ref(table), blocks);
        if let Some(cached) = self.sorted.borrow().get(&key) {
            return Ok(cached.clone());
        }
        budget.spend(table.len() * STEPS_PER_INDEXED_RULE)?;
        let sorted = Rc::new(SortedRules::new(table, blocks));
        self.sorted.borrow_mut().insert(key, sorted.clone());
        Ok(sorted)
    }

    pub fn get_delta(
        &self,
        blocking: &'r RuleTable,
        open: &'r RuleTable,
        budget: &Budget,
    ) -> Result<Rc<RuleDelta>, OverBudget> {
        let key = (std::ptr::from_ref(blocking), std::ptr::from_ref(open));
        if let Some(cached) = self.deltas.borrow().get(&key) {
            return Ok(cached.clone());
        }
        let delta = Rc::new(RuleDelta::new(blocking, open, budget)?);
        self.deltas.borrow_mut().insert(key, delta.clone());
        Ok(delta)
    }
}

impl<'r> SortedRules<'r> {
    fn new(table: &'r RuleTable, blocks: bool) -> Self {
        let mut by_head = Vec::new();
        let mut wildcard_head_lengths = Vec::new();
        for id in (0..table.len()).filter(|&id| table.blocks(id) == blocks) {
            let (core, _) = pattern::core(table.rule(id).pattern);
            let head = pattern::head(core);
            by_head.push((head, id));
            if head.len() < core.len() {
                wildcard_head_lengths.push(head.len());
            }
        }
        by_head.sort_unstable();
        wildcard_head_lengths.sort_unstable();
        wildcard_head_lengths.dedup();
        Self { by_head, wildcard_head_lengths }
    }

    /// A superset of the rules that match some, but not all, paths of `shape`.
    pub fn find_overlapping(&self, shape: &Shape) -> impl Iterator<Item = usize> {
        let head = pattern::head(shape.text());
        let from = move |start: &[u8]| {
            self.by_head[self.by_head.partition_point(|&(other, _)| other < start)..].iter()
        };
        let lengths = self.wildcard_head_lengths.iter().take_while(|&&length| length < head.len());
        let shorter = lengths.flat_map(move |&length| {
            from(&head[..length]).take_while(move |&&(other, _)| other == &head[..length])
        });
        let longer = from(head).take_while(move |(other, _)| other.starts_with(head));
        shorter.chain(longer).map(|&(_, id)| id)
    }
}

impl RuleDelta {
    fn new(blocking: &RuleTable, open: &RuleTable, budget: &Budget) -> Result<Self, OverBudget> {
        fn get_key(table: &RuleTable, id: usize) -> (&[u8], u32, bool) {
            (table.rule(id).pattern, table.strength(id), table.blocks(id))
        }
        // Most edits are small, so skip the common prefix and suffix before hashing.
        let is_equal = |&(a, b): &(usize, usize)| get_key(blocking, a) == get_key(open, b);
        let start = (0..blocking.len()).zip(0..open.len()).take_while(is_equal).count();
        let reversed = (start..blocking.len()).rev().zip((start..open.len()).rev());
        let suffix_length = reversed.take_while(is_equal).count();
        let middle = |table: &RuleTable| start..table.len() - suffix_length;
        let hash_count = middle(blocking).len() + middle(open).len();
        budget.spend(start + suffix_length + hash_count * STEPS_PER_INDEXED_RULE)?;

        let only_in = |table: &RuleTable, other: &RuleTable, blocks: bool| {
            let others = middle(other).filter(|&id| other.blocks(id) == blocks);
            let mut seen: HashSet<_> = others.map(|id| get_key(other, id)).collect();
            let own = middle(table).filter(|&id| table.blocks(id) == blocks);
            own.filter(|&id| seen.insert(get_key(table, id))).collect()
        };
        let opening = only_in(open, blocking, false);
        Ok(Self { blocking: only_in(blocking, open, true), opening })
    }
}
