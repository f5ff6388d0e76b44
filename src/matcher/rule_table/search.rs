//! Finds the rule that decides a path.

use std::sync::atomic::Ordering::Relaxed;

use super::{ANCHORED, ANY_BYTE, MAX_RULES_WITHOUT_INDEX, RuleTable, WILDCARD, sample};
use crate::matcher::index::Index;
use crate::matcher::lanes::{Lanes, WIDTH, set_bits};
use crate::matcher::pair_filter::{PairFilter, PathInText};
use crate::matcher::pattern;
use crate::matcher::rule::RuleToIndex;

/// Indexing a rule costs about as much as trying it this many times.
const TRIES_PER_INDEXED_RULE: usize = 40;
/// Searching this much of a path for a wildcard rule costs about as much as one try.
const BYTES_PER_TRY: usize = 64;
/// A scan gathers the candidates of this many blocks in one `u64` before it tries them.
const BLOCKS_PER_BATCH: usize = u64::BITS as usize / WIDTH;
/// The precedence of no rule, which is below that of every rule.
const NO_MATCH: u64 = 0;

impl RuleTable {
    /// The rule that decides `path`.
    pub fn find(&self, path: &[u8]) -> Option<usize> {
        self.find_with_cost(path).0
    }

    #[inline(always)]
    pub fn find_in(&self, path: PathInText<'_>) -> Option<usize> {
        self.search(path).0
    }

    /// As [`find`](Self::find), plus the number of blocks and rules tested.
    pub fn find_with_cost(&self, path: &[u8]) -> (Option<usize>, usize) {
        self.search(PathInText::new(path, 0))
    }

    #[inline(always)]
    fn search(&self, path: PathInText<'_>) -> (Option<usize>, usize) {
        let (best, tries) = if self.len() <= MAX_RULES_WITHOUT_INDEX {
            let mut filter = None;
            let mut search = Search::new(self, path, &mut filter);
            search.scan(usize::MAX);
            (search.best, search.tries)
        } else {
            self.search_large(path)
        };
        // The low half of a precedence is the rule's id, inverted.
        ((best != NO_MATCH).then_some(!(best as u32) as usize), tries)
    }

    /// A large table is scanned until the scans have cost as much as its index does.
    #[inline(never)]
    fn search_large(&self, path: PathInText<'_>) -> (u64, usize) {
        let Some(index) = self.index.get() else { return self.scan_or_build_index(path) };
        let mut filter = None;
        let mut search = Search::new(self, path, &mut filter);
        index.visit(
            search.bytes,
            #[inline(always)]
            |id| search.try_rule(id as usize),
        );
        if let Some(pieces) = index.pieces() {
            let lookups = pieces.visit(search.bytes, &mut |id| {
                search.try_rule(id as usize);
                search.best
            });
            search.tries += lookups;
        }
        (search.best, search.tries)
    }

    #[inline(never)]
    fn scan_or_build_index(&self, path: PathInText<'_>) -> (u64, usize) {
        let mut filter = None;
        let mut search = Search::new(self, path, &mut filter);
        let budget =
            (self.len() * TRIES_PER_INDEXED_RULE).checked_sub(self.scan_cost.load(Relaxed));
        if budget.is_some_and(|budget| search.scan(budget)) {
            self.scan_cost.fetch_add(search.cost(), Relaxed);
            return (search.best, search.tries);
        }
        self.index.get_or_init(|| Box::new(self.build_index()));
        let (best, tries) = self.search_large(path);
        (best, search.tries + tries)
    }

    fn build_index(&self) -> Index {
        let rules: Vec<RuleToIndex<'_>> = (0..self.len())
            .map(|id| RuleToIndex {
                id: id as u32,
                core: self.core(id),
                anchored: self.entries[id].has(ANCHORED),
                precedence: self.precedence(id),
            })
            .collect();
        Index::new(&rules)
    }
}

/// The state of one lookup.
struct Search<'a> {
    table: &'a RuleTable,
    path: PathInText<'a>,
    bytes: &'a [u8],
    /// Built for the first wildcard rule. Stored outside, so that the rest fits in registers.
    filter: &'a mut Option<PairFilter>,
    /// The best match's precedence, or [`NO_MATCH`].
    best: u64,
    /// Number of blocks and rules tested.
    tries: usize,
    /// Number of those tests that scanned the whole path.
    path_scans: usize,
}

impl<'a> Search<'a> {
    #[inline(always)]
    fn new(table: &'a RuleTable, path: PathInText<'a>, filter: &'a mut Option<PairFilter>) -> Self {
        Self { table, path, bytes: path.bytes(), filter, best: NO_MATCH, tries: 0, path_scans: 0 }
    }

    #[inline(always)]
    fn cost(&self) -> usize {
        self.tries + self.path_scans * (self.bytes.len() / BYTES_PER_TRY)
    }

    /// Tests the rules whose sampled bytes match. Returns false if the cost exceeds `max_cost`.
    #[inline(always)]
    fn scan(&mut self, max_cost: usize) -> bool {
        let sample = sample(self.bytes);
        let blocks = &self.table.blocks;
        // Bit `n` of `candidates` stands for rule `batch_start + n`.
        let (mut candidates, mut batch_start) = (0, 0);
        for (index, block) in blocks.iter().enumerate() {
            let matches_row = |row: usize| {
                let needed = Lanes::new(&block[row]);
                needed.is(sample[row]) | needed.is(ANY_BYTE)
            };
            let index_in_batch = index % BLOCKS_PER_BATCH;
            candidates |= u64::from((matches_row(0) & matches_row(1) & matches_row(2)).bits())
                << (index_in_batch * WIDTH);
            if index_in_batch == BLOCKS_PER_BATCH - 1 || index + 1 == blocks.len() {
                if self.cost() > max_cost {
                    return false;
                }
                for lane in set_bits(candidates) {
                    self.try_rule(batch_start + lane);
                }
                (candidates, batch_start) = (0, batch_start + BLOCKS_PER_BATCH * WIDTH);
            }
        }
        self.tries += blocks.len();
        true
    }

    #[inline(always)]
    fn try_rule(&mut self, id: usize) {
        let (table, path) = (self.table, self.bytes);
        // An unprepared path can match an unused lane, which has no rule.
        let Some(entry) = table.entries.get(id) else { return };
        self.tries += 1;
        let matches = if entry.has(WILDCARD) {
            if self.filter.is_none() {
                PairFilter::init_in(self.path, self.filter);
            }
            self.filter.as_ref().is_some_and(|filter| filter.has(entry.check)) && {
                self.path_scans += 1;
                pattern::matches_core(table.core(id), entry.has(ANCHORED), path)
            }
        } else {
            let length = usize::from(entry.core_length);
            // For `/`, the commonest pattern, `check` is the whole comparison and saves a call.
            (length == 0 || path.get(length - 1) == Some(&entry.check[0]))
                && (!entry.has(ANCHORED) || path.len() == length)
                && (length <= 1 || path.starts_with(table.core(id)))
        };
        if matches {
            self.best = self.best.max(table.precedence(id));
        }
    }
}
